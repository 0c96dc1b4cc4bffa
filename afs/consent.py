"""The consent statement that training and swapping require."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime

from afs.errors import AfsError

STATEMENT = "Everyone shown is an adult who agreed to this use of their face."
SAMPLE_LICENCES = (
    "The sample of afs, made under licence and not on anyone's statement. Its new face is an invented person, averaged "
    "from the Face Research Lab London Set (CC BY 4.0). Its video is by Wolfgang Langer (Pexels licence)."
)
_recorded = ContextVar("recorded", default=STATEMENT)


@dataclass(frozen=True)
class Consent:
    """What is recorded in models and outputs: the statement and its ISO date, without names."""

    statement: str
    date: str


def require_consent(consent: bool) -> Consent:
    """Return the record of the user's statement, dated today. Raise an AfsError unless `consent` is exactly True."""
    if consent is not True:
        raise AfsError(f'Consent is needed: confirm "{STATEMENT}" (on the command line, with --consent)')
    return Consent(_recorded.get(), datetime.now(UTC).date().isoformat())


@contextmanager
def licensed(licences: str) -> Iterator[None]:
    """Record `licences` in place of the statement, in whatever this thread makes meanwhile. It is for the sample."""
    token = _recorded.set(licences)
    try:
        yield
    finally:
        _recorded.reset(token)
