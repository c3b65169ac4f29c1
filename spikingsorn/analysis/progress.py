"""A progress bar that only long work shows."""

from collections.abc import Iterable

from tqdm import tqdm

from spikingsorn.display import watched


def with_progress[Item](
    items: Iterable[Item], total: int, label: str, shown: bool
) -> Iterable[Item]:
    """Return `items`, with a bar once they have taken some seconds."""
    pause = 0.2 if watched() else 15  # a log gets few lines
    return tqdm(
        items,
        label,
        total,
        leave=False,
        mininterval=pause,
        maxinterval=60,
        delay=2,
        disable=not shown,
    )
