import h5py
import numpy as np
import pandas as pd
import pytest

from spikingsorn import analysis
from spikingsorn.analysis import UndefinedError, rasters
from spikingsorn.errors import InputError

SIZES = [2, 7, 200, 801]


def bernoulli(steps, units, rate=0.2, seed=0):
    return np.random.default_rng(seed).random((steps, units)) < rate


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(rasters, "BLOCK_CELLS", 2**12)


@pytest.mark.parametrize("units", SIZES)
def test_correlations_equal_numpys_and_leave_out_constant_units(units):
    raster = bernoulli(500, units) | bernoulli(500, 1, seed=1)
    expected = np.corrcoef(raster.T)
    padded = np.c_[raster, np.zeros(500), np.ones(500)]
    by_pair = expected[np.triu_indices(units, 1)]
    assert analysis.mean_correlation(padded) == pytest.approx(by_pair.mean())
    np.testing.assert_allclose(analysis.correlations(padded), np.pad(expected, (0, 2)), atol=1e-12)


@pytest.mark.parametrize("units", SIZES)
def test_identical_units(units):
    raster = np.tile(np.arange(400)[:, None] % 4 == 0, units)
    assert analysis.mean_correlation(raster) == pytest.approx(1)
    assert analysis.spike_source_entropy(raster) == pytest.approx(1)
    assert analysis.burst_share(raster) == 0.25
    assert analysis.interval_cv(raster) == 0
    assert list(analysis.firing_rates(raster)) == [0.25] * units


def test_entropy_of_four_active_units_among_sixteen():
    assert analysis.spike_source_entropy(np.eye(4, 16)) == pytest.approx(0.5)


def test_half_of_the_units_are_no_burst():
    assert analysis.burst_share([[1, 1, 0, 0], [1, 1, 1, 0]]) == 0.5


def test_cv_of_geometric_intervals():
    raster = bernoulli(20_000, 20, rate=0.3)
    assert analysis.interval_cv(raster) == pytest.approx(np.sqrt(0.7), abs=0.01)
    assert analysis.interval_cv(raster, dead_time=1) == pytest.approx(1 / np.sqrt(0.7), abs=0.02)


def test_cv_drops_long_pauses_and_sparse_units():
    times, units = np.r_[0:40:2, 500:540:2, 3, 90, 91], np.r_[[0] * 40, 1, 1, 1]
    order = np.random.default_rng(0).permutation(len(times))
    intervals = np.diff(times[:40])
    cv = intervals.std() / intervals.mean()
    assert analysis.spike_time_cv(times[order], units[order]) == pytest.approx(cv)
    assert analysis.spike_time_cv(times, units, below=100) == 0


@pytest.mark.parametrize("units", [5, 300])
def test_fano_factor_of_poisson_and_binomial_counts(units):
    rng = np.random.default_rng(units)
    poisson = rng.poisson(rng.uniform(0.5, 5, units), (5000, units))
    assert analysis.fano_factor(np.c_[poisson, np.zeros(5000)]) == pytest.approx(1, abs=0.03)
    counts = analysis.trial_counts(
        bernoulli(25_000, units, rate=0.4), np.arange(2, 25_000, 5), -2, 3
    )
    assert analysis.fano_factor(counts) == pytest.approx(0.6, abs=0.02)


def test_trial_counts_include_the_start_and_not_the_stop():
    assert analysis.trial_counts(np.eye(6), [1, 4], -1, 1).tolist() == [
        [1, 1, 0, 0, 0, 0],
        [0, 0, 0, 1, 1, 0],
    ]


def test_files_lists_and_data_frames_are_rasters(tmp_path):
    raster = bernoulli(3000, 9)
    with h5py.File(tmp_path / "raster.h5", "w") as file:
        for form in (
            file.create_dataset("x", data=raster),
            raster.astype(int).tolist(),
            pd.DataFrame(raster),
        ):
            assert analysis.mean_correlation(form) == analysis.mean_correlation(raster)


@pytest.mark.parametrize("width", [0.1, 0.001, 1 / 3, 7])
def test_binning_spike_times_returns_the_raster(width):
    raster = np.pad(bernoulli(1000, 5), ((0, 3), (0, 2)))
    steps, units = np.nonzero(raster)
    binned = analysis.bin_spikes(
        12 + steps * width, units, width, size=7, start=12, stop=12 + 1003 * width
    )
    np.testing.assert_array_equal(binned, raster)


def test_binned_counts_equal_a_histogram():
    rng = np.random.default_rng(0)
    times, units = rng.uniform(-1, 11, 500), rng.integers(4, size=500)
    expected = np.histogram2d(times, units, [np.arange(0, 10.5, 0.5), np.arange(5)])[0]
    np.testing.assert_array_equal(
        analysis.bin_spikes(times, units, 0.5, stop=10, counts=True), expected
    )
    np.testing.assert_array_equal(analysis.bin_spikes(times, units, 0.5, stop=10), expected > 0)


def test_each_shuffle_keeps_one_margin_and_destroys_the_other():
    raster = np.tri(50, dtype=bool)
    for shuffled, kept in [
        (analysis.shuffle_in_time(raster), 0),
        (analysis.shuffle_units(raster), 1),
    ]:
        assert (shuffled.sum(kept) == raster.sum(kept)).all()
        assert shuffled.sum(1 - kept).std() < 0.4 * raster.sum(1 - kept).std()


@pytest.mark.parametrize(
    "name", ["mean_correlation", "spike_source_entropy", "interval_cv", "fano_factor"]
)
def test_silence_is_an_error_and_nan_only_on_request(name):
    with pytest.raises(UndefinedError):
        getattr(analysis, name)(np.zeros((50, 4)))
    assert np.isnan(analysis.or_nan(getattr(analysis, name), np.zeros((50, 4))))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.firing_rates([0, 1]), "steps × units"),
        (lambda: analysis.firing_rates(np.zeros((5, 0))), "empty"),
        (lambda: analysis.firing_rates([[0, 2]]), "only 0 and 1, not 2"),
        (lambda: analysis.or_nan(analysis.burst_share, [[0, np.nan]]), "not nan"),
        (lambda: analysis.trial_counts(np.eye(4), [0], -1, 1), "leaves the raster"),
        (lambda: analysis.trial_counts(np.eye(4), [], 0, 1), "at least one onset"),
        (lambda: analysis.bin_spikes([1, 2], [0], 1), "one entry per spike"),
        (lambda: analysis.bin_spikes([1], [0.5], 1), "whole numbers"),
        (lambda: analysis.bin_spikes([1], [0], 0), "positive"),
        (lambda: analysis.bin_spikes([1], [3], 1, size=3), "unit 3"),
        (lambda: analysis.bin_spikes([], [], 1), "no spikes"),
        (lambda: analysis.bin_spikes([1e9], [9], 1e-3), "exceed the limit"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
