"""What a network is: populations, projections and rules, written as Brian2 strings.

Nothing here imports Brian2.
"""

from spikingsorn.model import rules
from spikingsorn.model.files import load_model, shipped_models
from spikingsorn.model.model import Model
from spikingsorn.model.parameters import Parameter
from spikingsorn.model.parts import Part, Population, Projection, Rule

__all__ = [
    "Model",
    "Parameter",
    "Part",
    "Population",
    "Projection",
    "Rule",
    "load_model",
    "rules",
    "shipped_models",
]
