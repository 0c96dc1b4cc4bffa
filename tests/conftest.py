"""Fixtures for things that a machine may lack. Their tests skip with a reason, except in CI, where they fail."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir

import pytest
from filelock import FileLock
from hypothesis import settings

from afs.downloads import DOWNLOADS, fetch
from afs.files import copy_file
from tests.hub import hub  # noqa: F401
from tests.shared_tools import SHARED, prepare_tools

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep the tests out of the user's own data, but share their downloads."""
    folder = tmp_path_factory.mktemp("home")
    for name in (name for name, download in DOWNLOADS.items() if download.sha256):
        copy_file(fetch(name), folder / "downloads" / name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFS_HOME", str(folder))
        patch.delenv("AFS_MODELS", raising=False)
        yield folder


@pytest.fixture(scope="session")
def demo_clip():
    return fetch("demo.mp4")


@pytest.fixture(scope="session")
def shared():
    need(SHARED.is_dir(), "needs the test data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def recognisers(shared):
    """The folder with trainer.onnx, for losses, and judge.onnx, for scores."""
    need(shutil.which("npm"), "needs npm to build the test recognisers")
    prepare_tools()
    with FileLock(Path(gettempdir()) / "afs-recognisers.lock"):  # the test processes share the tool's cache
        built = subprocess.run(
            [sys.executable, shared / "tools/recognisers.py"], check=True, capture_output=True, text=True
        )
    return Path(built.stdout.splitlines()[-1])


@pytest.fixture
def symlinks(tmp_path_factory):
    """For a test that makes symbolic links, which Windows allows only in developer mode."""
    folder = tmp_path_factory.mktemp("symlinks")
    with suppress(OSError):
        (folder / "link").symlink_to(folder)
    need((folder / "link").is_symlink(), "needs permission to make symbolic links")


@pytest.fixture(scope="session")
def ffmpeg():
    """Runs the ffmpeg command with the given arguments."""
    need(shutil.which("ffmpeg"), "needs ffmpeg on the PATH")
    return lambda *args: subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, args)], check=True)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium")
    need(path, "needs chromium on the PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def short_clip(tmp_path_factory, demo_clip):
    """A second of the demo, with sound: the actor laughs."""
    from afs.media.plain import write_plain
    from afs.media.reader import open_media

    path = tmp_path_factory.mktemp("clips") / "short.mp4"
    write_plain(open_media(demo_clip), path, 10.5, 11.5)
    return path


@pytest.fixture(scope="session")
def pair(tmp_path_factory, short_clip):
    """The demo's source onto that clip, barely trained. Copy the folder before changing it."""
    from afs.demo import PORTRAITS
    from afs.training.train import create_pair, train

    model = create_pair(PORTRAITS, [short_clip], tmp_path_factory.mktemp("models") / "pair", consent=True)
    train(model, consent=True, steps=2, quiet=True)
    return model
