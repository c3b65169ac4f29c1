"""`spikingsorn compare`: the spontaneous-versus-evoked analysis, on a user's own recordings."""

import argparse
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from spikingsorn.cli.options import count
from spikingsorn.errors import InputError

if TYPE_CHECKING:
    from spikingsorn.analysis import SpikeData
    from spikingsorn.io.source import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.epilog = (
        "Activity is NWB, a Kilosort or Phy folder, a .mat file, a SONATA report, a run of ours, "
        "or a .npy or CSV table. A table is a raster with a row per step and a column per unit, "
        "or with --bin-width has a row per spike (time, unit). Labels are rows of start, stop, "
        "label, in the unit of the spike times or in steps from 0. A raster may instead have one "
        "label per step, with - for no stimulus."
    )
    add = parser.add_argument_group("the recording: one session, or two files").add_argument
    add(
        "--session",
        type=Path,
        metavar="FILE",
        help="activity at rest and under stimulation, on one clock",
    )
    add("--spontaneous", type=Path, metavar="FILE", help="activity without a stimulus")
    add("--evoked", type=Path, metavar="FILE", help="activity of the same units under stimulation")
    add(
        "--rest",
        metavar="EPOCHS",
        help="a file of start and stop, a tag or table in the session, or 0:300,900:1200",
    )
    add(
        "--labels",
        metavar="FILE",
        help="which stimulus was shown when (default: the recording's trials)",
    )
    add(
        "--bin-width",
        metavar="WIDTH",
        help="for spike times: in their unit, or such as 20ms if that unit is known",
    )

    add = parser.add_argument_group("how to read it").add_argument
    add("--label-column", metavar="NAME", help="the trials' column of stimuli")
    add("--time-column", metavar="NAME", help="the column of times, if its name does not say so")
    add("--unit-column", metavar="NAME", help="the column of units, if its name does not say so")
    add(
        "--population",
        metavar="NAME",
        help="use only this population, or this group of clusters, such as good",
    )
    add(
        "--variable",
        metavar="NAME",
        help="the activity's variable in a .mat file, or the traces' name in NWB",
    )
    add(
        "--threshold",
        metavar="LEVEL",
        help="the activity is calcium traces: a value, or noise deviations such as 3sd",
    )
    add("--transpose", action="store_true", help="a raster or traces have a row per unit")
    add("--encoding", help="the encoding of the CSV files, if it is not UTF-8")

    add = parser.add_argument_group("the test").add_argument
    add("--surrogates", type=count, default=199, metavar="N", help="(default: 199)")
    add(
        "--null",
        choices=("coupling", "marginals", "shuffle"),
        default="coupling",
        help="(default: coupling)",
    )
    add("--seed", type=int, default=0, help="the seed of the surrogates (default: 0)")
    add(
        "--out",
        type=Path,
        metavar="FILE.html",
        help="with FILE.measures.csv beside it (default: comparison.html)",
    )


def main(args: argparse.Namespace) -> int:
    """Run the command."""
    from spikingsorn.plots.comparison import measures_path, write_findings

    if args.seed < 0:
        raise InputError(f"the seed must not be negative, but it is {args.seed}")
    spontaneous, evoked = _read(args)
    if evoked.trials is None:
        path = args.session or args.evoked
        raise InputError(f"{path} does not say which stimulus was shown when; give --labels")
    if args.bin_width is None and (evoked.frames is None or spontaneous.frames is None):
        raise InputError("spike times need a bin width: give --bin-width")

    out = args.out or Path("comparison.html")
    measures, findings = write_findings(
        out,
        spontaneous,
        evoked,
        threshold=args.threshold,
        bin_width=args.bin_width,
        surrogates=args.surrogates,
        null=args.null,
        seed=args.seed,
    )
    for paragraph in findings:
        print(textwrap.fill(paragraph, 100), end="\n\n")
    print(measures.rename_axis(None).to_string(float_format="{:.4f}".format, na_rep="undefined"))
    print(f"Report: {out}\nNumbers: {measures_path(out)}")
    return 0


def _read(args: argparse.Namespace) -> tuple[SpikeData, SpikeData]:
    from spikingsorn.io.session import with_epochs

    given = [path is not None for path in (args.session, args.spontaneous, args.evoked)]
    if given not in ([True, False, False], [False, True, True]):
        raise InputError("give either --session, or both --spontaneous and --evoked")
    if args.session:
        if args.rest is None:
            raise InputError("--session needs --rest: the epochs without a stimulus")
        source = _source(args.session, args)
        session = with_epochs(source, args.rest, args.labels, args.label_column, args.encoding)
        return session, session

    resting, driven = _source(args.spontaneous, args), _source(args.evoked, args)
    # Only the evoked file's trials matter, so the other's need not be readable.
    resting.tables.pop("trials", None)
    return (
        with_epochs(resting, args.rest, None, None, args.encoding),
        with_epochs(driven, None, args.labels, args.label_column, args.encoding),
    )


def _source(path: Path, args: argparse.Namespace) -> Source:
    import spikingsorn as ss
    from spikingsorn.io.session import hdf5_kind, read_source
    from spikingsorn.io.source import Choices, Source

    choices = Choices(
        raster=args.bin_width is None or args.threshold is not None,
        encoding=args.encoding,
        time_column=args.time_column,
        unit_column=args.unit_column,
        population=args.population,
        variable=args.variable,
        threshold=args.threshold,
        transpose=args.transpose,
    )
    if path.suffix.lower() not in (".mat", ".nwb") and hdf5_kind(path) == "other":
        choices.allow(path, "a run of ours", "population")
        recording = ss.load_recording(path)
        return Source(ss.analysis.as_spike_data(recording, population=args.population))
    source = read_source(path, choices)
    # The labels of two rasters count steps, whatever times stand beside them.
    counts_steps = not args.session and args.threshold is None and args.time_column is None
    if counts_steps and source.data.frames is not None:
        return replace(source, data=source.data.in_steps())
    return source
