"""Keeping each population's history of spikes as deep as the longest delay that reads it."""

import numpy as np

from spikingsorn.compiler.layout import Layout
from spikingsorn.errors import InputError, require_memory
from spikingsorn.storage.state import State

MAX_DELAY_STEPS = 10_000


def longest_delay(layout: Layout, state: State, population: str) -> int:
    """Return the longest delay of a population's outputs, in steps."""
    longest = 0
    for name, connection in layout.connections.items():
        if connection.source == population and connection.delays != "none":
            steps = state[f"{name}.delay"] / state["dt"]
            if not 0 <= steps.min(initial=0) <= steps.max(initial=0) < MAX_DELAY_STEPS + 0.5:
                span = f"{steps.min():,.0f} to {steps.max():,.0f} steps"
                raise InputError(
                    f"the delays of {name!r} are {span}; the limits are 0 and {MAX_DELAY_STEPS:,}"
                )
            longest = max(longest, int(steps.max(initial=0) + 0.5))
    return longest


def deepened_histories(layout: Layout, state: State) -> State:
    """Return deeper histories, with the same spikes, where delays have outgrown a population's."""
    arrays = {}
    for name, group in layout.groups.items():
        if f"{name}.history" not in state:
            continue
        old = state[f"{name}.history"].reshape(-1, group.size + 1)
        depth = longest_delay(layout, state, name) + 1
        if depth > len(old):
            what = f"delays of {depth:,} steps after {name!r}"
            require_memory(12 * depth * group.size, what, "Use shorter ones")
            new = np.zeros((depth, group.size + 1), np.int32)
            steps = state["step"][0] - 1 - np.arange(len(old))
            new[steps % depth] = old[steps % len(old)]
            arrays[f"{name}.history"] = new.ravel()
    return arrays


def in_flight(layout: Layout, state: State, population: str) -> bool:
    """Whether a population has fired spikes that may not have arrived yet."""
    counts = state[f"{population}.history"].reshape(-1, layout.groups[population].size + 1)[:, -1]
    steps = state["step"][0] - 1 - np.arange(longest_delay(layout, state, population))
    return bool(counts[steps % len(counts)].any())
