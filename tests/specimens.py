"""Small models that many tests share, so that each is compiled once, and ways to compare them."""

import subprocess
import sys

import numpy as np

import spikingsorn as ss

COMMAND = [sys.executable, "-m", "spikingsorn"]


def model(name):
    """Return a small model in which every rule acts within a few thousand steps."""
    if name == "lazar":
        return ss.load_model("lazar2009", size=61, eta_stdp=0.01, eta_ip=0.005)
    if name == "zheng":
        return ss.load_model("zheng2013", size=47, growth_rate=0.3, eta_stdp=0.02)
    often = 250
    spiking = ss.load_model(
        "miner2016",
        size=45,
        growth_count=80,
        refractory_period="1 ms",
        bias="3 mV",
        fraction_ee=0.1,
    )
    return spiking.with_rules(
        ss.rules.periodic_scaling(every=often),
        ss.rules.pruning(every=often),
        ss.rules.periodic_growth(every=often),
        ss.rules.poisson_input(),
        ss.rules.spot_input(into="V"),
    ).with_parameters(prune_below="0.3 mV", w_new="1 mV", spot_weight="0.2 mV")


def network(name, seed=1, **options):
    return ss.Network(model(name), seed=seed, alphabet="abc", **options)


def stimulus(name, steps):
    words = ss.stimuli.words({"abb": 0.7, "c": 0.3}, steps, seed=2, gap=(0, 2))
    if name != "spiking":
        return words
    spot = {"spot_x": np.linspace(0, 1e-3, 70), "spot_y": 5e-4, "spot_brightness": [0, 1, 1]}
    return words.hold(20)[:steps].with_signals(**spot)


def assert_same_state(a, b):
    """Every variable is equal bit for bit."""
    assert a.step_count == b.step_count
    for name in a:
        np.testing.assert_array_equal(a[name], b[name], err_msg=name)


def assert_close_state(a, b):
    """Variables agree as far as two maths libraries do."""
    for name in a:
        np.testing.assert_allclose(a[name], b[name], 1e-9, 1e-12, err_msg=name)


def assert_same_recording(a, b):
    assert (len(a), a.names) == (len(b), b.names)
    for name in a.names:
        np.testing.assert_array_equal(a[name], b[name], err_msg=name)
    np.testing.assert_array_equal(a.symbols, b.symbols)


def python(code, *arguments, **options):
    """Run code in a new interpreter, and return what it printed."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def cells(name="E", size=20, equations="dv/dt = (1.5 - v) / (10*ms) : 1", **options):
    """Return a small population of integrate-and-fire neurons."""
    options = {"threshold": "v > 1", "reset": "v = 0"} | options
    return ss.Population(name=name, size=size, equations=equations, **options)


def own_model(*populations, projections=(), rules=(), dt="0.1 ms"):
    return ss.Model(
        values={"dt": dt}, populations=populations, projections=projections, rules=rules
    )


def sorn(*rules, **parameters):
    """Return a small lazar2009 with more rules."""
    return ss.load_model("lazar2009", **{"size": 61} | parameters).with_rules(*rules)
