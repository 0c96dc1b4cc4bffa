"""A class arrives at once: each simulated visitor uploads a 3 s pair to the real app, on loopback.

python -m benchmarks.classroom [--visitors 30] [--seconds 2]
"""

import argparse
import os
import secrets
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np

from afs.media.verify import verify
from afs.presets import DEFAULT_METHOD
from afs.study.create import create_study
from tests.study.rig import generated_comparison
from tests.ui.rig import PROXIED, App, Guest, excerpt

CLIP_SECONDS = 3


def visit(app, source, target, seconds, began):
    """Seconds until the first result has been fetched, and until the trained one has; and the latter."""
    with Guest(app.url, PROXIED) as guest:
        guest.swap(source, target, seconds=seconds).raise_for_status()
        guest.wait(lambda state: state["work"]["files"], every=1, patience=3600)
        guest.get("files/after").raise_for_status()
        first = time.monotonic() - began
        assert guest.wait(every=1, patience=3600)["work"]["method"] == DEFAULT_METHOD
        return first, time.monotonic() - began, guest.get("files/after").raise_for_status().content


def rate(app, study, ended):
    """How long the Rate page's calls take meanwhile, in seconds."""
    waits = []
    with httpx.Client(trust_env=False, timeout=60) as client:
        while not ended.wait(0.5):
            call = app.request("rater", "join", study_id=study.id, token=secrets.token_hex(16), agreed=True)
            began = time.monotonic()
            reply = client.post(**call).json()
            waits.append(time.monotonic() - began)
            assert "stage" in reply, reply
    return waits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=2, help="of training for each, after their first result")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.visitors + 1) as pool:
        folder = Path(scratch)
        ended = threading.Event()
        os.environ.update(AFS_STUDIES=str(folder / "studies"), AFS_DATABASE_URL="")
        study, _ = create_study([generated_comparison(folder / "scene")], consent=True)
        pair = excerpt(folder / "source.mp4", 15, CLIP_SECONDS), excerpt(folder / "target.mp4", 0, CLIP_SECONDS)
        with App() as app:
            rater = pool.submit(rate, app, study, ended)
            began = time.monotonic()
            visits = [pool.submit(visit, app, *pair, args.seconds, began) for _ in range(args.visitors)]
            faults = [fault for each in visits if (fault := each.exception())]
            ended.set()
            waits = rater.result()
        first = []
        last = []
        valid = 0
        for early, late, clip in (each.result() for each in visits if not each.exception()):
            (folder / "result.mp4").write_bytes(clip)
            first.append(early)
            last.append(late)
            valid += verify(folder / "result.mp4").c2pa == "valid"
    for fault in faults:
        print(f"lost: {fault!r}")
    print(f"{args.visitors} visitors, {valid} signed results, {len(faults)} jobs lost")
    if first:
        print(f"First result: earliest {min(first):.0f} s, median {np.median(first):.0f} s, latest {max(first):.0f} s")
        print(f"Every trained result: {max(last):.0f} s")
    print(f"Rate page meanwhile: 95th percentile {1000 * np.quantile(waits, 0.95):.0f} ms, of {len(waits)} calls")
    return int(valid < args.visitors)


if __name__ == "__main__":
    sys.exit(main())
