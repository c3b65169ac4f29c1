"""`spikingsorn run`: simulate a model into an HDF5 file, and print a summary."""

import argparse
import time
from pathlib import Path
from typing import TYPE_CHECKING

from spikingsorn.cli import options

if TYPE_CHECKING:
    from spikingsorn import Recording

_RECENT_STEPS = 5_000
_RECENT_VALUES = 10**7  # of steps × units, which limits those steps in a large network


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    options.add_run(parser)
    options.add_engine(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE.h5", help="the file for the recording"
    )


def main(args: argparse.Namespace) -> int:
    """Run the command."""
    net, arguments = options.network_and_run(args, args.backend)
    began = time.perf_counter()
    recording = net.run(
        **arguments, to=args.out, checkpoint_every=args.checkpoint_every, progress=True
    )
    print(summary(recording))
    print(f"time       {time.perf_counter() - began:.2f} s on the {net.backend} backend")
    return 0


def summary(recording: Recording) -> str:
    """Return a few lines about a finished run."""
    model, population = recording.model, recording.model.input_population
    sizes = ", ".join(f"{p.size:,} {name}" for name, p in model.circuit.populations.items())
    lines = {
        "model": f"{model.name} ({sizes}), seed {recording.seed}",
        "steps": f"{len(recording):,}",
    }
    if pools := list(recording.pools.values()):
        pool_size = len(pools[0])
        driven = {unit for pool in pools for unit in pool.tolist()}
        kind = "disjoint" if len(driven) == len(pools) * pool_size else "overlapping"
        lines["input"] = f"{len(pools):,} {kind} pools of {pool_size:,} units"
    if recording.frozen:
        lines["frozen"] = ", ".join(recording.frozen)
    activity = recording.activity_name(population.name)
    if activity in recording.names and len(recording[activity]):
        steps = max(1, min(_RECENT_STEPS, _RECENT_VALUES // population.size))
        recent = recording[activity][-steps:]
        mean = recent.mean()
        rate = f"{mean:.3f} per step" if population.binary else f"{mean / recording.dt:.2f} Hz"
        lines["rate"] = f"{rate}, in the last {len(recent):,} recorded steps of {population.name}"
    lines["recorded"] = ", ".join(recording.names) or "nothing"
    if recording.path:
        lines["file"] = f"{recording.path} ({recording.path.stat().st_size / 1e6:,.1f} MB)"
    return "\n".join(f"{key:10} {value}" for key, value in lines.items())
