"""What a notebook shows: an object as tables, and a progress bar if anyone is there to see it."""

import sys
from collections.abc import Mapping, Sequence
from html import escape

Row = Mapping[str, object]

_ROWS_SHOWN_OPEN = 8
_CELL_STYLE = 'style="text-align: left; padding: 0.1em 0.8em"'


def watched() -> bool:
    """Return whether the output goes to a terminal or a notebook, not to a log."""
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def as_html(title: str, lead: str, tables: Mapping[str, Sequence[Row]]) -> str:
    """Return a heading and tables by caption, with all text literal. Long tables start folded."""
    heading = f"<p><strong>{escape(title)}</strong><br>{escape(lead)}</p>"
    sections = [_table(caption, rows) for caption, rows in tables.items() if rows]
    return f"<div>{heading}{''.join(sections)}</div>"


def _table(caption: str, rows: Sequence[Row]) -> str:
    head = "".join(f"<th {_CELL_STYLE}>{escape(column)}</th>" for column in rows[0])
    lines = [
        "".join(f"<td {_CELL_STYLE}>{escape(str(cell))}</td>" for cell in row.values())
        for row in rows
    ]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    state = " open" if len(rows) <= _ROWS_SHOWN_OPEN else ""
    return (
        f"<details{state}><summary>{escape(caption)} ({len(rows)})</summary>"
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></details>"
    )
