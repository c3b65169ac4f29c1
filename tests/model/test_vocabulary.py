"""Named projections, spike sources, areas, lesions and resets."""

import subprocess

import numpy as np
import pytest
import specimens
from specimens import cells, own_model, sorn

import spikingsorn as ss
from spikingsorn.errors import InputError

TEXT = "abcdef" * 50
TIMES, UNITS = np.array([0.0010, 0.0013, 0.0013, 0.0052, 0.0200]), np.array([0, 2, 1, 0, 2])


def relay():
    """Given and random spikes, which reach counters through projections with their own delays."""
    counters = cells("O", 4, "v : 1\nslow : 1\nseen : 1", threshold="False", reset="")
    sources = [
        ss.Population(name="given", size=3, trains=True),
        ss.Population(name="random", size=50, rate="200*Hz * stimulus"),
    ]
    projections = [
        ss.Projection(
            name="fast",
            source="given",
            target="O",
            into="v",
            weight="1 + i",
            delay="(i + 2 * j) * ms",
        ),
        ss.Projection(
            name="slow",
            source="given",
            target="O",
            into="slow",
            weight="j - 1",
            w_min="-1",
            delay="3 ms",
        ),
        ss.Projection(source="random", target="O", into="seen", weight="0"),
    ]
    use = ss.Rule(name="use", on="random_to_O", on_pre="dw = 0.001")
    return own_model(*sources, counters, projections=projections, rules=[use])


def relay_input():
    return {"given": ss.stimuli.spike_trains(TIMES, UNITS), "random": np.ones((1, 50))}


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_spike_trains_arrive_after_each_synapses_delay(backend):
    net = ss.Network(relay(), seed=1, backend=backend)
    recording = net.run(
        relay_input(), steps="50 ms", record=["O.v", "O.slow", "given.spikes", "random.spikes"]
    )
    fast, slow = np.zeros((2, 500, 4))
    for step, source in zip(np.round(TIMES * 1e4).astype(int), UNITS, strict=True):
        for target in range(4):
            fast[step + 10 * (source + 2 * target) :, target] += 1 + source
            slow[step + 30 :, target] += target - 1
    np.testing.assert_array_equal(recording["O.v"], fast)
    np.testing.assert_array_equal(recording["O.slow"], slow)
    assert len(recording.spike_times("given")[0]) == 5

    counts = recording["random.spikes"].sum(axis=0)
    assert counts.sum() == pytest.approx(50 * 200 * 0.05, abs=4 * 500**0.5)
    np.testing.assert_allclose(net.weights("random_to_O").toarray()[0], 0.001 * counts)


def test_several_stimuli_and_spikes_in_flight_survive_a_resume_an_export_and_brian2(tmp_path):
    import brian2

    net, record = ss.Network(relay(), seed=1), ["O.v", "O.seen"]
    whole = net.copy().run(relay_input(), steps=400, record=record)
    net.copy().run(relay_input(), steps=57, record=record, to=tmp_path / "run.h5")
    specimens.assert_same_recording(whole, ss.resume(tmp_path / "run.h5", steps="40 ms"))

    folder = net.export(tmp_path / "project", relay_input(), steps=400, record=record)
    subprocess.run(
        "make CXXFLAGS=-O0 && ./sorn", shell=True, cwd=folder, check=True, capture_output=True
    )
    specimens.assert_same_recording(whole, ss.load_recording(folder))

    brian2.prefs.codegen.target = "numpy"
    net.run(relay_input(), steps=57)
    later_spikes = ss.stimuli.spike_trains(TIMES, UNITS)[57:]
    network = net.to_brian2(relay_input() | {"given": later_spikes}, steps=343)
    network.run(34.3 * brian2.ms)
    np.testing.assert_array_equal(network["O"].v[:], whole["O.v"][-1])
    np.testing.assert_allclose(network["O"].seen[:], whole["O.seen"][-1])


def test_two_spikes_in_one_step_are_refused():
    with pytest.raises(InputError, match="unit 1 has two spikes"):
        ss.Network(relay()).run(ss.stimuli.spike_trains([0.00101, 0.00102], [1, 1]))


def test_a_built_in_rule_on_a_second_target_has_its_own_name_and_values():
    model = sorn(ss.rules.ip(on="I"), eta_ip=0.002).with_parameters(target_rate_I=0.4)
    assert model.rule_names == ("ip", "stdp", "scaling", "ip_I")
    assert model.with_rules(ss.rules.ip(on="I")).rule_names == model.rule_names
    net = ss.Network(model, seed=1, backend="numpy")
    before, recording = (net["E.T"], net["I.T"]), net.run(TEXT, record=["E.x", "I.x"])
    for name, first, rate in zip("EI", before, (0.1, 0.4), strict=True):
        change = 0.002 * (recording[f"{name}.x"] - rate).sum(axis=0)
        np.testing.assert_allclose(net[f"{name}.T"] - first, change, atol=1e-12)


TWO_AREAS = """
extends = "lazar2009"
areas = [{ name = "V2", model = "hartmann2015" }]
projections = [{ source = "E", target = "E_V2", in_degree = 5, total = 0.5 }]
rules = [{ use = "stdp", on = "E_to_E_V2" }]
parameters = { size = 61, size_V2 = 40, eta_ip_V2 = 0.01 }
"""


def test_a_second_area_in_python_and_in_a_file(tmp_path):
    (tmp_path / "two.toml").write_text(TWO_AREAS)
    model = sorn().with_area("V2", ss.load_model("hartmann2015", size=40, eta_ip=0.01))
    model = model.with_projections(ss.Projection(source="E", target="E_V2", in_degree=5, total=0.5))
    net = ss.Network(model.with_rules(ss.rules.stdp(on="E_to_E_V2")), seed=1)
    twin = ss.Network(tmp_path / "two.toml", seed=1)
    before, weights = net["E_V2.T"], net["E_to_E_V2.w"]
    arguments = {
        "stimulus": {"E": TEXT, "E_V2": "xy"},
        "record": ["E.x", "E_V2.x", "E_V2.stimulus"],
    }
    recording = net.run(**arguments)
    specimens.assert_same_recording(recording, twin.run(**arguments))

    # The first area hears nothing of the second, which runs on its own values.
    alone = ss.Network(sorn(), 1, net.alphabet).run(TEXT)
    np.testing.assert_array_equal(recording["E.x"], alone["E.x"])
    targets = 0.1 + net["E_V2.H_offset"]
    change = 0.01 * (recording["E_V2.x"] - targets).sum(axis=0)
    np.testing.assert_allclose(net["E_V2.T"] - before, change, atol=1e-12)
    assert (net["E_to_E_V2.w"] != weights).any()
    driven = np.flatnonzero(recording["E_V2.stimulus"][-1] == 0.5)
    np.testing.assert_array_equal(driven, net.pools_of("E_V2")["y"])


def test_a_familys_neurons_can_be_replaced_and_have_variables_named_as_the_synapses_are():
    adaptive = ss.Population(
        name="E",
        equations="""
            dV/dt = (E_L - V + 15*mV - w + current) / tau : volt
            dw/dt = -w / (100*ms) : volt
            u : 1
            V_T : volt
        """,
        threshold="V > V_T",
        reset="V = E_L; w += 2*mV; u += 1",
        initial={"V": "E_L", "V_T": "-55 mV"},
    )
    model = ss.load_model("miner2016", size=45, fraction_ee=0.2).with_populations(adaptive)
    net = ss.Network(model, seed=1, backend="numpy")
    weights, recording = net["E_to_E.w"], net.run(steps=500)
    np.testing.assert_array_equal(net["E.u"], recording["E.spikes"].sum(axis=0))
    assert net["E.w"].min() > 0
    assert (net["E_to_E.w"] != weights).any()
    assert 0.04 < net["E_to_E.u"].max() < 1


@pytest.mark.parametrize("name", ["zheng", "spiking"])
def test_lesioned_units_stay_silent_and_unwired(name, tmp_path):
    net, lost = specimens.network(name), [0, 5, 17]
    net.run(specimens.stimulus(name, 500))
    expected = net.weights("E_to_E").toarray()
    expected[lost], expected[:, lost] = 0, 0
    net.lesion("E", lost)
    net.lesion("E_to_I")
    np.testing.assert_allclose(net.weights("E_to_E").toarray(), expected, rtol=1e-15)

    net.save(tmp_path / "net.h5")
    net = ss.Network.load(tmp_path / "net.h5")
    recording = net.run(specimens.stimulus(name, 5000))
    counts = recording[recording.names[0]].sum(axis=0)
    assert not counts[lost].any() and counts.sum() > 50 and net.weights("E_to_I").nnz == 0
    assert not np.isin(lost, [*net["E_to_E.i"], *net["E_to_E.j"], *net["I_to_E.j"]]).any()


def test_a_cut_projection_does_not_grow_back():
    net = specimens.network("zheng", backend="numpy")
    net.lesion("E_to_E")
    net.run(steps=200)
    assert net.weights("E_to_E").nnz == 0


def test_trials_after_a_reset_are_alike_and_keep_what_was_learnt():
    quiet = specimens.model("spiking").without_rules("noise", "poisson_input", "spot_input")
    model = quiet.with_parameters(bias="12 mV")
    net = ss.Network(model.with_rules(ss.rules.adaptation()), seed=1)
    first = net["E.V"]
    net.run(steps=1000)
    weights, thresholds, trials = net["E_to_E.w"], net["E.V_T"], []
    for steps in (333, 333):
        net.reset()
        np.testing.assert_array_equal(net["E.V"], first)
        trial = net.run(steps=steps, freeze=["stdp", "ip", "scaling", "pruning", "growth"])
        trials.append(trial["E.spikes"][:])
    assert trials[0].sum() > 10 and np.array_equal(*trials)
    assert np.array_equal(weights, net["E_to_E.w"]) and np.array_equal(thresholds, net["E.V_T"])
    adaptation = net["E.a"]
    net.reset(keep="E.a")
    assert adaptation.any() and np.array_equal(net["E.a"], adaptation)
