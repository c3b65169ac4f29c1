"""`spikingsorn reproduce`: run experiments, write their figures and data, and check claims."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from spikingsorn.cli.assignments import assignment
from spikingsorn.errors import InputError
from spikingsorn.experiments.registry import EXPERIMENTS

if TYPE_CHECKING:
    from spikingsorn.experiments import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    listed = [f"  {name:<16}{title}" for name, title in EXPERIMENTS.items()]
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "\n".join(["experiments:", *listed])
    add = parser.add_argument
    add("names", nargs="+", metavar="NAME", help="experiments to run, or 'all'")
    add(
        "--out",
        type=Path,
        default=Path("results"),
        metavar="DIR",
        help="writes DIR/NAME/ (default: results)",
    )
    add(
        "--seed", type=int, default=0, metavar="FIRST", help="the first network's seed (default: 0)"
    )
    add(
        "--networks",
        type=int,
        metavar="K",
        help="how many networks (default: the experiment's own, mostly 10)",
    )
    add("--short", action="store_true", help="run the short form, where an experiment has one")
    add(
        "--input",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="your own text or images",
    )
    add("--encoding", help="the encoding of --input, if it is not UTF-8")
    add(
        "--set",
        type=assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting or parameter",
    )
    add("--workers", type=int, metavar="N", help="local processes (default: one per core)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    add(
        "--replot",
        action="store_true",
        help="redraw and recheck from the tables in DIR, without simulating",
    )


def main(args: argparse.Namespace) -> int:
    """Run the command."""
    from spikingsorn import experiments

    names = list(EXPERIMENTS if "all" in args.names else dict.fromkeys(args.names))
    modules = [experiments.load(name) for name in names]
    if args.input and not any(getattr(module, "READS_INPUT", False) for module in modules):
        raise InputError(f"--input is not used by {', '.join(names)}")
    options = experiments.Options(
        seed=args.seed,
        networks=args.networks,
        inputs=[path.resolve(strict=True) for path in args.input],
        encoding=args.encoding,
        short=args.short,
        parameters=dict(args.set),
        workers=args.workers,
        scheduler=args.scheduler,
    )
    args.out.mkdir(parents=True, exist_ok=True)  # an unusable folder must not cost a run

    results, skipped = [], []
    for name in names:
        folder = args.out / name
        try:
            if args.replot:
                result = experiments.Result.load(folder)
            else:
                result = experiments.run(name, options)
        except InputError as error:
            if len(names) == 1:
                raise
            print(f"{name}: could not run: {error}\n", flush=True)
            skipped.append(name)
            continue
        result.save(folder)
        _show(result, folder)
        results.append(result)
    if len(names) > 1:
        experiments.write_page(results, args.out / "index.html")
        print(f"All figures and claims: {args.out / 'index.html'}")
    return _conclude(results, skipped)


def _conclude(results: list[Result], skipped: list[str]) -> int:
    """Print the overall verdict, and return the exit status."""
    known, unchecked, failed = [], [], []
    for result in results:
        if any(not (claim.passed or claim.expected) for claim in result.claims):
            known.append(result.name)
        if not any(claim.expected for claim in result.claims):
            unchecked.append(result.name)
        elif not result.passed:
            failed.append(result.name)
    for heading, names in (
        ("Some published results are known not to reproduce in", known),
        ("No claim applies to these settings, which is not a pass", unchecked),
        ("Could not run", skipped),
        ("Failed", failed),
    ):
        if names:
            print(f"{heading}: {', '.join(names)}.")
    if unchecked or skipped or failed:
        return 1
    print("Every other claim holds." if known else "Every claim holds.")
    return 0


def _show(result: Result, folder: Path) -> None:
    print(f"{result.name}: {EXPERIMENTS[result.name]}")
    width = max((len(claim.name) for claim in result.claims), default=0)
    for kind in sorted({claim.kind for claim in result.claims}):
        print(f"  {kind.capitalize()}s")
        for claim in (claim for claim in result.claims if claim.kind == kind):
            measured = f"{claim.name:<{width}}  {claim.value:>9.4g}"
            print(f"    {claim.verdict}  {measured}  {claim.criterion}")
            for detail in filter(None, (claim.comparison, claim.remark)):
                print(f"            {detail}")
    for note in result.notes:
        print(f"  {note}")
    print(f"  Figures and data: {folder}\n", flush=True)
