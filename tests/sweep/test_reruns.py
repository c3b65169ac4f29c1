"""Which finished points a sweep may use again."""

import os
import shutil
from pathlib import Path

import pytest

import spikingsorn as ss
from spikingsorn.errors import InputError
from spikingsorn.locks import locked
from spikingsorn.runtime.inputs import InputFiles
from spikingsorn.sweep.identity import digest
from spikingsorn.sweep.targets import as_target

SCRIPT = """
from pathlib import Path

def total(seed, x, y=0.0):
    return x + y + int(Path(__file__).with_name("data.txt").read_text())
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SCRIPT)
    Path("data.txt").write_text("100")


def sweep(xs=(1, 2), folder=".", **options):
    table = ss.run_sweep(
        f"{folder}/mine.py:total", {"x": xs}, out=f"{folder}/out", workers=1, **options
    )
    return table.value.tolist(), table.attrs["computed"]


def edit_unseen(path, text):
    """Change a file, but not its size or its time."""
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def test_a_function_is_computed_again_unless_it_is_resumed():
    assert sweep(resume=True) == ([101, 102], 2)
    assert sweep((1, 2, 3), resume=True) == ([101, 102, 103], 1)
    edit_unseen(Path("data.txt"), "200")
    assert sweep((1,)) == ([201], 1)
    assert len(list(Path("out/points").glob("earlier-*/*.json"))) == 3
    # The points of the first sweep must not come back through the second.
    assert sweep((1, 2, 3), resume=True) == ([201, 202, 203], 2)
    for record in Path("out/points").glob("*.json"):
        record.write_bytes(record.read_bytes()[:20])
    assert sweep(resume=True) == ([201, 202], 2)


def test_a_copied_project_runs_on_its_own_files(tmp_path):
    sweep()
    shutil.copytree(tmp_path, "copy", ignore=shutil.ignore_patterns("copy"))
    Path("copy/data.txt").write_text("-7")
    assert sweep(folder="copy") == ([-6, -5], 2)


def test_resuming_another_sweep_is_refused():
    same = {"inputs": ["data.txt"], "fixed": {"y": 1}, "resume": True}
    sweep(**same)
    assert sweep(**same | {"fixed": {"y": 1.0}}) == ([102, 103], 0)
    with pytest.raises(InputError, match="points of another sweep"):
        sweep(**same | {"fixed": {"y": 2}})
    for path, text in [
        (Path("data.txt"), "200"),
        (Path("mine.py"), SCRIPT.replace("x + y", "x - y")),
    ]:
        original = path.read_text()
        edit_unseen(path, text)
        with pytest.raises(InputError, match="points of another sweep"):
            sweep(**same)
        path.write_text(original)
    assert sweep(**same) == ([102, 103], 0)


def test_a_function_is_not_swept_twice_at_once_into_one_folder():
    sweep((1,))
    (marker,) = Path("out/points").glob("*.sweep")
    with locked(marker), pytest.raises(InputError, match="another process is running this sweep"):
        sweep((1,))
    assert sweep((1,), resume=True) == ([101], 0)


def test_a_model_is_reused_while_it_and_its_input_are_the_same():
    Path("mine.toml").write_text('extends = "lazar2009"\n[parameters]\nsize = 61\neta_ip = 0.001\n')
    Path("text.txt").write_text("abcabd")

    def computed(**options):
        table = ss.run_sweep(
            "mine.toml", inputs="text.txt", fixed={"steps": 50}, out="out", **options
        )
        return table.attrs["computed"]

    assert [computed(), computed(), computed(force=True)] == [1, 0, 1]
    edit_unseen(Path("text.txt"), "abcabc")
    assert computed() == 1
    edit_unseen(Path("mine.toml"), Path("mine.toml").read_text().replace("0.001", "0.002"))
    assert [computed(), computed()] == [1, 0]


def test_an_experiment_is_known_by_what_its_input_holds():
    def key():
        return digest(as_target("segmentation", InputFiles((Path("data.txt"),))).identity())

    before = key()
    Path("data.txt").touch()
    assert key() == before
    edit_unseen(Path("data.txt"), "200")
    assert key() != before
