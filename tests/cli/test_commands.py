"""`run`, `resume`, `export` and `describe`, as users type them."""

import argparse
import os
import resource
import subprocess

import numpy as np
import pytest
import specimens

import spikingsorn as ss
from spikingsorn.cli import main
from spikingsorn.cli.options import duration

SMALL = ["lazar2009", "--set", "size=61"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def small(seed=0):
    return ss.Network(ss.load_model("lazar2009", size=61), seed)


@pytest.mark.parametrize(
    ("text", "pools"),
    [("abcab", "3 disjoint"), ("the quick brown fox jumps over", "21 overlapping")],
)
def test_run_repeats_a_text_and_sums_up(text, pools, tmp_path, capsys):
    (tmp_path / "in.txt").write_text(text + "\n")
    options = ["--input", "in.txt", "--steps", "1e3", "--seed", "4"]
    assert main(["run", *SMALL, *options, "--out", "o.h5"]) == 0
    output = capsys.readouterr()
    assert pools in output.out and "1,000" in output.out and "100%" in output.err
    net = small(4)
    specimens.assert_same_recording(net.run((text * 200)[:1000]), ss.load_recording("o.h5"))
    specimens.assert_same_state(net, ss.Network.load("o.h5"))


def test_an_extended_run_equals_a_longer_one():
    options = [*SMALL, "--record", "E.x", "--record", "E_to_E.w:400", "--freeze", "ip"]
    assert main(["run", *options, "--steps", "70,000", "--out", "long.h5"]) == 0
    assert main(["run", *options, "--steps", "999", "--out", "short.h5"]) == 0
    assert main(["resume", "short.h5", "--steps", "70_000"]) == 0
    specimens.assert_same_recording(ss.load_recording("long.h5"), ss.load_recording("short.h5"))


def test_words_as_symbols(tmp_path):
    (tmp_path / "in.txt").write_bytes("né to  be\r\nor not to be".encode("cp1252"))
    options = ["--input", "in.txt", "--symbols", "words", "--encoding", "cp1252"]
    assert main(["run", *SMALL, *options, "--out", "o.h5"]) == 0
    recording = ss.load_recording("o.h5")
    assert " ".join(np.array(recording.alphabet)[recording.symbols]) == "né to be or not to be"


def test_time_series(tmp_path):
    values = np.random.default_rng(0).random((50, 61)).round(2)
    np.save("in.npy", values)
    rows = "\r\n".join(";".join(map(str, row)).replace(".", ",") for row in values[:, :2])
    (tmp_path / "in.csv").write_text("left;right\r\n" + rows, encoding="utf-8-sig")
    for options, stimulus in [
        (["in.npy", "--direct"], values),
        (["in.csv"], ss.stimuli.series(values[:, :2])),
    ]:
        assert main(["run", *SMALL, "--input", *options, "--out", "o.h5", "--force"]) == 0
        specimens.assert_same_recording(small().run(stimulus), ss.load_recording("o.h5"))


def test_a_stored_network_goes_on_or_is_exported(capsys):
    assert main(["run", *SMALL, "--steps", "100", "--record", "none", "--out", "a.h5"]) == 0
    assert main(["run", "a.h5", "--set", "eta_ip=0", "--steps", "50", "--out", "b.h5"]) == 0
    np.testing.assert_array_equal(ss.Network.load("a.h5")["E.T"], ss.Network.load("b.h5")["E.T"])
    assert main(["export", "b.h5", "--steps", "70", "--out", "my project"]) == 0
    assert "cd 'my project' && make" in capsys.readouterr().out
    exported = ss.load_recording("my project")
    assert (exported.first_step, exported.steps_planned) == (150, 70)


def test_a_run_never_replaces_its_own_input(tmp_path, capsys):
    (tmp_path / "in.txt").write_text("xyz")
    assert main(["run", *SMALL, "--input", "in.txt", "--out", "./in.txt", "--force"]) == 1
    assert (tmp_path / "in.txt").read_text() == "xyz"
    assert main(["run", *SMALL, "--input", "in.txt", "--out", "a.h5"]) == 0
    assert main(["run", "a.h5", "--out", "b.h5"]) == 1
    assert "own alphabet" in capsys.readouterr().err


def test_a_duration_is_a_count_or_a_time():
    durations = [duration(text) for text in ("1e3", "50,000", "10 s", "2.5ms")]
    assert durations == [1000, 50_000, "10 s", "2.5ms"]
    for text in ("1.5", "10 mV", "soon"):
        with pytest.raises(argparse.ArgumentTypeError, match="whole number of steps or a time"):
            duration(text)


def test_describe(capsys):
    assert main(["describe"]) == 0
    listed = {line.split()[0] for line in capsys.readouterr().out.splitlines()}
    assert listed == set(ss.shipped_models())
    assert main(["describe", "triesch-talk", "--set", "size=50"]) == 0
    text = capsys.readouterr().out
    assert "E, 50 units" in text
    assert text.index("[ip]") < text.index("[stdp]") < text.index("[scaling]")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "lazar"], "Did you mean 'lazar2009'"),
        (["run", "missing.toml"], "no model file"),
        (["run", *SMALL, "--input", "missing.txt"], "no file missing.txt"),
        (["run", *SMALL, "--input", "."], "directory"),
        (["run", *SMALL, "--set", "eta_stdp=fast"], "'eta_stdp'"),
        (["run", *SMALL, "--record", "E.x:often"], "VAR:N"),
        (["run", *SMALL, "--freeze", "sdtp"], "Did you mean 'stdp'"),
        (["run", *SMALL, "--record", "E.x:0"], "`every` of 'E.x'"),
        (["run", *SMALL, "--encoding", "cp1252"], "needs an --input"),
        (["export", *SMALL, "--direct"], "needs a time series"),
    ],
)
def test_errors_are_one_line_and_write_nothing(arguments, message, capsys, tmp_path):
    assert main([*arguments, "--out", "o.h5"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line and not list(tmp_path.iterdir())


def test_a_network_past_a_memory_cap_is_refused():
    result = subprocess.run(
        [*specimens.COMMAND, "run", "lazar2009", "--set", "size=20000", "--out", "o.h5"],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert "GB of memory" in result.stderr and "Traceback" not in result.stderr
