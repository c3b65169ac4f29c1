"""The spiking SORN: leaky integrate-and-fire neurons on a sheet.

It follows Miner and Triesch (2016) and Klos et al. (2018).

With current-based synapses a spike makes V jump by its weight. With conductance-based ones it makes
g_e or g_i jump; these are in units of the leak conductance. E-to-E starts with `fraction_ee`, by
default empty.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from spikingsorn.errors import InputError
from spikingsorn.model.parameters import (
    Parameter,
    choice,
    count,
    fraction,
    inhibitory_size,
    non_negative,
    positive,
)
from spikingsorn.model.parts import Population, Projection
from spikingsorn.units import quantity

CURRENT_BASED = "dV/dt = (E_L - V + current) / tau : volt{unless}"
CONDUCTANCE_BASED = """
dV/dt = (E_L - V + g_e * (E_e - V) + g_i * (E_i - V) + current) / tau : volt{unless}
dg_e/dt = -g_e / tau_e : 1
dg_i/dt = -g_i / tau_i : 1
"""


class _Defaults(NamedTuple):
    fraction: float
    total: str
    delay: str


# The suffix "ei" means from E to I.
_PROJECTIONS = {
    "ee": _Defaults(fraction=0, total="40 mV", delay="1.5 ms"),
    "ei": _Defaults(fraction=0.1, total="60 mV", delay="0.5 ms"),
    "ie": _Defaults(fraction=0.1, total="12 mV", delay="1 ms"),
    "ii": _Defaults(fraction=0.5, total="60 mV", delay="1 ms"),
}


def _projection_parameters(key: str) -> dict[str, Parameter]:
    share, total, delay = _PROJECTIONS[key]
    ends = " to ".join(key.upper())
    return {
        f"fraction_{key}": fraction(share, f"share of pairs connected at the start, {ends}"),
        f"total_{key}": non_negative(total, f"sum of a neuron's weights, {ends}", any_unit=True),
        f"delay_{key}": non_negative(delay, f"conduction delay, {ends}"),
    }


PARAMETERS = {
    "size": count(400, "excitatory neurons"),
    "inhibitory_fraction": non_negative(0.2, "inhibitory neurons per excitatory neuron"),
    "dt": positive("0.1 ms", "time step"),
    "synapses": choice("what a spike changes", "current", "conductance"),
    "tau": positive("20 ms", "membrane time constant"),
    "E_L": Parameter(default="-60 mV", doc="resting potential"),
    "bias": Parameter(default="0 mV", doc="constant input, as the depolarisation that it causes"),
    "V_reset_e": Parameter(default="-70 mV", doc="excitatory reset potential"),
    "V_reset_i": Parameter(default="-60 mV", doc="inhibitory reset potential"),
    "V_T_e_min": Parameter(default="-60 mV", doc="lowest initial excitatory threshold"),
    "V_T_e_max": Parameter(default="-55 mV", doc="highest initial excitatory threshold"),
    "V_T_i": Parameter(default="-58 mV", doc="inhibitory threshold"),
    "refractory_period": non_negative("0 ms", "time after a spike in which V stays at its reset"),
    "E_e": Parameter(default="0 mV", doc="excitatory reversal potential"),
    "E_i": Parameter(default="-80 mV", doc="inhibitory reversal potential"),
    "tau_e": positive("3 ms", "decay of the excitatory conductance"),
    "tau_i": positive("5 ms", "decay of the inhibitory conductance"),
    "width": positive("1000 um", "of the sheet"),
    "height": positive("1000 um", "of the sheet"),
    "spread": positive("200 um", "SD of the Gaussian fall of connection probability with distance"),
    "sampling": choice("how the initial pairs are drawn", "successive", "priority"),
    "edges": choice("whether incoming totals shrink near the sheet's edge", "ignored", "corrected"),
    "w_max": non_negative("40 mV", "largest plastic weight", any_unit=True),
    **_projection_parameters("ee"),
    **_projection_parameters("ei"),
    **_projection_parameters("ie"),
    **_projection_parameters("ii"),
}
ALTERNATIVES = ()


def circuit(p: Mapping[str, Any]) -> tuple[list[Population], list[Projection]]:
    """Return the populations and projections for the parameter values `p`."""
    conductance = p["synapses"] == "conductance"
    for name in ["w_max", *(f"total_{key}" for key in _PROJECTIONS)]:
        if quantity(p[name]).unit != ("1" if conductance else "volt"):
            expected = "a number without a unit" if conductance else "a voltage like '40 mV'"
            raise InputError(
                f"parameter {name!r} must be {expected} for {p['synapses']} synapses, "
                f"not {p[name]!r}"
            )
    refractory = quantity(p["refractory_period"]).value > 0
    membrane = CONDUCTANCE_BASED if conductance else CURRENT_BASED
    membrane = membrane.format(unless=" (unless refractory)" if refractory else "")

    def neurons(name: str, size: int, threshold: str) -> Population:
        return Population(
            name=name,
            size=size,
            equations=f"{membrane}\nV_T : volt",
            threshold="V > V_T",
            reset=f"V = V_reset_{name.lower()}",
            refractory="refractory_period" if refractory else "",
            current="bias",
            initial={"V": "-70 * mV + 20 * mV * rand()", "V_T": threshold},
            sheet=(p["width"], p["height"]),
            spread=p["spread"],
        )

    def synapses(key: str) -> Projection:
        source, target = tuple(key.upper())
        return Projection(
            source=source,
            target=target,
            into=f"g_{source.lower()}" if conductance else "V",
            sign=1 if conductance or source == "E" else -1,
            delay=p[f"delay_{key}"],
            fraction=p[f"fraction_{key}"],
            spread=p["spread"],
            sampling=p["sampling"],
            total=p[f"total_{key}"],
            border=p["edges"] == "corrected",
            weights="equal",
            w_max="w_max",
        )

    populations = [
        neurons("E", p["size"], "V_T_e_min + (V_T_e_max - V_T_e_min) * rand()"),
        neurons("I", inhibitory_size(p), "V_T_i"),
    ]
    return populations, [synapses(key) for key in _PROJECTIONS]
