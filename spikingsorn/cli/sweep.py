"""`spikingsorn sweep`: measure a model, experiment or function over parameters and seeds."""

import argparse
import shlex
import signal
from pathlib import Path
from typing import Any

from spikingsorn.cli import options
from spikingsorn.cli.assignments import assignment, list_assignment
from spikingsorn.errors import InputError

_SHOWN_FAILURES = 10
_OUTPUTS = ("sweep.csv", "sweep.png", "failures.txt")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.epilog = (
        "example: spikingsorn sweep lazar2009 --grid eta_stdp=0.001,0.01 --seeds 5 "
        "--out results/stdp"
    )
    add = parser.add_argument
    add(
        "target",
        metavar="TARGET",
        help="a sweep's TOML file, a model, an experiment, or FILE.py:FUNCTION",
    )
    add(
        "--grid",
        type=list_assignment,
        action="append",
        default=[],
        metavar="NAME=A,B,...",
        help="values to try",
    )
    add(
        "--set",
        type=assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a fixed parameter",
    )
    add("--seeds", type=int, metavar="K", help="how many seeds at each combination (default: 1)")
    add("--seed", type=int, metavar="FIRST", help="the first seed (default: 0)")
    add(
        "--input",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="files that the target reads",
    )
    options.add_reading(parser)
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="for the table, plot and finished points (default: results/sweep)",
    )
    again = parser.add_mutually_exclusive_group().add_argument
    again(
        "--resume",
        action="store_true",
        help="keep a function's finished points, as nothing that it uses has changed",
    )
    again(
        "--force",
        action="store_true",
        help="compute a model's or an experiment's finished points again",
    )
    add("--workers", type=int, metavar="N", help="local processes (default: one per core)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")


def main(args: argparse.Namespace) -> int:
    """Run the command."""
    from spikingsorn.sweep import run_sweep

    sweep = _described(args)
    words = [word for word in args.argv if not _is_rerun_flag(word)]
    resume = shlex.join(["spikingsorn", *words, "--resume"])
    previous = signal.signal(signal.SIGTERM, _terminate)  # which is how a batch system ends a job
    try:
        table = run_sweep(
            **sweep,
            resume=args.resume,
            force=args.force,
            workers=args.workers,
            scheduler=args.scheduler,
        )
    except KeyboardInterrupt as interrupt:
        interrupt.args = (f"interrupted. Finished points are kept. Continue with: {resume}",)
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)

    measures = table.drop(columns="failure")
    print(measures.to_string(index=False, max_rows=20, max_cols=10, float_format="{:.4g}".format))
    print("\nPoints: {computed} computed, {reused} reused, {failed} failed.".format(**table.attrs))
    for row in table[table.failure != ""].head(_SHOWN_FAILURES).to_dict("records"):
        point = ", ".join(f"{name}={row[name]}" for name in [*sweep["grid"], "seed"])
        print(f"  {point}: {row['failure']}")
    written = [name for name in _OUTPUTS if (sweep["out"] / name).exists()]
    print(f"Wrote {', '.join(written)} in {sweep['out']}")
    if table.attrs["failed"]:
        print(f"Try the failed points again with: {resume}")
    return 1 if table.attrs["failed"] else 0


class _Terminated(KeyboardInterrupt):
    exit_status = 128 + signal.SIGTERM


def _terminate(*_: object) -> None:
    raise _Terminated


def _is_rerun_flag(word: str) -> bool:
    """Whether a word is --resume or --force, which argparse also takes shortened."""
    return len(word) > 2 and ("--resume".startswith(word) or "--force".startswith(word))


def _described(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords of `run_sweep`: those of the file, if any, overridden by the flags."""
    from spikingsorn.sweep.files import is_sweep_file, read_sweep

    names = [name for name, _ in args.grid + args.set]
    for name in {name for name in names if names.count(name) > 1}:
        raise InputError(f"{name!r} is given twice. List its values in one flag: --grid {name}=A,B")
    flags = {"inputs": args.input, **options.reading(args)}
    if is_sweep_file(args.target):
        sweep = read_sweep(args.target, **flags)
    else:
        sweep = {"target": args.target, "grid": {}, "fixed": {}, "seeds": [0], "out": None, **flags}

    # A flag moves its parameter out of the file's other section.
    for section, other, given in (("grid", "fixed", args.grid), ("fixed", "grid", args.set)):
        for name, value in given:
            sweep[section][name] = value
            sweep[other].pop(name, None)
    if args.seeds is not None or args.seed is not None:
        first = sweep["seeds"][0] if args.seed is None else args.seed
        count = len(sweep["seeds"]) if args.seeds is None else args.seeds
        sweep["seeds"] = range(first, first + count)
    return sweep | {"out": args.out or sweep["out"] or Path("results/sweep")}
