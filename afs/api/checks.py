"""Checks of the API's arguments, made before any work starts."""

import math
import os
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from pathlib import Path

from afs.errors import AfsError

type PathLike = str | os.PathLike[str]


def as_path(name: str, value: PathLike) -> Path:
    """The argument called `name` as a Path, with `~` expanded."""
    if not isinstance(value, str | os.PathLike) or value == "" or "\0" in str(value):
        raise AfsError(f"{name} must be a path, not {_shown(value)}")
    return Path(os.path.expanduser(value))  # noqa: PTH111 (Path.expanduser raises on an unknown user)


def as_paths(name: str, value: PathLike | Sequence[PathLike]) -> list[Path]:
    """The argument called `name`, which is a path or a list of them, as a list of Paths."""
    return [as_path(name, path) for path in (value if isinstance(value, list | tuple) else [value])]  # type: ignore[arg-type]


def check_seconds(**values: object) -> None:
    """Each value must be None or a finite number above 0."""
    for name, value in values.items():
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if value is not None and not (is_number and 0 < value < math.inf):  # type: ignore[operator]
            raise AfsError(f"{name} must be a number of seconds above 0, not {_shown(value)}")


def check_counts(**values: object) -> None:
    """Each value must be None or a whole number from 1."""
    for name, value in values.items():
        if value is not None and (isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1):
            raise AfsError(f"{name} must be a whole number from 1, not {_shown(value)}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """The argument called `name` must be one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise AfsError(f"{name} must be one of {', '.join(choices)}, not {_shown(value)}")


def check_type(name: str, value: object, kind: type, description: str) -> None:
    """The argument called `name` must be a `kind`, which the message calls `description`."""
    if not isinstance(value, kind):
        raise AfsError(f"{name} must be {description}, not {_shown(value)}")


def _shown(value: object) -> str:
    """The repr of an array or a model would take many lines."""
    return repr(value) if value is None or isinstance(value, str | Real) else f"a value of type {type(value).__name__}"
