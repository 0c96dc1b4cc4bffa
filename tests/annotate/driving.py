"""The editor in a browser, and JupyterLab around it: for its own tests and the course's."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.annotate.helpers import HEIGHT, WIDTH

PATIENCE = 120_000
LAB_CONFIG = Path(__file__).parents[2] / "jupyter_lab_config.json"


class Editor:
    """Drives the editor on a page. Positions are in the image's pixels."""

    def __init__(self, page):
        self.page = page

    def at(self, x, y):
        box = self.page.locator(".surface image").bounding_box()
        return box["x"] + x * box["width"] / WIDTH, box["y"] + y * box["height"] / HEIGHT

    def click(self, *points, **options):
        for point in points:
            self.page.mouse.click(*self.at(*point), **options)

    def drag(self, start, end):
        self.page.mouse.move(*self.at(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(*end), steps=3)
        self.page.mouse.up()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def button(self, name):
        return self.page.locator(".editor").get_by_role("button", name=name, exact=True)

    def shows(self, status):
        expect(self.page.locator(".editor .status")).to_have_text(status, timeout=PATIENCE)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1100, "height": 1000}, has_touch=True) as context:
        context.set_default_timeout(PATIENCE)
        context.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        yield context.new_page()


@pytest.fixture
def jupyterlab(tmp_path):
    """The address of a notebook whose one cell shows the widget."""
    cell = nbformat.v4.new_code_cell(
        "from afs.annotate.session import AnnotationSession\n"
        "from afs.annotate.widget import AnnotationWidget\n"
        "AnnotationWidget(AnnotationSession('.'))"
    )
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "annotate.ipynb")
    with running_lab(tmp_path, "lab/tree/annotate.ipynb") as address:
        yield address


@contextmanager
def running_lab(folder, page=""):
    """JupyterLab in `folder`, with the settings of `make lab`. Yields the address of `page`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        token = secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | dict.fromkeys(folders, str(folder / ".jupyter")) | {"JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    options = ["--config", LAB_CONFIG, "--ServerApp.port_retries=0"]
    with subprocess.Popen([*command, *options], cwd=folder, env=environment) as server:
        try:
            while True:
                assert server.poll() is None, "JupyterLab stopped"
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/{page}?token={token}"
        finally:
            server.terminate()
