"""The published methods' weights: their terms, and their download once the user has agreed to those."""

from collections.abc import Callable
from functools import partial

from afs.downloads import RESTRICTED, fetch_restricted, local_model
from afs.errors import AfsError
from afs.extras import import_extra
from afs.methods.registry import find_method, published_methods

AGREEMENT = "I will use these weights, and what they make, only as their licences allow: not commercially."


def files(name: str) -> list[str]:
    """The names of the files that the published method `name` needs."""
    if name not in published_methods():
        raise AfsError(f"{name}: has no weights to download; choose from {', '.join(published_methods())}")
    return [file for file, _ in find_method(name).files]


def is_downloaded(name: str) -> bool:
    """Whether all the files of the published method `name` are on this machine."""
    return all(map(local_model, files(name)))


def terms(name: str) -> str:
    """What to show before asking for `AGREEMENT`: each file's origin and licence, as lines of plain text."""
    lines = [
        f"{file}, from huggingface.co/{RESTRICTED[file].origin}: {RESTRICTED[file].licence}" for file in files(name)
    ]
    return "\n".join([f"{name} needs weights that are not part of afs, and not under its licence.", *lines])


def download(name: str, *, agreed: bool, progress: Callable[[float, str], object] | None = None) -> None:
    """Fetch the files of the published method `name` that are not here yet. It can then run at once.

    Args:
        name: One of `published_methods`.
        agreed: States `AGREEMENT`, for the `terms` of this method.
        progress: Called with the fraction that is done and the name of the stage. To stop the download, it may raise.

    Raises:
        AfsError: Without agreement, or if a file does not arrive whole. The files that did are kept.
    """
    wanted = [file for file in files(name) if not local_model(file)]
    if agreed is not True:
        raise AfsError(f'{name} was not downloaded: confirm "{AGREEMENT}" (on the command line, with --agree)')
    if name == "inswapper":
        import_extra("insightface", "paper")  # fail now, rather than after the download

    def report(done: int, share: float) -> None:
        if progress:
            progress((done + share) / len(wanted), f"downloading {wanted[done]}")

    for done, file in enumerate(wanted):
        fetch_restricted(file, partial(report, done))
