"""A user's time and memory, through Python, the command line and an exported program."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from peers import Peer
from scipy.sparse import csr_array
from stepping import LARGEST_DENSE, REPEATS, Row, lazar, seconds, symbols

import spikingsorn as ss

COMMAND = Path(sys.executable).with_name("spikingsorn")
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def command_time(*words, repeats: int = REPEATS, **options) -> float:
    """Return the least wall time of a command."""
    run = partial(subprocess.run, [*map(str, words)], check=True, capture_output=True, **options)
    return min(seconds(run) for _ in range(repeats))


def peak_bytes(*words) -> int:
    """Return the largest resident memory of a command. With a warm cache it is one process."""
    return int(
        subprocess.run(
            [sys.executable, "-c", PEAK, *map(str, words)], check=True, capture_output=True
        ).stdout
    )


def start() -> Iterator[Row]:
    """Starting up, for 60,000 steps of 200 units"""
    net, stimulus = lazar(200), symbols(200)[:60_000]

    def stock() -> None:
        with closing(Peer("lazar2009", net, stimulus.symbols)) as peer:
            peer.run()

    cold_stock = seconds(stock)
    with tempfile.TemporaryDirectory() as folder:
        run = COMMAND, "run", "lazar2009", "--steps", 60_000, "--out", f"{folder}/run.h5", "--force"
        environment = os.environ | {"SPIKINGSORN_CACHE": f"{folder}/cache"}
        times = {
            "stock Brian2, cold": cold_stock,
            "`spikingsorn run`, cold cache": command_time(*run, repeats=1, env=environment),
            "`spikingsorn run`, warm cache": command_time(*run, env=environment),
            "`spikingsorn --help`": command_time(COMMAND, "--help"),
            "`Network.run` of one step": float(
                np.median([seconds(lambda: net.run("a")) for _ in range(50)])
            ),
        }
    for what, value in times.items():
        yield {"what": what, "seconds": value, "share of stock Brian2's": value / cold_stock}


def live() -> Iterator[Row]:
    """`live.step` of 200 units, against one step of the equations in plain NumPy"""
    net, shown = lazar(200), np.random.default_rng(0).choice(list("abcdef"), 20_000).tolist()
    recurrent = csr_array(net.weights("E_to_E")).tocoo()
    inhibit, excite = net.weights("I_to_E").toarray(), net.weights("E_to_I").toarray()
    drives = {symbol: np.isin(range(200), pool) for symbol, pool in net.pools.items()}

    def plain() -> None:
        post, pre, w = recurrent.row.astype(np.intp), recurrent.col.astype(np.intp), recurrent.data
        names = ("E.x", "I.x", "E.T", "I.T")
        x, y, thresholds, inhibitory_thresholds = (np.array(net[name]) for name in names)
        for symbol in shown:
            drive = np.bincount(post, w * x[pre], 200) - inhibit @ y + drives[symbol]
            x_old, x = x, 1.0 * (drive > thresholds)
            y = 1.0 * (excite @ x > inhibitory_thresholds)
            thresholds += 0.001 * (x - 0.1)
            w = np.clip(w + 0.001 * (x[post] * x_old[pre] - x_old[post] * x[pre]), 0, 1)
            w /= np.bincount(post, w, 200)[post]

    def ours() -> None:
        with net.copy().live() as loop:
            for symbol in shown:
                loop.step(symbol)

    times = [min(seconds(job) for _ in range(REPEATS)) / len(shown) * 1e6 for job in (ours, plain)]
    yield {"ours (µs)": times[0], "NumPy (µs)": times[1], "ratio": times[1] / times[0]}


def routes() -> Iterator[Row]:
    """The same run, with spikes recorded to disk, by each route; whole calls, start-up included"""
    for size, steps in ((200, 10_000_000), (1_000, 2_000_000), (20_000, 30_000)):
        net, stimulus = lazar(size), ss.stimuli.random_symbols("abcdef", steps, seed=2)
        with tempfile.TemporaryDirectory() as folder:
            to = {"to": f"{folder}/run.h5", "force": True, "progress": False}
            sparse = ["--set", "ei_in_degree=100"] * (size > LARGEST_DENSE)
            options = ["--seed", 1, "--set", f"size={size}", *sparse, "--steps", steps]
            run = [COMMAND, "run", "lazar2009", *options]
            project = net.export(f"{folder}/project", stimulus)
            command_time("make", repeats=1, cwd=project)
            unrecorded = {"record": [], "progress": False}
            times = {
                "nothing recorded": seconds(partial(net.copy().run, stimulus, **unrecorded)),
                "Python": seconds(partial(net.copy().run, stimulus, **to)),
                "command line": command_time(*run, "--out", to["to"], "--force", repeats=1),
                "exported": command_time(project / "sorn", repeats=1),
            }
        yield {"units": size, "steps": steps} | {
            f"{route} (µs/step)": t / steps * 1e6 for route, t in times.items()
        }


def memory() -> Iterator[Row]:
    """Peak memory and time of the whole command, with a warm cache"""
    with tempfile.TemporaryDirectory() as folder:
        for size, steps, record in (
            (200, 10**6, "E.x"),
            (200, 10**8, "E.x"),
            (200, 10**8, "none"),
            (100_000, 1_000, "E.x"),
        ):
            built, net = seconds(lambda size=size: lazar(size)), lazar(size)
            built = min(built, seconds(lambda size=size: lazar(size)))
            synapses = sum(len(net[f"{name}.i"]) for name in net.model.circuit[1])
            sparse = ["--set", "ei_in_degree=100"] * (size > LARGEST_DENSE)
            out, peak = Path(folder, "run.h5"), []
            run = (
                COMMAND,
                "run",
                "lazar2009",
                "--set",
                f"size={size}",
                *sparse,
                "--steps",
                steps,
                "--record",
                record,
            )
            start = time.perf_counter()
            peak.append(peak_bytes(*run, "--out", out, "--force"))
            elapsed = time.perf_counter() - start
            yield {
                "units": size,
                "steps": steps,
                "recorded": record,
                "building (s)": built,
                "whole (s)": elapsed,
                "peak (MB)": peak[0] / 1e6,
                "bytes per synapse": peak[0] / synapses if size > LARGEST_DENSE else "",
                "file (MB)": out.stat().st_size / 1e6,
            }
