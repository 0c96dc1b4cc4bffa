"""Clocks and inputs that the speed benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.quality import SHARED

AFS = [sys.executable, "-m", "afs"]
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
RATE = 30
SIGNER = SHARED / "data" / "clips" / "sign01" / "help.mkv"  # nothing was trained or tuned on this person


def timed(work: Callable[..., object], *args: object, **kwargs: object) -> float:
    started = time.perf_counter()
    work(*args, **kwargs)
    return time.perf_counter() - started


def run(*command: object) -> tuple[float, float]:
    """A command's seconds, and its peak memory in GB."""
    # A child's peak starts from its parent's size, so the command is run from a small parent of its own.
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL)\n"
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    started = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-S", "-c", script, *map(str, command)])
    return time.perf_counter() - started, int(peak) / (1e9 if sys.platform == "darwin" else 1e6)


def looped(source: Path, out: Path, seconds: float, picture: str) -> Path:
    """`source` again and again, through the filter `picture`."""
    options = f"-t {seconds} -vf {picture},fps={RATE} -preset veryfast".split()
    run(*FFMPEG, "-stream_loop", -1, "-i", source, *options, out)
    return out


def signer_at_720p(out: Path, seconds: float) -> Path:
    return looped(SIGNER, out, seconds, "crop=426:240:107:20,scale=1280:720")


def transcode(clip: Path, out: Path) -> float:
    """The baseline for whatever reads a clip and writes one: the seconds that ffmpeg takes to do nothing else."""
    return run(*FFMPEG, "-i", clip, "-c:v", "libx264", "-preset", "veryfast", "-c:a", "copy", out)[0]
