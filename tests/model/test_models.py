"""Model files, parameters, wiring and rules of one's own."""

import numpy as np
import pytest
import specimens
from scipy import stats

import spikingsorn as ss
from spikingsorn.compiler.build import describe
from spikingsorn.errors import InputError, SimulationError
from spikingsorn.units import quantity

OWN = """
extends = "lazar2009"
without = ["scaling"]

[parameters]
size = 61.0    # a comment
eta_stdp = 0
leak = 2e-2

[[rules]]
name = "decay"
on = "E_to_E"
each_step = "dw = -leak * w  # a comment \\\\"
every = 10
parameters = { leak = 1e-3 }
"""


def written(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "my model é.toml"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("name", ss.shipped_models())
def test_shipped_models_load_and_list_their_rules_in_order(name):
    model = ss.load_model(name)
    description = describe(model)
    _, _, step = description.partition("Each step")
    assert model.description
    for rule in model.rule_names:
        assert f"[{rule}]" in step or f"{rule}_is_on" in description


def test_a_rule_in_a_file_runs_like_one_in_python(tmp_path):
    from_file = ss.load_model(written(tmp_path, OWN.replace("\n", "\r\n"), "utf-8-sig"))
    rule = ss.Rule(
        name="decay", on="E_to_E", each_step="dw = -leak * w", every=10, parameters={"leak": 0.02}
    )
    unscaled = ss.load_model("lazar2009", size=61, eta_stdp=0).without_rules("scaling")
    in_python = unscaled.with_rules(rule)
    for model in (from_file, in_python):
        net = ss.Network(model, seed=1)
        before = net["E_to_E.w"]
        net.run(steps=105)
        net.run(steps=50, freeze="decay")
        np.testing.assert_allclose(net["E_to_E.w"], before * 0.98**10, rtol=1e-13)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("eta_stdp = 0", "eta_stpd = 0", "unknown parameter 'eta_stpd'. Did you mean 'eta_stdp'"),
        ("eta_stdp = 0", "eta_stdp = -1", "'eta_stdp' must be at least 0"),
        ("eta_stdp = 0", "eta_stdp = nan", "'eta_stdp' must be finite"),
        ("eta_stdp = 0", "eta_stdp = true", "'eta_stdp': True is not a number"),
        ("eta_stdp = 0", "eta_stdp = 0,001", r"not valid TOML.*line 7.*Write numbers like"),
        ("eta_stdp = 0", 'inhibition = "delay"', "Did you mean 'delayed'"),
        ("size = 61.0", "size = 61.5", "'size' must be a whole number"),
        ("without", "size = 3\nwithout", r"go under \[parameters\]"),
        ('"scaling"', '"scalng"', "unknown rule 'scalng'. Did you mean 'scaling'"),
        ('"lazar2009"', '"lazar"', "Did you mean 'lazar2009'"),
        ('"lazar2009"', '"my model é.toml"', "extends itself"),
        ("[[rules]]", "[rules]", "double brackets"),
        ("each_step", "eachstep", "rule 'decay': unknown key 'eachstep'. Did you mean 'each_step'"),
        ('on = "E_to_E"', "", "rule 'decay': add the key 'on'"),
        ('on = "E_to_E"', 'on = "E_to_e"', "rule 'decay'.*Did you mean 'E_to_E'"),
        ('name = "decay"', 'name = "my rule"', "letters, digits and underscores"),
        ("every = 10", "every = 0", "rule 'decay': `every` must be a whole number, at least 1"),
        ("dw = -leak * w", "dw = -laek * w", "rule 'decay': unknown variable 'laek'"),
        ("dw = -leak * w", "dw -= leak * w", "rule 'decay': state the change of a weight as `dw"),
        ('["scaling"]', "[1, [2]]", "unknown rule"),
        (
            "[[rules]]",
            '[[rules]]\nname = "decay"\non = "E"\n[[rules]]',
            "two different rules are named 'decay'",
        ),
        ("dw = -leak * w", "dW = -leak * w", "rule 'decay': unknown variable 'dW'"),
        ("dw = -leak * w", "dw = -leak * * w", "rule 'decay': .*is not a statement"),
        ("dw = -leak * w", "dw = -leak * w + t", "rule 'decay': Brian2 rejects.*unit"),
        ("every = 10", 'equations = "dq/dt = 1 +"', "rule 'decay': Brian2 rejects"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"(?s)my model é.toml.*{message}"):
        ss.Network(written(tmp_path, OWN.replace(old, new)))


def test_a_state_that_stops_being_finite_is_reported_and_undone(tmp_path):
    rule = ss.Rule(
        name="blow", on="E", each_step="T += 1 / (t_in_timesteps - 150.0) + 0 * (i // (i - 1))"
    )
    net = ss.Network(specimens.model("lazar").with_rules(rule))
    net.run(steps=100)
    for to in (None, tmp_path / "run.h5"):
        with pytest.raises(SimulationError, match=r"E\.T is not finite.*back at step 100"):
            net.run(steps=100, to=to)
    with pytest.raises(SimulationError, match="back at step 100"), net.live() as live:
        for _ in range(100):
            live.step()
    net.run(steps=100, freeze="blow")
    assert net.step_count == 200 and np.isfinite(net["E.T"]).all()


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("20 ms", 0.02, "second"),
        ("-0.3*mV", -3e-4, "volt"),
        ("3Hz", 3, "hertz"),
        ("2 µm", 2e-6, "metre"),
        (".5", 0.5, "1"),
    ],
)
def test_quantities(text, value, unit):
    assert quantity(text) == (value, unit)


def test_a_parameter_keeps_its_unit():
    with pytest.raises(InputError, match="'tau' must be a quantity like '20 ms', not 20"):
        ss.load_model("miner2016", tau=20)


@pytest.mark.parametrize(
    "parameters", [{"in_degree": 10}, {"in_degree": 0.1}, {"ei_in_degree": 7}, {"in_degree": 150}]
)
def test_wiring(parameters):
    net = ss.Network(ss.load_model("lazar2009", **parameters), seed=5)
    for name in ("E_to_E", "E_to_I", "I_to_E"):
        weights = net.weights(name)
        assert weights.nnz == len(net[f"{name}.w"])  # no pair twice
        np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=0, atol=1e-14)
        if name != "E_to_E":
            _, sources = weights.shape
            assert set(np.diff(weights.indptr)) == {parameters.get("ei_in_degree", sources)}
    recurrent = net.weights("E_to_E")
    assert not recurrent.diagonal().any()
    assert recurrent.nnz / 200 == pytest.approx(max(1, parameters.get("in_degree", 10)), rel=0.06)
    assert stats.chisquare(np.bincount(net["E_to_E.i"] // 20)).pvalue > 1e-3
    assert stats.kstest(net["E.T"], "uniform", (0, 0.5)).pvalue > 1e-3


@pytest.mark.parametrize("symbols", [20, 21, 500])
def test_pools_overlap_only_when_they_must_and_the_target_rate_stays(symbols):
    net = ss.Network("lazar2009", seed=1, alphabet=range(symbols))
    units = np.array(list(net.pools.values()))
    assert all(len(set(pool)) == 10 for pool in units)
    assert (len(np.unique(units)) == units.size) == (symbols == 20)
    before = net["E.T"]
    counts = net.run(ss.stimuli.random_symbols(range(symbols), 3000))["E.x"].sum(axis=0)
    np.testing.assert_allclose(net["E.T"] - before, 0.001 * (counts - 0.1 * 3000), atol=1e-10)


@pytest.mark.parametrize("start", ['family = "binary"', 'extends = "lazar2009"'])
def test_before_places_or_moves_a_rule(tmp_path, start):
    rules = (
        '[[rules]]\nuse = "ip"\n[[rules]]\nuse = "scaling"\n[[rules]]\nuse = "stdp"\nbefore = "ip"'
    )
    model = ss.load_model(written(tmp_path, f"{start}\n{rules}"))
    assert model.rule_names == ("stdp", "ip", "scaling")


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_only_living_synapses_act_on_units_however_it_is_spelt(backend):
    def counter(name, on):
        counts = "\n".join(f"{name}_{kind} : 1" for kind in ("bare", "long", "power", "degree"))
        return ss.Rule(
            name=f"count_{name}",
            on=on,
            equations=f"{name}_degree_post = 1 : 1 (summed)",
            on_pre=f"""
                dw = 0 * w
                {name}_bare += 1
                {name}_long_post = {name}_long_post + 1
                {name}_power *= 2
            """,
            parts=[ss.Part(on="post", equations=counts)],
        )

    numbers = ss.Rule(
        name="numbers", on="E", equations="q : 1", each_step="q = i / (i + 3) + clip(i, 0.5, 2.5)"
    )
    model = ss.load_model("lazar2009", size=20, in_degree=4, ie_probability=0.5)
    model = model.without_rules("ip", "stdp", "scaling")
    rules = counter("e", "E_to_E"), counter("h", "I_to_E"), ss.rules.growth(), numbers
    net = ss.Network(model.with_rules(*rules), seed=1, backend=backend)
    net["E.T"] = net["I.T"] = -9
    net["E.e_power"] = net["E.h_power"] = 1
    net.run(steps=1, freeze="growth")
    for name, projection in (("e", "E_to_E"), ("h", "I_to_E")):
        degrees = np.diff(net.weights(projection).indptr)
        for values in (
            net[f"E.{name}_bare"],
            net[f"E.{name}_long"],
            net[f"E.{name}_degree"],
            np.log2(net[f"E.{name}_power"]),
        ):
            np.testing.assert_array_equal(values, degrees)
    i = np.arange(20)
    np.testing.assert_array_equal(net["E.q"], i / (i + 3) + i.clip(0.5, 2.5))
