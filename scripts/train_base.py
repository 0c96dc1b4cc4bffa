"""Train a method's shipped base model:  python scripts/train_base.py DATA WORK METHOD STEPS [WEIGHTS_TO_START_FROM]"""

import multiprocessing
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from split import clip_people, london_people
from torch import nn

from afs import use_device
from afs.consent import require_consent
from afs.errors import AfsError
from afs.faces.extract import Masker, extract
from afs.faces.faceset import FaceSet, encode
from afs.faces.landmarks import mean_face
from afs.faces.shape import yaw_pitch
from afs.model.checkpoint import Progress, load_checkpoint, save_checkpoint
from afs.model.folder import Model
from afs.model.settings import INDEX, Settings
from afs.presets import PRESETS
from afs.segment.segmenter import Segmenter
from afs.training.base import shipped_base
from afs.training.loop import fit
from afs.training.swap_examples import SwapExamples
from afs.training.task import MethodTask
from afs.training.train import BASE_FACES

QUICK = PRESETS["quick"]
PRESET = replace(QUICK, amazingfs=replace(QUICK.amazingfs, batch=16, partners=3, focus=4, muon=0.4))
LARGEST_YAW = 55  # degrees; the swap has faded out by then
_job: Callable[[int], Any]


def files_by_person(data: Path, method: str) -> list[list[Path]]:
    """Each person's photos and clips, without the people who are kept for the benchmark."""
    people = london_people(data) | clip_people(data)
    synthetic = sorted((data / "photos" / "sfhq").iterdir())
    if method == "guided":
        synthetic = synthetic[::2]
    else:
        synthetic = sorted((data / "photos" / "sfhq_t2i").glob("*.jpg")) + synthetic
        for name, paths in people.items():
            paths += sorted((data / "photos" / "london_views").glob(f"{name}_*_3quarter.jpg"))
    return [*people.values(), *([path] for path in synthetic)]


def extract_people(data: Path, folder: Path, method: str) -> None:
    """Write an untrained base model. A few of the synthetic portraits show no face that can be found."""
    files = files_by_person(data, method)

    def faces_of(person: int) -> FaceSet | None:
        try:
            return extract(files[person], _cpu_masker(), limit=BASE_FACES)
        except AfsError:
            return None

    people = [faces for faces in in_parallel(faces_of, len(files)) if faces]
    settings = Settings(consent=require_consent(True), method=method, preset=PRESET, people=len(people), is_base=True)
    Model.write(folder, settings, people)


@cache
def _cpu_masker() -> Masker:
    """For a forked process, which cannot use a GPU."""
    use_device("cpu")
    return Segmenter().visible


def with_mirror_images(people: Sequence[FaceSet]) -> list[FaceSet]:
    """The people's faces short of profile, and each person's mirror image as one more person."""
    mean = mean_face().points
    _, opposite = linear_sum_assignment(np.square(mean[:, None] - (mean * (-1, 1, 1) + (1, 0, 0))).sum(2))
    kept = [
        faces[np.flatnonzero([abs(yaw_pitch(points)[0]) < LARGEST_YAW for points in faces.points])] for faces in people
    ]
    kept = [faces for faces in kept if len(faces)]
    mirrored = [
        FaceSet(
            [encode(cv2.flip(faces.crop(i), 1)) for i in range(len(faces))],
            (faces.points[:, opposite] * (-1, 1, 1) + (1, 0, 0)).astype(np.float32),
            faces.visible[:, :, ::-1].copy(),
        )
        for faces in kept
    ]
    return kept + mirrored


def in_parallel(job: Callable[[int], Any], count: int) -> list[Any]:
    """`job` for each number below `count`, on all cores."""
    global _job
    _job = job
    with multiprocessing.get_context("fork").Pool(initializer=torch.set_num_threads, initargs=(1,)) as pool:
        return pool.map(_run_job, range(count), chunksize=2)


def _run_job(number: int) -> Any:
    return _job(number)


def draw_all_versions(examples: SwapExamples) -> None:
    """Do all of the teacher's work before the training, so that a GPU never waits for it."""
    frames, versions = examples.shows.shape
    for memo, count in ((examples.appearances, len(examples.people)), (examples.eyes, frames)):
        memo.update(enumerate(in_parallel(memo.compute, count)))
    drawn = in_parallel(lambda frame: np.stack([examples.draw_version(frame, v) for v in range(1, versions)]), frames)
    examples.keep("versions", np.stack(drawn))
    examples.is_drawn[:] = True


def ship(generator: nn.Module, progress: Progress, path: Path) -> None:
    save_checkpoint(path, nn.ModuleDict({"generator": generator}), progress)


def main(data: Path, work: Path, method: str, steps: int, start: Path | None = None) -> None:
    cv2.setNumThreads(1)  # its threads do not survive a fork
    if not (work / INDEX).exists():
        extract_people(data, work, method)
    model = Model(work)
    people = model.people if method == "guided" else with_mirror_images(model.people)
    task = MethodTask(model, method, people, PRESET)
    if isinstance(task.examples, SwapExamples):
        draw_all_versions(task.examples)
    checkpoint = model.checkpoint(method)
    if start:
        load_checkpoint(start, task.generator, prefix="generator.")
    progress = fit(task, PRESET.schedule.lasting(None, steps), checkpoint, resume=checkpoint.exists())
    ship(task.generator, progress, shipped_base(method))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]), *map(Path, sys.argv[5:]))
