"""One running app for all the tests of its pages and its API."""

import pytest

from tests.ui.rig import App, excerpt


@pytest.fixture(scope="session")
def app(private_home, tmp_path_factory):
    settings = {"AFS_OWNER_SECRET": "open sesame", "AFS_STUDIES": str(tmp_path_factory.mktemp("app-studies"))}
    with App(**settings, AFS_PUBLIC_URL="", AFS_DATABASE_URL="", HF_HUB_OFFLINE="1") as running:
        (running.folder,) = (private_home / "visitors").glob("*/")
        yield running
    assert not running.folder.exists(), "visitors' files must not outlast the app"


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """A second of the demo, in which a hand comes up to the face."""
    return excerpt(tmp_path_factory.mktemp("clip") / "holiday.mp4", 2, 1)
