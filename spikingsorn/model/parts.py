"""The three kinds of declaration that make up a model. Their strings are in Brian2's language."""

from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from spikingsorn.errors import InputError
from spikingsorn.model.parameters import MAX_UNITS, Parameters
from spikingsorn.model.schema import Amount, Declaration, Expression, Interval, Name

WIRINGS = ("probability", "in_degree", "out_degree", "fraction")  # a projection has at most one


class Population(Declaration, frozen=True):
    """A group of units, of one of four kinds.

    It is binary if it has an `update`, spiking if it has a `threshold`, a Poisson source if it has
    a `rate`, and a source of given spikes if it has `trains`.

    Attributes:
        name: What projections, rules and recordings call it.
        size: The number of units. A population that replaces one of a family's may leave it out.
        equations: Variables and differential equations. Binary units also have `x` and `x_old`. Any
            string may read `stimulus`, the input that a run gives to this population.
        update: Statements that compute the new `x`. In them `synaptic` is the signed sum of all
            projections.
        threshold, reset, refractory, method: As for `brian2.NeuronGroup`.
        rate: An expression for the rate at which each unit fires at random.
        trains: A unit fires whenever its stimulus is positive, as at the times of
            `stimuli.spike_trains`.
        current: What the word `current` stands for in the strings above; rules add their own terms
            to it.
        initial: An expression for each variable that does not start at zero. It may use `rank`, the
            unit's place in a random order.
        sheet: Width and height of the sheet on which the units lie at random. It defines `X`, `Y`
            and `border`.
        spread: The SD of the Gaussian around a unit whose share inside the sheet is `border`.
        parameters: The values of the parameters that its strings use.
        aliases: The model's name for each parameter that the strings call otherwise.
    """

    name: Name
    size: int = Field(default=0, ge=0, le=MAX_UNITS)
    equations: str = ""
    update: str = ""
    threshold: str = ""
    reset: str = ""
    refractory: Expression = ""
    method: str = "euler"
    rate: Expression = ""
    trains: bool = False
    current: Expression = "0"
    initial: dict[Name, Expression] = Field(default_factory=dict)
    parameters: Parameters = Field(default_factory=dict)
    sheet: tuple[Expression, Expression] | None = None
    spread: Expression = "200 um"
    aliases: dict[Name, Name] = Field(default_factory=dict)

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        where = f"population {self.name!r}"
        if sum(map(bool, (self.update, self.threshold, self.rate, self.trains))) != 1:
            kinds = (
                "`update` (binary units), `threshold` (spiking), `rate` (Poisson) "
                "and `trains` (given spikes)"
            )
            raise InputError(f"{where} needs exactly one of {kinds}")
        if self.binary and (self.reset or self.refractory):
            raise InputError(
                f"{where} is binary, and `reset` and `refractory` are for spiking neurons"
            )
        return self

    @property
    def binary(self) -> bool:
        """Whether the units are updated in discrete time."""
        return bool(self.update)


class Projection(Declaration, frozen=True):
    """Synapses from one population to another.

    The wiring is all-to-all unless one of `probability`, `in_degree`, `out_degree` and `fraction`
    is given. No unit connects to itself. Expressions may use `i`, `j`, parameters, `rand()`, and
    variables of both ends with `_pre` and `_post`.

    Attributes:
        name: By default "SOURCE_to_TARGET", such as "E_to_I". Two projections between the same
            populations need two names.
        source, target: The names of the two populations.
        sign: 1 adds the weights to the target, -1 subtracts them, and 0 delivers nothing.
        into: The variable of a spiking target that a spike changes.
        same_step: A binary target sees the source's new state, not that of the step before.
        delay: For a spiking source: a time, a number of steps, or an expression for each synapse's
            delay, which is rounded to whole steps.
        probability: Each pair exists with this probability. Unless it is 0, each target has at
            least one input.
        in_degree, out_degree: Each target has exactly this many inputs, or each source this many
            outputs.
        fraction: This share of all pairs exists; on a sheet, near pairs are favoured by a Gaussian
            of SD `spread`.
        sampling: How `fraction` picks: one pair after another, or by the largest ratio to a uniform
            draw.
        weight: An expression for each synapse's first weight. Without it, `weights` draws them.
        weights: Whether the weights are uniform random or equal before they are scaled to `total`.
        total: The sum of each target's incoming weights, at the start and under `scaling`. It is 1
            by default, but the weights of an expression stay as they are unless it is given.
        border: Multiply `total` by the target's `border`.
        w_min, w_max: Expressions for the bounds at which rules clip the weights. The lower is 0 by
            default. The upper is 1 if the weights are plain numbers up to 1 that reach binary units
            or are scaled to a total of up to 1. Otherwise there is none.
        aliases: The model's name for each parameter that the strings call otherwise.
    """

    name: Name = ""
    source: Name
    target: Name
    sign: Literal[-1, 0, 1] = 1
    into: Name | None = None
    same_step: bool = False
    delay: Interval = 0
    probability: float | None = Field(default=None, ge=0, le=1)
    in_degree: int | None = Field(default=None, ge=1)
    out_degree: int | None = Field(default=None, ge=1)
    fraction: float | None = Field(default=None, ge=0, le=1)
    spread: Expression | None = None
    sampling: Literal["successive", "priority"] = "successive"
    weight: Expression = ""
    weights: Literal["uniform", "equal"] = "uniform"
    total: Amount | None = None
    border: bool = False
    w_min: Expression = ""
    w_max: Expression = ""
    aliases: dict[Name, Name] = Field(default_factory=dict)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _named(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and not fields.get("name"):
            return fields | {"name": f"{fields.get('source')}_to_{fields.get('target')}"}
        return fields

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        where = f"projection {self.name!r}"
        wirings = [f"`{key}`" for key in WIRINGS if getattr(self, key) is not None]
        if len(wirings) > 1:
            raise InputError(f"{where}: give only one of {' and '.join(wirings)}")
        if (self.spread or self.sampling != "successive") and self.fraction is None:
            raise InputError(f"{where}: `spread` and `sampling` apply to `fraction` only")
        if self.weight and self.weights != "uniform":
            raise InputError(f"{where}: give either `weight` or `weights`")
        if self.weight and self.border and self.total is None:
            raise InputError(f"{where}: `border` needs a `total` beside `weight`")
        return self

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed.

        A name that was not chosen follows the two ends.
        """
        unnamed = self.name == f"{self.source}_to_{self.target}"
        return super().replace(**({"name": ""} if unnamed else {}) | changes)


class Part(Declaration, frozen=True):
    """What a rule does to one population or projection.

    Statements on a projection change a weight by assigning `dw`, or `w` itself, and the projection
    then clips it. They run for living synapses only, unless they read `vacant` or assign the
    condition `born`: each vacant pair for which that holds becomes a synapse of weight `dw`.

    Attributes:
        on: A population or projection. In a rule's further parts, "pre" and "post" name the two
            ends of the rule's projection, and the default is the rule's own `on`.
        equations: New variables and differential equations.
        initial: An expression for each new variable that does not start at zero; new synapses start
            from it too.
        transient: The new variables that are activity, not something learnt, so that
            `Network.reset` resets them.
        each_step: Statements for every unit or synapse, once in `every` steps (a count or a time).
        at_start: Run `each_step` also once when the network is built.
        on_spike: Statements for each unit that has `event`.
        on_pre, on_post: Statements for each synapse whose source, or target, has `event`.
        event: The name of the event that the statements answer, "spike" by default.
        condition: Defines `event` on a population.
        early: Run before this step's spikes are delivered, not after the units have been updated.
        current: A term added to the population's input.
        silenced: The condition on which a unit cannot fire. It holds even while the rule is frozen.
        efficacy: A factor on the weight that a spike delivers.
        prune: The condition on which a synapse is removed: tested whenever a rule changes its
            weight or, if `every` is given, for all synapses at that interval.
        eligible: A factor, 0 or 1, on whether a pair is `vacant`, that is, may get a synapse. The
            initial wiring loses the pairs for which it is 0.
        reach: A distance, such as "6 * spread". For this part's statements only pairs that lie
            within it are vacant, so that their time follows the number of neighbours and not that
            of all pairs.
    """

    on: Name | None = None
    equations: str = ""
    initial: dict[Name, Expression] = Field(default_factory=dict)
    transient: tuple[Name, ...] = ()
    each_step: str = ""
    every: Interval = 1
    at_start: bool = False
    on_spike: str = ""
    on_pre: str = ""
    on_post: str = ""
    event: Name = "spike"
    condition: str = ""
    early: bool = False
    current: Expression = ""
    silenced: str = ""
    efficacy: Expression = ""
    prune: str = ""
    eligible: Expression = ""
    reach: Expression = ""


class Rule(Part, frozen=True):
    """A plasticity rule or other mechanism: a `Part` with a name, parameters and more `parts`.

    Attributes:
        parameters: Defaults (or `Parameter` objects) for the values that the strings read.
        signals: Values that a stimulus or `live.step` sets at each step, with what they are in its
            absence.
        aliases: The model's name for each parameter that the strings call otherwise.
        built_in: The package chose the name, so that the rule does not replace its namesake on
            another target.

    Example:
        >>> decay = Rule(
        ...     name="decay",
        ...     on="E_to_E",
        ...     each_step="dw = -leak * w",
        ...     every=100,
        ...     parameters={"leak": 0.01},
        ... )
    """

    name: Name
    on: Name
    description: str = ""
    parameters: Parameters = Field(default_factory=dict)
    signals: dict[Name, Amount] = Field(default_factory=dict)
    parts: tuple[Part, ...] = ()
    aliases: dict[Name, Name] = Field(default_factory=dict)
    built_in: bool = False

    @property
    def targets(self) -> set[str]:
        """The populations and projections that the rule names."""
        named = {part.on for part in (self, *self.parts) if part.on}
        return named - {"pre", "post"}

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed. A new name counts as chosen."""
        return super().replace(**({"built_in": False} if "name" in changes else {}) | changes)
