"""Self-contained HTML pages of text, figures and tables."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from spikingsorn.errors import InputError
from spikingsorn.plots.canvas import style


@dataclass(frozen=True)
class Section:
    """One part of a page.

    All text is shown literally. A `verdict` also appears in the page's overview. `lists` are items
    under headings, and follow the text.
    """

    title: str
    lead: str = ""
    text: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    table: pd.DataFrame | None = None
    verdict: str = ""
    failed: bool = False
    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)


def write_page(path: str | Path, title: str, sections: Sequence[Section]) -> None:
    """Write `sections` as one HTML file that needs no other file and no network."""
    require_html(path)
    loader = jinja2.PackageLoader(__package__, ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters["png"] = _embed
    template = environment.get_template("page.html")
    page = template.render(title=title, sections=sections, version=version("spikingsorn"))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(page, encoding="utf-8")


def require_html(path: str | Path) -> None:
    """Refuse any other name for a page.

    A slip of the hand must not replace a recording with its own report.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the page's name must end in .html, which {path} does not")


def format_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table with all columns but the first, which is text, as short numbers.

    NaN reads "undefined".
    """

    def text(value: float) -> str:
        if pd.isna(value):
            return "undefined"
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    return table.set_index(table.columns[0]).map(text).reset_index()


def _embed(figure: Figure) -> str:
    image = io.BytesIO()
    with style():
        figure.savefig(image, format="png", dpi=150)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
