"""The experiments on SORN's successors: their protocols on small cases, scores and claims."""

from pydoc_data.topics import topics

import numpy as np
import pytest

import spikingsorn as ss
from spikingsorn import experiments
from spikingsorn.cli import main
from spikingsorn.experiments import Options, Result
from spikingsorn.experiments.family import avalanches, grammar, sequences, spiking_replay
from spikingsorn.experiments.registry import FAMILY

SMALL = {
    "synapses": {"steps": 110_000, "size": 47},
    "avalanches": {
        "settling_steps": 1_000,
        "recorded_steps": 20_000,
        "control_steps": 20_000,
        "onsets": 5,
    },
    "memory": {"size": 200, "plastic_steps": 1_000, "training_steps": 1_000, "test_steps": 300},
    "grammar": {"size": 200, "plastic_steps": 2_000, "readout_steps": 500, "written_steps": 300},
    "reward": {"training_steps": 1_500, "test_steps": 300},
    "interactions": {"plastic_steps": 1_000, "readout_steps": 300},
    "wiring": {"seconds": 12, "analysed_seconds": 8},
    "sequences": {
        "growth_seconds": 16,
        "test_seconds": 3,
        "rest_seconds": 1,
        "training_seconds": 2,
        "cue_seconds": 2,
    },
    "spiking-replay": {
        f"{phase}_seconds": 6
        for phase in ("growth", "training", "evoked", "settling", "spontaneous")
    }
    | {"probability": 0.67, "rest_noise_mv": 0.5},
    "spiking-prior": {
        f"{phase}_seconds": 8 for phase in ("growth", "training", "settling", "readout")
    }
    | {"prior": [0.4, 0.6], "trials": 2, "probe_trials": 1},
}
# Their compiled models are shared with other tests.
QUICK = ("synapses", "grammar", "reward", "wiring")


@pytest.fixture(autouse=True)
def _draw_without_saving(monkeypatch):
    monkeypatch.setattr(ss.plots, "save", lambda figure, *paths: figure.draw_without_rendering())


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n not in QUICK)) for n in FAMILY]
)
def test_a_small_run_gives_finite_claims_that_survive_saving(name, tmp_path):
    result = experiments.measure(name, 3, Options(parameters=SMALL[name]))
    result.save(tmp_path)
    values, loaded = [claim.value for claim in result.claims], Result.load(tmp_path)
    assert values
    assert np.isfinite(values).all()
    assert [claim.value for claim in loaded.claims] == pytest.approx(values)
    assert loaded.notes == result.notes


# Even the short form of `avalanches` takes minutes, so `make reproduce` checks its claims.
@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in FAMILY if name != "avalanches"])
def test_every_claim_of_the_short_form_holds(name):
    claims = experiments.run(name, Options(short=True)).claims
    # As docs/results-family.md reports.
    missed = ["RMS error of the ideal observer"] if name == "spiking-prior" else []
    assert [claim.name for claim in claims if claim.passed != claim.expected] == missed


@pytest.mark.parametrize("name", FAMILY)
def test_an_empty_phase_is_refused_by_name(name):
    setting = next(key for key in SMALL[name] if key.endswith(("steps", "seconds")))
    with pytest.raises(ss.errors.InputError, match=f"the setting {setting} must be"):
        experiments.measure(name, 0, Options(parameters={setting: 0}))


def test_the_reward_claims_fail_without_learning():
    options = Options(parameters={"training_steps": 3_000, "eta_reward": 0})
    result = experiments.measure("reward", 0, options)
    assert [claim.value for claim in result.claims] == [0, 0]
    assert not result.passed


def test_sentences_are_scored_between_the_first_and_last_full_stop():
    written = (
        "man eats meat. cat eats fish. cat eats tea. fox drinks milk. cat eats fish. boy drinks tea"
    )
    assert grammar.score_sentences(written, ["fox drinks milk"]) == {
        "valid": 0.75,
        "withheld": 0.25,
        "distinct": 2,
    }
    assert grammar.score_sentences("no full stop", []) == {"valid": 0, "withheld": 0, "distinct": 0}


def write_after(text, folder):
    path = folder / "my tëxt.txt"
    path.write_text(text, encoding="utf-8")
    settings = [
        "text_size=200",
        "plastic_steps=5000",
        "text_readout_steps=1000",
        "written_steps=300",
    ]
    flags = [flag for setting in settings for flag in ("--set", setting)]
    paths = ["--input", str(path), "--out", str(folder)]
    return main(["reproduce", "grammar", *paths, "--workers", "1", *flags])


@pytest.mark.parametrize(
    ("text", "expected"), [('Été "$1" <b>\n\n =ok;', 'été "$1" <b> =ok;'), ("AB", "abababab")]
)
def test_a_short_text_is_written_back(text, expected, tmp_path, capsys):
    assert write_after(text, tmp_path) == 0
    assert expected in capsys.readouterr().out.partition("IP only")[0]
    assert expected in Result.load(tmp_path / "grammar").tables["scores"].written[0]


def test_prose_is_predicted_above_the_commonest_character(tmp_path, capsys):
    assert write_after(" ".join(topics.values()), tmp_path) == 0
    assert "repeats" not in capsys.readouterr().out


@pytest.mark.parametrize("text", ["aaaa", " \t ", "".join(map(chr, range(0x4E00, 0x4F00)))])
def test_a_text_with_too_few_or_too_many_characters_is_refused(text, tmp_path, capsys):
    assert write_after(text, tmp_path) != 0
    assert "different characters" in capsys.readouterr().err


def test_the_spot_crosses_the_sheet_or_flashes():
    moving, flash = sequences.spot(True, 1e-4).signals, sequences.spot(False, 1e-4).signals
    lit = moving["spot_x"][moving["spot_brightness"] > 0]
    assert (lit[0], lit[-1], len(lit) * 1e-4) == pytest.approx((275e-6, 2225e-6, 0.4875), rel=1e-3)
    assert (flash["spot_brightness"].sum(), len(flash["spot_brightness"])) == (1_000, 20_000)


def test_the_flow_has_the_sign_of_a_travelling_wave():
    wave = np.tile(np.eye(8), (3, 5, 1))
    assert sequences.forward_flow(wave) > 1
    assert sequences.forward_flow(wave[:, ::-1]) < -1
    assert abs(sequences.forward_flow(np.random.default_rng(0).poisson(2, (50, 100, 8)))) < 0.02


def test_planted_replays_are_found_once_each_with_their_direction_and_speed():
    rng = np.random.default_rng(0)
    times, letters = [rng.uniform(0, 10, 2_000)], [rng.integers(-1, 8, 2_000)]
    for start, order in ((2, [0, 1, 2, 3]), (4, [7, 6, 5, 4]), (6, [0, 2, 1, 3])):
        times.append(start + np.repeat(0.004 * np.arange(4), 25) + rng.normal(0, 3e-4, 100))
        letters.append(np.repeat(order, 25))
    times, letters = np.concatenate(times), np.concatenate(letters)
    in_order = np.argsort(times)
    events = spiking_replay.find_events(times[in_order], letters[in_order]).sort_values("time")
    assert (list(events.word), list(events.direction)) == (["ABCD", "EFGH", "ABCD"], [1, -1, 0])
    assert events.delay.iloc[0] == pytest.approx(0.004, rel=0.1)


def test_only_avalanches_that_begin_soon_after_the_onset_count_and_they_count_whole():
    active = np.zeros(200, int)
    active[:3] = active[5:7] = active[20:60] = active[70:80] = 12
    assert [list(found) for found in avalanches.early_avalanches(active, 10)] == [[2, 40], [4, 80]]
    active[20] = 0
    assert [list(found) for found in avalanches.early_avalanches(active, 10)] == [[2], [4]]


def test_recall_scores_the_order_of_the_first_peaks():
    counts = np.zeros((500, 8))
    assert sequences.recall_score(counts) == 0
    counts[20 + 15 * np.arange(8), np.arange(8)] = 2
    counts[490 - 10 * np.arange(8), np.arange(8)] = 5  # larger, but later
    assert sequences.recall_score(counts) == pytest.approx(1)
    assert sequences.recall_score(counts[:, ::-1]) == pytest.approx(-1)
