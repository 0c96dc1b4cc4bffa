"""Times extraction, training and swapping, through the library and the command line, beside their baselines.

    python -m benchmarks.speed [--parts swap sizes fan]

Needs ffmpeg and ../shared. The inputs are loops of a signer whom nothing was trained or tuned on, and of the demo.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from afs.demo import PORTRAITS, demo_clip, sample_model
from afs.faces.fan import FanFinder
from afs.faces.find import Finder, MeshFinder
from afs.media.reader import open_media
from afs.model.folder import Model
from afs.swap.pipeline import swap
from afs.training.train import create_pair, train
from benchmarks.timing import AFS, FFMPEG, RATE, SIGNER, looped, run, signer_at_720p, timed, transcode
from tests.faces.fan_weights import write_random_weights


def swaps(clips: dict[str, tuple[Path, Path]], work: Path) -> Iterator[str]:
    for name, (model, clip) in clips.items():
        out = work / "out.mp4"
        frames = open_media(clip).frame_count or 0
        plain = transcode(clip, out)
        command, peak = run(*AFS, "swap", model, clip, "--out", out, "--consent", "--overwrite")
        library = timed(swap, Model(model), clip, out, consent=True, overwrite=True)
        rates = (f"{frames / seconds:.0f} fps ({seconds / plain:.1f}x)" for seconds in (library, command))
        ours = f"library {next(rates)}; command {next(rates)}, {peak:.2f} GB"
        yield f"swap {name}: transcode {frames / plain:.0f} fps; {ours}"


def sizes(model: Path, usual: Path, work: Path) -> Iterator[str]:
    """Swaps of `usual` as a photo, at higher resolutions and at ten times its length."""
    run(*FFMPEG, "-i", usual, "-frames:v", 1, "-vf", "scale=3840:2160", photo := work / "photo.jpg")
    out = work / "out.jpg"
    command, peak = run(*AFS, "swap", model, photo, "--out", out, "--consent")
    library = timed(swap, Model(model), photo, out, consent=True, overwrite=True)
    yield f"swap a 4K photo: library {library:.1f} s; command {command:.1f} s, {peak:.2f} GB"
    larger = {f"5 s at {rows}p": looped(usual, work / f"{rows}.mp4", 5, f"scale=-2:{rows}") for rows in (1080, 2160)}
    yield from swaps({name: (model, clip) for name, clip in larger.items()}, work)
    run(*FFMPEG, "-stream_loop", 9, "-i", usual, "-c", "copy", long := work / "long.mp4")
    command, peak = run(*AFS, "swap", model, long, "--out", work / "long-out.mp4", "--consent")
    yield f"swap 200 s at 720p: command {200 * RATE / command:.0f} fps, {peak:.2f} GB"


def front_ends(clip: Path, work: Path) -> Iterator[str]:
    os.environ["TORCH_HOME"] = str(work)
    write_random_weights()
    frame = next(open_media(clip).frames())
    points = MeshFinder().find(frame)[0]
    finders: dict[str, Finder] = {"BlazeFace + FaceMesh": MeshFinder(), "S3FD + 2DFAN": FanFinder()}
    for name, finder in finders.items():
        detect, follow = (
            min(timed(*call) for _ in range(3)) for call in ((finder.find, frame), (finder.follow, frame, points))
        )
        yield f"{name}, one 720p frame: detect {1000 * detect:.0f} ms, landmarks {1000 * follow:.0f} ms"


def lines(parts: list[str], work: Path) -> Iterator[str]:
    yield f"afs --help: {min(timed(subprocess.check_output, [*AFS, '--help']) for _ in range(3)):.2f} s"
    small = looped(SIGNER, work / "small.mp4", 3, "null")
    usual = signer_at_720p(work / "usual.mp4", 20)
    for name, clip in {"3 s at 480p": small, "20 s at 720p": usual}.items():
        seconds = timed(create_pair, PORTRAITS, [clip], work / clip.stem, consent=True)
        yield f"extract {name}: library {seconds:.1f} s"
        people = ["--source", *PORTRAITS, "--target", clip]
        seconds, peak = run(*AFS, "train", *people, "--out", work / f"{clip.stem}-cli", "--consent", "--seconds", 5)
        yield f"extract and train for 5 s, {name}: command {seconds:.1f} s, {peak:.2f} GB"
    model = create_pair(PORTRAITS, [small], work / "timed", consent=True)
    progress = train(model, consent=True, seconds=5, quiet=True)
    yield f"train: library {progress.step / progress.seconds:.1f} steps a second"
    if "swap" in parts:
        close = looped(demo_clip(), work / "close.mp4", 20, "scale=1280:720")
        clips = {"3 s at 480p": (work / "small-cli", small), "20 s at 720p": (work / "usual-cli", usual)}
        yield from swaps(clips | {"20 s at 720p, close-up": (sample_model().folder, close)}, work)
    if "sizes" in parts:
        yield from sizes(work / "usual-cli", usual, work)
    if "fan" in parts:
        yield from front_ends(usual, work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="*", default=["swap", "sizes", "fan"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for line in lines(args.parts, Path(work)):
            print(line, flush=True)


if __name__ == "__main__":
    main()
