"""The demo's faces by name, a folder for the student's files, and models that a machine may lack."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
from IPython.display import Markdown, display
from torch import Tensor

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
from afs.model.folder import Model
from afs.presets import DEFAULT_METHOD
from afs.tensors import to_tensor

T = TypeVar("T")
SKIPPED = "**Skipped:**"
# As shares of the clip's length.
MOMENTS = {
    "calm": 0.0,
    "fingers": 0.333,
    "hand": 0.393,
    "attentive": 0.504,
    "laughing": 0.65,
    "turned": 0.872,
    "looking down": 0.974,
}
HAND = (0.1, 0.49)


@cache
def sample() -> Model:
    """The sample pair with its shipped weights. Its faces are extracted once, and kept in `AFS_HOME`."""
    return sample_model()


def target(*moments: str) -> FaceSet:
    """The target's aligned faces at some of `MOMENTS`, or at all."""
    faces = sample().target
    return faces[[round(MOMENTS[name] * (len(faces) - 1)) for name in moments or MOMENTS]]


def uncovered() -> FaceSet:
    """The target's faces from before and after the hand."""
    shares = np.linspace(0, 1, len(sample().target))
    return sample().target[np.flatnonzero((shares < HAND[0]) | (shares > HAND[1]))]


def aligned_face(moment: str, size: int = 256) -> AlignedFace:
    return aligned_faces(target(moment), size)[0]


def tensor(faces: FaceSet, size: int) -> Tensor:
    """(N, 3, size, size) in [-1, 1]."""
    return to_tensor(faces.crops(size))


@cache
def method(name: str = DEFAULT_METHOD) -> Drawer:
    """One way of drawing the sample's source: from a list of aligned faces to a list of drawn faces."""
    return load_drawer(sample(), name)


def frame_at(seconds: float, clip: Path | None = None) -> Frame:
    """From the demo's clip, unless another is given."""
    return next(frame for frame in open_media(clip or demo_clip()).frames() if frame.time >= seconds)


def workspace(name: str) -> Path:
    folder = home() / "course" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def independent_judge() -> Recogniser:
    """The recogniser that no loss may use. Unlike scoring's, it has no stand-in: that might be the loss network."""
    if path := own_model(JUDGE):
        return Recogniser(path)
    raise AfsError(f"Save a recogniser with ArcFace's interface as {JUDGE} in the folder that AFS_MODELS names")


def optional(load: Callable[[], T], part: str) -> T | None:
    """What `load` gives; or None, with a note that `part` of the lesson is skipped, and why."""
    try:
        return load()
    except AfsError as error:
        display(Markdown(f"{SKIPPED} {part}. {error}"))
        return None
