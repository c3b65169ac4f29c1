"""Sweeps on a real Dask scheduler with two workers, all started here on 127.0.0.1."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import spikingsorn as ss
from spikingsorn import parallel
from spikingsorn.errors import InputError

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

# The first point with seed 2 to find "hold" there reports its process, and waits to be killed.
POINT = """
import os, time
from pathlib import Path
import spikingsorn as ss

def rate(seed, eta_ip):
    folder = Path(__file__).parent
    if (seed, eta_ip) == (2, 0.001) and (folder / "hold").exists():
        (folder / "hold").rename(folder / f"held by {os.getpid()}")
        time.sleep(600)
    net = ss.Network(ss.load_model("lazar2009", eta_ip=eta_ip), seed=seed, alphabet="abc")
    x = net.run(ss.stimuli.random_symbols("abc", steps=5000, seed=seed))["E.x"]
    return {"rate": x.mean(), "threshold": net["E.T"].mean(), "threads": os.environ["SPIKINGSORN_MAX_THREADS"]}
"""


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@pytest.fixture
def cluster(tmp_path):
    """Yield the scheduler's address, and the workers by process id."""
    file, processes = tmp_path / "scheduler.json", []

    def start(*arguments):
        common = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={file}"]
        processes.append(subprocess.Popen([sys.executable, "-m", "dask", *arguments, *common], cwd=tmp_path))

    try:
        start("scheduler", "--port=0")
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            start("worker", "--nthreads=1", "--no-nanny", f"--local-directory={tmp_path}")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)
        yield address, {process.pid: process for process in processes[1:]}
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_table_is_the_same_on_a_cluster_that_loses_a_worker(cluster, tmp_path):
    address, workers = cluster
    (tmp_path / "point.py").write_text(POINT)
    sweep = {"target": f"{tmp_path / 'point.py'}:rate", "grid": {"eta_ip": [0.001, 0.01]}, "seeds": 6}
    one, two = (ss.run_sweep(**sweep, workers=count) for count in (1, 2))

    (tmp_path / "hold").touch()
    thread = ThreadPoolExecutor(1)
    running = thread.submit(ss.run_sweep, **sweep, scheduler=address, out=tmp_path / "out")
    (held,) = wait_for(lambda: list(tmp_path.glob("held by *")))
    wait_for(lambda: list(tmp_path.glob("out/points/*.json")))
    assert not running.done()
    workers[int(held.name.split()[-1])].kill()
    remote = running.result(timeout=180)

    assert remote.attrs == {"computed": 12, "reused": 0, "failed": 0}
    assert remote.threshold.nunique() == 12
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    pd.testing.assert_frame_equal(one, remote, check_exact=True)
    assert ss.run_sweep(**sweep, scheduler=address, out=tmp_path / "out").attrs["reused"] == 12

    # An experiment takes the same address, and runs on the worker that is left.
    options = [ss.experiments.Options(networks=2, **how) for how in ({"workers": 1}, {"scheduler": address})]
    here, there = (ss.experiments.run("competition", option) for option in options)
    assert here.claims == there.claims
    assert os.getpid() not in parallel.map_tasks(lambda _: os.getpid(), [0], scheduler=address)


def test_an_address_where_no_scheduler_answers_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers at"):
            ss.run_sweep(lambda seed: seed, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
