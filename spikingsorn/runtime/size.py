"""Whether a network fits the limits and the memory, judged before anything is allocated."""

from spikingsorn.compiler.layout import Layout
from spikingsorn.errors import InputError, require_memory
from spikingsorn.model import Model
from spikingsorn.runtime.wiring import expected_synapses

MAX_SYNAPSES = 2_000_000_000  # in one projection, so that 32 bits index them


def check_size(model: Model, layout: Layout | None = None, all_pairs: bool = False) -> None:
    """Refuse a network that is past the limits or cannot fit in memory.

    Its layout makes the estimate closer. With `all_pairs`, growing projections need room for their
    vacant pairs too.
    """
    populations, projections = model.circuit
    size, most = 200.0 * sum(population.size for population in populations.values()), 0.0
    for name, projection in projections.items():
        sources, targets = populations[projection.source].size, populations[projection.target].size
        synapses, bytes_each = expected_synapses(projection, sources, targets), 32
        if layout and not layout.connections[name].fixed:
            if layout.connections[name].table or (all_pairs and name in layout.growing):
                synapses = sources * targets
            # The variables that change are held three times.
            bytes_each += 24 * (len(layout.synaptic(name)) - 2)
        size += synapses * bytes_each
        most = max(most, synapses)
    remedy = "Use a smaller size or sparser wiring"
    if model.family == "binary":
        remedy += ", such as ei_in_degree=100"
    require_memory(size, f"a network with {most:,.0f} synapses in one projection", remedy)
    if most > MAX_SYNAPSES:
        raise InputError(
            f"a projection of {most:,.0f} synapses is past the limit of {MAX_SYNAPSES:,}. {remedy}"
        )
