"""The options that several commands share, and what they turn into."""

import argparse
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spikingsorn.cli.assignments import assignment
from spikingsorn.errors import InputError
from spikingsorn.units import quantity

if TYPE_CHECKING:
    from spikingsorn import Network, Record


def count(text: str) -> int:
    """Read a whole number as people type it: 50000, 50_000, 50,000 or 5e4."""
    number = float(text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", text) else text)
    if not number.is_integer():
        raise ValueError(text)
    return int(text) if text.isdecimal() else int(number)


def duration(text: str) -> int | str:
    """Read a count of steps, or pass on a time such as "10 s" for the model to turn into steps."""
    try:
        return count(text)
    except ValueError:
        with suppress(InputError):
            if quantity(text).unit == "second":
                return text.strip()
    raise argparse.ArgumentTypeError(
        f"expected a whole number of steps or a time such as '10 s', not {text!r}"
    )


def seconds(text: str) -> float:
    """Read a number of seconds."""
    if not float(text) >= 0:  # which is also true of nan
        raise ValueError(text)
    return float(text)


def add_settings(parser: argparse.ArgumentParser) -> None:
    """Add --set."""
    parser.add_argument(
        "--set",
        type=assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter's value",
    )


def add_threads(parser: argparse.ArgumentParser) -> None:
    """Add --threads."""
    parser.add_argument(
        "--threads", type=int, default=1, help="for networks of 4,096 units or more"
    )


def add_engine(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose how a run is computed and saved, but not its result."""
    parser.add_argument(
        "--backend",
        choices=("cpp", "numpy"),
        default="cpp",
        help="numpy is much slower, but needs no compiler (default: cpp)",
    )
    add_threads(parser)
    parser.add_argument(
        "--checkpoint-every",
        type=seconds,
        default=20,
        metavar="SECONDS",
        help="real time between checkpoints (default: 20)",
    )


def add_reading(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how --input is read and shown. Each is None unless it is given."""
    add = parser.add_argument
    add("--encoding", help="of the input; default: utf-8")
    add(
        "--symbols",
        choices=("characters", "words", "lines"),
        help="what one step shows of a text; default: characters",
    )
    add(
        "--direct",
        action="store_true",
        default=None,
        help="a time series has a column per unit, not per pool",
    )
    add(
        "--hold",
        type=duration,
        metavar="N",
        help="show each symbol or row for N steps, or for a time",
    )


def reading(args: argparse.Namespace) -> dict[str, Any]:
    """Return those options of `add_reading` that were given."""
    names = ("encoding", "symbols", "direct", "hold")
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def add_run(parser: argparse.ArgumentParser) -> None:
    """Add the options that say what to simulate."""
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a shipped model, a TOML file, or a run whose network goes on",
    )
    parser.add_argument(
        "--input", type=Path, metavar="FILE", help="a text, or a time series in a .npy or .csv file"
    )
    add_reading(parser)
    parser.add_argument(
        "--steps",
        type=duration,
        metavar="N",
        help="steps, or a time such as '10 s'; the input repeats (default: its length)",
    )
    parser.add_argument(
        "--seed", type=int, metavar="S", help="fixes wiring, stimulus and noise; default: 0"
    )
    add_settings(parser)
    parser.add_argument(
        "--record",
        action="append",
        metavar="VAR",
        help="such as E.T, or E_to_E.w:1000 for every 1000th step, or none; "
        "default: the excitatory spikes",
    )
    parser.add_argument("--freeze", action="append", default=[], metavar="RULE", help="skip a rule")
    parser.add_argument("--force", action="store_true", help="replace the output if it exists")


def is_stored(source: str) -> bool:
    """Whether a MODEL argument names a run's file or an exported folder."""
    path = Path(source)
    return path.suffix.lower() in (".h5", ".hdf5") or (path / "data" / "start.h5").exists()


def network_and_run(args: argparse.Namespace, backend: str) -> tuple[Network, dict[str, Any]]:
    """Return the network that the options describe, and the arguments of its `run` or `export`."""
    from spikingsorn.runtime.inputs import InputFiles, default_stimulus

    given = InputFiles((args.input,) if args.input else (), **reading(args))
    stimulus = given.read()
    for source in filter(None, (args.input, Path(args.model))):
        if source.exists() and args.out.exists() and source.samefile(args.out):
            raise InputError(
                f"--out would replace {source}, which this run reads; choose another name"
            )
    net = _network(args, backend)
    if stimulus is None:
        stimulus = default_stimulus(net.model)
        if net.alphabet and not set(stimulus.alphabet) <= set(net.alphabet):
            raise InputError(
                f"{args.model} has its own alphabet, which the model's default words do not fit; "
                "give --input"
            )
    return net, {
        "stimulus": stimulus.hold(given.hold),
        "steps": args.steps,
        "record": _records(args),
        "freeze": [rule for rules in args.freeze for rule in rules.split(",")],
        "force": args.force,
    }


def _network(args: argparse.Namespace, backend: str) -> Network:
    import spikingsorn as ss

    if not is_stored(args.model):
        model = ss.load_model(args.model, **dict(args.set))
        return ss.Network(model, args.seed or 0, backend=backend, threads=args.threads)
    if args.seed is not None:
        raise InputError(f"{args.model} has its own seed; leave out --seed")
    net = ss.Network.load(args.model, backend, args.threads)
    for name, value in args.set:
        net[name] = value
    return net


def _records(args: argparse.Namespace) -> list[Record] | None:
    from spikingsorn import Record

    if args.record is None:
        return None
    entries = [
        entry.strip().partition(":")
        for given in dict.fromkeys(args.record)
        for entry in given.split(",")
    ]
    if any(name == "none" for name, _, _ in entries):
        if len(entries) > 1:
            raise InputError("--record none cannot be combined with other variables")
        return []
    try:
        return [Record(name, duration(every or "1")) for name, _, every in entries]
    except argparse.ArgumentTypeError:
        raise InputError(
            "--record takes VAR or VAR:N, where N is a whole number of steps or a time"
        ) from None
