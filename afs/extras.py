"""Optional dependencies: a missing one gives one line with the command that installs it."""

import importlib
import sys
import tomllib
from importlib import metadata
from pathlib import Path
from types import ModuleType

from afs.errors import AfsError

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"  # exists only in a checkout


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module of an optional dependency.

    Args:
        module: Its dotted name, such as "onnx2torch".
        extra: The optional group of pyproject.toml that installs it.

    Raises:
        AfsError: If it is not installed. The message holds the command that installs the group.
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise AfsError(f"{error.name} is not installed. For the `{extra}` extra, run: {_command(extra)}") from error


def _command(extra: str) -> str:
    """Names the packages, not "afs[extra]": that is right however afs was installed, and PyPI's afs is not ours."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return " ".join([python, "-m pip install", *(f'"{requirement}"' for requirement in _requirements(extra))])


def _requirements(extra: str) -> list[str]:
    """From pyproject.toml in a checkout, which may not be installed at all, and otherwise from the installed wheel."""
    project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8")).get("project", {}) if PYPROJECT.is_file() else {}
    if project.get("name") == "afs":
        return project["optional-dependencies"][extra]
    marker = f'; extra == "{extra}"'
    return [line.removesuffix(marker) for line in metadata.requires("afs") or [] if line.endswith(marker)]
