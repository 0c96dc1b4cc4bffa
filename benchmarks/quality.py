"""Quality on the benchmark pairs, by the scorecard in ../shared/tools.

    python -m benchmarks.quality WORK [--seconds 60 | --steps N] [--methods NAME...] [--pairs grid01:grid10...]

Trains through the command line, so leave the machine idle for a time budget.
 What is already in WORK is not done again.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice, permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afs.faces.align import alignment, crop
from afs.faces.find import MeshFinder
from afs.media.reader import open_media
from afs.methods.registry import own_methods
from afs.metrics.perceptual import lpips_distance
from afs.model.folder import Model
from afs.swap.pipeline import swap
from scripts.split import BENCHMARK, clip_people
from tests.shared_tools import SHARED, make_tools_importable

METHODS = own_methods()
REBUILT = (
    "amazingfs",
    "guided",
    "warp",
)  # also scored under occluders, and on the source's own clips
OCCLUDERS = ("hands/hand1.png", "objects/tools_*.png")


def clips(person: str) -> tuple[list[Path], list[Path]]:
    """Training clips, and test clips."""
    paths = clip_people(SHARED / "data", reserved=True)[person]
    return paths[:-2], paths[-2:]


def kept(path: Path, measure: Callable[..., dict[str, Any]], *args: object) -> dict[str, Any]:
    if not path.exists():
        path.write_text(json.dumps(measure(*args)))
    return json.loads(path.read_text())


def train(folder: Path, source: str, target: str, method: str, options: list[str]) -> dict[str, Any]:
    people = ["--resume"] if folder.exists() else ["--source", *clips(source)[0], "--target", *clips(target)[0]]
    command = ["train", *people, "--out", folder, "--consent", "--method", method, *options]
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "afs", *map(str, command)], check=True, stdout=subprocess.DEVNULL)
    progress = Model(folder).progress(method)
    return {"command_seconds": time.perf_counter() - started, "steps": progress.step if progress else 0}


def scored(model: Model, source: str, method: str, clip: Path, out: Path) -> dict[str, Any]:
    from scorecard import score

    swap(model, clip, out, consent=True, method=method, overwrite=True)
    masks = clip.with_suffix(".npz")
    return score(clips(source)[0], clip, out, masks if masks.exists() else None)


def occluded(work: Path, target: str, number: int) -> Iterator[tuple[str, Path]]:
    """One test clip behind the reserved hand, and the other behind the `number`th reserved tool."""
    from occlude import occlude

    for clip, pattern in zip(clips(target)[1], OCCLUDERS, strict=True):
        cutouts = sorted((SHARED / "data" / "occluders").glob(pattern))
        cutout = cutouts[2 * number % len(cutouts)]
        out = work / f"{target}-{cutout.stem}.mp4"
        if not out.with_suffix(".npz").exists():
            occlude(clip, cutout, out)
        yield pattern, out


def rebuilt(model: Model, method: str, clip: Path, out: Path) -> dict[str, Any]:
    """LPIPS of the face, when the source is swapped onto an unseen clip of themselves."""
    model.people = [model.source, model.source]
    swap(model, clip, out, consent=True, method=method, overwrite=True)
    finder, distances = MeshFinder(), []
    for before, after in islice(zip(open_media(clip).frames(), open_media(out).frames(), strict=True), 2, None, 8):
        view = alignment(finder.find(before, small=False)[0])
        distances.append(lpips_distance(*(crop(frame, view, 160)[16:144, 16:144] for frame in (after, before))))
    return {"lpips": float(np.mean(distances))}


def rows(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    options = [f"--no-{part}" for part in args.without]
    options += ["--steps", args.steps] if args.steps else ["--seconds", args.seconds]
    pairs = [pair.split(":") for pair in args.pairs]
    for method in args.methods:
        for source, target in pairs:
            folder, row = args.work / f"{source}-{target}", {"method": method, "pair": f"{source}:{target}"}
            timing = kept(Path(f"{folder}-{method}.json"), train, folder, source, target, method, options)
            yield row | timing | {"table": "training"}
    for method in args.methods:
        for number, (source, target) in enumerate(pairs):
            folder, row = args.work / f"{source}-{target}", {"method": method, "pair": f"{source}:{target}"}
            jobs: list[tuple[str, Any, Path]] = []
            if "scorecard" in args.tables:
                jobs += [("scorecard", scored, clip) for clip in clips(target)[1]]
            if method in REBUILT and "occlusion" in args.tables:
                jobs += [(f"occlusion by {kind}", scored, clip) for kind, clip in occluded(args.work, target, number)]
            if method in REBUILT and "rebuilding" in args.tables and number % 2 == 0:  # each source once
                jobs += [("rebuilding", rebuilt, clip) for clip in clips(source)[1]]
            for table, measure, clip in jobs:
                out, who = Path(f"{folder}-{method}-{clip.stem}.mp4"), [source] * (measure is scored)
                yield (
                    row
                    | kept(out.with_suffix(".json"), measure, Model(folder), *who, method, clip, out)
                    | {"table": table}
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seconds", default="60")
    parser.add_argument("--steps", help="instead of a time, for a machine that is not idle")
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--pairs", nargs="+", default=[":".join(pair) for pair in permutations(BENCHMARK, 2)])
    parser.add_argument("--tables", nargs="*", default=["scorecard", "occlusion", "rebuilding"])
    parser.add_argument("--without", nargs="+", choices=["segmenter", "base"], default=[])
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    make_tools_importable()
    for table, found in pd.DataFrame(rows(args)).groupby("table", sort=False):
        found = found.dropna(axis=1, how="all")
        for keys in (["method", "pair"], ["method"]):
            print(f"\n{table}\n{found.groupby(keys, sort=False).mean(numeric_only=True).round(3).to_string()}")


if __name__ == "__main__":
    main()
