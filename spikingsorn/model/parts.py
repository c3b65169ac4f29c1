"""The three kinds of declaration that make up a model. Their strings are Brian2's own language."""

from typing import Literal

from pydantic import Field

from spikingsorn.model.parameters import MAX_UNITS, Parameters
from spikingsorn.model.schema import Declaration, Name


class Population(Declaration, frozen=True):
    """A group of units: binary if it has an `update`, spiking if it has a `threshold`.

    Attributes:
        equations: Variables and differential equations. Binary units also have `x` and `x_old`, and the model's
            first population has `stimulus`.
        update: Statements that compute the new `x`. In them `synaptic` is the signed sum of all projections.
        threshold, reset, refractory, method: As for `brian2.NeuronGroup`.
        current: What the word `current` stands for in the strings above; rules add their own terms to it.
        initial: An expression for each variable that does not start at zero. It may use `rank`, the unit's place
            in a random order.
        sheet: Width and height of the sheet on which the units lie at random. It defines `X`, `Y` and `border`.
        spread: The SD of the Gaussian around a unit whose share inside the sheet is `border`.
    """

    name: Name
    size: int = Field(ge=1, le=MAX_UNITS)
    equations: str = ""
    update: str = ""
    threshold: str = ""
    reset: str = ""
    refractory: str = ""
    method: str = "euler"
    current: str = "0"
    initial: dict[Name, str] = Field(default_factory=dict)
    parameters: Parameters = Field(default_factory=dict)
    sheet: tuple[str, str] | None = None
    spread: str = "200 um"

    @property
    def binary(self) -> bool:
        """Whether the units are updated in discrete time."""
        return not self.threshold


class Projection(Declaration, frozen=True):
    """The synapses from one population to another. Its name is `<source>_to_<target>`.

    The wiring is all-to-all unless one of `probability`, `in_degree` and `fraction` is given. No unit connects to
    itself. Weights are never negative.

    Attributes:
        sign: 1 adds the weights to the target, -1 subtracts them, and 0 delivers nothing.
        into: The variable of a spiking target that a spike changes.
        same_step: A binary target sees the source's new state, not that of the step before.
        delay: For a spiking source, a time or a number of steps.
        probability: Each pair exists with this probability, and each target has at least one input.
        in_degree: Each target has exactly this many inputs.
        fraction: This share of all pairs exists; on a sheet, near pairs are favoured by a Gaussian of SD `spread`.
        sampling: How `fraction` picks: one pair after another, or by the largest ratio to a uniform draw.
        total: The sum of each target's incoming weights. Its unit is the weights' unit.
        border: Multiply `total` by the target's `border`.
        weights: Whether the weights are uniform random or equal before they are scaled to `total`.
        w_max: An expression for the bound at which rules clip the weights.
    """

    source: Name
    target: Name
    sign: Literal[-1, 0, 1] = 1
    into: Name | None = None
    same_step: bool = False
    delay: int | str = 0
    probability: float | None = Field(default=None, ge=0, le=1)
    in_degree: int | None = Field(default=None, ge=1)
    fraction: float | None = Field(default=None, ge=0, le=1)
    spread: str | None = None
    sampling: Literal["successive", "priority"] = "successive"
    total: float | str = 1.0
    border: bool = False
    weights: Literal["uniform", "equal"] = "uniform"
    w_max: str = "1"

    @property
    def name(self) -> str:
        """The name by which rules, recordings and `Network.weights` refer to it."""
        return f"{self.source}_to_{self.target}"


class Part(Declaration, frozen=True):
    """What a rule does to one population or projection.

    Statements on a projection change a weight by assigning `dw`, which the projection adds and clips. If they
    also assign the condition `born`, they run over all pairs, and each vacant pair for which it holds becomes a
    synapse of weight `dw`.

    Attributes:
        on: A population or projection. In a rule's further parts, "pre" and "post" name the two ends of the
            rule's projection, and the default is the rule's own `on`.
        equations: New variables and differential equations.
        initial: An expression for each new variable that does not start at zero; new synapses start from it too.
        each_step: Statements for every unit or synapse, once in `every` steps (a count or a time).
        on_spike: Statements for each unit that has `event`.
        on_pre, on_post: Statements for each synapse whose source, or target, has `event`.
        condition: Defines `event` on a population.
        early: Run before this step's spikes are delivered, not after the units have been updated.
        at_start: Run `each_step` also once when the network is built.
        all_pairs: Run over vacant pairs as well as living synapses.
        current: A term added to the population's input.
        silenced: The condition on which a unit cannot fire. It holds even while the rule is frozen.
        efficacy: A factor on the weight that a spike delivers.
        prune: The condition on which a synapse is removed: tested whenever a rule changes its weight or, if
            `every` is given, for all synapses at that interval.
        eligible: A factor, 0 or 1, on whether a pair is `vacant`, that is, may get a synapse. The
            initial wiring loses the pairs for which it is 0.
        running_total: Store each weight as `raw` over the target's `<projection>_scale`, and keep the sum of
            `raw` in the target's `<projection>_total`.
    """

    on: Name | None = None
    equations: str = ""
    initial: dict[Name, str] = Field(default_factory=dict)
    each_step: str = ""
    every: int | str = 1
    on_spike: str = ""
    on_pre: str = ""
    on_post: str = ""
    event: Name = "spike"
    condition: str = ""
    early: bool = False
    at_start: bool = False
    all_pairs: bool = False
    current: str = ""
    silenced: str = ""
    efficacy: str = ""
    prune: str = ""
    eligible: str = ""
    running_total: bool = False


class Rule(Part, frozen=True):
    """A plasticity rule or other mechanism: a `Part` with a name, parameters and perhaps further `parts`.

    Attributes:
        parameters: Defaults (or `Parameter` objects) for the values that the strings read.
        signals: Values that a stimulus or `live.step` sets at each step, with what they are in its absence.

    Example:
        >>> decay = Rule(name="decay", on="E_to_E", each_step="dw = -leak * w", every=100, parameters={"leak": 0.01})
    """

    name: Name
    on: Name
    description: str = ""
    parameters: Parameters = Field(default_factory=dict)
    signals: dict[Name, float | str] = Field(default_factory=dict)
    parts: tuple[Part, ...] = ()
