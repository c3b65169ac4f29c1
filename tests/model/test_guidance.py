"""What a newcomer's first model of their own meets: defaults that fit it, and errors that help."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn.errors import InputError


def network(*rules):
    cells = ss.Population(
        name="cells",
        size=5,
        equations="""
            dV/dt = (30*mV - V + synaptic_current / (10*nS)) / (10*ms) : volt
            synaptic_current = g * (70*mV - V) : amp
            dg/dt = -g / (5*ms) : siemens
        """,
        threshold="V > 20*mV",
        reset="V = 0*mV",
    )
    links = ss.Projection(name="links", source="cells", target="cells", into="g", weight="0.1*nS")
    model = ss.Model(values={"dt": "0.1 ms"}, populations=[cells], projections=[links], rules=rules)
    return ss.Network(model, seed=1, backend="numpy")


def test_spikes_are_found_and_drawn_without_a_population_named_e():
    recording = network().run(steps="15 ms")
    times, units = recording.spike_times()
    np.testing.assert_allclose(times, 0.010 * np.log(3), atol=2e-4)
    assert sorted(units) == list(range(5))
    assert len(ss.analysis.as_spike_data(recording).times) == 5
    assert ss.plots.spikes(Figure().subplots(), times, units).get_xlabel() == "Time"


def test_recording_a_subexpression_says_what_to_do():
    with pytest.raises(InputError, match=r"is a subexpression.*constant over dt"):
        network().run(steps=1, record="cells.synaptic_current")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (ss.rules.spiking_ip(on="cells"), "unknown variable 'V_T'"),
        (ss.rules.vogels_stdp(on="links"), r"weights' unit, siemens.*eta_inh \(volt\)"),
        (
            ss.Rule(
                name="r", on="links", equations="s : siemens", initial={"s": "sum_incoming(w)"}
            ),
            "sum_incoming cannot give a first value.*at_start",
        ),
        (
            ss.Rule(name="r", on="links", each_step="newborn = 1\ndw = newborn*nS", reach="1 mm"),
            "`reach` applies to statements with `born`",
        ),
    ],
)
def test_a_rule_that_does_not_fit_names_the_cause(rule, message):
    with pytest.raises(InputError, match=message):
        network(rule)
