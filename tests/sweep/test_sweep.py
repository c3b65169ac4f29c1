"""Sweeps from Python: the table, failures, and which finished points may be reused."""

import os
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import specimens

import spikingsorn as ss
from spikingsorn import plots
from spikingsorn.errors import InputError
from spikingsorn.runtime.inputs import InputFiles
from spikingsorn.sweep.identity import digest
from spikingsorn.sweep.targets import as_target


def test_the_table_is_tidy_and_the_same_for_any_number_of_workers():
    def draw(seed, mean, n=10):
        sample = np.random.default_rng(seed).normal(mean, size=n)
        return {
            "average": sample.mean(),
            "count": n,
            "threads": os.environ["SPIKINGSORN_MAX_THREADS"],
        }

    one, two = (
        ss.run_sweep(draw, {"mean": np.array([0, 5.0])}, seeds=[3, 1], fixed={"n": 1e2}, workers=k)
        for k in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    expected = [
        (m, s, np.random.default_rng(s).normal(m, size=100).mean(), 100, "1", "")
        for m in (0, 5)
        for s in (3, 1)
    ]
    assert list(one.itertuples(index=False, name=None)) == expected
    assert list(one) == ["mean", "seed", "average", "count", "threads", "failure"]


def test_failures_and_deaths_are_reported_and_only_they_are_tried_again(tmp_path):
    def fragile(seed, how):
        if how == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        if how == "exits":
            sys.exit(3)
        results = {
            "number": 7,
            "table": pd.DataFrame({"value": [1, 2]}),
            "array": {"a": np.ones(3)},
            "nothing": None,
        }
        return (results | {"clash": {"how": 1}})[how]

    grid = {"how": ["dies", "number", "raises", "exits", "table", "array", "nothing", "clash"]}
    warning = "6 of 8 points failed, the first at how='dies', seed=0: .*process died"
    with pytest.warns(UserWarning, match=warning):
        first, second = (
            ss.run_sweep(fragile, grid, out=tmp_path, workers=k, resume=True) for k in (2, 1)
        )
    succeeded = first.query("failure == ''")[["how", "value"]]
    assert succeeded.to_numpy().tolist() == [["number", 7], ["table", 1], ["table", 2]]
    causes = [
        "died",
        "KeyError: 'raises'",
        "SystemExit: 3",
        "'a' is of type ndarray",
        "nothing",
        "column 'how'",
    ]
    for failure, cause in zip(first.query("failure != ''").failure, causes, strict=True):
        assert cause in failure
    pd.testing.assert_frame_equal(first, second)
    assert second.attrs == {"computed": 0, "reused": 2, "failed": 6}
    assert "in fragile" in (tmp_path / "failures.txt").read_text()


def test_what_a_point_prints_is_not_lost(capfd):
    ss.run_sweep(lambda seed: print("from a worker") or 1)
    assert "from a worker" in capfd.readouterr().out


def test_the_digest_sees_code_closures_and_defaults():
    def scaled(factor):
        return lambda seed: seed * factor

    functions = [
        scaled(1),
        scaled(2),
        scaled(np.ones(2000)),
        scaled(np.arange(2000) != 1000),
        lambda seed: seed + 1,
        lambda seed: seed + 2,
        lambda seed=1: seed + 2,
    ]
    assert len(set(map(digest, functions))) == len(functions)
    assert digest(scaled(2)) == digest(scaled(2))


def test_the_digest_of_a_scripts_class_stays_when_its_annotations_are_read():
    class Shape:
        __module__ = "__main__"
        side: float = 2.0

    def measure(seed: int):
        return Shape.side

    before = digest(measure)
    assert Shape.__annotations__ and measure.__annotations__
    assert digest(measure) == before


@pytest.mark.slow
def test_the_digest_of_a_scripts_function_is_the_same_in_every_session():
    script = """
from spikingsorn.sweep.identity import digest
class Shape:
    def area(self): return Shape, {}
def helper(word): return word in {{"a", "b", "c", "d"}} and Shape().area()
def measure(seed): return helper("a")
print(digest(measure))
"""

    def session(text, hash_seed):
        command = [sys.executable, "-c", text]
        return subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": hash_seed})

    first = session(script.format(1), "1")
    assert session("\n\n" + script.format(1), "2") == first
    assert session(script.format(2), "1") != first


@pytest.mark.slow
def test_an_experiment_gives_the_values_of_its_claims():
    table = ss.run_sweep("autoencoder", {"hidden": [1, 3]}, fixed={"epochs": 1e3}, workers=1)
    options = ss.experiments.Options(parameters={"epochs": 1000})
    claims = ss.experiments.measure("autoencoder", 0, options).claims
    assert [table.at[1, claim.name] for claim in claims] == [claim.value for claim in claims]
    assert table.at[0, "Summed squared error E"] > 10 * table.at[1, "Summed squared error E"]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("lazar209", {}, "Did you mean 'lazar2009'"),
        ("lazar2009", {"grid": {"eta_sdtp": [1]}}, "Did you mean 'eta_stdp'"),
        ("lazar2009", {"grid": {"size": [100, -5]}}, "'size' must be at least"),
        ("lazar2009", {"grid": {"size": []}}, "size needs from 1 to"),
        ("lazar2009", {"grid": {"size": [100]}, "fixed": {"size": 100}}, "both varied and fixed"),
        ("lazar2009", {"grid": {"seed": [1, 2]}}, "give `seeds`"),
        ("lazar2009", {"seeds": 0}, "seeds must be a count"),
        ("lazar2009", {"seeds": [1, 1]}, "listed twice"),
        ("lazar2009", {"seeds": 10**12}, "seeds needs from 1 to 100,000"),
        (
            "lazar2009",
            {"grid": {"steps": range(1, 1000)}, "seeds": 1000},
            "999,000 points, and the limit",
        ),
        ("bars", {"grid": {"alpah": [1]}}, "Did you mean 'alpha'"),
        ("bars", {"inputs": __file__}, "reads no input"),
        ("bars", {"hold": 3}, "an experiment reads its own"),
        ("lazar2009", {"fixed": {"measured_population": "i"}}, "Did you mean 'I'"),
        ("lazar2009", {"symbols": "words"}, "needs an --input"),
        ("lazar2009", {"hold": 0}, "'hold' must be at least"),
        ("lazar2009", {"resume": True, "force": True}, "excludes force"),
        ("absent.py:f", {}, "there is no file absent.py"),
        ("absent.py", {}, "name the function too"),
        (lambda x: x, {}, "must take a parameter named `seed`"),
        (lambda seed, rate: 1, {"grid": {"rat": [1]}}, "Did you mean 'rate'"),
        (lambda seed, rate: 1, {}, "needs a value for 'rate'"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(target, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        ss.run_sweep(target, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_plot_shows_means_over_seeds_and_takes_any_text(tmp_path):
    rows = [
        (x, kind, seed, x * (seed + 1), "")
        for x in (1, 100)
        for kind in ("$a^$", "_b")
        for seed in (0, 2)
    ]
    table = pd.DataFrame(
        [*rows, (1, "_b", 3, np.nan, "it failed")],
        columns=["x", "_$k^$", "seed", "$y^$", "failure"],
    )
    figure = plots.sweep_figure(table, ["x", "_$k^$"], heat_map=False)
    (ax,) = figure.axes
    curves = [curve.lines[0].get_xydata().tolist() for curve in ax.containers]
    assert curves == [[[1, 2], [100, 200]]] * 2
    assert (ax.get_xscale(), len(figure.legends[0].texts)) == ("log", 2)
    for order in (["x", "_$k^$"], ["_$k^$", "x"]):
        for heat_map in (True, False):
            plots.save(plots.sweep_figure(table, order, heat_map), tmp_path / "sweep.png", dpi=30)
    assert plots.sweep_figure(table[-1:], ["x", "_$k^$"]) is None


def test_two_parameters_make_a_heat_map_of_means():
    rows = [
        (x, kind, seed, x * k + seed, "")
        for x in (10, 1, 0.5)
        for k, kind in enumerate("ba", 1)
        for seed in (0, 2)
    ]
    table = pd.DataFrame(rows, columns=["x", "kind", "seed", "y", "failure"]).assign(same=3)
    table.loc[table.x == 1, "failure"] = "it failed"
    ax, _ = plots.sweep_figure(table, ["same", "x", "kind"]).axes
    assert ax.images[0].get_array().tolist() == [[1.5, None, 11], [2, None, 21]]
    labels = [label.get_text() for label in ax.get_xticklabels() + ax.get_yticklabels()]
    assert labels == ["0.5", "1", "10", "b", "a"]
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == ("x", "kind", "y")


def test_the_measured_population_can_be_chosen():
    populations = [
        ss.Population(name=name, size=2, threshold=f"t_in_timesteps % {period} == 0")
        for name, period in (("E", 10), ("slow", 50))
    ]
    grid = {"measured_population": ["E", "slow"]}
    model = ss.Model(populations=populations)
    table = ss.run_sweep(model, grid, fixed={"steps": "0.1 s"}, workers=1)
    assert table.rate.tolist() == pytest.approx([100, 20])


def test_a_spiking_population_of_ones_own_has_its_rate_in_hertz():
    ticking = ss.Population(name="E", size=2, threshold="t_in_timesteps % 10 == 0")
    table = ss.run_sweep(ss.Model(populations=(ticking,)), fixed={"steps": 100})
    assert table.rate.tolist() == pytest.approx([100])


def poisson_neurons(size):
    return specimens.own_model(ss.Population(name="E", size=size, rate="3*Hz"))


def test_spiking_neurons_are_measured_over_their_last_ten_seconds():
    model = poisson_neurons(20)
    [point] = ss.run_sweep(model, fixed={"steps": "12 s"}, workers=1).itertuples()
    raster = ss.Network(model).run(steps="12 s")["E.spikes"][-100_000:]
    assert point.rate == pytest.approx(raster.sum() / 20 / 10, rel=1e-12)
    assert point.interval_cv == ss.analysis.interval_cv(raster) == pytest.approx(1, abs=0.2)
    assert point.correlation == pytest.approx(ss.analysis.mean_correlation(raster), rel=1e-9)


def test_a_point_never_holds_the_whole_raster_of_spiking_neurons():
    target = as_target(poisson_neurons(1_000), InputFiles())
    target(seed=0, steps=1)  # imports are not to count
    tracemalloc.start()
    try:
        target(seed=0, steps="10 s")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 0.5 * 100_000 * 1_000


def test_a_function_may_be_annotated_with_names_that_only_a_type_checker_knows(tmp_path):
    def doubled(seed, width: float, model: Absent = None):  # noqa: F821
        return {"area": 2 * width}

    table = ss.run_sweep(doubled, {"width": [1.5]}, seeds=[1], workers=1, out=tmp_path)
    assert list(table["area"]) == [3.0]
