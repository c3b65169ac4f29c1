"""Two series on which reservoirs are commonly compared."""

import numpy as np

from spikingsorn.errors import whole_number

_ORDER = 10


def narma10(steps: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return an input u (steps × 1), and the target y that follows each of its rows.

    The input is uniform from 0 to 0.5, and

        y(t + 1) = 0.3 y(t) + 0.05 y(t) Σ y(t − i) + 1.5 u(t − 9) u(t) + 0.1,    i = 0…9

    Now and then this recurrence runs away. An input that would take y past 1.5 is drawn again,
    together with the hundred before it.
    """
    steps = whole_number(steps, "steps", 1)
    rng = np.random.default_rng(whole_number(seed, "the seed"))
    u, y = rng.uniform(0, 0.5, _ORDER + steps), np.zeros(_ORDER + steps + 1)
    t = _ORDER
    while t < len(u):
        recent = y[t + 1 - _ORDER : t + 1].sum()
        y[t + 1] = 0.3 * y[t] + 0.05 * y[t] * recent + 1.5 * u[t + 1 - _ORDER] * u[t] + 0.1
        t += 1
        if y[t] > 1.5:
            back = max(_ORDER, t - 101)
            u[back:t], t = rng.uniform(0, 0.5, t - back), back
    return u[_ORDER:, None], y[_ORDER + 1 :]


def mackey_glass(steps: int, seed: int = 0) -> np.ndarray:
    """Return steps × 1 of the chaotic Mackey-Glass series.

    It is dx/dt = 0.2 x(t − 17) / (1 + x(t − 17)¹⁰) − 0.1 x, sampled once per unit of time. The seed
    sets the past from which it starts, and the first 500 units are left out.
    """
    steps = whole_number(steps, "steps", 1)
    rng = np.random.default_rng(whole_number(seed, "the seed"))
    per_unit, transient = 10, 500
    dt, delay = 1 / per_unit, 17 * per_unit
    x = [rng.uniform(0.5, 1.3)] * (delay + 1)
    for _ in range((transient + steps) * per_unit):
        # The trapezoidal rule, which needs no iteration, since the delayed values are known.
        production = sum(0.2 * past / (1 + past**10) for past in (x[-delay - 1], x[-delay])) / 2
        x.append((x[-1] * (1 - 0.05 * dt) + dt * production) / (1 + 0.05 * dt))
    return np.array(x[::per_unit][-steps:])[:, None]
