"""Stimuli whose lengths are times. They take their steps from the network that runs them."""

from __future__ import annotations  # for `inspect.signature`, as some types are not imported

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from spikingsorn.errors import InputError
from spikingsorn.units import Duration, in_si_units, whole_steps

if TYPE_CHECKING:
    from spikingsorn.stimuli.stimulus import Stimulus


@dataclass(frozen=True)
class Timed:
    """A stimulus that is waiting for the length of a step. A run supplies that, and so does `at`.

    Attributes:
        make: Returns the stimulus, given the seconds of a step and the steps for which each symbol
            is held.
    """

    make: Callable[[float, int], Stimulus]

    def at(self, dt: Any) -> Stimulus:
        """Return the stimulus in steps of `dt`, as in `stimulus.at(net.dt)`.

        `dt` is in seconds or has a unit.
        """
        return self.make(float(in_si_units(dt, "second", "dt")), 1)

    def hold(self, steps: Duration) -> Timed:
        """As `Stimulus.hold`."""
        return Timed(
            lambda dt, held: self.make(dt, held * whole_steps(steps, dt, "the time to hold", 1))
        )

    def with_signals(self, **values: Any) -> Timed:
        """As `Stimulus.with_signals`."""
        return Timed(lambda dt, held: self.make(dt, 1).with_signals(**values).hold(held))

    def __getitem__(self, steps: slice) -> Timed:
        return Timed(lambda dt, held: _in_steps(self.make(dt, 1)[steps], dt).hold(held))

    def __len__(self) -> int:
        raise InputError(
            "this stimulus is given in time, so its steps depend on the network; "
            "take .at(net.dt) first"
        )

    def __bool__(self) -> bool:
        return True


def _in_steps(stimulus: Stimulus | Timed, dt: float) -> Stimulus:
    return stimulus.at(dt) if isinstance(stimulus, Timed) else stimulus
