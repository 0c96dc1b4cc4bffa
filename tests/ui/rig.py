"""The real app on loopback and a visitor without a browser, for the tests and the benchmarks."""

import secrets
import sys
import time

import httpx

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


class App(Server):
    def command(self):
        return [sys.executable, "app.py", "--port", str(self.port)]

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()


class Guest(httpx.Client):
    """Makes the calls that the pages make."""

    def __init__(self, url, headers=None, token=None):
        headers = {"afs-visitor": token or secrets.token_hex(24), **(headers or {})}
        super().__init__(base_url=f"{url}/afs/", headers=headers, timeout=300, trust_env=False)

    def upload(self, role, path, name=None):
        return self.put(f"uploads/{role}", params={"name": name or path.name}, content=path.read_bytes())

    def swap(self, source, target, **order):
        self.upload("source", source).raise_for_status()
        self.upload("target", target).raise_for_status()
        return self.post("swap", json={"consent": True, **order})

    def listen(self, listener, *inputs):
        """Run one of Gradio's listeners, and return all that the server says about it."""
        api, session = self.base_url.join("/gradio_api/queue/"), secrets.token_hex(6)
        order = {"fn_index": listener["id"], "data": inputs, "session_hash": session}
        self.post(f"{api}join", json=order).raise_for_status()
        return self.get(f"{api}data", params={"session_hash": session}).text

    def listeners(self, page):
        config = self.get(self.base_url.join("/config")).json()
        return [each for each in config["dependencies"] if each["id"] in config["page"][page]["dependencies"]]

    def state(self):
        return self.get("state").json()

    def wait(self, done=lambda state: False, every=0.2, patience=300):
        """The first state that is `done`, or in which the job has ended well."""
        deadline = time.monotonic() + patience
        while not done(state := self.state()) and state["job"]["busy"]:
            assert time.monotonic() < deadline, state["job"]
            time.sleep(every)
        assert not state["job"]["error"], state["job"]["error"]
        return state
