"""`spikingsorn resume`: continue a run from its last checkpoint, or extend it."""

import argparse
from pathlib import Path

from spikingsorn.cli import options
from spikingsorn.cli.run import summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE.h5",
        help="its equations are code: resume only what you trust",
    )
    parser.add_argument(
        "--steps", type=options.duration, metavar="N", help="a new total length, to extend the run"
    )
    parser.add_argument(
        "--without-journal",
        action="store_true",
        help="the journal is lost: go on from the steps in the file itself",
    )
    options.add_engine(parser)


def main(args: argparse.Namespace) -> int:
    """Run the command."""
    from spikingsorn import resume

    if args.without_journal:
        from spikingsorn.storage.runfile import forget_journal

        forget_journal(args.file)
    recording = resume(
        args.file, args.steps, args.backend, args.threads, args.checkpoint_every, progress=True
    )
    print(summary(recording))
    return 0
