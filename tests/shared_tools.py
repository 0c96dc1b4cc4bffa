"""Makes the tools in ../shared ready to run."""

import os
import sys
from pathlib import Path, PurePosixPath

from afs.downloads import DOWNLOADS, fetch
from afs.files import copy_file

SHARED = Path(__file__).resolve().parents[2] / "shared"


def prepare_tools():
    """Give the tools our copies of MediaPipe's models. They cannot fetch that wheel on Python 3.13 or later."""
    cache = Path(os.environ.get("AFS_SHARED_CACHE", Path.home() / ".cache" / "afs-shared"))
    for name in ("blazeface.tflite", "facemesh.tflite"):
        copy_file(fetch(name), cache / PurePosixPath(DOWNLOADS[name].path).name)


def make_tools_importable():
    prepare_tools()
    sys.path.append(str(SHARED / "tools"))
