"""Reading and editing a network, and what it says to bad input."""

from pathlib import Path

import numpy as np
import pytest
import specimens
from scipy.sparse import coo_array

import spikingsorn as ss
from spikingsorn.errors import InputError


def live_step(net, *stimulus, **signals):
    with net.live() as live:
        live.step(*stimulus, **signals)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.run("abd"), "unknown symbol 'd'"),
        (lambda net: net.run("aB"), "unknown symbol 'B'. Did you mean 'b'"),
        (lambda net: net.run("a", freeze=["stpd"]), "unknown rule 'stpd'. Did you mean 'stdp'"),
        (lambda net: net.run("a", freeze=True), "takes a list of rules"),
        (lambda net: net.run("a", record=["E.X"]), "unknown variable 'E.X'. Did you mean 'E.x'"),
        (lambda net: net.run("a", record=[ss.Record("E.x", every=0)]), "`every` of 'E.x'"),
        (lambda net: net.run("a", record=[ss.Record("E.x", units=[61])]), "below 61"),
        (lambda net: net.run("a", record=[ss.Record("E.x", units=[])]), "one or more"),
        (lambda net: net.run("a", steps=-1), "steps must be a whole number"),
        (lambda net: net.run("", steps=5), "empty stimulus"),
        (lambda net: net.run("a", record=False), r"or \[\] for none"),
        (lambda net: net.run(Path("book.txt")), "read_text"),
        (lambda net: ss.stimuli.text("abc").with_signals(reward=range(9)), "9 values for 3 steps"),
        (lambda net: net.__setitem__("size", 99), "set it in load_model"),
        (lambda net: net.run(), "give a stimulus"),
        (lambda net: net.run(np.zeros((5, 60))), r"steps × 61 units, not \(5, 60\)"),
        (lambda net: net.run(np.zeros(61)), "steps × units"),
        (lambda net: net.run(np.full((2, 61), np.nan)), r"not finite, at index \[0, 0\]"),
        (lambda net: net.run(ss.stimuli.signals(reward=[1])), "unknown signal 'reward'"),
        (lambda net: net.run(steps=10**12), r"needs about [\d,.]+ GB.*to="),
        (lambda net: net["E.t"], "Did you mean 'E.T'"),
        (lambda net: net.__setitem__("E.x", 0.5), "must be 0 or 1"),
        (lambda net: net.__setitem__("E.T", np.zeros(3)), r"shape \(61,\)"),
        (lambda net: net.__setitem__("E.T", np.inf), "not finite"),
        (lambda net: net.__setitem__("E_to_E.j", 0), "use set_weights"),
        (lambda net: net.__setitem__("T_e_max", 1), "set it in load_model"),
        (lambda net: net.__setitem__("target_rate", 2), "at most 1"),
        (lambda net: net.weights("EtoE"), "Did you mean 'E_to_E'"),
        (lambda net: net.set_weights("I_to_E", np.ones((12, 61))), r"\(61, 12\), target × source"),
        (lambda net: net.set_weights("I_to_E", -np.ones((61, 12))), "must not be negative"),
        (lambda net: live_step(net, "z"), "unknown symbol 'z'"),
        (lambda net: live_step(net, np.zeros(3)), "each of 61 units"),
        (lambda net: live_step(net, "a", reward=1), "unknown signal"),
        (lambda net: ss.Network(net.model, backend="cp"), "Did you mean 'cpp'"),
        (lambda net: ss.Network(net.model, seed=-1), "the seed must be"),
        (
            lambda net: ss.Network(net.model.with_parameters(size=5_000_000)),
            r"needs about [\d,.]+ GB.*ei_in_degree",
        ),
        (lambda net: net.model.with_parameters(size=10**9), "at most 10,000,000"),
        (
            lambda net: ss.Network(net.model.with_parameters(pools="disjoint"), 1, range(30)),
            "do not fit",
        ),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    net, untouched = specimens.network("lazar"), specimens.network("lazar")
    with pytest.raises(InputError, match=message):
        call(net)
    specimens.assert_same_recording(net.run("abcabc"), untouched.run("abcabc"))
    specimens.assert_same_state(net, untouched)


def test_a_changed_parameter_acts_and_is_saved(tmp_path):
    net = specimens.network("lazar")
    before = net["E.T"]
    net["eta_ip"], net["drive"] = 0, 0
    assert not net.run("abc" * 9)["E.x"].any()
    net.save(tmp_path / "net.h5")
    np.testing.assert_array_equal(net["E.T"], before)
    assert ss.Network.load(tmp_path / "net.h5").model.parameters["eta_ip"] == 0


def test_a_dense_projection_can_become_sparse_or_empty():
    net = specimens.network("lazar")
    net.set_weights("I_to_E", coo_array(([0.5, 0.0, 0.25], ([3, 4, 3], [1, 1, 1])), (61, 12)))
    assert net.weights("I_to_E").data.tolist() == [0.75, 0]
    for name in ("E_to_E", "I_to_E", "E_to_I"):
        net.set_weights(name, np.zeros(net.weights(name).shape))
    assert np.flatnonzero(net.run("a")["E.x"][0]).tolist() == net.pools["a"].tolist()


def test_rewiring_keeps_old_synapses_traces_and_starts_new_ones_afresh():
    net = specimens.network("spiking")
    net.run(specimens.stimulus("spiking", 2000))
    expected = np.full((45, 45), 0.04)
    expected[net["E_to_E.i"], net["E_to_E.j"]] = net["E_to_E.u"]
    net.set_weights("E_to_E", 1e-3 * (1 - np.eye(45)))
    np.testing.assert_array_equal(net["E_to_E.u"], expected[~np.eye(45, dtype=bool)])
    assert (expected > 0.04).any() and net.weights("E_to_E").nnz == 45 * 44


def test_the_first_stimulus_supplies_a_missing_alphabet():
    late, early = ss.Network(specimens.model("lazar"), seed=1), specimens.network("lazar")
    with pytest.raises(InputError, match="GB of memory"):
        late.run("xyz", steps=10**12)
    specimens.assert_same_recording(late.run(["c", "a", "b"]), early.run("cab"))


def test_a_series_drives_pools_in_proportion():
    net, twin = specimens.network("lazar"), specimens.network("lazar")
    values, drive = np.random.default_rng(0).random((200, 2)), np.zeros((200, 61))
    drive[:, net.pools["c"]], drive[:, net.pools["a"]] = values[:, :1], values[:, 1:]
    by_pools, by_units = net.run(ss.stimuli.series(values, "ca")), twin.run(coo_array(drive))
    np.testing.assert_array_equal(by_pools["E.x"], by_units["E.x"])
