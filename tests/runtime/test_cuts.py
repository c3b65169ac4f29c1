"""Results do not depend on how a run is cut into calls, saves, copies or single steps."""

import itertools
import pickle

import h5py
import numpy as np
import pytest
import specimens

import spikingsorn as ss


@pytest.mark.parametrize("name", ["lazar", "zheng", "spiking"])
def test_any_cuts_give_the_same_bits(name, tmp_path):
    rng, steps = np.random.default_rng(5), 9000
    stimulus = specimens.stimulus(name, steps)
    whole, net = specimens.network(name), specimens.network(name)
    record = [
        "E.spikes" if name == "spiking" else "E.x",
        ss.Record("E_to_E.w", every=97, units=slice(0, 200, 3)),
    ]
    expected, pieces = whole.run(stimulus, record=record), []
    cuts = sorted([0, 0, 1, 4095, 4096, 4097, steps, *rng.integers(steps, size=9)])
    for k, (start, stop) in enumerate(itertools.pairwise(cuts)):
        file = tmp_path / f"{k}.h5" if k % 2 else None
        pieces.append(net.run(stimulus[start:stop], record=record, to=file))
        if k % 4 == 0:
            net.save(tmp_path / "saved.h5", force=True)
            net = ss.Network.load(tmp_path / "saved.h5")
        elif k % 4 == 1:
            net = ss.Network.load(tmp_path / f"{k}.h5")
        elif k % 8 == 2:
            net = pickle.loads(pickle.dumps(net.copy()))
    specimens.assert_same_state(whole, net)
    for variable in expected.names:
        rows = np.vstack([piece[variable] for piece in pieces])
        taken_at = np.concatenate([piece.steps(variable) for piece in pieces])
        np.testing.assert_array_equal(rows, expected[variable])
        np.testing.assert_array_equal(taken_at, expected.steps(variable))


@pytest.mark.parametrize(
    ("name", "backend"), [("lazar", "cpp"), ("spiking", "cpp"), ("lazar", "numpy")]
)
def test_live_steps_equal_a_run(name, backend):
    steps = 1500 if backend == "cpp" else 50
    whole, net = specimens.network(name, backend=backend), specimens.network(name, backend=backend)
    stimulus = specimens.stimulus(name, steps)
    expected = whole.run(stimulus, freeze=["ip"])
    signals = {signal: stimulus.signal(signal, 0, steps) for signal in stimulus.signals}
    fired = []
    with net.live(freeze=["ip"]) as live:
        for t, code in enumerate(stimulus.symbols):
            symbol = None if code < 0 else stimulus.alphabet[code]
            fired.append(live.step(symbol, **{key: values[t] for key, values in signals.items()}))
    np.testing.assert_array_equal(fired, expected[expected.names[0]])
    specimens.assert_same_state(whole, net)


def test_a_live_loop_takes_drive_and_edits():
    whole, net = specimens.network("lazar"), specimens.network("lazar")
    drive, weights = np.random.default_rng(0).normal(0, 0.5, (20, 61)), net.weights("I_to_E") / 2
    whole.run(drive[:10])
    whole.set_weights("I_to_E", weights)
    whole.run(drive[10:])
    with net.live() as live:
        for t, row in enumerate(drive):
            if t == 10:
                net.set_weights("I_to_E", weights)
            live.step(row)
    specimens.assert_same_state(whole, net)


def test_a_copy_is_independent():
    net = specimens.network("zheng")
    net.run(steps=100)
    twin, untouched = net.copy(), net.copy()
    twin.run(steps=500)
    twin["E_to_I.w"] = 0
    twin["eta_ip"] = 0.5
    specimens.assert_same_state(net, untouched)
    assert net.model.parameters["eta_ip"] == 0.01


def test_one_seed_fixes_wiring_stimulus_and_noise():
    runs = [
        specimens.network("zheng", seed).run(ss.stimuli.random_symbols("abc", 300))
        for seed in (7, 7, 2**32 + 7)
    ]
    specimens.assert_same_recording(runs[0], runs[1])
    net, unseeded = specimens.network("zheng", 7), ss.stimuli.random_symbols("abc", 300)
    cut = np.concatenate([net.run(stretch).symbols for stretch in (unseeded[:99], unseeded[99:])])
    np.testing.assert_array_equal(cut, runs[0].symbols)
    assert (net.run(unseeded).symbols != cut).any()
    assert (runs[0].symbols != runs[2].symbols).any()
    assert (runs[0].weights("E_to_I") != runs[2].weights("E_to_I")).nnz
    assert runs[0].final("noise_key") != runs[2].final("noise_key")


@pytest.mark.parametrize("name", ["lazar", "zheng", "spiking"])
@pytest.mark.parametrize("edge", [2**31, 2**32])
def test_a_run_crosses_32_bit_steps(name, edge, tmp_path):
    specimens.network(name).save(tmp_path / "old.h5")
    with h5py.File(tmp_path / "old.h5", "r+") as file:
        file["checkpoint/step"][0] = file.attrs["first_step"] = edge - 300
    fast = ss.Network.load(tmp_path / "old.h5", "cpp")
    reference = ss.Network.load(tmp_path / "old.h5", "numpy")
    stimulus, spikes = specimens.stimulus(name, 600), "E.spikes" if name == "spiking" else "E.x"
    record = [spikes, ss.Record("E_to_E.w", every=256)]
    fast.run(stimulus[:400], record=record, to=tmp_path / "run.h5")
    stored, expected = ss.resume(tmp_path / "run.h5", steps=600), reference.run(stimulus)
    assert ss.Network.load(tmp_path / "run.h5").step_count == edge + 300
    assert stored.steps("E_to_E.w").tolist() == [edge - 257, edge - 1, edge + 255]
    np.testing.assert_array_equal(stored[spikes], expected[spikes])
    times, _ = stored.spike_times()
    assert times.max() > edge * fast.dt
