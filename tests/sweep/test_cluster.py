"""Sweeps on a real Dask scheduler and its workers, all started here on 127.0.0.1."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import psutil
import pytest

import spikingsorn as ss
from spikingsorn import parallel
from spikingsorn.errors import InputError

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

# The first point with seed 2 to find "hold" there reports its worker, and waits to be killed.
POINT = """
import os, time
from pathlib import Path
import spikingsorn as ss

def rate(seed, eta_ip):
    folder = Path(__file__).parent
    if (seed, eta_ip) == (2, 0.001) and (folder / "hold").exists():
        (folder / "hold").rename(folder / f"held by {os.getppid()}")
        time.sleep(600)
    net = ss.Network(ss.load_model("lazar2009", eta_ip=eta_ip), seed=seed, alphabet="abc")
    x = net.run(ss.stimuli.random_symbols("abc", steps=5000, seed=seed))["E.x"]
    threads = os.environ["SPIKINGSORN_MAX_THREADS"]
    return {"rate": x.mean(), "threshold": net["E.T"].mean(), "threads": threads}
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
        common = [
            "--host=127.0.0.1",
            "--no-dashboard",
            "--dashboard-address=127.0.0.1:0",
            f"--scheduler-file={file}",
        ]
        command = [sys.executable, "-m", "dask", *arguments, *common]
        processes.append(subprocess.Popen(command, cwd=tmp_path))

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
    sweep = {
        "target": f"{tmp_path / 'point.py'}:rate",
        "grid": {"eta_ip": [0.001, 0.01]},
        "seeds": 6,
    }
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
    again = ss.run_sweep(**sweep, scheduler=address, out=tmp_path / "out", resume=True)
    assert again.attrs["reused"] == 12

    # An experiment takes the same address, and runs on the worker that is left.
    here = ss.experiments.run("competition", ss.experiments.Options(networks=2, workers=1))
    there = ss.experiments.run("competition", ss.experiments.Options(networks=2, scheduler=address))
    assert here.claims == there.claims
    assert os.getpid() not in parallel.map_tasks(lambda _: os.getpid(), [0], scheduler=address)


def test_an_address_where_no_scheduler_answers_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers at"):
            ss.run_sweep(lambda seed: seed, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


LOCAL = {
    "n_workers": 1,
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
}


@pytest.fixture(scope="module")
def one_worker():
    """Yield the address of a cluster whose only worker is a daemon, which its nanny restarts."""
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(**LOCAL) as local,
    ):
        yield local.scheduler_address


@pytest.mark.parametrize("victim", ["its process", "the Dask worker"])
def test_a_point_that_kills_fails_alone(one_worker, victim):
    def point(seed):
        if seed == 1:
            os.kill(os.getpid() if victim == "its process" else os.getppid(), signal.SIGKILL)
            time.sleep(30)
        return seed

    with pytest.warns(UserWarning, match="1 of 6 points failed, the first at seed=1: .*died"):
        table = ss.run_sweep(point, seeds=6, scheduler=one_worker)
    assert table.value.dropna().tolist() == [0, 2, 3, 4, 5]


def test_a_point_may_start_processes(one_worker):
    def point(seed):
        with ProcessPoolExecutor(1) as pool:
            from_pool = pool.submit(abs, -seed).result()
            return from_pool + sum(parallel.map_tasks(abs, [-10, -20], workers=2))

    assert ss.run_sweep(point, seeds=[3], scheduler=one_worker).value.tolist() == [33]


def test_workers_see_an_edited_module_and_keep_no_process(one_worker, tmp_path):
    (tmp_path / "point.py").write_text(
        "import os, my_helper\n"
        "def value(seed): return {'value': my_helper.VALUE, 'process': os.getpid()}"
    )
    for value in (1, 500):
        (tmp_path / "my_helper.py").write_text(f"VALUE = {value}")
        table = ss.run_sweep(f"{tmp_path / 'point.py'}:value", scheduler=one_worker)
        assert table.value[0] == value and not psutil.pid_exists(table.process[0])


def test_a_tls_address_works_with_dasks_configuration(tmp_path):
    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "certificate.pem")
    request = shlex.split("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -days 1")
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    settings = {"distributed.comm.tls.ca-file": certificate}
    for role in ("client", "scheduler", "worker"):
        settings |= {
            f"distributed.comm.tls.{role}.key": key,
            f"distributed.comm.tls.{role}.cert": certificate,
        }
    with dask.config.set(settings):
        security = distributed.Security()
        local = distributed.LocalCluster(**LOCAL, protocol="tls://", security=security)
    with local:
        address = local.scheduler_address
        with pytest.raises(InputError, match=r"tls://.* needs certificates"):
            parallel.map_tasks(abs, [-1], scheduler=address)
        with dask.config.set(settings):
            assert parallel.map_tasks(abs, [-1, -2], scheduler=address) == [1, 2]


def test_the_manuals_slurm_recipe_outlives_its_walltime(tmp_path, monkeypatch):
    """A stand-in for sbatch runs each job here, and kills it at its walltime.

    Minutes are shortened to seconds.
    """
    pytest.importorskip("dask_jobqueue")
    page = (Path(__file__).parents[2] / "docs/sweeps.md").read_text(encoding="utf-8")
    (recipe,) = re.findall(r"```py\n(from dask_jobqueue.*?)```", page, re.DOTALL)
    loopback = "scheduler_options={'host': '127.0.0.1', 'dashboard_address': '127.0.0.1:0'},"
    changes = {
        '"235m"': '"12s"',
        '"4m"': '"1s", "--host", "127.0.0.1"',
        "maximum_jobs=64": "maximum_jobs=1",
        "SLURMCluster(": f"SLURMCluster({loopback}",
    }
    for theirs, ours in changes.items():
        assert theirs in recipe
        recipe = recipe.replace(theirs, ours)
    commands = {
        "sbatch": 'cp "$1" job-$$.sh; timeout -s KILL 25 bash job-$$.sh >job-$$.log 2>&1 & echo $!',
        "scancel": "true",
    }
    for name, text in commands.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "stdp.toml").write_text('function = "point.py:wait"\nseeds = 26\nout = "out"')
    (tmp_path / "point.py").write_text(
        "import os, time\ndef wait(seed):\n    time.sleep(1)\n    return os.getppid()"
    )
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    subprocess.run([sys.executable, "-c", recipe], cwd=tmp_path, check=True, timeout=400)
    workers = pd.read_csv(tmp_path / "out/sweep.csv").value
    assert workers.count() == 26 and workers.nunique() > 1
