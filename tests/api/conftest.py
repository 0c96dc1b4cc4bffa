import tempfile

import numpy as np
import pytest
from PIL import Image

import afs
from afs.demo import PORTRAITS


@pytest.fixture(scope="session")
def people(pair):
    """Two 256 px RGB arrays: the demo's invented person, and its actor."""
    return [
        np.asarray(image.resize((256, 256)))
        for image in (Image.open(PORTRAITS[0]), Image.fromarray(pair.target.crop(0)))
    ]


@pytest.fixture(scope="session")
def both(people):
    return np.hstack(people)


@pytest.fixture(scope="session")
def exchange(people):
    """Two models: the first replaces the actor, and the second the invented person."""
    return [afs.train(*order, consent=True, method="warp") for order in (people, people[::-1])]


@pytest.fixture
def temporary(tmp_path_factory, monkeypatch):
    """An empty folder that stands for the system's temporary folder."""
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder
