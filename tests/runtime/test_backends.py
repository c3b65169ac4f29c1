"""The compiled library, the NumPy backend and stock Brian2 give the same spikes."""

import os

import numpy as np
import pytest
import specimens

import spikingsorn as ss

MODELS = ["lazar", "zheng", "spiking"]
STOCK = """
import sys
import brian2 as b2, numpy as np, specimens
name, device, folder = sys.argv[1:]
net, stimulus = specimens.network(name), specimens.stimulus(name, 5000)
net.run(stimulus[:3333])
while name == "spiking" and not net.run(stimulus[:1])["E.spikes"].any():
    pass  # so that a spike is in flight
if device == "cpp_standalone":
    b2.set_device(device, directory=folder)
    b2.prefs.codegen.cpp.extra_compile_args_gcc = ["-O0", "-ffp-contract=off", "-w"]
else:
    b2.prefs.codegen.target = device
freeze = ["ip"] if device == "numpy" else []
network = net.to_brian2(stimulus[3333:], freeze=freeze)
monitor = b2.SpikeMonitor(network["E"], when="end")
network.add(monitor)
network.run(1767 * net.dt * b2.second)
ours = [net.run(stimulus[3333:], freeze=freeze), net.run(steps=100, freeze=freeze)]
ours = np.vstack([recording[recording.names[0]] for recording in ours])
theirs = np.zeros_like(ours)
theirs[np.round(monitor.t_[:] / net.dt).astype(int), monitor.i[:]] = True
assert ours.sum() > 50
np.testing.assert_array_equal(ours, theirs)
synapses = network["E_to_E"]
if name == "spiking":
    stored = synapses.w_[:]
else:
    stored = synapses.raw[:] / network["E"].E_to_E_scale[:][synapses.j[:]]
living = synapses.alive[:] == 1 if name != "lazar" else ...
np.testing.assert_allclose(stored[living], net["E_to_E.w"], 1e-8, 1e-12)
print("agrees")
"""


@pytest.mark.parametrize("name", MODELS)
def test_the_numpy_backend_agrees(name):
    fast, reference = specimens.network(name), specimens.network(name, backend="numpy")
    stimulus = specimens.stimulus(name, 4200)
    spikes = "E.spikes" if name == "spiking" else "E.x"
    record = [
        spikes,
        ss.Record(spikes.replace("E", "I"), units=[5, 0, 3]),
        ss.Record("E_to_E.w", every=700),
    ]
    a, b = (net.run(stimulus, record=record) for net in (fast, reference))
    assert (fast.backend, reference.backend) == ("cpp", "numpy")
    assert a[spikes].sum() > 100
    for variable in a.names[:2]:
        np.testing.assert_array_equal(a[variable], b[variable])
    np.testing.assert_allclose(a["E_to_E.w"], b["E_to_E.w"], 1e-9, 1e-15)
    if name == "spiking":
        specimens.assert_close_state(fast, reference)
    else:
        specimens.assert_same_state(fast, reference)


@pytest.mark.parametrize(
    ("name", "device"),
    [
        ("lazar", "numpy"),
        ("spiking", "numpy"),
        *(pytest.param(name, "cpp_standalone", marks=pytest.mark.slow) for name in MODELS),
    ],
)
def test_stock_brian2_agrees(name, device, tmp_path, pytestconfig):
    environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath / "tests")}
    assert "agrees" in specimens.python(STOCK, name, device, tmp_path, env=environment)


@pytest.mark.slow
def test_threads_do_not_change_a_bit():
    model = ss.load_model("lazar2009", size=4099, ei_in_degree=60)
    nets = [ss.Network(model, seed=1, threads=threads) for threads in (1, 2, 3)]
    runs = [net.run(ss.stimuli.random_symbols("abcdef", 1500)) for net in nets]
    for net, run in zip(nets[1:], runs[1:], strict=True):
        specimens.assert_same_recording(runs[0], run)
        specimens.assert_same_state(nets[0], net)
    reference = ss.Network(model, seed=1, backend="numpy")
    beginning = reference.run(ss.stimuli.random_symbols("abcdef", 200))
    np.testing.assert_array_equal(beginning["E.x"], runs[0]["E.x"][:200])


FORKING = """
import multiprocessing, spikingsorn as ss
net = ss.Network(ss.load_model("lazar2009", size=4099, ei_in_degree=60), seed=1, threads=2)
def spikes(_):
    return int(net.copy().run(steps=20)["E.x"].sum())
here = spikes(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(here > 0 and pool.map_async(spikes, [0]).get(timeout=120) == [here])
"""


@pytest.mark.slow
def test_a_process_can_fork_after_a_run_on_threads():
    assert specimens.python(FORKING) == "True\n"
