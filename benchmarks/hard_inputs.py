"""Every file of ../shared/tools/hard_inputs.sh, as source and as target, through the command line and the app.

    python -m benchmarks.hard_inputs WORK [--through cli app] [--only NAME...]

Prints what became of each, and writes a sheet of the results to WORK/THROUGH-ROLE.png. Exits with 1 if any is wrong.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from gradio_client.exceptions import AppError
from PIL import Image

from afs.course.pictures import row, stack
from afs.faces.find import MeshFinder
from afs.faces.mesh import with_ring
from afs.media.frame import Frame
from afs.media.reader import open_media
from afs.media.verify import verify
from benchmarks.quality import SHARED, clips
from benchmarks.timing import AFS
from tests.ui.rig import App, Guest

UNUSABLE = ("no_face.mp4", "sound_only.m4a", "cut_short.mp4", "empty.mp4")
TWO_PEOPLE = "two_people_cut.mp4"
CUT = 1.5
SWAPPED = 3.0  # grey levels by which a face must change; the encoder and the watermark alone change it by under 2
Run = Callable[[Path, Path, Path], str | None]  # swaps a source onto a target, or else gives the refusal


def through_cli(source: Path, target: Path, out: Path) -> str | None:
    def afs(*arguments: object) -> str | None:
        done = subprocess.run([*AFS, *map(str, arguments), "--consent"], capture_output=True, text=True)
        told = [line for line in done.stderr.splitlines() if "People are told apart" not in line]
        return "\n".join(told) if done.returncode else None

    shutil.rmtree(model := out.with_suffix(""), ignore_errors=True)
    faces = [f"--{name}=2" for name, path in (("source-face", source), ("face", target)) if path.name == TWO_PEOPLE]
    refusal = afs("train", "--source", source, "--target", target, "--out", model, "--steps", 10, *faces)
    assert not (refusal and model.exists()), "a refused training left a folder"
    return refusal or afs("swap", model, target, "--out", out)


def through_app(app: App, source: Path, target: Path, out: Path) -> str | None:
    faces = {f"{role}_face": 2 for role, path in (("source", source), ("target", target)) if path.name == TWO_PEOPLE}
    with Guest(app.url) as guest:
        try:
            shutil.copyfile(guest.swap(source, target, seconds=1, **faces)[0], out)
        except AppError as refusal:
            return str(refusal)
    return None


def sound_seconds(path: Path) -> float:
    with av.open(path) as container:
        frames = container.decode(audio=0) if container.streams.audio else []
        return sum(frame.samples / frame.sample_rate for frame in frames)


def changes(before: Frame, after: Frame, finder: MeshFinder) -> tuple[list[bool], np.ndarray]:
    """Whether each face, from the left, was swapped; and the shift in colour of all the rest."""
    old, new = (cv2.blur(frame.rgb().astype(np.float32), (3, 3)) for frame in (before, after))
    rest = np.ones(old.shape[:2], np.uint8)
    swapped = []
    rest[-len(rest) // 8 :] = 0  # the label
    for points in finder.find(before):
        face = cv2.fillConvexPoly(np.zeros_like(rest), cv2.convexHull(points[:, :2].astype(np.int32)), 1)
        swapped.append(bool(np.abs(new - old)[face > 0].mean() > SWAPPED))
        cv2.fillConvexPoly(rest, cv2.convexHull(with_ring(points)[:, :2].astype(np.int32)), 0)
    return swapped, (new - old)[rest > 0].mean(0) if rest.any() else np.zeros(3)


def inspect(target: Path, out: Path) -> str:
    """What the result is like beside its target. Fails on whatever hard_inputs.md forbids."""
    media = open_media(target)
    result = open_media(out)
    marks = verify(out)
    finder = MeshFinder()
    assert (marks.watermark, marks.c2pa) == (True, "valid"), "a mark is missing"
    assert (result.width, result.height) == (media.width, media.height), "the size changed"
    swapped = 0
    shifts = []
    for before, after in zip(media.frames(), result.frames(), strict=True):
        assert abs(before.time - after.time) < 1e-3, f"the frame at {before.time:.3f} s moved to {after.time:.3f} s"
        faces, shift = changes(before, after, finder)
        wanted = [before.time >= CUT, before.time < CUT] if target.name == TWO_PEOPLE else [True] * len(faces)
        assert faces == wanted, f"at {before.time:.2f} s, the faces swapped are {faces}"
        swapped += any(faces)
        shifts.append(shift)
    shift = np.abs(np.mean(shifts, axis=0)).max()
    assert shift < 1.5, f"colours shifted by {shift:.1f} levels"
    summary = f"{result.width}×{result.height}, {swapped} of {len(shifts)} frames swapped, colours within {shift:.1f}"
    if media.is_photo:
        with Image.open(out) as photo:
            assert not photo.getexif(), "EXIF was carried over"
        return f"{summary}, no EXIF"
    sounds = sound_seconds(target), sound_seconds(out)
    assert abs(sounds[0] - sounds[1]) < 0.06, f"{sounds[0]:.2f} s of sound became {sounds[1]:.2f} s"
    return f"{summary}, same times, {sounds[1]:.2f} s of sound"


def outcome(run: Run, file: Path, source: Path, target: Path, out: Path) -> str:
    out.unlink(missing_ok=True)
    if (refusal := run(source, target, out)) is None:
        assert file.name not in UNUSABLE, "it was not refused"
        return inspect(target, out)
    assert file.name in UNUSABLE and file.name in refusal and "\n" not in refusal and not out.exists(), refusal
    return f"refused{refusal.partition(file.name)[2]}"


def try_all(name: str, run: Run, files: list[Path], work: Path) -> int:
    partner = clips("grid01")[0][0]
    wrong = 0
    for role in ("source", "target"):
        pictures = {}
        for file in files:
            photo = role == "target" and file.suffix.lower() in (".jpg", ".png", ".webp")
            out = work / f"{name}-{role}-{file.stem}{'.jpg' if photo else '.mp4'}"
            try:
                summary = outcome(run, file, *((file, partner) if role == "source" else (partner, file)), out)
            except AssertionError as fault:
                summary = f"WRONG: {fault}"
                wrong += 1
            print(f"{name}, as {role}: {file.name}: {summary}", flush=True)
            if out.exists():
                pictures[file.stem] = list(open_media(out).frames(30))[:2][-1].rgb()
        if items := list(pictures.items()):
            sheet = stack(*(row(dict(items[start : start + 6]), 240) for start in range(0, len(items), 6)))
            Image.fromarray(sheet.rgb).save(work / f"{name}-{role}.png")
    return wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--through", nargs="+", choices=["cli", "app"], default=["cli", "app"])
    parser.add_argument("--only", nargs="+", metavar="NAME", help="only these files")
    args = parser.parse_args()
    if not (inputs := args.work / "inputs").exists():
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])  # it needs Pillow
        subprocess.run(["bash", SHARED / "tools/hard_inputs.sh", inputs], check=True, env=os.environ | {"PATH": path})
    files = [file for file in sorted(inputs.iterdir()) if not args.only or file.name in args.only]
    wrong = 0
    if "cli" in args.through:
        wrong += try_all("cli", through_cli, files, args.work)
    if "app" in args.through:
        with App() as app:
            wrong += try_all("app", partial(through_app, app), files, args.work)
    print(f"{wrong} wrong")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
