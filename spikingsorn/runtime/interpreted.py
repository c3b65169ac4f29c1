"""The NumPy backend: it runs a program block by block, without the compiled loops' short cuts."""

from collections import ChainMap
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikingsorn.compiler.program import Block, Program, Synapses
from spikingsorn.runtime.backend import Job
from spikingsorn.runtime.evaluation import Statements
from spikingsorn.runtime.growth import pair_numbers
from spikingsorn.storage.state import State, is_alive
from spikingsorn.storage.tap import Tap


class InterpretedBackend:
    """Runs a program in NumPy. It needs no compiler."""

    first_chunk = 100

    def __init__(self, program: Program, state: State) -> None:
        self._program, self._state = program, state
        scratch = {
            name: np.zeros(array.scratch, array.dtype)
            for name, array in program.arrays.items()
            if array.scratch
        }
        self._arrays = ChainMap(state, scratch)
        self._statements = {id(block): Statements(block) for block in program.blocks()}
        self._rows: dict[str, tuple[NDArray[Any], NDArray[Any]]] = {}

    def forget(self) -> None:
        self._rows.clear()

    @np.errstate(all="ignore")  # the caller checks that the state is finite
    def perform(self, phase: int) -> None:
        self._set_time()
        for block in list(self._program.phases.values())[phase]:
            self._run(block)

    @np.errstate(all="ignore")
    def advance(self, job: Job) -> tuple[int, list[NDArray[Any]]]:
        state, symbols = self._state, job.symbols
        for name in self._program.stimuli:
            state[name][:] = 0
        rows = [[tap.empty(0)] for tap in job.taps]
        for k in range(job.steps):
            state["symbol"][:] = -1 if symbols is None else symbols[k]
            for each in job.inputs:
                stimulus = state[f"{each.population}.stimulus"]
                stimulus[:] = each.stimulus(k, k + 1, len(stimulus))[0]
            for name, values in job.signals.items():
                state[name][:] = values[k]

            step = self._set_time()
            for block in self._program.step:
                due = (step + block.offset) % block.every == 0
                if due and (not block.switch or state[block.switch][0]):
                    self._run(block)
            for tap, taken in zip(job.taps, rows, strict=True):
                if (step + 1) % tap.every == 0:
                    taken.append(self._sample(tap, step))
            state["step"] += 1
        return job.steps, [np.concatenate(taken) for taken in rows]

    def stepper(self, job: Job) -> Callable[[], object]:
        return lambda: self.advance(job)

    def _set_time(self) -> int:
        [clock] = self._program.clocks
        self._arrays[clock.t][:] = self._arrays[clock.step] * self._arrays[clock.dt]
        return int(self._arrays[clock.step][0])

    def _run(self, block: Block) -> None:
        arrays, statements = self._arrays, self._statements[id(block)]
        roles = {role: arrays[name] for role, name in block.arrays.items()}
        if block.kind == "units":
            statements.run(arrays, np.arange(block.size))
        elif block.kind == "on_event":
            statements.run(arrays, _listed(roles["events"]))
        elif block.kind == "remember":
            row, fired = self._row(roles["history"], block.size, 0), _listed(roles["events"])
            row[:], row[: len(fired)], row[-1] = 0, fired, len(fired)
        elif block.kind == "total":
            roles["total"][:] = np.cumsum(roles["terms"])[-1]
        elif block.kind == "detect":
            condition = statements.run(arrays, np.arange(block.size))["_cond"]
            fired = np.flatnonzero(np.broadcast_to(condition, block.size))
            roles["events"][: len(fired)], roles["events"][-1] = fired, len(fired)
            if "lastspike" in roles:
                roles["not_refractory"][fired], roles["lastspike"][fired] = False, roles["t"]
        elif (synapses := self._program.synapses[block.owner]).columns:
            self._over_growing(block, roles, synapses)
        else:
            self._over_synapses(block, roles)

    def _over_growing(self, block: Block, roles: State, synapses: Synapses) -> None:
        """Run a block with its vacant pairs stored for the while. Only living synapses stay."""
        state = self._state
        if block.all_pairs:
            sources, targets = np.arange(synapses.sources), np.arange(synapses.targets)
            if block.kind == "pathway" and block.outgoing:
                sources = self._fired(block, roles)
            elif block.kind == "pathway":
                targets = self._fired(block, roles)
            visited = np.add.outer(sources.astype(np.int64) * synapses.targets, targets).ravel()
            if not len(visited):
                return
            self._keep_living(synapses)
            stored = pair_numbers(state, block.owner, synapses.targets)
            pairs = np.union1d(stored, visited)
            places = np.searchsorted(pairs, stored)
            for name in synapses.columns:
                values, state[name] = state[name], np.zeros(len(pairs), state[name].dtype)
                state[name][places] = values
            state[synapses.pre][:], state[synapses.post][:] = np.divmod(pairs, synapses.targets)
            self.forget()
        self._over_synapses(block, roles)
        self._keep_living(synapses)

    def _keep_living(self, synapses: Synapses) -> None:
        if not (alive := self._state[synapses.alive] != 0).all():
            self._state.update({name: self._state[name][alive] for name in synapses.columns})
            self.forget()

    def _over_synapses(self, block: Block, roles: State) -> None:
        synapses, arrays = self._program.synapses[block.owner], self._arrays
        pre, post = arrays[synapses.pre], arrays[synapses.post]
        if block.kind == "summed":
            roles["total"][block.numbers["start"] :][: block.numbers["count"]] = 0
        visited = self._arriving(block, roles) if block.kind == "pathway" else np.arange(len(pre))
        if synapses.alive and not block.all_pairs:
            living = arrays[synapses.alive][visited] != 0
            visited = visited[living]
        if len(visited) or block.kind != "pathway":
            self._statements[id(block)].run(arrays, visited, pre[visited], post[visited])

    def _arriving(self, block: Block, roles: State) -> NDArray[Any]:
        """Return the synapses at which an event arrives now, in the order of Brian2's queue."""
        if block.numbers.get("uniform", True):
            return self._synapses_of(block, self._fired(block, roles))
        history, arriving = roles["history"], []
        for age in reversed(range(len(history) // (block.size + 1))):
            under_way = self._synapses_of(block, _listed(self._row(history, block.size, age)))
            arriving.append(under_way[self._lags(roles["delay"][under_way]) == age])
        return np.concatenate(arriving)

    def _fired(self, block: Block, roles: State) -> NDArray[Any]:
        """Return the units whose event arrives now, where all synapses have one delay or none."""
        if "delay" not in roles:
            return _listed(roles["events"])
        return _listed(self._row(roles["history"], block.size, self._lags(roles["delay"])[0]))

    def _lags(self, delays: NDArray[Any]) -> NDArray[Any]:
        return (delays / self._state["dt"] + 0.5).astype(int)

    def _synapses_of(self, block: Block, units: NDArray[Any]) -> NDArray[Any]:
        synapses = self._program.synapses[block.owner]
        end = synapses.pre if block.outgoing else synapses.post
        if end not in self._rows:
            order = np.argsort(self._arrays[end], kind="stable")
            starts = np.searchsorted(self._arrays[end][order], np.arange(block.size + 1))
            self._rows[end] = order, starts
        order, starts = self._rows[end]
        rows = [order[starts[unit] : starts[unit + 1]] for unit in units]
        return np.concatenate([order[:0], *rows])

    def _row(self, history: NDArray[Any], size: int, age: int) -> NDArray[Any]:
        rows = history.reshape(-1, size + 1)
        return rows[(self._state["step"][0] - age) % len(rows)]

    def _sample(self, tap: Tap, step: int) -> NDArray[Any]:
        """Return the rows that a tap takes from this step."""
        values = self._state[tap.array]
        if tap.kind == "spikes":
            columns = tap.columns()[_listed(self._row(values, tap.size, 0))]
            return np.column_stack([np.full(len(columns), step), columns])[columns >= 0]
        if tap.divisor:
            values = values / self._state[tap.divisor][self._state[tap.divisor_index]]
        if tap.targets:
            alive, stored = is_alive(self._state, tap.owner), values
            values = np.zeros(tap.size, stored.dtype)
            values[pair_numbers(self._state, tap.owner, tap.targets)[alive]] = stored[alive]
        values = values.copy() if tap.units is None else values[tap.units]
        return (np.packbits(values != 0, bitorder="little") if tap.kind == "bits" else values)[None]


def _listed(events: NDArray[Any]) -> NDArray[Any]:
    """Return the units in a list of events, whose last entry is their number."""
    return events[: events[-1]]
