"""The package as a stranger installs it: a wheel built from the sdist, in a clean environment."""

import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

import spikingsorn as ss

ROOT = Path(__file__).parents[2]
ON_THE_DEVICE = """
from brian2 import ms
import spikingsorn.device, brian2 as b2
b2.set_device("spikingsorn")
cell = b2.NeuronGroup(1, "dv/dt = 1 / ms : 1")
b2.run(b2.ms)
print(cell.v[0], b2.device.left_to_brian2)
"""


@pytest.mark.slow
def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True, capture_output=True
    )
    [wheel] = tmp_path.glob("*.whl")
    assert "spikingsorn/py.typed" in zipfile.ZipFile(wheel).namelist()
    home = tmp_path / "an environment é"
    venv.create(home, with_pip=True)
    environment = {
        name: value for name, value in os.environ.items() if name not in ("DISPLAY", "PYTHONPATH")
    }
    environment["SPIKINGSORN_CACHE"] = str(tmp_path / "cache")

    def run(program, *words):
        command = [home / "bin" / program, *words]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert run("python", "-m", "pip", "install", "--no-compile", wheel).returncode == 0
    described = run("spikingsorn", "describe").stdout.splitlines()
    assert [line.split()[0] for line in described] == ss.shipped_models()
    assert "disjoint pools" in run("spikingsorn", "run", "lazar2009", "--out", "run.h5").stdout
    assert run("spikingsorn", "report", "run.h5", "--out", "run.html").returncode == 0
    assert run("spikingsorn", "export", "run.h5", "--out", "project").returncode == 0
    built = subprocess.run(
        "make CXXFLAGS=-O0 && ./sorn", shell=True, cwd=tmp_path / "project", capture_output=True
    )
    assert built.returncode == 0
    value, left_to_brian2 = run("python", "-c", ON_THE_DEVICE).stdout.split()
    assert float(value) == pytest.approx(1) and left_to_brian2 == "{}"
    missing = run("python", "-c", "import spikingsorn as ss; ss.load_recording('run.h5').to_neo()")
    assert "pip install '.[neo]'" in missing.stderr
