"""Optional dependencies: a missing one gives one line with the command that installs it."""

import importlib
from types import ModuleType

from afs.errors import AfsError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, which the optional group `extra` of pyproject.toml installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise AfsError(f'{error.name} is not installed. In a checkout of afs, run: pip install ".[{extra}]"') from error
