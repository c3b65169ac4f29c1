"""Time one sweep with one local worker and with two: python benchmarks/sweep.py

The times are from the clock on the wall and include starting the workers, so the machine should be
otherwise idle.
"""

import argparse
import resource
import time

import spikingsorn as ss

GRID = {"eta_stdp": [0.0005, 0.001, 0.002, 0.004]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--steps", type=int, default=2_000_000, help="steps at each point (default: 2,000,000)"
    )
    parser.add_argument(
        "--seeds", type=int, default=6, help="seeds at each of the four rates (default: 6)"
    )
    args = parser.parse_args()

    ss.run_sweep("lazar2009", fixed={"steps": 100})  # compiles, if the cache is cold
    tables, seconds = [], []
    for workers in (1, 2):
        start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        tables.append(
            ss.run_sweep(
                "lazar2009", GRID, seeds=args.seeds, fixed={"steps": args.steps}, workers=workers
            )
        )
        seconds.append(time.perf_counter() - start)
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
        print(
            f"{workers} worker(s): {len(tables[-1])} points in {seconds[-1]:.1f} s, "
            f"using {used:.1f} s of CPU"
        )
    if tables[0].attrs["failed"] or not tables[0].equals(tables[1]):
        raise SystemExit("A point failed, or the two tables differ.")
    print(
        f"Two workers are {seconds[0] / seconds[1]:.2f} times as fast as one, "
        "and the tables are identical."
    )


if __name__ == "__main__":
    main()
