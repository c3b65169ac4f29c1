"""Brian2 scripts on our device, against Brian2's own modes: the cost of a step, and that of starting a run."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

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


def example(device: str) -> str:
    """Return the manual's first script, for some device."""
    code = re.search(
        r"^```python\n(.*?)^```", MANUAL.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )[1]
    return code.replace('set_device("spikingsorn")', f"set_device({device!r})")


def output_of(code: str, folder: str) -> str:
    environment = os.environ | {"SPIKINGSORN_CACHE": folder}
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True, text=True
    ).stdout


def scripts() -> list[dict]:
    """The manual's spiking SORN. A cold start is of one step, without the callbacks, which standalone mode lacks."""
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


def _timed(name: str, device: str, threads: int = 1) -> list[float]:
    """Return the microseconds per step and the rate of one of networks.py's networks."""
    command = [sys.executable, str(Path(networks.__file__)), name, device, str(threads)]
    return [
        float(word)
        for word in subprocess.run(command, check=True, capture_output=True).stdout.split()
    ]


def spiking() -> Iterator[dict]:
    """Brian2 scripts on our device and in standalone mode, on one core"""
    for name, case in networks.CASES.items():
        before, (theirs, their_rate), after = (
            _timed(name, d) for d in ("spikingsorn", "cpp_standalone", "spikingsorn")
        )
        ours, rate = min(before, after)
        row = {
            "network": case.build.__doc__,
            "ours (µs/step)": ours,
            "standalone (µs/step)": theirs,
        }
        yield row | {"ratio": theirs / ours, "rates (Hz)": f"{rate:.1f}, {their_rate:.1f}"}


def spiking_threads() -> Iterator[dict]:
    """The two larger standard networks on one thread and on two"""
    for name in ("vogels", "brunel"):
        one, two = (
            min(_timed(name, "spikingsorn", threads)[0] for _ in range(2)) for threads in (1, 2)
        )
        yield {
            "network": name,
            "one thread (µs/step)": one,
            "two (µs/step)": two,
            "ratio": one / two,
        }
