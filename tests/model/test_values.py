"""A value that a user gives takes effect, or is refused with the cause."""

import numpy as np
import pytest
import specimens
from brian2 import Hz, ms, mV, nA, second, um
from specimens import cells, own_model, sorn

import spikingsorn as ss
from spikingsorn.errors import InputError
from spikingsorn.units import quantity

TEXT = "abcdef" * 50


def test_a_parameter_takes_any_of_brian2s_units():
    rule = ss.Rule(
        name="units",
        on="E",
        equations="q : 1",
        each_step="q = window / ms + capacity / (uF / cm**2) + calcium / mM + slope / (mV / ms)",
        parameters={
            "window": 10 * ms,
            "capacity": "1 µF/cm²",
            "calcium": "2 mM",
            "slope": ss.Parameter(default=3 * mV / ms, high="5 V/s"),
        },
    )
    net = ss.Network(sorn(rule), backend="numpy")
    net["calcium"] = "3000 uM"
    net.run(steps=1)
    assert net["E.q"] == pytest.approx(17)
    with pytest.raises(InputError, match="at most 5"):
        net["slope"] = 6 * mV / ms


def test_declarations_and_runs_take_quantities():
    def spikes(unit, time):
        group = cells(
            equations="dv/dt = (current + 9*mV * stimulus - v) / (10*ms) : volt",
            threshold="v > 5*mV",
            reset="v = 0*mV",
            refractory=time(2),
            current=unit(6),
            initial={"v": unit(1)},
        )
        projection = ss.Projection(
            source="E", target="E", into="v", weight=unit(0.1), w_max=unit(1), delay=time(1)
        )
        rule = ss.Rule(
            name="r", on="E_to_E", each_step="dw = shift", every=time(5), signals={"shift": unit(0)}
        )
        model = own_model(group, projections=[projection], rules=[rule], dt=time(0.1))
        net = ss.Network(model, backend="numpy")
        net["E.v", 3] = unit(4)
        words = ss.stimuli.words(["ab", "c"], time(40), seed=1, gap=time(4))
        stimulus = words.hold(time(2)).with_signals(shift=unit(0.01))
        recording = net.run(stimulus, record=["E.spikes", ss.Record("E.v", every=time(10))])
        assert len(recording) == 400 and len(recording["E.v"]) == 4
        assert net["E_to_E.w"] == pytest.approx(0.18e-3)
        assert len(net.run(steps=time(3))) == 30 and len(net.run(stimulus[: time(7)])) == 70
        return recording["E.spikes"][:]

    in_text = spikes(lambda value: f"{value} mV", lambda value: f"{value} ms")
    assert in_text.any()
    in_quantities = spikes(lambda value: value * mV, lambda value: value * ms)
    np.testing.assert_array_equal(in_text, in_quantities)


def step_with(net, **signals):
    with net.live() as live:
        live.step(**signals)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.__setitem__("E.V", 5 * nA), "E.V is in volt, but was given in amp"),
        (lambda net: net.__setitem__("E.V", ["1 mV", "1 ms"]), "given in second"),
        (lambda net: net.__setitem__("tau", 5 * mV), "a quantity like"),
        (lambda net: net.set_weights("E_to_E", np.ones((45, 45)) * nA), "given in amp"),
        (lambda net: net.run(steps=5 * mV), "whole number of steps"),
        (lambda net: net.run(steps="0.25 ms"), "whole number of steps of 0.1 ms"),
        (lambda net: net.run(steps="1 sek"), "unknown unit 'sek'"),
        (lambda net: net.run(np.ones((3, 45)) * mV), "plain numbers"),
        (lambda net: net.run(ss.stimuli.signals(spot_x=[1, 2] * second)), "is in metre"),
        (lambda net: step_with(net, spot_x=3 * Hz), "is in metre"),
        (lambda net: net.run(steps=1, checkpoint_every=np.nan), "must be a time"),
        (lambda net: len(ss.stimuli.text("ab").hold("1 ms")), r"take \.at\(net\.dt\)"),
        (lambda net: net.run({"I": "ab"}), "nothing reads the stimulus of 'I'"),
        (lambda net: net.__setitem__("E_to_E.w", 50 * mV), "outside its bounds"),
        (lambda net: net.__setitem__("w_max", "1 uV"), "outside its bounds"),
        (lambda net: net.__setitem__("total_ei", "1 mV"), "cannot change"),
        (lambda net: net.__setitem__("spread", 1 * um), "cannot change"),
        (lambda net: net.__setitem__(("E_to_E.delay", 3), 1 * ms), "share one delay"),
        (lambda net: net.__setitem__("E_to_E.delay", -1 * ms), "limits are 0"),
        (lambda net: net.reset(keep="E.V_T"), "unknown variable of activity"),
        (lambda net: net.lesion("E", [45]), "below 45"),
    ],
)
def test_a_refused_value_changes_nothing(call, message):
    net, untouched = specimens.network("spiking"), specimens.network("spiking")
    with pytest.raises(InputError, match=message):
        call(net)
    specimens.assert_same_recording(net.run(steps=300), untouched.run(steps=300))
    specimens.assert_same_state(net, untouched)


def recurrent(**options):
    projection = ss.Projection(source="E", target="E", into="v", **options)
    return own_model(cells(), projections=[projection])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ss.load_model("lazar2009", in_degree=5, ee_probability=0.1), "give only one"),
        (
            lambda: ss.load_model("miner2016", tau_e="9 ms"),
            "nothing in this model reads the parameter 'tau_e'",
        ),
        (lambda: ss.load_model("miner2016", drive=2), "'drive'"),
        (
            lambda: ss.Projection(source="E", target="E", probability=0.1, in_degree=3),
            "give only one",
        ),
        (
            lambda: ss.Projection(source="E", target="E", probability=0.1, spread="1 mm"),
            "`fraction` only",
        ),
        (
            lambda: sorn().with_projections(ss.Projection(source="I", target="I", into="T")),
            "leave out `into`",
        ),
        (
            lambda: ss.Population(name="E", size=3, update="x = 1", reset="x = 0"),
            "for spiking neurons",
        ),
        (lambda: own_model(cells(current="1")), "do not use the word `current`"),
        (lambda: own_model(cells(initial={"V": "1"})), "unknown variable 'V'. Did you mean 'v'"),
        (lambda: own_model(cells(sheet=("1 ms", "1 mm"))), "must be a length"),
        (lambda: recurrent(weight="-1"), "outside its bounds"),
        (lambda: recurrent(weight="1 mV"), "unit"),
        (lambda: recurrent(delay="i"), "must give a time"),
    ],
)
def test_a_declaration_that_could_not_take_effect_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        ss.Network(make(), backend="numpy")


def test_a_replacing_rule_brings_its_values_and_a_built_in_one_keeps_the_models():
    own = ss.Rule(
        name="stdp", on="E_to_E", each_step="dw = eta_stdp * x_post", parameters={"eta_stdp": 0.05}
    )
    assert sorn(own).parameters["eta_stdp"] == 0.05
    changed = ss.rules.stdp().replace(parameters={"eta_stdp": 0.03})
    assert sorn(changed).parameters["eta_stdp"] == 0.03
    assert ss.load_model("zheng2013").with_rules(ss.rules.stdp()).parameters["eta_stdp"] == 0.004


@pytest.mark.parametrize("name", ["zheng2013", "delpapa2017", "aswolinskiy2015"])
def test_the_in_degree_counts_in_every_model(name):
    net = ss.Network(ss.load_model(name, in_degree=50), backend="numpy")
    assert net.weights("E_to_E").nnz / 200 == pytest.approx(50, rel=0.05)


@pytest.mark.parametrize("rule", [ss.rules.scaling, ss.rules.periodic_scaling])
@pytest.mark.parametrize("total", [0.3, 12])
def test_scaling_keeps_the_declared_total(total, rule):
    declared = ss.Projection(source="I", target="E", sign=-1, in_degree=3, total=total)
    grow = ss.Rule(name="grow", on="I_to_E", each_step="dw = 0.01 * rand()")
    model = sorn().with_projections(declared).with_rules(grow, rule(on="I_to_E"))
    net = ss.Network(model.with_parameters(dt="0.1 s"), backend="numpy")
    net.run(TEXT[:20])
    np.testing.assert_allclose(net.weights("I_to_E").sum(axis=1), total)


def test_the_default_bound_does_not_crush_weights_above_it():
    strong = ss.Projection(source="E", target="E", sign=0, in_degree=2, total=12, weights="equal")
    rule = ss.Rule(name="r", on="E_to_E", on_pre="dw = 1e-6")
    for projection, assigned in ((strong, None), (strong.replace(total=None), 6)):
        model = own_model(cells(), projections=[projection], rules=[rule])
        net = ss.Network(model, backend="numpy")
        if assigned:
            net["E_to_E.w"] = assigned
        net.run(steps=200)
        assert net["E_to_E.w"] == pytest.approx(6 + 1e-6, abs=1e-12)


def test_a_probability_of_zero_makes_no_synapse():
    assert ss.Network(sorn(in_degree=0)).weights("E_to_E").nnz == 0


def test_input_that_nothing_reads_is_refused():
    net = ss.Network(ss.load_model("miner2016", size=45), alphabet="ab", backend="numpy")
    with pytest.raises(InputError, match=r"nothing reads the stimulus.*poisson_input"):
        net.run("ab" * 100)
    with pytest.raises(InputError, match="nothing reads the stimulus"), net.live() as live:
        live.step("a")


def test_growth_and_borders_follow_assigned_positions():
    net = ss.Network("miner2016", seed=1)
    net["E.X"], net["E.Y"] = x, y = np.random.default_rng(0).random((2, 400)) * 1e-3
    net.run(steps="3 s", record=[])
    target, source = net.weights("E_to_E").tocoo().coords
    lengths = np.hypot(x[target] - x[source], y[target] - y[source])
    assert lengths.mean() < 300e-6  # 520 µm by chance
    net["E.X", 0], net["E.Y", 0] = 0, 0
    assert net["E.border", 0] == pytest.approx(0.25, abs=1e-5)


def test_wiring_follows_declared_positions():
    line = cells(size=100, sheet=("1 mm", "1 mm"), initial={"X": "i * 10 * um", "Y": "0 um"})
    near = ss.Projection(source="E", target="E", into="v", fraction=0.04, spread="20 um")
    net = ss.Network(own_model(line, projections=[near]), backend="numpy")
    assert abs(net["E_to_E.i"] - net["E_to_E.j"]).max() < 12


def test_an_edit_takes_effect_or_raises():
    net = specimens.network("lazar")
    before = net["E.T"]
    for edit in (
        lambda: net["E.T"].__setitem__(3, 9),
        lambda: net["E.T"][:5].fill(9),
        lambda: net.pools["a"].sort(),
    ):
        with pytest.raises(ValueError, match="read-only"):
            edit()
    for name in ("seed", "threads", "model", "alphabet", "backend"):
        with pytest.raises(AttributeError):
            setattr(net, name, 2)
    net["E.T"] += 0.1
    mine = net["E.T"]
    mine *= 2
    mine[0] = 0
    np.testing.assert_array_equal(net["E.T"], before + 0.1)


def test_a_total_and_a_delay_change_in_a_built_network():
    net = specimens.network("spiking")
    net["total_ee"], net["delay_ei"] = "20 mV", 4 * ms
    net.run(steps=250, freeze=["growth", "pruning"])
    np.testing.assert_allclose(net.weights("E_to_E").sum(axis=1).max(), 0.02)
    np.testing.assert_array_equal(net["E_to_I.delay"], 0.004)
    while not net.run(steps=1)["E.spikes"].any():
        pass
    with pytest.raises(InputError, match="in flight"):
        net["E_to_I.delay"] = "1 ms"
    net.reset()
    net["E_to_I.delay"] = "1 ms"
    assert net["E_to_I.delay"] == pytest.approx(0.001)


def other_values(parameter, value):
    """Yield values that differ from a parameter's, the nearest first."""
    if parameter.choices:
        yield from (choice for choice in parameter.choices if choice != value)
    elif value is None:
        yield 3 if parameter.whole else 0.3
    else:
        number, unit = quantity(value)
        multiples = [number * 2, number * 1000, number / 1000] if number else []
        for new in multiples + [0.002 if unit != "1" else 0.3] * (abs(number) < 1e-6):
            yield f"{round(new) if parameter.whole else new!r} {'' if unit == '1' else unit}"


def outcome(model):
    net = ss.Network(model, seed=1)
    if model.name in ("zheng2013", "delpapa2017"):
        words = ss.stimuli.random_symbols("abc", 4_000, seed=1)
    elif model.stimulus.words:
        words = ss.stimuli.words(model.stimulus.words, 2_000, seed=1)
    else:
        words = ss.stimuli.signals(10_000)
    signals = {
        name: 1 if quantity(value).unit == "1" else 5e-4 for name, value in model.signals.items()
    }
    steps = 1_000 if model.name == "vogels2011" else 2 * len(words)
    net.run(words.with_signals(**signals), steps=steps, record=[])
    return [net.dt, *(np.array(net[name]).tobytes() for name in net if "." in name)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ss.shipped_models())
def test_every_parameter_of_a_shipped_model_has_an_effect_or_is_refused(name):
    model = ss.load_model(name)
    if model.family == "spiking":
        # With synapses from the start, two seconds show their rules.
        model = model.with_parameters(size=100, fraction_ee=0.1)
    usual, idle = outcome(model), []
    for key, value in model.parameters.items():
        for other in other_values(model.declared[key], value):
            try:
                if outcome(model.with_parameters(**{key: other})) != usual:
                    break
            except InputError, ss.errors.SimulationError:
                break
        else:
            idle.append(key)
    assert idle == []
