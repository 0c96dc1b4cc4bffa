"""A server with studies of its own, and a phone, for the tests of the rater's and the teacher's pages."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.study.rig import Server

PATIENCE = 120_000


@pytest.fixture(scope="session")
def server(private_home, tmp_path_factory):
    folders = {name: str(tmp_path_factory.mktemp(name)) for name in ("AFS_HOME", "AFS_STUDIES", "GRADIO_TEMP_DIR")}
    shutil.copytree(private_home / "downloads", f"{folders['AFS_HOME']}/downloads")
    with Server(**folders, AFS_DATABASE_URL="", AFS_PUBLIC_URL="") as running:
        yield running


@pytest.fixture
def page(browser, server, monkeypatch):
    """A phone that can reach our server and nothing else. The test shares the server's studies."""
    for name in ("AFS_STUDIES", "AFS_DATABASE_URL"):
        monkeypatch.setenv(name, server.environment[name])
    expect.set_options(timeout=PATIENCE)
    with browser.new_context(viewport={"width": 375, "height": 740}, has_touch=True, is_mobile=True) as context:
        context.set_default_timeout(PATIENCE)
        context.route(re.compile(rf"^(?!{re.escape(server.url)}/)http"), lambda route: route.abort())
        yield context.new_page()
