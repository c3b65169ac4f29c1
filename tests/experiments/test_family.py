"""The experiments on SORN's successors: their protocols on small cases, their scores, and their claims."""

from pydoc_data.topics import topics

import numpy as np
import pytest

import spikingsorn as ss
from spikingsorn import experiments
from spikingsorn.cli import main
from spikingsorn.experiments import Options, Result
from spikingsorn.experiments.family import grammar, sequences
from spikingsorn.experiments.registry import FAMILY

SMALL = {
    "synapses": {"steps": 110_000, "size": 47},
    "avalanches": {"settling_steps": 1_000, "recorded_steps": 20_000, "control_steps": 20_000},
    "memory": {"size": 200, "plastic_steps": 1_000, "training_steps": 1_000, "test_steps": 300},
    "grammar": {"size": 200, "plastic_steps": 2_000, "readout_steps": 500, "written_steps": 300},
    "reward": {"training_steps": 1_500, "test_steps": 300},
    "interactions": {"plastic_steps": 1_000, "readout_steps": 300},
    "wiring": {"seconds": 12, "analysed_seconds": 8},
    "sequences": {"growth_seconds": 16, "test_seconds": 3, "rest_seconds": 1, "training_seconds": 2},
    "spiking-replay": {f"{phase}_seconds": 6 for phase in ("growth", "training", "evoked", "settling", "spontaneous")},
}
QUICK = ("synapses", "grammar", "reward", "wiring")  # their compiled models are shared with other tests


@pytest.fixture(autouse=True)
def _draw_without_saving(monkeypatch):
    monkeypatch.setattr(ss.plots, "save", lambda figure, *paths: figure.draw_without_rendering())


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n not in QUICK)) for n in FAMILY])
def test_a_small_run_gives_finite_claims_that_survive_saving(name, tmp_path):
    result = experiments.measure(name, 3, Options(parameters=SMALL[name]))
    result.save(tmp_path)
    values, loaded = [claim.value for claim in result.claims], Result.load(tmp_path)
    assert values
    assert np.isfinite(values).all()
    assert [claim.value for claim in loaded.claims] == pytest.approx(values)
    assert loaded.notes == result.notes


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILY)
def test_every_claim_of_the_short_form_holds(name):
    assert [claim for claim in experiments.run(name, Options(short=True)).claims if not claim.passed] == []


@pytest.mark.parametrize("name", FAMILY)
def test_an_empty_phase_is_refused_by_name(name):
    setting = next(key for key in SMALL[name] if key.endswith(("steps", "seconds")))
    with pytest.raises(ss.errors.InputError, match=f"the setting {setting} must be"):
        experiments.measure(name, 0, Options(parameters={setting: 0}))


def test_the_reward_claims_fail_without_learning():
    result = experiments.measure("reward", 0, Options(parameters={"training_steps": 3_000, "eta_reward": 0}))
    assert [claim.value for claim in result.claims] == [0, 0]
    assert not result.passed


def test_sentences_are_scored_between_the_first_and_last_full_stop():
    written = "man eats meat. cat eats fish. cat eats tea. fox drinks milk. cat eats fish. boy drinks tea"
    assert grammar.score_sentences(written, ["fox drinks milk"]) == {"valid": 0.75, "withheld": 0.25, "distinct": 2}
    assert grammar.score_sentences("no full stop", []) == {"valid": 0, "withheld": 0, "distinct": 0}


def write_after(text, folder):
    path = folder / "my tëxt.txt"
    path.write_text(text, encoding="utf-8")
    settings = ["text_size=200", "plastic_steps=5000", "text_readout_steps=1000", "written_steps=300"]
    flags = [flag for setting in settings for flag in ("--set", setting)]
    return main(["reproduce", "grammar", "--input", str(path), "--out", str(folder), "--workers", "1", *flags])


@pytest.mark.parametrize(("text", "expected"), [('Été "$1" <b>\n\n =ok;', 'été "$1" <b> =ok;'), ("AB", "abababab")])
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


def test_recall_scores_the_order_of_the_first_peaks():
    counts = np.zeros((500, 8))
    assert sequences.recall_score(counts) == 0
    counts[20 + 15 * np.arange(8), np.arange(8)] = 2
    counts[490 - 10 * np.arange(8), np.arange(8)] = 5  # larger, but later
    assert sequences.recall_score(counts) == pytest.approx(1)
    assert sequences.recall_score(counts[:, ::-1]) == pytest.approx(-1)
