"""A SORN as a scikit-learn transformer.

An echo-state network and two standard series are here to hold it against.
"""

from spikingsorn.reservoir.echo_state import EchoStateNetwork
from spikingsorn.reservoir.population_code import PopulationCode
from spikingsorn.reservoir.series import mackey_glass, narma10
from spikingsorn.reservoir.sorn import SORN

__all__ = ["SORN", "EchoStateNetwork", "PopulationCode", "mackey_glass", "narma10"]
