"""The address at which other people's phones reach this server. Nothing here sends a packet."""

import os
import socket
from ipaddress import ip_address
from urllib.parse import urlsplit

import psutil

from afs.errors import AfsError
from afs.study.hosting import on_space

EVERY_INTERFACE = ("0.0.0.0", "::", "[::]")
# Interfaces of containers and virtual machines on this computer, and of tunnels: no phone in the room is on them.
VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vmware", "vbox", "virtualbox", "bridge", "tun", "utun", "wg")
ADVICE = (
    "Start the app with `afs app --host 0.0.0.0` on the network that the phones use, "
    "or set AFS_PUBLIC_URL to its public address"
)


def is_loopback(host: str) -> bool:
    """Whether a host name or IP address refers to the client's own device, as localhost does."""
    host = host.strip("[]").rstrip(".").lower()
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def lan_address() -> str | None:
    """This machine's IPv4 address on the local network, read from its interfaces."""
    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    found = [
        ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        if name in up and not name.lower().startswith(VIRTUAL)
        for entry in entries
        if entry.family == socket.AF_INET
    ]
    usable = [address for address in found if not (address.is_loopback or address.is_link_local)]
    return str(max(usable, key=lambda address: address.is_private)) if usable else None


def checked_address(url: str) -> str:
    """Return `url` without its trailing slash. Raise an AfsError if a phone could not open it."""
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise AfsError(f"{url}: not a web address ({error})") from error
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise AfsError(f"{url}: not a web address (it must start with http:// or https://)")
    if is_loopback(parts.hostname):
        raise AfsError(f"{url}: a phone cannot reach this address. {ADVICE}")
    return url.rstrip("/")


def phone_address(host: str, port: int, known: str | None = None) -> str:
    """The base URL at which phones reach a server.

    Args:
        host: The address that the server listens on.
        port: Its port.
        known: A URL at which it is known to answer, such as its share link or the one in the owner's browser.

    Raises:
        AfsError: If phones cannot reach it.
    """
    if url := os.environ.get("AFS_PUBLIC_URL"):
        return checked_address(url)
    if on_space() and (space := os.environ.get("SPACE_HOST")):
        return f"https://{space.split(',')[0]}"
    if known and not is_loopback(urlsplit(known).hostname or "localhost"):
        return known.rstrip("/")
    if host in EVERY_INTERFACE:
        if not (lan := lan_address()):
            raise AfsError(f"This machine is on no network that a phone could join. {ADVICE}")
        return f"http://{lan}:{port}"
    if is_loopback(host):
        raise AfsError(f"The app listens on this computer only, so phones cannot reach it. {ADVICE}")
    return f"http://[{host.strip('[]')}]:{port}" if ":" in host else f"http://{host}:{port}"


def rating_link(address: str, study_id: str) -> str:
    """The URL that raters open, given the server's base URL."""
    return f"{address}/rate?study={study_id}"
