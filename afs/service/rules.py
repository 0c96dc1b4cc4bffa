"""What a visitor may ask for: almost anything on one's own computer, and less once others can reach the app."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from afs.media.base import Limits
from afs.study.address import EVERY_INTERFACE, is_loopback
from afs.study.hosting import on_space

PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")


@dataclass(frozen=True)
class Rules:
    is_open: bool  # to other people: the owner's pages then need the secret, and models cannot be uploaded
    media: Limits
    training_seconds: float  # for one model, in all
    faces: int  # taken of each person
    keep_seconds: float  # after the visitor's last request


OWN = Rules(False, Limits(), training_seconds=24 * 3600, faces=240, keep_seconds=24 * 3600)
OPEN = Rules(
    True,
    Limits(file_bytes=100 * 10**6, photo_pixels=50_000_000, clip_pixels=2560 * 1440, seconds=30, frames=1800),
    training_seconds=300,
    faces=120,
    keep_seconds=3600,
)


def launched_open(host: str, share: bool) -> bool:
    """Whether the way in which the app is started lets other people reach it."""
    published = any(os.environ.get(name) for name in ("AFS_PUBLIC_URL", "GRADIO_ROOT_PATH"))
    return share or published or on_space() or host in EVERY_INTERFACE or not is_loopback(host)


def came_from_afar(headers: Mapping[str, str]) -> bool:
    """Whether a request to an app on loopback has passed a proxy or a tunnel. Header names are in lower case."""
    addresses = [f"//{headers.get('host', 'localhost')}", *filter(None, map(headers.get, ("origin", "referer")))]
    try:
        local = all(is_loopback(urlsplit(address).hostname or "") for address in addresses)
    except ValueError:
        return True
    return not local or any(name in headers for name in PROXY_HEADERS)
