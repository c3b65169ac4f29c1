"""`spikingsorn sweep`: files as people type them, flags, and being stopped."""

import os
import shlex
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

import spikingsorn as ss
from spikingsorn.cli import main
from spikingsorn.cli.assignments import list_assignment

FUNCTION = """\
def area(seed, width: float, height=1.0, count=1):
    return {'area': width * height / len(range(count))}
"""
SWEEP = """\
function = "my shapes.py:area"  # a comment
seeds = 2.0
[grid]
width = [1e-3, 1, ]
[set]
count = 1e1
"""
WAITING = """\
import os, time
def wait(seed):
    time.sleep(float(os.environ['PAUSE']) * (seed >= 2))
    return seed
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "déjà vu").mkdir()
    (tmp_path / "déjà vu" / "my shapes.py").write_text(FUNCTION, encoding="utf-8-sig")
    return tmp_path / "déjà vu"


def test_a_file_as_windows_saves_it_equals_the_flags(folder, capsys):
    (folder / "sweep.toml").write_text(SWEEP, encoding="utf-8-sig", newline="\r\n")
    common = ["--out", str(folder / "out"), "--workers", "1"]
    assert main(["sweep", str(folder / "sweep.toml"), *common]) == 0
    assert pd.read_csv(folder / "out" / "sweep.csv").area.tolist() == [1e-4, 1e-4, 0.1, 0.1]
    assert (folder / "out" / "sweep.png").stat().st_size > 5000

    flags = ["--grid", "width=.001, 1.0", "--set", "count=10", "--seeds", "2"]
    assert main(["sweep", f"{folder / 'my shapes.py'}:area", *flags, *common, "--resume"]) == 0
    assert "0 computed, 4 reused, 0 failed" in capsys.readouterr().out

    flags = ["--set", "width=1", "--grid", "count=0,2", "--seed", "7"]
    assert main(["sweep", str(folder / "sweep.toml"), *flags, *common]) == 1
    assert "count=0, seed=8: ZeroDivisionError" in capsys.readouterr().out
    assert pd.read_csv(folder / "out" / "sweep.csv").area.tolist()[2:] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SWEEP.replace("seeds", "sedes"), "Did you mean 'seeds'?"),
        (
            SWEEP.replace("width", "witdh"),
            "grid.witdh: unknown parameter 'witdh'. Did you mean 'width'?",
        ),
        (SWEEP.replace(":area", ":are"), "Did you mean 'area'?"),
        (SWEEP.replace("2.0", '"two"'), "seeds: seeds must be a count"),
        (SWEEP.replace("1e-3", ".001"), "Write numbers like 0.5"),
        (SWEEP.replace("[1e-3, 1, ]", "{from = 1}"), "grid.width: list the values"),
        (SWEEP.replace("[1e-3, 1, ]", '"1, 2"'), "grid.width: 'width' takes a number"),
        (SWEEP + "seeds = 3", "set.seeds: move this line to the top"),
        (SWEEP + "width = 3", "set.width: 'width' is both varied and fixed"),
        ('model = "lazar2009"\n' + SWEEP, "exactly one of model, experiment and function"),
        (
            'model = "lazar2009"\n[grid]\nsize = [100, 0.5]',
            "grid.size: parameter 'size' must be a whole number",
        ),
        ('model = "lazar2009"\ninput = "absent.txt"', "input: there is no file"),
        ('model = "lazar2009"\ndirect = "no"', "direct: write it like direct = true"),
        ('model = "lazar2009"\nsymbols = "word"', "Did you mean 'words'?"),
        ('experiment = "bar"', "experiment: unknown experiment 'bar'. Did you mean 'bars'?"),
        ("", "exactly one of"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_remedy(folder, capsys, text, message):
    (folder / "sweep.toml").write_text(text)
    assert main(["sweep", str(folder / "sweep.toml"), "--out", str(folder / "out")]) == 1
    error = capsys.readouterr().err
    assert "sweep.toml" in error
    assert message in error


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1, 2.5,1e-3", [1, 2.5, 0.001]),
        ("[.5,1]", [0.5, 1]),
        ("same-step,delayed,", ["same-step", "delayed"]),
        ("10 ms,True,false", ["10 ms", True, False]),
        ('"a,b","c"', ["a,b", "c"]),
        ("[[1,2],[3]]", [[1, 2], [3]]),
    ],
)
def test_a_list_of_values_is_read_as_typed(text, values):
    assert list_assignment(f"x={text}") == ("x", values)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_sweep_leaves_no_worker_and_keeps_its_points(tmp_path, stop):
    (tmp_path / "slow.py").write_text(WAITING)
    flags = ["--seeds=5", "--workers=2", "--out=out"]
    command = [sys.executable, "-m", "spikingsorn", "sweep", "slow.py:wait", *flags]
    run = psutil.Popen(
        command, cwd=tmp_path, env=os.environ | {"PAUSE": "600"}, stderr=subprocess.PIPE, text=True
    )
    while len(list(tmp_path.glob("out/points/*.json"))) < 2 and run.poll() is None:
        time.sleep(0.1)
    workers = run.children(recursive=True)
    run.send_signal(stop)
    _, error = run.communicate(timeout=60)  # the pipe closes only when every worker has ended
    assert workers
    assert run.returncode == (-stop if stop == signal.SIGKILL else 128 + stop)
    command.append("--resume")
    assert stop == signal.SIGKILL or (shlex.join(command[2:]) in error and "Traceback" not in error)
    again = subprocess.check_output(
        command, cwd=tmp_path, env=os.environ | {"PAUSE": "0"}, text=True
    )
    assert "3 computed, 2 reused" in again


def test_a_model_is_measured_as_a_direct_run_would_be(tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("abcabd")
    flags = ["--grid", "target_rate=0.05,0.2", "--set", "steps=12e3", "--input", str(text)]
    assert main(["sweep", "lazar2009", *flags, "--out", str(tmp_path), "--workers", "1"]) == 0
    table = pd.read_csv(tmp_path / "sweep.csv")
    assert table.rate.tolist() == pytest.approx([0.05, 0.2], abs=0.01)
    net = ss.Network(ss.load_model("lazar2009", target_rate=0.2), seed=0, alphabet="abcd")
    assert table.rate[1] == pytest.approx(net.run("abcabd" * 2000)["E.x"][-5000:].mean(), rel=1e-12)


@pytest.mark.parametrize(
    "reading",
    [
        [],
        ["--hold", "3"],
        ["--input", "in.csv"],
        ["--input", "in.npy", "--direct"],
        ["--input", "in.txt", "--symbols", "words", "--encoding", "cp1252", "--hold", "2"],
    ],
    ids=" ".join,
)
def test_a_sweep_shows_a_model_what_run_does(reading, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).random((70, 61))
    np.save("in.npy", values)
    pd.DataFrame(values[:, :2], columns=["left", "right"]).to_csv("in.csv", index=False)
    (tmp_path / "in.txt").write_text("né to be or not to be", encoding="cp1252")
    common = ["lazar2009", "--set", "size=61", "--seed", "3", *reading]
    assert main(["run", *common, "--steps", "500", "--out", "run.h5"]) == 0
    lengths = ["--set", "steps=500", "--set", "measured_steps=111"]
    assert main(["sweep", *common, *lengths, "--out", "out"]) == 0
    rates = ss.load_recording("run.h5")["E.x"][-111:].mean(axis=0)
    point = pd.read_csv("out/sweep.csv").iloc[0]
    assert (point.rate, point.rate_sd) == pytest.approx((rates.mean(), rates.std()), rel=1e-12)
