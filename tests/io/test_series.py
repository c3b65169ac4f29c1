import numpy as np
import pandas as pd
import pytest

from spikingsorn.errors import InputError
from spikingsorn.stimuli import read_table

VALUES = [[0.5, -2], [1234.25, 1]]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding=None):
        (tmp_path / "é t.csv").write_bytes(text.encode(encoding or "utf-8"))
        return read_table(tmp_path / "é t.csv", encoding)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-2\n1234.25,1",
        "\ufeff0.5,-2\r\n1234.25,1\r\n",
        "a,b\r0.5,-2\r1234.25,1\r",
        "sep=;\nlinks;rechts\n0,5;-2\n1234,25;1\n",
        '"a, first","b"\n"0,5","-2"\n"1234,25","1"\n',
        "a\tb\n0.5\t−2\n1234.25\tTRUE\n",
        "# saved by NumPy\n  5e-1  -2.0\n 1234.25   1\n",
        "Session 3; mouse 7,,\n,,\n,a,b\n,mV,-\n,0.5,-2\n,,\n,1234.25,1\n",
        "A long title of many words\na b\n0.5 -2\n1234.25 1\n",
        "a, b,\n0.5, -2,\n1234.25, 1,\n",
        pd.DataFrame(VALUES).to_csv(),
        pd.DataFrame(VALUES, columns=["a", "b"], index=[1, 2]).to_csv(),
    ],
)
def test_every_form_gives_the_same_numbers(read, text):
    assert read(text).tolist() == VALUES


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_named_encoding(read, encoding, tmp_path):
    assert read("été\tb\n0.5\t-2\n1234.25\t1\n", encoding).tolist() == VALUES
    with pytest.raises(InputError, match="--encoding"):
        read_table(tmp_path / "é t.csv")


def test_counting_numbers_are_data(read):
    assert read("0,1,2\n3,4,5\n").tolist() == [[0, 1, 2], [3, 4, 5]]


def test_words_and_dates_are_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="holds text"):
        assert (
            read("when,a,b,note\n2024-01-31,0.5,-2,ok\n2024-02-01,1234.25,1,\n").tolist() == VALUES
        )


@pytest.mark.parametrize(
    "first", ["about 0.5", "about 5", "<3", "7 mV", "$5", "?", "value\n~0.5", "<1\t0.5 mV"]
)
def test_a_header_that_could_be_values_is_mentioned(read, first):
    row = "1\t2\n" if "\t" in first else "1\n"
    with pytest.warns(UserWarning, match="line [12]: .* was taken for a header"):
        assert len(read(f"{first}\n{row * 3}")) == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", ["V1\n1\n2\n3\n", "unit 1,unit 2\n1,2\n1,2\n1,2\n"])
def test_a_plain_header_is_not_mentioned(read, text):
    assert len(read(text)) == 3


def test_a_gap_in_a_single_column_is_mentioned(read):
    with pytest.warns(UserWarning, match="empty lines"):
        assert read("1\n\n2\n").tolist() == [[1], [2]]


@pytest.mark.parametrize("seed", range(6))
def test_what_pandas_writes_is_read_back(read, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(40, rng.integers(2, 6))) * 10.0 ** rng.integers(-8, 8)
    table = pd.DataFrame(values).add_prefix("c")
    separator, decimal = [(",", "."), (";", ","), ("\t", ",")][seed % 3]
    np.testing.assert_array_equal(
        read(table.to_csv(sep=separator, decimal=decimal, index=seed > 2)), table
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row of numbers"),
        ("a,b\n", "no row of numbers"),
        ("a,b\n1,2\n3,x\n", "line 3, column 2: 'x'"),
        ("1,O\n3,4\n", "line 1, column 2: 'O'"),
        ("a,b\n1,2\n3\n4,5\n", "line 3, column 2"),
        ("a,b\n1,\n3,\n", "line 2, column 2"),
        ("a,b\n#DIV/0!,2\n3,4\n", "line 2, column 1"),
        (
            "when,a\n2024-01-31,1\n2024-02-01,2\nTotal,3\n",
            "line 4, column 1: the row 'Total' is no step",
        ),
        ("a,b\n1,inf\n", "line 2, column 2"),
        ("a,b\n1,5%\n2,6%\n", "'5%' is not a plain number"),
        ("a\tb\n1,234\t2\n", "thousands or decimals"),
        ("value\n0,5\n1,25\n", "two numbers or one"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_npy(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, [True, False])
    assert (read_table(path).tolist(), read_table(path).dtype) == ([[1], [0]], float)
    for wrong, message in [
        ([np.nan], "finite"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.array([{}]), "not a plain"),
    ]:
        np.save(path, wrong)
        with pytest.raises(InputError, match=message):
            read_table(path)


@pytest.mark.parametrize(
    "extra",
    [
        {},
        {"time": np.arange(36) * 10},
        {"Time (ms)": np.arange(36) / 4},
        {"t": np.arange(36)},
        {"month": pd.period_range("2001-01", periods=36, freq="M")},
        {"when": pd.period_range("2001-01", periods=36, freq="M")},
    ],
    ids=lambda extra: next(iter(extra), "header 0,1,2"),
)
def test_times_and_numbered_headers_are_no_channels(read, extra):
    values = np.random.default_rng(0).random((36, 3))
    table = (
        pd.DataFrame(extra | dict(zip("abc", values.T, strict=True)))
        if extra
        else pd.DataFrame(values)
    )
    with pytest.warns(UserWarning, match="left out|taken for a header"):
        np.testing.assert_array_equal(read(table.to_csv(index=False)), values)


def test_a_channel_that_rises_or_is_called_t_is_kept(read):
    assert read("ramp,t\n1,5\n2,3\n3,4\n4,1\n").tolist() == [[1, 5], [2, 3], [3, 4], [4, 1]]


@pytest.mark.filterwarnings("ignore:.*holds text")
def test_a_row_that_begins_with_a_word_and_counts_up_is_data(read):
    assert read("phase,a,b\nday,0,1\nnight,5,3\n").tolist() == [[0, 1], [5, 3]]


@pytest.mark.parametrize("separator", [";", "; ", "\t", "|", " "])
@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("header", [False, True])
def test_one_row_with_decimal_commas(read, separator, quote, header):
    for row in (["-0,5", "1,5e-3"], ["1", "2,5"], ["10,25", "3,5", "7"]):
        names = separator.join("abc"[: len(row)]) + "\n"
        text = names * header + separator.join(quote + cell + quote for cell in row)
        assert read(text).tolist() == [[float(cell.replace(",", ".")) for cell in row]]


def test_one_cell_with_a_comma_under_one_name_is_refused_with_the_cause(read):
    with pytest.raises(InputError, match="two numbers or one with a decimal comma"):
        read("a\n0,5\n")
