"""miner2016, enlarged at the same density and with the same inputs per neuron.

python benchmarks/growth.py SIZE
"""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import spikingsorn as ss

SIZES = (10_000, 20_000, 100_000)
GROWN_SECONDS = 2


def enlarged(size: int, **parameters: float) -> ss.Model:
    """Return the model with more neurons, on a sheet that is larger in proportion."""
    times = size / 400
    side = f"{1000 * times**0.5} um"
    fractions = {
        "fraction_ee": 0.1,
        "fraction_ei": 0.1,
        "fraction_ie": 0.1,
        "fraction_ii": 0.5,
    } | parameters
    wiring = {name: fraction / times for name, fraction in fractions.items()}
    return ss.load_model(
        "miner2016", size=size, width=side, height=side, growth_count=920 * times, **wiring
    )


def _peak_kilobytes() -> int:
    """Return this process's peak memory. `getrusage` would count that of its parent too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(size: int) -> dict[str, float]:
    """Build and run a network that starts with the 40 E-E inputs at which growth levels off."""
    ss.Network(
        enlarged(size, fraction_ee=0, fraction_ei=0, fraction_ie=0, fraction_ii=0)
    )  # this compiles it
    began = time.perf_counter()
    net = ss.Network(enlarged(size), seed=1)
    built = time.perf_counter()
    steps = len(net.run(steps=f"{GROWN_SECONDS} s", record=[], progress=False))
    return {
        "building (s)": built - began,
        "a step (µs)": (time.perf_counter() - built) / steps * 1e6,
        "peak (MB)": _peak_kilobytes() / 1e3,
        "E-E synapses": len(net["E_to_E.j"]),
    }


def growth() -> Iterator[dict]:
    """miner2016 enlarged, each size in a process of its own"""
    for size in SIZES:
        printed = subprocess.run(
            [sys.executable, __file__, str(size)], check=True, capture_output=True
        ).stdout
        yield {"neurons": size} | json.loads(printed)


if __name__ == "__main__":
    print(json.dumps(measure(int(sys.argv[1]))))
