"""The machinery, on a small experiment whose answer is known: the mean of a coin's tosses."""

import dataclasses
import json
import sys
from types import ModuleType

import numpy as np
import pandas as pd
import pytest

from spikingsorn import experiments, plots
from spikingsorn.analysis import Effect
from spikingsorn.cli import main
from spikingsorn.experiments import Arms, Claim, Options, Result


def measure(seed, options, side):
    heads = np.random.default_rng(seed).random(options["tosses"]) < options["bias"]
    return {
        "shares": pd.DataFrame(
            [{"share": np.mean(heads == (side == "<b>$heads")), "code": "007", "word": "NA"}]
        )
    }


def figures(tables):
    figure, axes = plots.panels("a")
    plots.dots(axes["a"], tables["shares"], "side", "share")
    return {"coin": figure}


@pytest.fixture(autouse=True)
def coin(monkeypatch):
    module = ModuleType("coin", "A coin.\n\nToss it <often>.")
    module.SETTINGS, module.SHORT = {"tosses": 2000, "bias": 0.5}, {"networks": 2}
    module.conditions = lambda options: [{"side": "<b>$heads"}, {"side": "tails"}]
    module.measure, module.figures = measure, figures
    module.claims = lambda tables: [
        Claim.between("fair", tables["shares"].share.iloc[0], 0.45, 0.55)
    ]
    for name in ("coin", "other-coin"):
        monkeypatch.setitem(
            sys.modules, f"spikingsorn.experiments.{name.replace('-', '_')}", module
        )
        monkeypatch.setitem(experiments.EXPERIMENTS, name, "A coin is fair")


def reproduce(folder, *arguments):
    return main(["reproduce", *arguments, "--workers", "1", "--out", str(folder)])


def test_tables_are_stacked_with_their_seed_and_condition():
    table = experiments.run("coin", Options(seed=5, networks=3, workers=1)).tables["shares"]
    assert list(table.columns[:3]) == ["seed", "side", "share"]
    assert list(table.seed) == [5, 6, 7, 5, 6, 7]
    assert table.groupby("seed").share.sum().to_numpy() == pytest.approx(1)
    assert list(experiments.measure("coin", 6).tables["shares"].share) == list(
        table.share[table.seed == 6]
    )


def test_saved_tables_come_back_unchanged(tmp_path):
    result = experiments.run("coin", Options(short=True, workers=1))
    result.save(tmp_path / "é x")
    loaded = Result.load(tmp_path / "é x")
    pd.testing.assert_frame_equal(loaded.tables["shares"], result.tables["shares"])
    assert (loaded.claims, loaded.record) == (result.claims, result.record)


@pytest.mark.parametrize(
    "setting", ["tosses=0", "bias=-1", "bias=nan", "bias={a=1}", "tosses=2020-01-01"]
)
def test_an_impossible_setting_is_named(tmp_path, capsys, setting):
    assert reproduce(tmp_path, "coin", "--set", setting) == 1
    assert f"the setting {setting.partition('=')[0]} must" in capsys.readouterr().err


def test_a_list_of_settings_cannot_be_empty(tmp_path, capsys):
    assert reproduce(tmp_path, "counting", "--set", "size=[]") == 1
    assert "size must have at least one value" in capsys.readouterr().err


def test_the_command_writes_everything_and_replots_without_measuring(tmp_path, monkeypatch):
    assert reproduce(tmp_path, "coin", "other-coin", "--short", "--set", "tosses=1e3") == 0
    assert {path.name for path in (tmp_path / "coin").iterdir()} == {
        "coin.png",
        "coin.pdf",
        "shares.csv",
        "results.json",
    }
    summary = json.loads((tmp_path / "coin/results.json").read_text())
    assert summary["claims"][0].keys() == {field.name for field in dataclasses.fields(Claim)}
    assert (summary["seeds"], summary["parameters"]["settings"]["tosses"]) == ([0, 1], 1000)
    assert "Toss it &lt;often&gt;." in (tmp_path / "index.html").read_text()

    monkeypatch.delattr(experiments.load("coin"), "measure")
    (tmp_path / "coin/coin.png").unlink()
    assert reproduce(tmp_path, "coin", "--replot") == 0
    assert (tmp_path / "coin/coin.png").exists()


def test_a_failed_claim_fails_the_command(tmp_path, capsys):
    assert reproduce(tmp_path, "coin", "--set", "bias=0.9") == 1
    assert "FAIL  fair" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["countign"], "Did you mean 'counting'"),
        (["coin", "--networks", "0"], "at least 1"),
        (["coin", "--seed", "-1"], "negative"),
        (["coin", "--set", "toses=3"], "Did you mean 'tosses'"),
        (["coin", "--set", "tosses=2.5"], "whole number"),
        (["coin", "--input", "book.txt"], "not used by coin"),
        (["coin", "--replot"], "run the experiment first"),
    ],
)
def test_mistakes_are_named(tmp_path, capsys, arguments, message):
    assert reproduce(tmp_path, *arguments) == 1
    assert message in capsys.readouterr().err


def test_claims_keep_their_bounds_and_fail_on_nan():
    checks = [Claim.above, Claim.below, Claim.at_least, Claim.at_most]
    assert [check("x", 1, 1).passed for check in checks] == [False, False, True, True]
    assert [check("x", 2, 1).passed for check in checks] == [True, False, True, False]
    assert not any(check("x", np.nan, 1).passed for check in checks)


def claiming(monkeypatch, *claims):
    monkeypatch.setattr(experiments.load("coin"), "claims", lambda tables: list(claims))


def test_a_result_that_is_known_not_to_reproduce_is_shown_and_keeps_the_status(
    tmp_path, monkeypatch, capsys
):
    known = Claim.above("edge", 0, 1).not_reproduced("Coins fall over.")
    claiming(monkeypatch, Claim.above("lands", 1, 0), known)
    assert reproduce(tmp_path, "coin", "other-coin") == 0
    output = capsys.readouterr().out
    assert all(
        part in output
        for part in ("not reproduced  edge", "Coins fall over.", "Every other claim holds.")
    )
    assert "Every claim holds" not in output
    saved = json.loads((tmp_path / "coin/results.json").read_text())["claims"][1]
    assert (saved["passed"], saved["expected"]) == (False, False)
    assert "Coins fall over." in (tmp_path / "index.html").read_text()

    claiming(monkeypatch, Claim.above("lands", 0, 1), known)
    assert reproduce(tmp_path, "coin") == 1


@pytest.mark.parametrize("claims", [[], [Claim.above("edge", 1, 0).not_reproduced("Rare.")]])
def test_no_claims_is_not_a_pass(tmp_path, monkeypatch, capsys, claims):
    claiming(monkeypatch, *claims)
    assert reproduce(tmp_path, "coin") == 1
    assert "No claim applies" in capsys.readouterr().out
    assert not Result.load(tmp_path / "coin").passed


def test_a_finding_needs_its_bound_and_an_interval_clear_of_zero():
    clear, unclear = Effect(2, 1, 3, networks=10), Effect(2, -1, 5, networks=10)
    assert Claim.above("x", 1, 0).against("control", clear).passed
    assert not Claim.above("x", 0, 1).against("control", clear).passed
    assert not Claim.above("x", 1, 0).against("control", unclear).passed
    assert not Claim.above("x", 1, 0).against("control", clear, lower=True).passed
    assert Claim.below("x", 0, 1).against("control", Effect(-2, -3, -1, 10), lower=True).passed
    assert not Claim.lead("x", "control", clear, at_least=2.5).passed


def test_one_network_is_judged_by_its_sign_and_saved_as_valid_json(tmp_path, monkeypatch, capsys):
    claiming(monkeypatch, Claim.lead("gain", "a stone", Effect(2, np.nan, np.nan, networks=1)))
    assert reproduce(tmp_path, "coin") == 0
    assert "+2 against a stone; too few networks" in capsys.readouterr().out
    summary = json.loads((tmp_path / "coin/results.json").read_text(), parse_constant=pytest.fail)
    assert summary["claims"][0]["effect"] == {"value": 2, "low": None, "high": None, "networks": 1}


def test_arms_are_paired_by_seed():
    table = pd.DataFrame(
        {"seed": [0, 1, 2, 2, 0, 1], "network": list("aaabbb"), "score": [1, 5, 9, 8, 0, 4]}
    )
    claim = Arms(table, "a", "b").finding(Claim.above, "Score", "score", 4)
    assert (claim.value, claim.passed, claim.control, claim.effect) == (
        5,
        True,
        "b",
        Effect(1, 1, 1, 3),
    )
    assert not Arms(table, "b", "a").finding(Claim.above, "Score", "score", 0).passed
    assert Arms(table, "b", "a").finding(Claim.below, "Score", "score", 5).passed


def test_tables_of_an_earlier_protocol_are_refused(tmp_path, monkeypatch, capsys):
    assert reproduce(tmp_path, "coin") == 0
    monkeypatch.setattr(experiments.load("coin"), "REVISION", 2, raising=False)
    assert reproduce(tmp_path, "coin", "--replot") == 1
    assert "another protocol" in capsys.readouterr().err
