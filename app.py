"""A Space's entry point. `python app.py` takes the options of `afs app`."""

import sys

from afs.cli import main

if __name__ == "__main__":
    sys.exit(main(["app", *sys.argv[1:]]))
