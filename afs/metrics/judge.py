"""The ID measures, and whether their recogniser is independent of the training."""

import filecmp
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from afs.downloads import local_model
from afs.errors import AfsError
from afs.faces.extract import extract, outline_masker
from afs.faces.faceset import FaceSet
from afs.faces.find import MeshFinder
from afs.faces.recognise import ARCFACE, JUDGE, Recogniser, named_recogniser, own_recogniser
from afs.files import own_model
from afs.media.reader import files_by_person
from afs.methods.registry import find_method
from afs.model.settings import Settings

KNOWN_FACES = 24  # averaged into one person's embedding
SAME_PERSON = 0.7  # cosine above which someone in the gallery is taken to be the source
NO_JUDGE = (
    "ID is left out: there is no face recogniser, and SFace could not be downloaded. "
    "Run afs download with a connection, or name a recogniser's ONNX file with --judge."
)


def find_judge(name: str | None = None) -> Recogniser | None:
    """The recogniser called `name`; or else the user's judge.onnx, any other of theirs, or SFace; or else None."""
    if name or own_model(JUDGE):
        return named_recogniser(name or JUDGE)
    try:
        return own_recogniser() or named_recogniser("sface")
    except AfsError:
        return None


def same_network(a: Path | None, b: Path | None) -> bool:
    """Whether both files are given and have the same bytes."""
    return bool(a and b and filecmp.cmp(a, b, shallow=False))


def was_trained_with(judge: Recogniser, settings: Settings, method: str) -> bool:
    """Whether the identity loss (Eq. 12) of the model's `method` may have used the recogniser `judge`."""
    own = settings.preset.generators.get(method)
    if not own or not own.losses.identity:
        return False
    if settings.recogniser is None and judge.path.name != JUDGE:  # training used whichever recogniser was present then
        return True
    used = settings.load_recogniser()
    return same_network(judge.path, used.path if used else None)


def trained_with(judge: Recogniser, settings: Settings, methods: Sequence[str]) -> list[str]:
    """Those of `methods` that the recogniser `judge` may have helped to train, here or when they were published."""
    is_arcface = same_network(judge.path, local_model(ARCFACE))
    return [
        name
        for name in methods
        if was_trained_with(judge, settings, name) or (is_arcface and ARCFACE in dict(find_method(name).files))
    ]


def person(recogniser: Recogniser, crops: Sequence[np.ndarray], points: Sequence[np.ndarray]) -> np.ndarray:
    """One person's unit embedding (D,), from their aligned crops (S, S, 3) and landmarks (468, 3)."""
    mean = recogniser.embed(crops, points).mean(0)
    return mean / np.linalg.norm(mean)


def stored_person(recogniser: Recogniser, faces: FaceSet) -> np.ndarray:
    """`person` for a sample of stored faces."""
    sample = faces.spread(KNOWN_FACES)
    return person(recogniser, [sample.crop(i) for i in range(len(sample))], list(sample.points))


def read_gallery(recogniser: Recogniser, folder: Path) -> np.ndarray:
    """The embeddings (N, D) of the people in `folder`: one for each subfolder, and one for each loose file."""
    entries = files_by_person(folder)
    finder = MeshFinder()
    return np.array([stored_person(recogniser, extract([e], outline_masker, limit=4, finder=finder)) for e in entries])


class Judge:
    """Scores faces against the source, the target and, for retrieval, a gallery of other people."""

    def __init__(
        self, recogniser: Recogniser, source: np.ndarray, target: np.ndarray, gallery: np.ndarray | None = None
    ) -> None:
        self.recogniser = recogniser
        self.retrieves = gallery is not None
        others = [] if gallery is None else gallery[gallery @ source < SAME_PERSON]
        self.people = np.array([source, target, *others])

    def __call__(self, crop: np.ndarray, points: np.ndarray) -> dict[str, float]:
        """The ID readings of one aligned crop (S, S, 3) with its landmarks (468, 3), by the measure's name."""
        cosines = self.people @ self.recogniser.embed([crop], [points])[0]
        readings = {"id": cosines[0], "id_target": cosines[1]}
        return readings | {"retrieval": 100 * (cosines.argmax() == 0)} if self.retrieves else readings
