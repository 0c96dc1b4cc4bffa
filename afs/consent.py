"""The consent statement that training and swapping require."""

from dataclasses import dataclass
from datetime import UTC, datetime

from afs.errors import AfsError

STATEMENT = "Everyone shown is an adult who agreed to this use of their face."


@dataclass(frozen=True)
class Consent:
    """What is recorded in models and outputs: the statement and its ISO date, without names."""

    statement: str
    date: str


def require_consent(consent: bool) -> Consent:
    """Return the record of the user's statement, dated today. Raise an AfsError unless `consent` is exactly True."""
    if consent is not True:
        raise AfsError(f'Consent is needed: confirm "{STATEMENT}" (on the command line, with --consent)')
    return Consent(STATEMENT, datetime.now(UTC).date().isoformat())
