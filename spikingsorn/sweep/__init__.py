"""Sweeps: a grid of parameters by seeds, gathered in one tidy table.

They run on local cores or a Dask cluster.
"""

from spikingsorn.sweep.files import read_sweep
from spikingsorn.sweep.grid import run_sweep

__all__ = ["read_sweep", "run_sweep"]
