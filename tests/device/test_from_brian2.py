"""A Brian2 network that has become one of ours."""

import signal
import subprocess
import time

import brian2 as b2
import h5py
import numpy as np
import pytest
import specimens
from brian2 import Hz, ms, mV

import spikingsorn as ss
from spikingsorn.errors import InputError
from spikingsorn.storage.stored import journal_folder


def brian_network(noisy):
    """A plastic network with a delay for each synapse, run until spikes are in flight."""
    b2.seed(1)
    noise = "+ 2*mV * xi / sqrt(tau)" * noisy
    equations = f"""
        dv/dt = (push + wave(t) - v) / tau {noise} : volt (unless refractory)
        push : volt
        stimulus : 1
    """
    cells = b2.NeuronGroup(
        80,
        equations,
        threshold="v > 20*mV",
        reset="v = 0*mV; stimulus += 1",
        refractory=2 * ms,
        method="euler",
        namespace={"tau": 10 * ms, "wave": b2.TimedArray([0, 3, 1, 2] * mV, dt=15 * ms)},
        name="cells",
    )
    cells.push = "(19 + 12 * rand()) * mV"
    cells.run_regularly("push *= 0.999", dt=0.7 * ms if not noisy else 1e3 * ms)
    links = b2.Synapses(
        cells[10:],
        cells,
        "w : volt",
        on_pre="v += w",
        on_post="w = 0.9 * w + 0.01 * abs(v_pre) / 2",
        name="links",
    )
    links.connect(p=0.2)
    links.w, links.delay = "0.3*mV * rand()", "5*ms * rand()"
    background = [b2.PoissonInput(cells, "v", 50, 10 * Hz, 0.1 * mV)] * noisy
    network = b2.Network(cells, links, *background)
    network.run(20.3 * ms, namespace={})
    return network


def test_it_goes_on_as_brian2_does_without_the_script(tmp_path):
    network = brian_network(noisy=False)
    net = ss.Network.from_brian2(network)
    net.run(
        steps="10 ms",
        record=["cells.spikes", ss.Record("links.w", every="5 ms")],
        to=tmp_path / "run.h5",
    )
    resumed = subprocess.run(
        [*specimens.COMMAND, "resume", tmp_path / "run.h5", "--steps", "50 ms"], capture_output=True
    )
    assert resumed.returncode == 0, resumed.stderr

    spikes = b2.SpikeMonitor(network["cells"])
    network.add(spikes)
    network.run(50 * ms, namespace={})
    recording = ss.load_recording(tmp_path / "run.h5")
    times, units = recording.spike_times("cells")
    np.testing.assert_array_equal(units, spikes.i[:])
    np.testing.assert_allclose(times, spikes.t_[:])
    for name in ("cells.v", "cells.stimulus", "links.w"):
        owner, variable = name.split(".")
        theirs = network[owner].variables[variable].get_value()
        np.testing.assert_allclose(recording.final(name), theirs, rtol=1e-10)
    assert len(times) > 100 and recording.weights("links").nnz == len(network["links"])
    ss.plots.write_report(tmp_path / "run.html", recording)
    with h5py.File(tmp_path / "run.h5") as file:
        assert not any(dataset.dtype.hasobject for dataset in file["checkpoint"].values())


def test_constants_are_parameters_that_a_sweep_can_vary(tmp_path):
    net = ss.Network.from_brian2(brian_network(noisy=True), seed=1)
    assert net["tau"] == 0.01
    specimens.assert_same_recording(net.copy().run(steps=500), net.copy().run(steps=500))
    net.save(tmp_path / "net.h5")
    table = ss.run_sweep(
        tmp_path / "net.h5", {"tau": ["5 ms", "20 ms"]}, seeds=2, fixed={"steps": 2000}, workers=1
    )
    quick, slow = table.rate[:2], table.rate[2:]
    assert quick.min() > 2 * slow.max() and table.rate.nunique() == 4


def test_what_cannot_be_stored_is_refused_by_name():
    network = brian_network(noisy=False)
    network.add(b2.SpikeMonitor(network["cells"], name="watcher"))
    with pytest.warns(UserWarning, match="watcher are left out"):
        net = ss.Network.from_brian2(network)
    for call in (
        net.reset,
        lambda: net.lesion("cells"),
        lambda: ss.Network(net.model),
        lambda: net.model.with_rules(ss.rules.ip()),
    ):
        with pytest.raises(InputError, match="made from a Brian2 network"):
            call()
    network.add(b2.NetworkOperation(lambda: None, name="callback"))
    with pytest.raises(InputError, match="'callback' cannot be stored"), pytest.warns(UserWarning):
        ss.Network.from_brian2(network)


@pytest.mark.slow
def test_twenty_kills_and_an_export_give_the_same_bits(tmp_path):
    net = ss.Network.from_brian2(brian_network(noisy=True), seed=3)
    steps, rng = 6_000_000, np.random.default_rng(0)
    record, path = ["cells.spikes", ss.Record("links.w", every=99_999)], tmp_path / "run.h5"
    folder = net.export(tmp_path / "project", steps=steps, record=record)
    net.run(steps=0, record=record, to=path)
    expected = net.run(steps=steps, record=record)

    options = ["--steps", str(steps), "--checkpoint-every", "0.01"]
    command = [*specimens.COMMAND, "resume", path, *options]
    checkpoint, reached = journal_folder(path) / "checkpoint.bin", 0

    def has_advanced():
        return checkpoint.exists() and len(ss.load_recording(path)) > reached

    for _ in range(20):
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not has_advanced():
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 0.02))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        reached = len(ss.load_recording(path))

    subprocess.run("make && ./sorn", shell=True, cwd=folder, check=True, capture_output=True)
    for recording in (ss.resume(path, steps), ss.load_recording(folder)):
        np.testing.assert_array_equal(recording.spike_times("cells"), expected.spike_times("cells"))
        np.testing.assert_array_equal(recording["links.w"], expected["links.w"])
    specimens.assert_same_state(net, ss.Network.load(path))
