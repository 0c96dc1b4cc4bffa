"""The real app on loopback and a visitor without a browser, for the tests and the benchmarks."""

import sys
import tempfile
import time
from pathlib import Path

from gradio_client import Client, handle_file

from afs.demo import PORTRAITS
from afs.downloads import fetch
from afs.media.plain import write_plain
from afs.media.reader import open_media
from tests.study.rig import Server

PORTRAIT = PORTRAITS[0]
PROXIED = {"x-forwarded-for": "192.0.2.1"}  # a header with which an app on loopback counts as open to others


def excerpt(path, start, seconds):
    write_plain(open_media(fetch("demo.mp4")), path, start, start + seconds)
    return path


def until(done, patience=300):
    """Wait for `done()` to be true."""
    deadline = time.monotonic() + patience
    while not done():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.2)


class App(Server):
    def command(self):
        return [sys.executable, "app.py", "--port", str(self.port)]

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()


class Guest:
    """A `gradio_client` whose calls take paths. On leaving, it deletes its files on both sides."""

    def __init__(self, url, headers=None, download=True):
        self.folder = tempfile.TemporaryDirectory()
        options = {"download_files": download and self.folder.name, "httpx_kwargs": {"timeout": 600}}
        self.client = Client(url, headers=headers, verbose=False, analytics_enabled=False, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.call("delete")
        self.client.close()
        self.folder.cleanup()

    def submit(self, endpoint, **arguments):
        return self.client.submit(api_name=f"/{endpoint}", **{name: _sent(value) for name, value in arguments.items()})

    def call(self, endpoint, **arguments):
        return self.submit(endpoint, **arguments).result()

    def start_swap(self, source, target, **order):
        return self.submit("swap", **{"source": [source], "target": target, "consent": True} | order)

    def swap(self, source, target, **order):
        """The swapped file, the model and the notes."""
        return self.start_swap(source, target, **order).result()


def stage(job):
    """What the app last said that a client's job is doing."""
    return "".join(unit.desc or "" for unit in job.status().progress_data or [])


def _sent(value):
    if isinstance(value, list):
        return [_sent(item) for item in value]
    return handle_file(value) if isinstance(value, Path) else value
