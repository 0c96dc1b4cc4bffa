import pytest

from afs.faces.aligned import aligned_faces
from afs.faces.extract import extract
from afs.methods.warp import WarpDrawer
from afs.segment.segmenter import Segmenter
from afs.swap.blend import blend
from afs.warp.appearance import Appearance


@pytest.fixture(scope="session")
def faces_in():
    masker = Segmenter().visible
    return lambda *paths: extract(list(paths), masker, limit=24)


@pytest.fixture(scope="session")
def london(shared, faces_in):
    """A reserved person's neutral, frontal photo."""
    return lambda number: faces_in(shared / f"data/photos/london/london{number}_neutral.jpg")


@pytest.fixture(scope="session")
def warped():
    """Swaps a source onto the first face of a target. Gives the aligned face, and its patch after the swap."""

    def swap(source, target):
        face = aligned_faces(target)[0]
        [drawn] = WarpDrawer(Appearance.of(source), Appearance.of(target, 256))([face])
        return face, blend(face, drawn)

    return swap
