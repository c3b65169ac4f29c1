"""`spikingsorn compare`: the spontaneous-versus-evoked analysis, on a user's own recordings."""

import argparse
from pathlib import Path

from spikingsorn.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Activity is a .npy or CSV file: a raster with one row per step and one column per unit, or with --bin-width "
        "one row per spike (time, unit). Labels are rows of start, stop, label, in the unit of the spike times or in "
        "steps from 0. A raster may instead have one label per step, with - for no stimulus."
    )
    add = parser.add_argument
    add("--spontaneous", type=Path, required=True, metavar="FILE", help="activity without a stimulus")
    add("--evoked", type=Path, required=True, metavar="FILE", help="activity of the same units under stimulation")
    add("--labels", type=Path, required=True, metavar="FILE", help="which stimulus was shown when")
    add(
        "--bin-width", type=float, metavar="WIDTH", help="the files hold spike times; bin them this wide, in their unit"
    )
    add("--encoding", help="the encoding of the CSV files, if it is not UTF-8")
    add("--seed", type=int, default=0, help="the seed of the shuffles (default: 0)")
    add("--out", type=Path, default=Path("comparison.html"), metavar="FILE.html", help="(default: comparison.html)")


def main(args: argparse.Namespace) -> int:
    from spikingsorn import plots
    from spikingsorn.experiments.own_data import read_recordings

    if args.seed < 0:
        raise InputError(f"the seed must not be negative, but it is {args.seed}")
    recordings = read_recordings(args.spontaneous, args.evoked, args.labels, args.bin_width, args.encoding)
    measures = plots.write_comparison(args.out, *recordings, seed=args.seed)
    print(measures.to_string(index=False, float_format="{:.3f}".format, na_rep="undefined"))
    print(f"Report: {args.out}")
    return 0
