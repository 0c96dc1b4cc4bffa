"""Generated comparisons, simulated raters and a real server on loopback, for the tests and `benchmarks/raters.py`."""

import os
import secrets
import socket
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import httpx
import numpy as np
from PIL import Image

from afs.consent import require_consent
from afs.media.frame import Frame
from afs.media.plain import write_plain
from afs.media.reader import open_media
from afs.media.writer import MarkedWriter
from afs.metrics.comparison import Comparison, Estimate
from afs.study import sitting
from afs.study.design import REFERENCE
from afs.study.scales import SCALES
from afs.study.store import digest, raters

METHODS = {"amazingfs": 4, "warp": 3, "faceswap-style": 2, "liae-style": 1}  # the scores that simulated raters give


def generated_comparison(folder, suffix=".mp4", methods=METHODS):
    """A comparison folder of coloured ramps, with no faces in it."""
    ramp = np.linspace(0, 150, 320, dtype=np.uint8)[None, :, None].repeat(180, 0)

    def write(name, blue):
        with MarkedWriter(folder / name, None, require_consent(True), rate=Fraction(10)) as writer:
            for index in range(4 if suffix == ".mp4" else 1):
                writer.write(Frame.from_rgb(ramp + np.uint8([20 * index, 60, blue]), index / 10))
        return name

    results = {method: write(f"{method}{suffix}", 20 * (index + 1)) for index, method in enumerate(methods)}
    write_plain(open_media(folder / write(f"before{suffix}", 0)), folder / f"target{suffix}")
    Image.new("RGB", (96, 96), "teal").save(folder / "source.png")
    measures = {method: {"ssim": Estimate(mean=1 - index / 10)} for index, method in enumerate(methods)}
    Comparison(source="source.png", target=f"target{suffix}", results=results, measures=measures).save(folder)
    return folder


def careful(trial, method):
    """The scores of a rater who sees each method as `METHODS` says."""
    if trial.asked is not None:
        return dict.fromkeys(SCALES, trial.asked)
    if method == REFERENCE:
        return dict.fromkeys(SCALES, 5) | {"identity": 0}
    return dict.fromkeys(SCALES, METHODS.get(method, 3))


def joined(study):
    sitting.join(study.id, token := secrets.token_hex(16), True)
    return token


def row_of(study, token):
    with study.store.transaction() as db:
        return db.execute(raters.select().where(raters.c.token_hash == digest(token))).one()


def sit(study, scores=careful, comment="", until=lambda trial: False):
    """A sitting without a server, left at the first trial for which `until` is true. Returns the rater's token."""
    token = joined(study)
    for position, trial in enumerate(sitting.Sitting.from_row(row_of(study, token)).plan):
        if until(trial):
            break
        given = scores(trial, study.design.stimuli[trial.stimulus].method)
        sitting.cast(token, sitting.Vote(position=position, scores=given, comment=comment))
    return token


class Server:
    """The app in a process of its own, which can be killed and started again on the same port."""

    def __init__(self, **environment):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = environment

    def command(self):
        return [sys.executable, "-m", "afs", "app", "--port", str(self.port)]

    def start(self):
        self.process = subprocess.Popen(
            self.command(), cwd=Path(__file__).parents[2], env=os.environ | self.environment, stdout=subprocess.DEVNULL
        )
        deadline = time.monotonic() + 300
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                components = httpx.get(f"{self.url}/config", trust_env=False).json()["components"]
            except httpx.TransportError:
                time.sleep(0.3)
            else:
                self.page = next(each["id"] for each in components if each["props"].get("elem_id") == "afs-rate")
                return self
        self.kill()
        raise RuntimeError("the server did not start")

    def kill(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__ = start
    __exit__ = kill

    def request(self, session, step, **values):
        """The URL and body with which the page's script sends a step."""
        body = {"component_id": self.page, "fn_name": "rater", "session_hash": session}
        return {"url": f"{self.url}/gradio_api/component_server/", "json": body | {"data": {"step": step, **values}}}
