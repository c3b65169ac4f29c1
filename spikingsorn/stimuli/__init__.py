"""Input for a network: symbols on pools of units, arrays of drive, and named signals."""

from spikingsorn.stimuli.builders import drive, random_symbols, sequence, series, signals, text, tokens, words
from spikingsorn.stimuli.stimulus import Stimulus
from spikingsorn.stimuli.tables import read_table
from spikingsorn.stimuli.texts import read_text

__all__ = [
    "Stimulus",
    "drive",
    "random_symbols",
    "read_table",
    "read_text",
    "sequence",
    "series",
    "signals",
    "text",
    "tokens",
    "words",
]
