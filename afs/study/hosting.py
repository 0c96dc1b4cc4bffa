"""Whether this is a Hugging Face Space, and which of its folders outlive a restart."""

import os
from pathlib import Path

import psutil


def on_space() -> bool:
    """Whether this process runs on a Hugging Face Space."""
    return bool(os.environ.get("SPACE_ID"))


def outlives_restart(folder: Path) -> bool:
    """Whether `folder` survives a restart. On a Space only a bucket does, and it is a FUSE or NFS mount."""
    if not on_space():
        return True
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.resolve().is_relative_to(mount.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)  # the last mount wins
    return nearest is not None and nearest.mountpoint != "/" and nearest.fstype.startswith(("fuse", "nfs"))
