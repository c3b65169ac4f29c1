"""Equations mean what they mean in Brian2, and how synapses are stored does not show."""

import numpy as np
import pytest
from specimens import cells, own_model, sorn

import spikingsorn as ss
from spikingsorn.errors import InputError, SimulationError

TEXT = "abcdef" * 50
both_backends = pytest.mark.parametrize("backend", ["cpp", "numpy"])


def test_an_absent_current_is_zero_in_any_expression():
    equations = """
        dv/dt = (0.6 - v + current * 2) / (10*ms) : 1
        du/dt = (current - u + 3*mV - current / 2) / (10*ms) : volt
        dq/dt = current / pF : volt
        dz/dt = (exp(current) - z) / (10*ms) : 1
    """
    net = ss.Network(own_model(cells(equations=equations)), backend="numpy")
    net.run(steps=3000)
    assert [net[f"E.{name}"][0] for name in "vuqz"] == pytest.approx([0.6, 0.003, 0, 1])


@both_backends
def test_a_frozen_rule_has_no_effect_even_where_it_is_undefined(backend):
    gain = ss.Rule(
        name="gain",
        on="E",
        equations="z : 1",
        each_step="z += 0.1 * (x - z)",
        current="x_old / z + log(z)",
    )
    net = ss.Network(sorn(gain), seed=1, backend=backend)
    with pytest.raises(SimulationError, match="the input of E is not finite"):
        net.run(TEXT)
    np.testing.assert_array_equal(
        net.run(TEXT, freeze="gain")["E.x"], ss.Network(sorn(), seed=1).run(TEXT)["E.x"]
    )


def test_an_undefined_threshold_is_an_error_unless_it_is_guarded():
    with pytest.raises(SimulationError, match="the input of E is not finite"):
        ss.Network(own_model(cells(threshold="sqrt(v - 1) > 0")), backend="numpy").run(steps=9)
    guarded = ss.Network(own_model(cells(threshold="v > 1 and sqrt(v - 1) > 0")), backend="numpy")
    assert guarded.run(steps=200)["E.spikes"].sum() == 20


def test_multiplicative_noise_is_stratonovichs_or_refused():
    group = cells(
        size=20_000,
        equations="dv/dt = v * xi / sqrt(second) : 1",
        threshold="False",
        initial={"v": "1"},
    )
    with pytest.raises(InputError, match="multiplicative"):
        ss.Network(own_model(group, dt="1 ms"))
    net = ss.Network(own_model(group.replace(method="heun"), dt="1 ms"))
    net.run(steps="1 s", record=[])
    assert net["E.v"].mean() == pytest.approx(np.exp(0.5), abs=0.08)


def test_noise_of_one_name_is_shared_with_rules():
    group = cells(
        equations="dv/dt = xi_a / sqrt(second) : 1\ndu/dt = xi_b / sqrt(second) : 1",
        threshold="False",
    )
    twin = ss.Rule(name="twin", on="E", equations="dz/dt = 2 * xi_a / sqrt(second) : 1")
    net = ss.Network(own_model(group, rules=[twin]), backend="numpy")
    net.run(steps=50)
    np.testing.assert_allclose(net["E.z"], 2 * net["E.v"], rtol=1e-12)
    assert (net["E.u"] != net["E.v"]).all()
    with pytest.raises(InputError, match="xi"):
        ss.Network(
            own_model(group.replace(equations="dv/dt = xi/sqrt(ms) : 1\ndu/dt = xi/sqrt(ms) : 1"))
        )


def test_a_random_refractory_period_follows_the_seed():
    model = own_model(cells(refractory="(15 + 10 * rand()) * ms"))
    rasters = [
        ss.Network(model, seed, backend=b).run(steps=1000)["E.spikes"][:]
        for seed, b in ((1, "cpp"), (1, "numpy"), (2, "cpp"))
    ]
    assert rasters[0].any() and np.array_equal(*rasters[:2]) and not np.array_equal(*rasters[1:])


ARITHMETIC = [
    "(i - 7) % 3",
    "(i - 7) // -3",
    "(i - 7.3) % 0.1",
    "(i * 0.1) // 0.1",
    "(i + 1) ** -2",
    "(i + 50000) ** 3",
    "i * 100000 * 100000",
    "int(i * 1e12) % 1000003",
    "i / 4",
    "abs(7 - i) * sign(i - 7)",
]


@both_backends
def test_arithmetic_is_pythons_and_any_name_is_allowed(backend):
    names = ["new", "this", "I", "gamma", "errno", "linux", "main", "std", "sorn", "now"]
    code = "\n".join(f"{name} = {formula}" for name, formula in zip(names, ARITHMETIC, strict=True))
    rule = ss.Rule(
        name="sums",
        on="E",
        equations="\n".join(f"{name} : 1" for name in names),
        each_step=code + "\nrel = exprel(i - 1.0)",
        parts=[ss.Part(equations="rel : 1")],
    )
    net = ss.Network(own_model(cells(), rules=[rule]), backend=backend)
    net.run(steps=1)
    for name, formula in zip(names, ARITHMETIC, strict=True):
        expected = [eval(formula, {"i": i, "sign": np.sign}) for i in range(20)]
        np.testing.assert_allclose(net[f"E.{name}"], expected, rtol=1e-15, err_msg=formula)
    assert net["E.rel"][:3] == pytest.approx([1 - np.exp(-1), 1, np.e - 1])


@both_backends
@pytest.mark.parametrize("probability", [0.19, 0.2])
def test_absent_synapses_are_neither_shown_nor_evaluated(probability, backend):
    rule = ss.Rule(
        name="r",
        on="I_to_E",
        equations="level : 1",
        initial={"level": "log(w)"},
        each_step="dw = -0.001 * x_old_pre * w * log(w)\nlevel = log(w)",
        efficacy="w / w",
    )
    net = ss.Network(sorn(rule, ie_probability=probability), seed=1, backend=backend)
    matrix = net.weights("I_to_E")
    np.testing.assert_array_equal(
        net["I_to_E.w"], matrix.toarray()[net["I_to_E.j"], net["I_to_E.i"]]
    )
    assert (
        len(net["I_to_E.w"]) == matrix.nnz
        and "I_to_E.alive" not in list(net)
        and "E_to_E.raw" not in list(net)
    )
    net["I_to_E.w", 3] = 0.25
    assert net.weights("I_to_E")[net["I_to_E.j"][3], net["I_to_E.i"][3]] == 0.25

    recording = net.run(TEXT, record=["I_to_E.w", ss.Record("I_to_E.level", units=[4, 1])])
    np.testing.assert_array_equal(recording["I_to_E.w"][-1], net["I_to_E.w"])
    np.testing.assert_array_equal(recording.final("I_to_E.w"), net["I_to_E.w"])
    np.testing.assert_array_equal(recording["I_to_E.level"][-1], net["I_to_E.level", [4, 1]])
    np.testing.assert_array_equal(
        recording.weights("I_to_E", -1).toarray(), net.weights("I_to_E").toarray()
    )
    assert recording.units("I_to_E.level").tolist() == [4, 1]


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    "statement",
    [
        "w *= 1 + x_post - 0.5 * x_pre",
        "w = w * (1 + x_post - 0.5 * x_pre)",
        "w += w * (x_post - 0.5 * x_pre)",
    ],
)
def test_any_change_of_a_weight_is_clipped_and_pruned(statement, scaled):
    model = sorn(
        ss.Rule(name="gain", on="E_to_E", each_step=statement), ss.rules.pruning()
    ).without_rules("stdp")
    net = ss.Network(
        (model if scaled else model.without_rules("scaling")).with_parameters(prune_below=0.01),
        1,
        backend="numpy",
    )
    weights = net.weights("E_to_E").toarray()
    for x in 1.0 * net.run(TEXT[:40], freeze=["scaling"] * scaled)["E.x"]:
        factor = 1 + x[:, None] - 0.5 * x
        weights = (weights * factor).clip(max=1)
        weights[(factor != 1) & (weights < 0.01)] = 0
    np.testing.assert_allclose(net.weights("E_to_E").toarray(), weights, atol=1e-12)
    assert weights.max() == 1 and net.weights("E_to_E").nnz == np.count_nonzero(weights)


def test_on_spike_sees_the_spikes_that_are_recorded():
    mark = ss.Rule(
        name="mark",
        on="O",
        equations="fired : 1",
        each_step="fired = 0",
        parts=[ss.Part(on_spike="fired = 1")],
    )
    model = ss.load_model("aswolinskiy2015").with_rules(mark)
    recording = ss.Network(model, backend="numpy").run(TEXT, record=["O.x", "O.fired"])
    np.testing.assert_array_equal(recording["O.x"], recording["O.fired"] > 0)


def test_a_recorded_input_is_the_input_also_under_scaling():
    net = ss.Network(sorn(eta_stdp=0.05), seed=1)
    recording = net.run(TEXT, record=["E.x", "E.E_to_E_input", "E_to_E.w"])
    for step in (10, 299):
        expected = recording.weights("E_to_E", step - 1) @ recording["E.x"][step - 1]
        np.testing.assert_allclose(recording["E.E_to_E_input"][step], expected, atol=1e-14)


@both_backends
def test_synapses_act_in_the_order_of_their_sources(backend):
    rule = ss.Rule(
        name="r",
        on="E_to_E",
        each_step="q_post = 0.5 * q_post + w\nseen = q_post",
        equations="seen : 1",
        parts=[ss.Part(on="post", equations="q : 1")],
    )
    net = ss.Network(sorn(rule).without_rules("stdp", "scaling"), seed=1, backend=backend)
    net.run(steps=1)
    q, seen = np.zeros(61), []
    for target, weight in zip(net["E_to_E.j"], net["E_to_E.w"], strict=True):
        q[target] = 0.5 * q[target] + weight
        seen.append(q[target])
    np.testing.assert_array_equal(net["E.q"], q)
    np.testing.assert_array_equal(net["E_to_E.seen"], seen)


def test_a_summed_variable_is_taken_when_the_step_begins():
    rule = ss.Rule(
        name="r",
        on="E_to_I",
        equations="load_post = w * x_pre : 1 (summed)",
        parts=[ss.Part(on="post", equations="load : 1")],
    )
    net = ss.Network(sorn(rule), seed=1, backend="numpy")
    recording = net.run(TEXT[:9], record=["E.x", "I.load"])
    np.testing.assert_allclose(
        recording["I.load"][1:], recording["E.x"][:-1] @ net.weights("E_to_I").T
    )


def test_a_users_own_normalisation_needs_no_pass_over_the_weights():
    from spikingsorn.compiler import cpp
    from spikingsorn.compiler.build import build

    own = ss.Rule(
        name="scaling",
        on="E_to_E",
        each_step="w *= goal / sum_incoming(w)",
        parameters={"goal": 0.7},
    )
    net = ss.Network(sorn(own), seed=1, backend="numpy")
    net.run(TEXT)
    np.testing.assert_allclose(net.weights("E_to_E").sum(axis=1), 0.7)
    assert "sweep" not in cpp.paths(build(net.model).program).values()


def test_a_frozen_rule_stands_still_while_activity_decays():
    equations = (
        "dlevel/dt = -1 / second : 1\ndtrace/dt = -trace / (10*ms) : 1\ndg/dt = -g / (10*ms) : 1"
    )
    rule = ss.Rule(
        name="drift",
        on="E",
        equations=equations,
        initial={"trace": "1", "g": "1"},
        transient=("trace",),
    )
    feeding = ss.Projection(source="E", target="E", into="g", weight="0")
    net = ss.Network(own_model(cells(), projections=[feeding], rules=[rule]))
    net.run(steps=100)
    net.run(steps=200, freeze="drift")
    np.testing.assert_allclose(net["E.level"], -0.01)
    np.testing.assert_allclose([net["E.trace"], net["E.g"]], 0.99**300)


def test_a_conductance_that_starts_below_one_is_free_to_pass_it():
    projection = ss.Projection(source="E", target="E", into="v", sign=-1, weight="0.5")
    rule = ss.Rule(name="rise", on="E_to_E", each_step="dw = 0.01")
    net = ss.Network(own_model(cells(), projections=[projection], rules=[rule]))
    net.run(steps=100)
    np.testing.assert_allclose(net["E_to_E.w"], 1.5)
