"""`spikingsorn report`: draw a run as an HTML page."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "run", type=Path, metavar="FILE.h5", help="a run, or the folder of an exported program"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE.html",
        help="the page (default: the run's name, with .html)",
    )


def main(args: argparse.Namespace) -> int:
    """Run the command."""
    import spikingsorn as ss

    recording = ss.load_recording(args.run)
    out = args.out or args.run.resolve().with_suffix(".html")
    ss.plots.write_report(out, recording, title=args.run.resolve().name)
    print(f"Report: {out}")
    return 0
