"""The app with the real `spaces` package, without a GPU. Only the package's first use of CUDA is left out."""

import sys

from afs.cli import main

if __name__ == "__main__":
    import spaces.zero.torch

    spaces.zero.torch.init = lambda uuid: None
    spaces.zero.torch.move = lambda callback: None
    sys.exit(main(["app", *sys.argv[1:]]))
