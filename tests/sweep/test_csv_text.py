"""Users' text is no formula in any CSV file that the package writes, and comes back as it was."""

import csv
from pathlib import Path

import pandas as pd

import spikingsorn as ss
from spikingsorn.csv_text import read_csv, write_csv

RISKY = ["=1+1", "+x", "-70 mV", "@SUM(A1)", "\t=1", " =1", "'=1", "''-1"]
HARMLESS = ["it's", "'quoted'", "a=b", "007", "NA"]


def cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_text_is_escaped_only_where_needed_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"=head": RISKY + HARMLESS, "number": -1.5})
    write_csv(table, tmp_path / "t.csv")
    written = ["'=head", *(f"'{text}" for text in RISKY), *HARMLESS]
    rows = [[text, "-1.5" if row else "number"] for row, text in enumerate(written)]
    assert cells(tmp_path / "t.csv") == rows
    pd.testing.assert_frame_equal(read_csv(tmp_path / "t.csv", ["=head"]), table)


def test_categories_and_mixed_columns_are_escaped_too(tmp_path):
    categories = pd.Categorical(["=a", "b", None])
    table = pd.DataFrame({"category": categories, "mixed": [-1, "-a", Path("=b")]})
    write_csv(table, tmp_path / "t.csv")
    assert cells(tmp_path / "t.csv")[1:] == [["'=a", "-1"], ["b", "'-a"], ["", "'=b"]]


def test_a_sweep_escapes_its_file_and_not_its_table(tmp_path):
    table = ss.run_sweep(
        lambda seed, label: {"=y": -1.0, "note": "@a"}, {"label": ["=1+1"]}, out=tmp_path
    )
    assert (table.label[0], table.note[0]) == ("=1+1", "@a")
    assert cells(tmp_path / "sweep.csv") == [
        ["label", "seed", "'=y", "note", "failure"],
        ["'=1+1", "0", "-1.0", "'@a", ""],
    ]


def test_an_experiments_tables_are_escaped_and_read_back(tmp_path):
    record = {"parameters": {}, "seeds": [0], "versions": {}}
    words = pd.DataFrame({"word": RISKY, "count": -2})
    result = ss.experiments.Result("segmentation", {"words": words}, record)
    vars(result).update(claims=[], notes=[], figures={})
    result.save(tmp_path)
    assert cells(tmp_path / "words.csv")[1] == ["'=1+1", "-2"]
    loaded = ss.experiments.Result.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.tables["words"], result.tables["words"])
