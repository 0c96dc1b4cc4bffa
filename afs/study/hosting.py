"""Whether this is a Hugging Face Space, and which of its folders outlive a restart."""

import os
from pathlib import Path

import psutil


def on_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))


def outlives_restart(folder: Path) -> bool:
    """True anywhere but on a Space, where only a bucket does: those are mounted through FUSE or NFS."""
    if not on_space():
        return True
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.resolve().is_relative_to(mount.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)  # the last mount wins
    return nearest is not None and nearest.mountpoint != "/" and nearest.fstype.startswith(("fuse", "nfs"))
