import numpy as np
import pandas as pd
import pytest

from spikingsorn import plots


@pytest.fixture
def ax():
    return plots.panels("a")[1]["a"]


def test_curves_are_means_and_standard_deviations(ax):
    table = pd.DataFrame({"n": [1, 1, 2, 2, 1], "score": [1, 3, 5, 5, 7], "kind": list("aaaab")})
    first, second = plots.curves(ax, table, "n", "score", by="kind").containers
    assert first.lines[0].get_xydata().tolist() == [[1, 2], [2, 5]]
    assert first.lines[2][0].get_segments()[0][:, 1] == pytest.approx([2 - 2**0.5, 2 + 2**0.5])
    assert (second.get_label(), second.lines[0].get_xydata().tolist()) == ("b", [[1, 7]])


def test_transitions_are_normalized_by_row_and_an_unused_label_is_empty(ax):
    assert plots.transitions(ax, [[1, 3], [0, 0]], "ab").images[0].get_array().tolist() == [
        [0.25, 0.75],
        [0, 0],
    ]


@pytest.mark.parametrize(
    "values", [[0.1] * 5, [0] * 5, [1, 1, 1, 1, 1 + 1e-15], [1, 2, 3, 4, 5, np.nan]]
)
def test_a_histogram_counts_every_finite_value(ax, values):
    assert sum(bar.get_height() for bar in plots.histogram(ax, values, "x").patches) == 5


def test_dollar_signs_are_not_mathematics(ax, tmp_path):
    plots.dots(ax, pd.DataFrame({"word": [r"$\nonsense$"], "score": [1]}), "word", "score")
    plots.save(ax.figure, tmp_path / "a.pdf")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
