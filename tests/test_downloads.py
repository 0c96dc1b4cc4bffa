"""A download that breaks off is never taken for a whole one. The index and the hub are a server on loopback."""

import hashlib
import io
import os
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from safetensors.numpy import save

from afs import downloads
from afs.cli import main
from afs.downloads import Download, fetch
from afs.errors import AfsError
from afs.faces.fan import FanFinder, weights_folder
from afs.faces.find import MeshFinder
from afs.faces.recognise import ARCFACE, fetch_arcface
from afs.files import DATA, copy_file
from afs.media.reader import open_media
from afs.methods.loss_networks import VGGFeatures
from tests.faces.fan_weights import write_random_weights

WEIGHTS = bytes(range(256)) * 400


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def wheel(weights):
    about = {"METADATA": "Metadata-Version: 2.1\nName: box\nVersion: 1\n", "WHEEL": "Wheel-Version: 1.0\n"}
    return zipped({"box/weights": weights, **{f"box-1.dist-info/{name}": text for name, text in about.items()}})


class Handler(BaseHTTPRequestHandler):
    """A folder lists one wheel. Any file is the server's `content`, or half of it while the server `breaks`."""

    def do_HEAD(self):
        listing = self.path.endswith("/")
        body = b'<a href="/box-1-py3-none-any.whl">box-1-py3-none-any.whl</a>' if listing else self.server.content
        self.send_response(200)
        headers = {"Content-Length": len(body), "ETag": "abc", "X-Repo-Commit": "1" * 40}
        for name, value in (headers | {"Content-Type": "text/html" if listing else "application/zip"}).items():
            self.send_header(name, str(value))
        self.end_headers()
        return body[: len(body) // 2] if self.server.breaks and not listing else body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.breaks = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in [name for name in os.environ if name.startswith(("PIP_", "HF_"))]:
            monkeypatch.delenv(name)
        settings = {"PIP_INDEX_URL": server.url, "PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": 1}
        settings |= {"PIP_RETRIES": 0, "PIP_RESUME_RETRIES": 0, "PIP_DISABLE_PIP_VERSION_CHECK": 1, "no_proxy": "*"}
        settings |= {"HF_ENDPOINT": server.url, "HF_HOME": tmp_path / "hub", "AFS_HOME": tmp_path / "home"}
        for name, value in settings.items():
            monkeypatch.setenv(name, str(value))
        yield server
        server.shutdown()


def test_a_wheel_that_breaks_off_or_differs_is_not_kept(server, monkeypatch, tmp_path):
    pinned = Download("box==1", "box/weights", "MIT", hashlib.sha256(WEIGHTS).hexdigest())
    monkeypatch.setitem(downloads.DOWNLOADS, "weights", pinned)
    for server.content, server.breaks, cause in (
        (wheel(WEIGHTS), True, "could not be downloaded"),
        (wheel(WEIGHTS[:-1]), False, "expected SHA-256"),
    ):
        with pytest.raises(AfsError, match=cause):
            fetch("weights")
        assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    server.content = wheel(WEIGHTS)
    assert fetch("weights").read_bytes() == WEIGHTS
    server.breaks = True
    assert fetch("weights").read_bytes() == WEIGHTS


def test_a_hub_file_that_breaks_off_is_not_kept(server):
    program = """
import sys, time
from afs.downloads import fetch
from afs.errors import AfsError
time.sleep = lambda seconds: None  # between the client's retries
try:
    print(len(fetch("sface.onnx").read_bytes()))
except AfsError as error:
    print(error)
"""
    server.content = WEIGHTS
    told = []
    for server.breaks in (True, False, True):  # the client reads its settings when it is imported
        told.append(subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout)
    assert told[0].startswith("sface.onnx could not be downloaded")
    assert told[1:] == [f"{len(WEIGHTS)}\n"] * 2


def test_arcface_that_breaks_off_is_fetched_again(server, monkeypatch, tmp_path):
    monkeypatch.setattr("insightface.utils.storage.model_zoo_download_url", lambda name: f"{server.url}/{name}")
    server.content = zipped({ARCFACE: WEIGHTS})
    with pytest.raises(AfsError, match="ArcFace could not be downloaded"):
        fetch_arcface()
    assert not list(tmp_path.iterdir())
    server.breaks = False
    assert fetch_arcface().read_bytes() == WEIGHTS


@pytest.mark.parametrize(("name", "load"), [("facemesh.tflite", MeshFinder), ("vgg16.safetensors", VGGFeatures)])
def test_a_model_that_was_copied_in_part_is_named(name, load, tmp_path, monkeypatch):
    whole = fetch(name).read_bytes() if load is MeshFinder else save({"weight": np.zeros(1000)})
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    monkeypatch.setenv("AFS_MODELS", str(tmp_path))
    with pytest.raises(AfsError, match=f"{name}: the file is damaged or cut short"):
        load()


def test_an_empty_model_file_is_named(tmp_path, monkeypatch):
    (tmp_path / "blazeface.tflite").touch()
    monkeypatch.setenv("AFS_MODELS", str(tmp_path))
    with pytest.raises(AfsError, match=r"blazeface\.tflite: the file is damaged"):
        MeshFinder()


def test_the_face_models_load_from_a_path_that_is_not_ascii(tmp_path, monkeypatch):
    folder = tmp_path / "Zoë 课"
    for name in ("blazeface.tflite", "facemesh.tflite"):
        copy_file(fetch(name), folder / name)
    monkeypatch.setenv("AFS_MODELS", str(folder))

    def load_as_on_windows(model_path=None, **options):
        assert str(model_path).isascii()
        return Interpreter(model_path, **options)

    monkeypatch.setattr("afs.faces.tflite.Interpreter", load_as_on_windows)
    assert len(MeshFinder().find(next(open_media(DATA / "portrait-neutral.jpg").frames()))) == 1


def test_the_papers_front_end_names_weights_that_broke_off(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    write_random_weights()
    os.truncate(next(weights_folder().glob("2DFAN*")), 10**6)
    with pytest.raises(AfsError, match="did not load; if a download broke off"):
        FanFinder()


def test_the_command_fills_a_folder_for_another_machine_and_says_what_it_lacks(tmp_path, monkeypatch, capsys):
    def refuse(*_):
        raise AfsError("no network")

    monkeypatch.setattr("afs.faces.fan.fetch_weights", refuse)
    monkeypatch.delitem(downloads.DOWNLOADS, "vgg16.safetensors")
    from_hub = downloads._from_hub
    monkeypatch.setattr(downloads, "_from_hub", lambda file: from_hub(file) if "dinov2" in file.origin else refuse())
    assert main(["download", "--to", str(tmp_path)]) == 0
    assert "optional, for --finder fan: no network" in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {
        "blazeface.tflite",
        "demo.mp4",
        "dinov2.safetensors",
        "facemesh.tflite",
        "iris.tflite",
    }
    monkeypatch.setenv("AFS_MODELS", str(tmp_path))
    assert fetch("demo.mp4") == tmp_path / "demo.mp4"
    monkeypatch.setitem(downloads.DOWNLOADS, "needed", Download("a/b", "c", "MIT"))
    assert main(["download"]) == 1


def test_a_timeout_of_years_still_downloads(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    hub.publish("sface.onnx", b"weights")
    assert fetch("sface.onnx").read_bytes() == b"weights"
