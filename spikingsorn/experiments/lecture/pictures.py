"""Images on their way into an experiment, and weights on their way out as tables and tiles."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spikingsorn import coding
from spikingsorn.errors import InputError
from spikingsorn.experiments import Options


def prepared_images(
    options: Options,
    n_patches: int,
    least_side: int,
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Iterator[tuple[np.ndarray, int]]:
    """Yield each image with its share of `n_patches`.

    The images are the user's, or else the standard photographs. An image is passed through
    `prepare` and standardized. One is held at a time, since a user's may be large.
    """
    standard = {} if options.inputs else coding.photographs()
    sources = [str(path) for path in options.inputs] or list(standard)
    if n_patches < len(sources):
        raise InputError(f"{n_patches} patches are too few for {len(sources)} images")
    for index, source in enumerate(sources):
        image = standard[source] if standard else coding.read_image(source)
        try:
            if min(image.shape) < least_side:
                height, width = image.shape
                raise InputError(f"it is {width} × {height} pixels; each side needs {least_side}")
            image = coding.standardize(prepare(image))
        except InputError as error:
            raise InputError(f"{source}: {error}") from error
        yield image, len(range(index, n_patches, len(sources)))


def tile_table(**stacks: np.ndarray) -> pd.DataFrame:
    """Return named stacks of square images (tiles × side²) as one tidy table.

    Its columns are kind, tile, pixel and value.
    """
    tables = []
    for kind, stack in stacks.items():
        tile, pixel = np.indices(stack.shape).reshape(2, -1)
        columns = {"kind": kind, "tile": tile, "pixel": pixel, "value": stack.ravel()}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def show_tiles(
    ax: Axes, table: pd.DataFrame, kind: str, title: str, signed: bool = True, columns: int = 0
) -> None:
    """Draw one kind of a `tile_table` as a grid.

    Each `signed` tile has its own scale, red above 0 and blue below.
    """
    tiles = table[table.kind == kind]
    stack = tiles.pivot(index="tile", columns="pixel", values="value").to_numpy()
    side, columns = math.isqrt(stack.shape[1]), columns or math.ceil(math.sqrt(len(stack)))
    if signed:
        stack = stack / np.abs(stack).max(axis=1, keepdims=True).clip(min=1e-300)
    rows, pitch = math.ceil(len(stack) / columns), side + 1
    grid = np.full((rows * pitch + 1, columns * pitch + 1), np.nan)
    for index, tile in enumerate(stack):
        top, left = 1 + pitch * np.array(divmod(index, columns))
        grid[top : top + side, left : left + side] = tile.reshape(side, side)
    colors, lowest, border = ("RdBu_r", -1, "#bbbbbb") if signed else ("gray", 0, "#9db4c4")
    ax.imshow(grid, cmap=colors, vmin=lowest, vmax=1, interpolation="nearest")
    ax.set(title=title, xticks=[], yticks=[], facecolor=border)
    ax.spines[:].set_visible(False)
