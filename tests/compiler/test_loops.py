"""The loops that only large networks or long rows take, against the literal equations."""

import brian2 as b2
import numpy as np
import pytest
from brian2 import ms

import spikingsorn as ss
from spikingsorn.compiler import cpp
from spikingsorn.compiler.build import build

# Each is valid both as a rule's statement and in NumPy.
GATED = {
    "both ways": "0.01 * (x_post * x_old_pre - x_old_post * x_pre)",
    "by target": "0.01 * x_post * (x_old_pre - 0.3 * x_pre)",
    "source only": "0.01 * x_pre * (x_old_post - 0.2 * x_post) * (1 + x_old_pre) / (2 - x_post)",
}


def paths(net):
    return set(cpp.paths(build(net.model).program).values())


@pytest.mark.parametrize(
    ("change", "size", "in_degree", "threads"),
    [
        ("both ways", 1100, 18, 1),
        pytest.param("by target", 1057, 3, 1, marks=pytest.mark.slow),
        pytest.param("source only", 300, 45, 1, marks=pytest.mark.slow),
        pytest.param("both ways", 4200, 40, 3, marks=pytest.mark.slow),
        pytest.param("by target", 4200, 7, 2, marks=pytest.mark.slow),
    ],
)
def test_a_gated_rule_changes_the_weights_as_written(change, size, in_degree, threads):
    model = ss.load_model("lazar2009", size=size, in_degree=in_degree, ei_in_degree=25)
    rule = ss.Rule(name="stdp", on="E_to_E", each_step=f"dw = {GATED[change]}")
    net = ss.Network(model.with_rules(rule).without_rules("scaling"), seed=1, threads=threads)
    i, j, w = (np.array(net[f"E_to_E.{name}"]) for name in "ijw")
    inhibition, excitation = net.weights("I_to_E"), net.weights("E_to_I")
    first = w.copy()

    stimulus = ss.stimuli.random_symbols("abcdef", 60, seed=2)
    run = net.run(stimulus, record=["E.x", "I.x", "E.I_to_E_input", "I.E_to_I_input"])
    x, y = (np.asarray(run[f"{name}.x"], float) for name in "EI")
    for old, new in zip([np.zeros(size), *x[:-1]], x, strict=True):
        states = {"x_pre": new[i], "x_post": new[j], "x_old_pre": old[i], "x_old_post": old[j]}
        w = np.clip(w + eval(GATED[change], states), 0, 1)

    assert np.count_nonzero(w != first) > 100
    np.testing.assert_allclose(net["E_to_E.w"], w, rtol=1e-12, atol=1e-15)
    np.testing.assert_array_equal(run["I.E_to_I_input"], x @ excitation.T)
    np.testing.assert_array_equal(run["E.I_to_E_input"][1:], y[:-1] @ inhibition.T)


def test_a_rule_with_clipped_factors_is_gated_and_gives_brian2s_weights():
    equations = "dv/dt = (push - v) / (10*ms) : 1\ndz/dt = -z / (15*ms) : 1\npush : 1"
    options = {"threshold": "v > 1", "reset": "v = 0; z += 1", "method": "euler"}
    change = "1e-3 * z_pre * clip(v_post - 0.9, 0, 1) * int(push_post > 1.4) * (1 - w)"
    initial = {"v": "rand()", "push": "1.1 + rand()"}
    model = ss.Model(
        values={"dt": "0.1 ms"},
        populations=[
            ss.Population(name="cells", size=70, equations=equations, initial=initial, **options)
        ],
        projections=[
            ss.Projection(name="links", source="cells", target="cells", sign=0, probability=0.4)
        ],
        rules=[ss.Rule(name="learning", on="links", each_step=f"dw = {change}")],
    )
    net = ss.Network(model, seed=1)

    b2.prefs.codegen.target = "numpy"
    cells = b2.NeuronGroup(70, equations, **options)
    cells.v, cells.push = np.array(net["cells.v"]), np.array(net["cells.push"])
    links = b2.Synapses(cells, cells, "w : 1")
    links.connect(i=np.array(net["links.i"]), j=np.array(net["links.j"]))
    links.w = first = np.array(net["links.w"])
    links.run_regularly(f"w += {change}", when="synapses")
    b2.Network(cells, links).run(50 * ms, namespace={})

    # At first few sources have a trace, and later all, so the sweep goes from both ends.
    times, _ = net.run(steps="50 ms").spike_times()
    assert len(times) > 200 and "gated sweep" in paths(net)
    assert np.count_nonzero(links.w[:] != first) > 500
    np.testing.assert_allclose(net["links.w"], links.w[:], rtol=1e-12)


def test_statements_in_lanes_give_brian2s_values():
    b2.prefs.codegen.target = "numpy"
    b2.seed(1)
    cells = b2.NeuronGroup(
        90,
        "dv/dt = (push - v) / (10*ms) : 1 (unless refractory)\npush : 1\nload : 1",
        threshold="v > 1",
        reset="v = 0",
        refractory=3 * ms,
        method="euler",
        name="cells",
    )
    cells.v, cells.push = "rand()", "1.1 + rand()"
    on_pre = """
        gain = int(w < 0.01) + 0.5 * push_pre / push_post
        v_post += gain * w
        load_post = 0.9 * load_post + tag
        tag += 1 - 0.4 * tag
        w = clip(w + 1e-3 * (tag - 1.5 - v_post), 0, 0.02)
    """
    links = b2.Synapses(cells, cells, "w : 1\ntag : 1", on_pre=on_pre, name="links")
    links.connect(p="i / 89")  # rows of every length
    links.w = "0.02 * rand()"
    network = b2.Network(cells, links)

    net = ss.Network.from_brian2(network, seed=1)
    net.run(steps=600, record=[])
    network.run(60 * ms, namespace={})

    assert "rows in lanes" in paths(net)
    for owner, name in ((cells, "v"), (cells, "load"), (links, "w"), (links, "tag")):
        theirs = getattr(owner, name)[:]
        assert np.ptp(theirs) > 0.01
        np.testing.assert_allclose(net[f"{owner.name}.{name}"], theirs, rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize("size", [1061, pytest.param(7, marks=pytest.mark.slow)])
def test_exponentials_that_are_worked_out_ahead_give_brian2s_values(size):
    """Some arguments are known at once, and others only from an earlier `exp`."""
    b2.prefs.codegen.target = "numpy"
    b2.seed(1)
    equations = """
        dv/dt = (push - v + 0.1 * exp(v - 1) - exp(-exp(u))) / (10*ms) : 1 (unless refractory)
        du/dt = (exp(-v - i / N) - u) / (20*ms) : 1
        push : 1
        seen : 1
    """
    options = {"threshold": "exp(v) > 2.7", "reset": "v = 0", "refractory": 2 * ms}
    cells = b2.NeuronGroup(size, equations, method="rk2", name="cells", **options)
    cells.v, cells.push = "rand()", "1.5 + rand()"
    cells.run_regularly("seen += exp(-seen)\nseen -= 0.5 * exp(-seen)\nu *= exp(-1e-3 * push)")
    links = b2.Synapses(cells, cells, on_pre="v -= 0.01", name="links")
    links.connect(j="(i + k) % N_post for k in range(1, 5)")
    network = b2.Network(cells, links)

    net = ss.Network.from_brian2(network, seed=1)
    times, units = net.run(steps=300, record="cells.spikes").spike_times()
    network.add(spikes := b2.SpikeMonitor(cells))
    network.run(30 * ms, namespace={})

    assert len(times) > size
    np.testing.assert_array_equal(units, spikes.i[:])
    for name in ("v", "u", "seen"):
        np.testing.assert_allclose(net[f"cells.{name}"], getattr(cells, name)[:], 1e-11, 1e-14)
