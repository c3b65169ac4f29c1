"""Other people's compilers, and the environments around them."""

import ctypes
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import specimens

from spikingsorn.compiler.toolchain import compile_library, find_compiler
from spikingsorn.errors import InputError, SimulationError

SOURCE = '#ifndef ANSWER\n#define ANSWER 1\n#endif\nextern "C" int answer() { return ANSWER; }\n'
CONDA = "-march=nocona -mtune=haswell -O2"


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPIKINGSORN_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def answer():
    return ctypes.CDLL(str(compile_library(SOURCE, find_compiler()))).answer()


@pytest.mark.parametrize("command", ["nice c++", "nice -n 3 c++", "env A=b nice ./mine", "./mine"])
def test_a_compiler_may_have_a_launcher_and_options(command, own_cache, tmp_path, monkeypatch):
    script(tmp_path / "mine", 'exec c++ "$@"')
    monkeypatch.setenv("CXX", f"{command} -D ANSWER=42")
    assert answer() == 42


def test_a_new_compiler_behind_the_same_launcher_builds_anew(own_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", "nice ./mine")
    for value in (7, 800):
        script(tmp_path / "mine", f'exec c++ -DANSWER={value} "$@"')
        assert answer() == value


@pytest.mark.parametrize(
    ("command", "message"), [("no-such-compiler -g", "was not found"), ("c++ '-g", "not a command")]
)
def test_a_compiler_that_is_named_is_used_or_refused(command, message, monkeypatch):
    monkeypatch.setenv("CXX", command)
    with pytest.raises(InputError, match=f"CXX.*{message}"):
        specimens.network("lazar")


def test_an_error_in_generated_code_does_not_blame_the_compiler(own_cache, tmp_path):
    message = r"(?s)a bug in spikingsorn.*undeclared_name"
    with pytest.raises(SimulationError, match=message) as caught:
        compile_library("int value = undeclared_name;", find_compiler())
    (kept,) = tmp_path.glob("cache/failed-*.cpp")
    assert "Set CXX" not in str(caught.value) and str(kept) in str(caught.value)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return specimens.network("lazar").export(tmp_path_factory.mktemp("project"), "abc")


def recipe(project, *arguments, **environment):
    """Return the words of the command with which make would build the program."""
    make = [shutil.which("make"), "--dry-run", "--always-make", "--no-print-directory", *arguments]
    printed = subprocess.check_output(make, cwd=project, env=os.environ | environment, text=True)
    return printed.split()


def last(words, prefix):
    return [word for word in words if word.startswith(prefix)][-1]


def as_machine(name, folder):
    script(folder / "uname", f"echo {name}")
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def test_an_exports_flags_beat_the_environments_but_not_the_users(project, tmp_path):
    path = as_machine("x86_64", tmp_path)
    inherited = recipe(project, CXXFLAGS=CONDA, PATH=path)
    typed = recipe(project, f"CXXFLAGS={CONDA}", PATH=path)
    winners = [last(inherited, flag) for flag in ("-O", "-march", "-mtune")]
    assert winners == ["-O3", "-march=native", "-mtune=native"]
    assert [last(typed, flag) for flag in ("-O", "-march")] == ["-O2", "-march=nocona"]


@pytest.mark.parametrize(
    ("machine", "flag"), [("x86_64", "-march=native"), ("arm64", "-mcpu=native")]
)
def test_an_export_is_tuned_where_it_is_built(project, machine, flag, tmp_path):
    words = recipe(project, PATH=as_machine(machine, tmp_path))
    assert {"-march=native", "-mcpu=native"} & set(words) == {flag}
    assert "-fopenmp" not in words
    assert not [word for word in recipe(project, "ARCH=") if "native" in word]


@pytest.mark.parametrize("has_library", [True, False], ids=["GCC 8", "Apple"])
def test_an_export_links_the_filesystem_library_where_there_is_one(project, has_library, tmp_path):
    library = tmp_path / "libstdc++fs.a"
    library.touch()
    compiler = script(tmp_path / "compiler", f"echo {library if has_library else library.name}")
    assert (recipe(project, f"CXX={compiler}")[-1] == "-lstdc++fs") == has_library


@pytest.mark.slow
def test_an_export_asks_macos_for_a_full_sync(project, tmp_path):
    test = Path(__file__).with_name("full_sync.cpp")
    subprocess.run(["c++", "-std=c++17", f"-I{project}", test, "-o", tmp_path / "test"], check=True)
    calls = subprocess.check_output([tmp_path / "test"], text=True).split()
    assert calls == ["full", "|", "full", "plain"]
