"""The bars problem: square images of horizontal and vertical lines, still or moving."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from spikingsorn.coding.base import Seed, check_count, check_number, square_filters


def bar_patterns(side: int = 8) -> np.ndarray:
    """Return the 2·side single bars as rows of side² pixels.

    The horizontal ones come first, from the top, and then the vertical.
    """
    check_count(side=side, least=2)
    return np.vstack([np.repeat(np.eye(side), side, axis=1), np.tile(np.eye(side), side)])


def random_bars(
    n_samples: int, side: int = 8, *, probability: float | None = None, random_state: Seed = None
) -> tuple[np.ndarray, np.ndarray]:
    """Light each bar independently with `probability` (1 / side by default).

    Pixels are 0 or 1, at crossings too.

    Returns the images (samples × side²) and which bars each holds (samples × 2·side, boolean).
    """
    bars = bar_patterns(side)
    probability = 1 / side if probability is None else probability
    check_count(n_samples=n_samples)
    check_number(probability=probability, most=1)
    lit = check_random_state(random_state).uniform(size=(n_samples, len(bars))) < probability
    return (lit @ bars).clip(max=1), lit


def moving_bar(
    n_frames: int, side: int = 8, *, restart: float = 0.1, random_state: Seed = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Move one bar up, down, left or right by a pixel per frame, wrapping at the edges.

    With probability `restart` per frame, it starts again from a random place in a random direction.
    One frame therefore says nothing of the direction, and two frames say all.

    Returns the frames (frames × side²), the row of `bar_patterns` that each shows, and its age: the
    number of frames since the last start.
    """
    bars = bar_patterns(side)
    check_count(n_frames=n_frames)
    check_number(restart=restart, zero=True, most=1)
    random = check_random_state(random_state)
    frame = np.arange(n_frames)
    started = np.maximum.accumulate(frame * (random.uniform(size=n_frames) < restart))
    vertical, place, forwards = random.randint([2, side, 2], size=(n_frames, 3))[started].T
    age = frame - started
    shown = vertical * side + (place + (2 * forwards - 1) * age) % side
    return bars[shown], shown, age


def find_bars(weights: ArrayLike) -> np.ndarray:
    """Return for each row of `bar_patterns` a unit that has found it, or −1.

    Such a unit's largest weights are exactly that bar's pixels. `weights` is units × side².
    """
    Q, side = square_filters(weights)
    on_bar = bar_patterns(side).astype(bool)
    matches = np.array([Q[:, bar].min(axis=1) > Q[:, ~bar].max(axis=1) for bar in on_bar])
    return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
