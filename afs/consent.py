"""The statement without which nothing is trained or swapped."""

from dataclasses import dataclass
from datetime import UTC, datetime

from afs.errors import AfsError

STATEMENT = "Everyone shown is an adult who agreed to this use of their face."


@dataclass(frozen=True)
class Consent:
    """What is recorded in models and outputs: the statement and its day, and no names."""

    statement: str
    date: str


def require_consent(consent: bool) -> Consent:
    """The record of the user's statement, or an error if they have not made it."""
    if consent is not True:
        raise AfsError(f'Consent is needed: confirm "{STATEMENT}" (on the command line, with --consent)')
    return Consent(STATEMENT, datetime.now(UTC).date().isoformat())
