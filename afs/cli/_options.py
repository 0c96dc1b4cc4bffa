"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import afs
from afs.api.device import DEVICES
from afs.consent import STATEMENT

if TYPE_CHECKING:
    type Commands = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = object


def add_consent(parser: argparse.ArgumentParser) -> None:
    """Add `--consent`."""
    parser.add_argument("--consent", action="store_true", help=f'state: "{STATEMENT}"')


def add_device(parser: argparse.ArgumentParser) -> None:
    """Add `--device`, which `use_device` applies."""
    text = "where networks run; default: cuda if present, or else cpu"
    parser.add_argument("--device", choices=DEVICES, help=text)


def use_device(name: str | None) -> None:
    """Apply `--device`. Call it before anything loads torch."""
    afs.use_device(name)


def add_people(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """Add `--source` and `--target`."""
    for role, who in (("source", "whose face is put in"), ("target", "whose face is replaced")):
        text = f"clips, photos or folders of the person {who}"
        parser.add_argument(f"--{role}", type=Path, nargs="+", required=required, metavar="FILE", help=text)


def positive(text: str) -> float:
    """An argparse type: a finite number above zero."""
    if not 0 < (value := float(text)) < float("inf"):
        raise argparse.ArgumentTypeError(f"{text} is not a number above zero")
    return value


def count(text: str) -> int:
    """An argparse type: a whole number from 1."""
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is too small: count from 1")
    return value
