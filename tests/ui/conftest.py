"""One running app for all the tests of its pages and its endpoints, and a backend without a server."""

from contextlib import closing

import pytest

from afs.downloads import fetch
from afs.faces.identity import DINO
from afs.files import copy_file
from afs.ui.backend import Backend
from tests.ui.rig import App, excerpt


@pytest.fixture(scope="session")
def own_models(private_home, tmp_path_factory):
    """A folder for `AFS_MODELS`, so that an app can tell people apart without the hub."""
    copy_file(fetch(DINO), (folder := tmp_path_factory.mktemp("own-models")) / DINO)
    return str(folder)


@pytest.fixture(scope="session")
def app(private_home, own_models, tmp_path_factory):
    settings = {"AFS_OWNER_SECRET": "open sesame", "AFS_STUDIES": str(tmp_path_factory.mktemp("app-studies"))}
    others = set(private_home.glob("visitors/*/"))
    with App(**settings, AFS_MODELS=own_models, AFS_PUBLIC_URL="", AFS_DATABASE_URL="", HF_HUB_OFFLINE="1") as running:
        (running.folder,) = set(private_home.glob("visitors/*/")) - others
        running.files = lambda: {path for path in running.folder.rglob("*") if path.is_file() and path.stat().st_size}
        yield running
    assert not running.folder.exists(), "visitors' files must not outlast the app"


@pytest.fixture
def own_cache(monkeypatch):
    """For a test that makes `Visitors`, which moves Gradio's cache."""
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")


@pytest.fixture
def backend(own_cache):
    with closing(Backend()) as backend:
        yield backend


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """A second of the demo, in which a hand comes up to the face."""
    return excerpt(tmp_path_factory.mktemp("clip") / "holiday.mp4", 2, 1)
