"""`afs app`."""

import argparse
import gc

from afs.cli._options import Commands, count


def register(commands: Commands) -> None:
    parser = commands.add_parser("app", help="open the web app")
    parser.add_argument("--host", help="default: 127.0.0.1; 0.0.0.0 opens it to the local network")
    parser.add_argument("--port", type=port, metavar="N", help="default: the first free one from 7860")
    parser.add_argument("--share", action="store_true", help="make a public link through Gradio's relay")
    parser.add_argument("--public", action="store_true", help="apply the limits of an open app, as behind a proxy")
    parser.add_argument("--jobs", type=count, default=1, metavar="N", help="heavy jobs at once; default: 1")
    parser.set_defaults(run=run)


def port(text: str) -> int:
    """An argparse type: a TCP port from 1 to 65535."""
    if (value := count(text)) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is not a port: the highest is 65535")
    return value


def run(args: argparse.Namespace) -> None:
    gc.disable()  # importing Gradio allocates many objects but no garbage, so collecting only costs time
    from afs.ui.app import launch

    gc.freeze()
    gc.enable()
    launch(args.host, args.port, share=args.share, public=args.public, jobs=args.jobs)
