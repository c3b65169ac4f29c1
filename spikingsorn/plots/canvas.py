"""The look that all figures share, and their layout in lettered panels."""

import io
import string
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
GREY = "#777777"

_STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLORS),
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # text stays editable, as journals ask
}


class _ShownFigure(Figure):
    """A figure that a notebook draws even if pyplot, which usually sees to that, was never used."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        with style():
            self.savefig(image, format="png")
        return image.getvalue()


def style() -> AbstractContextManager:
    """Return a context in which figures take the package's look."""
    return mpl.rc_context(_STYLE)


def panels(
    layout: str, size: tuple[float, float] | None = None, **grid: Any
) -> tuple[Figure, dict[str, Axes]]:
    """Return a figure and its axes by letter.

    The `layout` is as in `Figure.subplot_mosaic`: "ab;cc" is two above one. `size` is in inches; by
    default each cell is 3.2 by 2.5. Panels named by a small letter show it in their corner.
    """
    rows = layout.split(";")
    size = size or (3.2 * len(rows[0]), 2.5 * len(rows))
    figure = _ShownFigure(figsize=size, layout="constrained")
    axes = figure.subplot_mosaic(layout, **grid)
    for letter, ax in axes.items():
        if len(axes) > 1 and letter in string.ascii_lowercase:
            ax.annotate(
                letter,
                (0, 1),
                xytext=(-24, 6),
                xycoords="axes fraction",
                textcoords="offset points",
                fontweight="bold",
                fontsize=11,
            )
    return figure, axes


def save(figure: Figure, *paths: str | Path, dpi: int = 200) -> None:
    """Write `figure` to each path, in the format of its suffix."""
    with style():
        for path in paths:
            figure.savefig(path, dpi=dpi)


def literal(text: object) -> str:
    """Return a user's text so that matplotlib shows it as it is, and not $...$ as mathematics."""
    return str(text).replace("$", r"\$")
