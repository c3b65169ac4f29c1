"""Every script runs from top to bottom.

The notebooks are run by `make docs`, which needs their outputs.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_without_outputs(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    assert not any(cell.get("outputs") for cell in cells)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lazar2009", "spontaneous_activity", "prior", "three_words"])
def test_a_script_runs_and_draws(name, tmp_path):
    subprocess.run([sys.executable, ROOT / f"scripts/{name}.py"], cwd=tmp_path, check=True)
    assert (tmp_path / f"{name}.png").exists()
