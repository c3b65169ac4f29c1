"""Closed loops: one step at a time, with input that depends on what the network just did."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.errors import InputError, unknown
from spikingsorn.runtime.backend import Input, Job
from spikingsorn.runtime.feed import refuse_unheard
from spikingsorn.runtime.simulator import Simulator
from spikingsorn.stimuli.builders import as_symbols
from spikingsorn.stimuli.stimulus import finite_array
from spikingsorn.units import in_si_units

_CHECK_EVERY = 1024


class Live:
    """What `Network.live` yields. The network can be read and edited between steps as usual."""

    def __init__(
        self, simulator: Simulator, alphabet: tuple[str, ...], pools: NDArray[np.int32]
    ) -> None:
        self._simulator, self._state, self._layout = simulator, simulator.state, simulator.layout
        self._population = population = self._layout.input_group
        self._group = self._layout.groups[population]
        self._codes: dict[str | None, int] = {None: -1}
        self._codes |= {symbol: k for k, symbol in enumerate(alphabet)}
        self._symbol, self._drive = np.zeros(1, np.int32), np.zeros((1, self._group.size))
        self._defaults = {name: float(self._state[name][0]) for name in self._layout.signals}
        self._signals = {name: np.zeros(1) for name in self._layout.signals}

        def stepper(kind: str, values: NDArray[Any]) -> Callable[[], object]:
            given = Input(population, kind, values, pools, simulator.model.parameters["drive"])
            return simulator.backend.stepper(Job(1, [given], self._signals))

        self._show, self._inject = stepper("symbols", self._symbol), stepper("drive", self._drive)
        self._safe, self._unchecked, self._open = simulator.snapshot(), 0, True

    def step(self, stimulus: Any = None, **signals: float) -> NDArray[np.bool_]:
        """Take one step, and return which units of the first population fired.

        Args:
            stimulus: A symbol, an array with the drive of each unit, or None for no input.
            signals: The values of signals in this step, in SI units or as quantities; the others
                take their defaults.
        """
        if not self._open:
            raise InputError("live.step works only inside its `with net.live()` block")
        if stimulus is not None and not self._group.listens:
            refuse_unheard(self._layout, self._population, isinstance(stimulus, str))
        if self._defaults or signals:
            self._set_signals(signals)
        if stimulus is None or isinstance(stimulus, str):
            known = stimulus in self._codes
            self._symbol[0] = self._codes[stimulus] if known else self._code(stimulus)
            self._show()
        else:
            drive = finite_array(stimulus, "the drive")
            if drive.shape != (self._group.size,):
                raise InputError(
                    f"the drive must have one value for each of {self._group.size} units, "
                    f"not {drive.shape}"
                )
            self._drive[0] = drive
            self._inject()
        self._unchecked += 1
        if self._unchecked == _CHECK_EVERY:
            self._check()
        if self._group.binary:
            return self._state[f"{self._population}.x"] != 0
        history = self._state[f"{self._population}.history"].reshape(-1, self._group.size + 1)
        row = history[(self._simulator.step_count - 1) % len(history)]
        fired = np.zeros(self._group.size, bool)
        fired[row[: row[-1]]] = True
        return fired

    def edited(self) -> None:
        """Note that the network was edited, so that a later fault does not undo the edit."""
        if not self._simulator.fault():
            self._safe = self._simulator.snapshot()

    def close(self) -> None:
        """End the loop, after a last check of the state."""
        self._open = False
        self._check()

    def _code(self, symbol: Any) -> int:
        [composed] = as_symbols([symbol])
        if composed not in self._codes:
            raise unknown("symbol", symbol, filter(None, self._codes), "the network's alphabet")
        return self._codes[composed]

    def _set_signals(self, signals: dict[str, float]) -> None:
        for name, value in (self._defaults | signals).items():
            if name not in self._signals:
                raise unknown("signal", name, self._signals)
            if not isinstance(value, float):
                value = in_si_units(value, self._layout.signals[name], f"the signal {name!r}")
            if not math.isfinite(value):
                raise InputError(f"the signal {name!r} must be finite, not {value}")
            self._signals[name][0] = value

    def _check(self) -> None:
        self._unchecked = 0
        self._simulator.check(self._safe)
        self._safe = self._simulator.snapshot()
