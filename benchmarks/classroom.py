"""A class arrives at once: each simulated visitor uploads a pair of clips to the real app, from one address.

python -m benchmarks.classroom [--visitors 30] [--seconds 2] [--clip-seconds 3]
"""

import argparse
import os
import secrets
import sys
import tempfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np

from afs.media.verify import verify
from afs.presets import DEFAULT_METHOD
from afs.study.create import create_study
from tests.study.rig import generated_comparison
from tests.ui.rig import PROXIED, App, Guest, excerpt, stage, until


def visit(guest, source, target, seconds, began):
    """Seconds until the first look has been made, and until the trained result has been fetched; and the latter."""
    job = guest.start_swap(source, target, seconds=seconds)
    until(lambda: job.done() or stage(job).startswith(("Collecting", "Training", "Swapping")), patience=3600)
    first = time.monotonic() - began
    swapped, model, _ = job.result()
    assert f"{DEFAULT_METHOD}.safetensors" in zipfile.ZipFile(model).namelist()
    return first, time.monotonic() - began, Path(swapped).read_bytes()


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
    parser.add_argument("--clip-seconds", type=float, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.visitors + 1) as pool:
        folder = Path(scratch)
        ended = threading.Event()
        os.environ.update(AFS_STUDIES=str(folder / "studies"), AFS_DATABASE_URL="")
        study, _ = create_study([generated_comparison(folder / "scene")], consent=True)
        pair = [excerpt(folder / name, start, args.clip_seconds) for name, start in (("a.mp4", 15), ("b.mp4", 0))]
        with App() as app, ExitStack() as stack:
            guests = [stack.enter_context(Guest(app.url, PROXIED)) for _ in range(args.visitors)]
            rater = pool.submit(rate, app, study, ended)
            began = time.monotonic()
            visits = [pool.submit(visit, guest, *pair, args.seconds, began) for guest in guests]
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
