"""Past each stated limit comes a refusal, before the memory for the input is taken."""

import json
import os
import struct
import subprocess
import sys
import zlib

import pytest
from PIL import Image

from afs.annotate.labelme import MAX_BYTES, MAX_POINTS
from afs.media.base import Limits

PROGRAM = """
import json, resource, sys
import afs.annotate.export, afs.media.verify
from afs.cli import main

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000,) * 2)
print([main(command) for command in json.loads(sys.argv[1])])
"""


def huge_photo(path):
    Image.new("RGB", (2, 2)).save(path)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II5B", 13_000, 13_000, 8, 2, 0, 0, 0)
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def huge_frame(path, ffmpeg):
    """The container still says 160×128."""
    ffmpeg("-f", "lavfi", "-i", "color=s=160x128", "-frames:v", 1, "-c:v", "mjpeg", path)
    small, huge = (b"\xff\xc0\x00\x11\x08" + struct.pack(">HH", *size) for size in ((128, 160), (16_000, 16_000)))
    path.write_bytes(path.read_bytes().replace(small, huge))


def wide_clip(path, ffmpeg):
    """Both the container and the frame say 16000×8000."""
    huge_frame(path, ffmpeg)
    data = path.read_bytes().replace(struct.pack(">HH", 16_000, 16_000), struct.pack(">HH", 8000, 16_000))
    path.write_bytes(data.replace(struct.pack(">HH", 160, 128), struct.pack(">HH", 16_000, 8000)))


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory the Linux way")
def test_what_is_too_large_is_refused_in_little_memory(ffmpeg, tmp_path):
    huge_photo(tmp_path / "huge.png")
    huge_frame(tmp_path / "huge.avi", ffmpeg)
    wide_clip(tmp_path / "wide.mov", ffmpeg)
    ffmpeg("-f", "lavfi", "-i", "color=s=32x32:r=1/3600:d=18000", "-c:v", "mjpeg", tmp_path / "long.mkv")
    shape = {"label": "face", "points": [[1, 2]] * 40 * MAX_POINTS}
    (tmp_path / "many.json").write_text(json.dumps({"imagePath": "many.png", "shapes": [shape]}))
    for name, size in (("big.mp4", Limits().file_bytes), ("big.json", MAX_BYTES)):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, size + 1)  # sparse: it takes no room

    commands = [["verify", name] for name in ("huge.png", "huge.avi", "wide.mov", "long.mkv", "big.mp4")]
    commands.append(["seg", "export", ".", "--out", "coco.json"])
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM, json.dumps(commands)], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout == "[1, 1, 1, 1, 1, 1]\n", run.stderr
    causes = [
        "110 megapixels",
        "limit on pixels",
        "16000×8000 is over",
        "4 hours",
        "50,000 MB",
        "200 MB",
        "at most 5000",
        "no labels",
    ]
    for line, cause in zip(run.stderr.splitlines(), causes, strict=True):
        assert cause in line
