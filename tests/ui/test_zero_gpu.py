"""ZeroGPU: the real `spaces` package forks and calls, and a stand-in on loopback takes the place of its scheduler."""

import base64
import json
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from afs.presets import DEFAULT_METHOD
from tests.ui.rig import PORTRAIT, App, Guest


class Scheduler(BaseHTTPRequestHandler):
    """Grants a GPU to everyone but the visitor called "spent"."""

    def do_POST(self):
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        self.server.calls.append((address.path, query))
        status = 200
        reply = {"idle": False, "nvidiaIndex": 0, "nvidiaUUID": "none", "allowToken": "allowed"}  # a fork each time
        if query.get("token") == token("spent"):
            status = 429
            reply = {"left": 0, "wait": 3600}
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


class ZeroGpuApp(App):
    def command(self):
        return [sys.executable, "-m", "tests.ui.zero_gpu_app", "--port", str(self.port)]


def token(name):
    return f"header.{base64.urlsafe_b64encode(json.dumps({'user': name}).encode()).decode().rstrip('=')}.signature"


@pytest.mark.skipif(sys.platform != "linux", reason="spaces runs on Linux only")
def test_each_call_draws_on_its_visitors_quota_and_training_on_the_cpu_breaks_no_later_fork(tmp_path):
    (tmp_path / "cgroup").write_text("0::/space\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), Scheduler) as scheduler:
        scheduler.calls = []
        threading.Thread(target=scheduler.serve_forever, daemon=True).start()
        settings = {
            "SPACES_ZERO_GPU": "true",
            "SPACES_ZERO_DEVICE_API_URL": f"http://127.0.0.1:{scheduler.server_port}",
            "ZEROGPU_PROC_SELF_CGROUP_PATH": str(tmp_path / "cgroup"),
            "OMP_NUM_THREADS": "2",  # a fork must survive the parent's thread pools
        }
        with ZeroGpuApp(**settings) as app:
            assert scheduler.calls.pop() == ("/startup-report", {})
            for name, expected in (("spent", ["/schedule"]), ("ada", ["/schedule", "/allow", "/release"])):
                with Guest(app.url, {"x-ip-token": token(name)}) as guest:
                    _, model, _ = guest.start_swap(PORTRAIT, PORTRAIT, seconds=1).result(timeout=300)
                    assert f"{DEFAULT_METHOD}.safetensors" in zipfile.ZipFile(model).namelist()
                assert [path for path, _ in scheduler.calls] == expected
                assert scheduler.calls[0][1]["token"] == token(name)
                assert scheduler.calls[-1][1].get("fail", "false") == "false"
                scheduler.calls.clear()
        scheduler.shutdown()
