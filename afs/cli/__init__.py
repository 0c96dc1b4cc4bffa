"""The `afs` command. Each module adds its commands and imports the library only to run them, so help is instant."""

import argparse
import gc
import importlib
import io
import logging
import pkgutil
import signal
import sys
from collections.abc import Sequence

from afs import __version__
from afs.errors import AfsError


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` (default: the process's arguments), and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe or a file cannot encode ↑, α or 课
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(prog="afs", description="AmazingFS: face swapping with consent and marks.")
    parser.add_argument("--version", action="version", version=f"afs {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}").register(commands)
    args = parser.parse_args(argv)
    gc.set_threshold(50_000)  # frequent collections slow the import of torch
    logging.basicConfig(format="afs: %(message)s")
    logging.getLogger("afs").setLevel(logging.INFO)
    # Make `kill` clean up as Ctrl-C does.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return args.run(args) or 0
    except (AfsError, OSError) as error:
        print(f"afs: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("afs: there is not enough memory for this input", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
