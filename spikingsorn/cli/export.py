"""`spikingsorn export`: write what `run` would do as a C++ project."""

import argparse
import shlex
from pathlib import Path

from spikingsorn.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    options.add_run(parser)
    options.add_threads(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the folder for the project"
    )


def main(args: argparse.Namespace) -> int:
    """Run the command."""
    net, arguments = options.network_and_run(args, "cpp")
    folder = net.export(args.out, **arguments)
    command = f"cd {shlex.quote(str(folder))} && make && ./sorn"
    print(f"Exported {net.model.name}. Run it with: {command}")
    return 0
