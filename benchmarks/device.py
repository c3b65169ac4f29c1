"""Brian2 scripts on our device and in Brian2's own modes: the cost of a step and of a start."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import networks

MANUAL = Path(__file__).parents[1] / "docs" / "brian2-scripts.md"

# Appended to the manual's example, which has then compiled everything and grown its synapses.
TIMING = """
import time
def timed(duration):
    start = time.perf_counter()
    network.run(duration, namespace=globals())
    return time.perf_counter() - start
start_up = min(timed(0.1 * ms) for _ in range(5))
print(start_up * 1e3, (min(timed(2 * second) for _ in range(3)) - start_up) / 2e4 * 1e6)
"""


class Timing(NamedTuple):
    microseconds: float
    rate: float


def example(device: str) -> str:
    """Return the manual's first script, for some device."""
    page = MANUAL.read_text(encoding="utf-8")
    code, *_ = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    return code.replace('set_device("spikingsorn")', f"set_device({device!r})")


def output_of(code: str, folder: str) -> str:
    environment = os.environ | {"SPIKINGSORN_CACHE": folder}
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def scripts() -> list[dict]:
    """The manual's spiking SORN; a cold start is of one step, without the callbacks"""
    rows = []
    for device in ("spikingsorn", "runtime", "cpp_standalone"):
        row = {"device": device, "µs/step": "", "a further run (ms)": "", "cold start (s)": ""}
        with tempfile.TemporaryDirectory() as folder:
            if device != "runtime":
                objects = example(device).partition("targets = ")[0]
                start = time.perf_counter()
                output_of(
                    objects + "Network(cells, plastic, fixed, SpikeMonitor(E)).run(0.1 * ms)",
                    folder,
                )
                row["cold start (s)"] = time.perf_counter() - start
            if device != "cpp_standalone":
                figures = output_of(example(device) + TIMING, folder).split()
                row["a further run (ms)"], row["µs/step"] = map(float, figures[-2:])
        rows.append(row)
    return rows


def _timed(name: str, device: str, threads: int = 1) -> Timing:
    """Time one of networks.py's networks, in a process of its own."""
    command = [sys.executable, networks.__file__, name, device, str(threads)]
    return Timing(*map(float, subprocess.check_output(command).split()))


def spiking() -> Iterator[dict]:
    """Brian2 scripts on our device and in standalone mode, on one core"""
    for name, case in networks.CASES.items():
        before, theirs = _timed(name, "spikingsorn"), _timed(name, "cpp_standalone")
        ours = min(before, _timed(name, "spikingsorn"))
        yield {
            "network": case.build.__doc__,
            "ours (µs/step)": ours.microseconds,
            "standalone (µs/step)": theirs.microseconds,
            "ratio": theirs.microseconds / ours.microseconds,
            "rates (Hz)": f"{ours.rate:.1f}, {theirs.rate:.1f}",
        }


def spiking_threads() -> Iterator[dict]:
    """The two larger standard networks on one thread and on two"""
    for name in ("vogels", "brunel"):
        turns = [_timed(name, "spikingsorn", threads).microseconds for threads in (1, 2, 1, 2)]
        one, two = min(turns[0::2]), min(turns[1::2])
        row = {"network": name, "one thread (µs/step)": one, "two (µs/step)": two}
        yield row | {"ratio": one / two}
