"""Noise and random input. They are rules so that a model can list them and a run freeze them."""

from collections.abc import Sequence

from spikingsorn.model.parameters import Parameter, non_negative, positive
from spikingsorn.model.parts import Part, Rule
from spikingsorn.model.rules.registry import built_in


@built_in
def noise(on: str | Sequence[str] = ("E", "I")) -> Rule:
    """Gaussian noise of variance σ² on the input of binary units, new for each unit and step."""
    parameters = {"noise_variance": non_negative(0.05, "variance σ² of the noise")}
    return _noise(on, "sqrt(noise_variance) * randn()").replace(parameters=parameters)


@built_in
def membrane_noise(on: str | Sequence[str] = ("E", "I")) -> Rule:
    """White noise on the membrane of spiking neurons: dV/dt gains σ ξ / √τ."""
    parameters = {"sigma": non_negative("2.2360679775 mV", "amplitude σ of the membrane noise")}
    return _noise(on, "sigma * sqrt(tau) * xi_membrane").replace(parameters=parameters)


def _noise(on: str | Sequence[str], current: str) -> Rule:
    first, *others = [on] if isinstance(on, str) else on
    parts = tuple(Part(on=name, current=current) for name in others)
    return Rule(name="noise", on=first, current=current, parts=parts)


@built_in
def poisson_input(on: str = "E", into: str = "V", rate: str = "input_rate * stimulus") -> Rule:
    """Poisson spikes from outside, each of which adds `input_weight` to the variable `into`.

    `rate` is the summed rate of a neuron's input trains. By default it follows the stimulus, so a
    symbol makes its pool receive `input_rate`; "input_rate" alone gives a steady background.
    """
    return Rule(
        name="poisson_input",
        on=on,
        each_step=f"{into} += input_weight * poisson(({rate}) * dt)",
        parameters={
            "input_rate": non_negative("1000 Hz", "summed rate of a neuron's input trains"),
            "input_weight": _input_weight(into),
        },
    )


@built_in
def spot_input(on: str = "E", into: str = "g_e") -> Rule:
    """Poisson input from a spot on the sheet (Klos, Miner and Triesch 2018).

    A neuron at distance d from the spot receives spikes at the rate R exp(−(d/s)⁴). The signals
    `spot_x` and `spot_y` place the spot, and `spot_brightness` scales R.
    """
    return Rule(
        name="spot_input",
        on=on,
        each_step=f"""
            closeness = exp(-(((X - spot_x)**2 + (Y - spot_y)**2) / spot_radius**2)**2)
            {into} += spot_weight * poisson(spot_brightness * spot_rate * closeness * dt)
        """,
        parameters={
            "spot_rate": non_negative(
                "5000 Hz", "summed rate R of the input trains at the spot's centre"
            ),
            "spot_radius": positive("150 um", "radius s of the spot"),
            "spot_weight": _input_weight(into),
        },
        signals={"spot_x": "0 um", "spot_y": "0 um", "spot_brightness": 0},
    )


def _input_weight(into: str) -> Parameter:
    default = "1 mV" if into == "V" else 0.04
    return non_negative(default, "effect of one input spike", any_unit=True)
