"""The sample's faces by name, a folder for the student's files, and optional pretrained models."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from IPython.display import Markdown, display
from torch import Tensor

import afs
from afs.demo import demo_clip, sample_model
from afs.errors import AfsError
from afs.faces.aligned import AlignedFace, aligned_faces
from afs.faces.faceset import FaceSet
from afs.faces.recognise import JUDGE, Recogniser
from afs.files import home, own_model
from afs.media.frame import Frame
from afs.media.reader import open_media
from afs.methods.interface import Drawer
from afs.methods.load import load_drawer
from afs.presets import DEFAULT_METHOD
from afs.tensors import to_tensor

SKIPPED = "**Skipped:**"
# Times, as fractions of the clip's length.
MOMENTS = {
    "calm": 0.0,
    "fingers": 0.333,
    "hand": 0.393,
    "attentive": 0.504,
    "laughing": 0.65,
    "turned": 0.872,
    "looking down": 0.974,
}
HAND = (0.1, 0.49)  # the hand covers the face between these


@cache
def sample() -> afs.SwapModel:
    """The sample pair with its shipped weights. Its faces are extracted once, and kept in `AFS_HOME`."""
    return afs.load(sample_model().folder)


def target(*moments: str) -> FaceSet:
    """The target's faces at the named `MOMENTS`, or at all of them if none is named."""
    faces = sample().target
    return faces[[round(MOMENTS[name] * (len(faces) - 1)) for name in moments or MOMENTS]]


def uncovered() -> FaceSet:
    """The target's faces from before and after the hand covers her face."""
    shares = np.linspace(0, 1, len(sample().target))
    return sample().target[np.flatnonzero((shares < HAND[0]) | (shares > HAND[1]))]


def aligned_face(moment: str, size: int = 256) -> AlignedFace:
    """The target's face at one of `MOMENTS`, in a crop of `size` pixels, as the methods take it."""
    return aligned_faces(target(moment), size)[0]


def tensor(faces: FaceSet, size: int) -> Tensor:
    """The crops of N faces as a network's input: (N, 3, size, size) in [-1, 1]."""
    return to_tensor(faces.crops(size))


@cache
def method(name: str = DEFAULT_METHOD) -> Drawer:
    """Load a method for the sample pair.

    Args:
        name: `warp`, which needs no weights, or `DEFAULT_METHOD`, whose weights are shipped. That is either
            `amazingfs`, the paper's generator, or `guided`, our network that refines a warp.

    Returns:
        A function from a list of `AlignedFace` to a list of `DrawnFace`.
    """
    return load_drawer(sample(), name)


def frame_at(seconds: float, clip: Path | None = None) -> Frame:
    """The first frame at or after `seconds`, from `clip` or else from the demo's clip."""
    return next(frame for frame in open_media(clip or demo_clip()).frames() if frame.time >= seconds)


def workspace(name: str) -> Path:
    """The folder `course/NAME` in `AFS_HOME`, created if it is missing."""
    folder = home() / "course" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def independent_judge() -> Recogniser:
    """The recogniser reserved for scoring. There is no fallback, because that might be the loss network."""
    if path := own_model(JUDGE):
        return Recogniser(path)
    raise AfsError(f"Save a recogniser with ArcFace's interface as {JUDGE} in the folder that AFS_MODELS names")


def optional[T](load: Callable[[], T], part: str) -> T | None:
    """The result of `load()`, or None after an `AfsError`, with a note on why `part` of the lesson is skipped."""
    try:
        return load()
    except AfsError as error:
        display(Markdown(f"{SKIPPED} {part}. {error}"))
        return None
