"""A growing projection stores only its living synapses, and behaves as a table of all pairs."""

import subprocess

import h5py
import numpy as np
import pytest
import specimens
from scipy.optimize import brentq

import spikingsorn as ss
from spikingsorn.errors import InputError
from spikingsorn.runtime import distance

# A constant belongs to the pair, so the projection is then a table, which has other loops and no
# insertion or removal.
AS_TABLE = ss.Rule(name="table", on="E_to_E", equations="label : 1 (constant)")
TRACE = ss.Rule(
    name="trace",
    on="E_to_E",
    equations="age : 1\nused : boolean\ncrossings : integer",
    initial={"age": "i + 100 * j"},
    on_pre="age += 1\nused = True\ncrossings += 1",
)
OWN_RULES = (
    ss.Rule(name="hebb", on="E_to_E", on_post="born = x_old_pre > 0 and rand() < 0.02\ndw = 0.05"),
    ss.Rule(
        name="flood",
        on="E_to_E",
        each_step="born = rand() * sum_vacant(i + 1) < 90 * i\ndw = 0.02",
        every=400,
    ),
    ss.Rule(
        name="census",
        on="E_to_E",
        on_pre="free_post += vacant\nborn = i == 3 and rand() < 0.3\ndw = 0.01",
        parts=(ss.Part(on="post", equations="free : 1"),),
    ),
)


def own_growth():
    model = specimens.model("zheng").with_rules(TRACE, *OWN_RULES)
    return model.with_parameters(prune_below=0.004, w_new=0.01)


def wide_sheet():
    """Return a spiking SORN on a sheet that is several reaches wide."""
    model = ss.load_model(
        "miner2016", size=300, spread="60 um", width="1500 um", growth_count=500, bias="3 mV"
    )
    rules = (
        ss.rules.periodic_scaling(every=100),
        ss.rules.pruning(every=100),
        ss.rules.periodic_growth(every=100),
    )
    return model.with_rules(*rules).with_parameters(prune_below="6 mV", w_new="7 mV")


def stored_places(net, path):
    net.save(path, force=True)
    with h5py.File(path) as file:
        return len(file["checkpoint/E_to_E.i"])


@pytest.mark.parametrize("model", [own_growth, wide_sheet])
def test_living_synapses_behave_as_a_table_and_as_numpy_says(model, tmp_path):
    in_rows = ss.Network(model(), seed=4)
    in_table = ss.Network(model().with_rules(AS_TABLE), seed=4)
    in_numpy = ss.Network(model(), seed=4, backend="numpy")
    size = len(in_rows["E.T" if model is own_growth else "E.V"])
    pairs = np.random.default_rng(0).permutation(size**2)[:900]
    record = [ss.Record("E_to_E.w", every=50, units=pairs), ss.Record("E_to_E.alive", every=10)]
    rows = in_rows.run(steps=900, record=record)

    changes = np.diff(np.asarray(rows["E_to_E.alive"], int), axis=0)
    assert (changes > 0).sum() > 300 and (changes < 0).sum() > 300
    for net in (in_table, in_numpy):
        other = net.run(steps=900, record=record)
        np.testing.assert_array_equal(rows["E_to_E.alive"], other["E_to_E.alive"])
        np.testing.assert_allclose(rows["E_to_E.w"], other["E_to_E.w"], 1e-9, 1e-15)
        specimens.assert_close_state(in_rows, net)
    last = rows.weights("E_to_E", -1).tocoo()
    assert last.nnz and (in_rows.weights("E_to_E")[last.row, last.col] == last.data).all()
    assert stored_places(in_table, tmp_path / "table.h5") == size**2
    assert stored_places(in_rows, tmp_path / "rows.h5") < 2 * len(in_rows["E_to_E.w"]) + 8 * size


def test_a_rule_that_keeps_a_value_for_vacant_pairs_still_can():
    rule = ss.Rule(
        name="together",
        on="E_to_E",
        equations="meetings : 1",
        each_step="meetings += x_pre * x_post\nborn = meetings >= 25\ndw = 0.001",
    )
    net = ss.Network(specimens.sorn(rule), seed=1)
    before = net.weights("E_to_E").toarray() > 0
    x = np.asarray(net.run(steps=600, freeze=["stdp"])["E.x"], int)
    expected = before | ((x.T @ x >= 25) & ~np.eye(61, dtype=bool))
    assert expected.sum() > before.sum()
    np.testing.assert_array_equal(net.weights("E_to_E").toarray() > 0, expected)


def test_arrays_that_outgrow_their_room_survive_cuts_files_live_steps_and_an_export(tmp_path):
    whole, cut = ss.Network(own_growth(), seed=2), ss.Network(own_growth(), seed=2)
    record = ["E.x", ss.Record("E_to_E.w", every=100)]
    folder = whole.export(tmp_path / "project", steps=1300, record=record)
    expected = whole.run(steps=1300, record=record)

    cut.run(steps=390, to=tmp_path / "run.h5", record=record)
    specimens.assert_same_recording(ss.resume(tmp_path / "run.h5", steps=1300), expected)
    with cut.live() as live:
        for _ in range(910):
            live.step()
    specimens.assert_same_state(cut, whole)

    command = "make -s CXXFLAGS=-O0 && ./sorn && ./sorn"
    subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)
    specimens.assert_same_recording(ss.load_recording(folder), expected)
    specimens.assert_same_state(ss.Network.load(folder), whole)


def test_going_back_after_a_fault_takes_the_wiring_back_too():
    net = ss.Network(own_growth(), seed=2)
    twin = net.copy()
    simulator = net._simulator
    before = simulator.snapshot()
    net.run(steps=450, record=[])
    assert len(simulator.state["E_to_E.i"]) != len(before["E_to_E.i"])
    simulator.restore(before)
    for each in (net, twin):
        each.run(steps=450, record=[])
    np.testing.assert_array_equal(net.weights("E_to_E").toarray(), twin.weights("E_to_E").toarray())


def test_births_lie_within_reach():
    rule = ss.Rule(
        name="near", on="E_to_E", each_step="born = True\ndw = 1 * uvolt", every=5, reach="110 um"
    )
    model = ss.load_model("miner2016", size=300).without_rules("growth").with_rules(rule)
    net = ss.Network(model, seed=1)
    net.run(steps=5, record=[])
    apart = np.hypot(*(np.subtract.outer(net[f"E.{axis}"], net[f"E.{axis}"]) for axis in "XY"))
    within_reach = (apart <= 110e-6) & (apart > 0)
    np.testing.assert_array_equal(net.weights("E_to_E").toarray() > 0, within_reach)


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        ("miner2016", {"reach": "X_pre"}, "the same for all pairs"),
        ("miner2016", {"reach": "3 * ms"}, "must be a length"),
        ("lazar2009", {"reach": "1 mm"}, "need a `sheet`"),
        (
            "miner2016",
            {"reach": "1 mm", "each_step": "dw = 0 * w"},
            "applies to statements with `born`",
        ),
    ],
)
def test_a_reach_without_meaning_is_refused(model, keys, message):
    rule = ss.Rule(name="near", on="E_to_E", **{"each_step": "born = True\ndw = w_total"} | keys)
    with pytest.raises(InputError, match=message):
        ss.Network(ss.load_model(model).with_rules(rule))


@pytest.mark.parametrize("fraction", [0.004, 0.5])
def test_a_large_sheet_is_wired_with_the_chances_of_a_small_one(fraction, monkeypatch):
    """Half of all pairs lie far beyond the first horizon, which must then recede."""
    monkeypatch.setattr(distance, "_FEW_PAIRS", 0)
    rng = np.random.default_rng(1)
    places = rng.random((2, 900)) * 25
    projection = ss.Projection(source="E", target="E", fraction=fraction, spread="1 um")
    pairs = distance.choose_pairs(projection, (900, 900), rng, distance.Places(places, places))
    assert len(np.unique(pairs)) == round(fraction * 900 * 899) and (pairs % 901).all()

    squares = sum(np.subtract.outer(axis, axis) ** 2 for axis in places).ravel()
    squares[::901] = np.inf

    def chances(level):
        return -np.expm1(-np.exp((level - squares).clip(max=10)))

    chance = chances(brentq(lambda level: chances(level).sum() - len(pairs), -20, 2000))
    classes = np.digitize(chance, [1e-3, 0.05, 0.3, 0.7])
    expected, found = np.bincount(classes, chance, 5), np.bincount(classes[pairs], minlength=5)
    assert (np.abs(found - expected) <= 4 * expected**0.5).all()


def test_a_large_fraction_without_distance_is_uniform(monkeypatch):
    monkeypatch.setattr(distance, "_FEW_PAIRS", 0)
    projection, rng = ss.Projection(source="E", target="E", fraction=1), np.random.default_rng(1)
    pairs = distance.choose_pairs(projection, (7, 7), rng, None)
    np.testing.assert_array_equal(pairs, np.flatnonzero(1 - np.eye(7)))


def test_a_network_with_too_many_pairs_for_a_table_grows_but_does_not_record_them_all():
    sparse = dict.fromkeys(("fraction_ei", "fraction_ie", "fraction_ii"), 0.001)
    model = ss.load_model(
        "miner2016", size=17_000, width="10 mm", height="10 mm", spread="50 um", **sparse
    )
    net = ss.Network(model.with_rules(ss.rules.periodic_growth(every=5)), seed=1)
    with pytest.raises(InputError, match="289,000,000 columns, past the limit"):
        net.run(steps=5, record="E_to_E.w")
    net.run(steps=5, record=[])
    pairs = net["E_to_E.i"] * 17_000 + net["E_to_E.j"]
    assert len(pairs) == pytest.approx(920, abs=4 * 920**0.5)
    recording = net.run(steps=1, record=ss.Record("E_to_E.w", units=pairs))
    np.testing.assert_array_equal(recording["E_to_E.w"], [net["E_to_E.w"]])
