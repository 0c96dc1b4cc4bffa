"""The limits on a visitor: generous on one's own computer, and strict once others can reach the app."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

import limits

from afs.media.base import Limits
from afs.study.address import EVERY_INTERFACE, is_loopback
from afs.study.hosting import on_space

PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")


@dataclass(frozen=True)
class Policy:
    is_public: bool  # if so, the owner's pages need the secret, and models cannot be uploaded
    media: Limits
    training_seconds: float  # total for one model
    faces: int  # extracted for each person
    files: int  # of one person; together they may have `media.file_bytes`
    keep_seconds: float  # how long files are kept after the visitor's last request
    # The rest is for one network address, which a whole class may share.
    visitors: float = math.inf
    jobs: float = math.inf  # running or waiting
    arriving_bytes: float = math.inf  # of the uploads that are under way


LOCAL = Policy(False, Limits(), training_seconds=24 * 3600, faces=240, files=200, keep_seconds=24 * 3600)
PUBLIC = Policy(
    True,
    Limits(file_bytes=100 * 10**6, photo_pixels=50_000_000, clip_pixels=2560 * 1440, seconds=30, frames=1800),
    training_seconds=300,
    faces=120,
    files=10,
    keep_seconds=3600,
    visitors=100,
    jobs=60,
    arriving_bytes=600 * 10**6,
)
# For one network address of a public app. Each leaves room for a class that shares it.
RATES = {
    "requests": limits.parse("6000 per minute"),  # other than for pages and files
    "uploads": limits.parse("4000 per hour"),  # in megabytes
    "sign-ins": limits.parse("10 per 10 minutes"),
    "attempts to join": limits.parse("300 per 10 minutes"),
}


def launched_public(host: str, share: bool) -> bool:
    """Whether other people can reach an app that listens on `host`, with or without a share link."""
    published = any(os.environ.get(name) for name in ("AFS_PUBLIC_URL", "GRADIO_ROOT_PATH"))
    return share or published or on_space() or host in EVERY_INTERFACE or not is_loopback(host)


def is_remote(headers: Mapping[str, str]) -> bool:
    """Whether a request to an app on loopback came through a proxy or a tunnel. Header names are in lower case."""
    addresses = [f"//{headers.get('host', 'localhost')}", *filter(None, map(headers.get, ("origin", "referer")))]
    try:
        local = all(is_loopback(urlsplit(address).hostname or "") for address in addresses)
    except ValueError:
        return True
    return not local or any(name in headers for name in PROXY_HEADERS)
