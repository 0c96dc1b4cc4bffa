"""A stand-in for the Hugging Face hub, on loopback."""

import hashlib
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from afs.downloads import DOWNLOADS, RESTRICTED
from afs.faces.identity import default_recogniser
from afs.files import copy_file


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path)
        self.send_response(404 if body is None else 200)
        body = body or b""
        headers = {"Content-Length": len(body), "ETag": hashlib.sha256(body).hexdigest(), "X-Repo-Commit": "1" * 40}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        self.wfile.write(body[: len(body) // 2] if self.server.breaks and self.path.endswith(".onnx") else body)

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.requests = []
        self.breaks = False  # whether each model stops half way

    def publish(self, name, content, checksum_of=None):
        """Serve the model that afs calls `name`, and beside it the CRC-32 of `checksum_of`, or else its own."""
        download = (DOWNLOADS | RESTRICTED)[name]
        path = f"/{download.origin}/resolve/main/{download.path}"
        self.files[path] = content
        self.files[path.replace(".onnx", ".hash")] = b"%08x" % zlib.crc32(checksum_of or content)


@pytest.fixture
def hub(tmp_path_factory, private_home, monkeypatch):
    """The hub's client talks only to this server, and afs has a new home that holds only the face models."""
    default_recogniser()  # it is loaded once in a process, and this server does not have it
    home = tmp_path_factory.mktemp("home")
    for file in (private_home / "downloads").iterdir():
        copy_file(file, home / "downloads" / file.name)
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AFS_HOME", str(home))
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield server
        server.shutdown()
