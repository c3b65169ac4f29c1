"""A Sphinx extension for the docstrings' plain lists of fields.

Such a list has a line "name: meaning" or "name, other : meaning" for each entry, with further lines
indented. Left alone, reStructuredText would run the entries together.
"""

import re
from collections.abc import Iterator
from typing import Any

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

ENTRY = re.compile(r"(?P<names>[a-z]\w*(?:, \w+)*) ?: (?P<meaning>.+)")
HEADING = re.compile(r"\A(\w+)\n-+\n")


def converted(paragraph: str) -> Iterator[str]:
    """Yield the lines of a paragraph, as a definition list if it is a list of fields."""
    if heading := HEADING.match(paragraph):
        yield from (f".. rubric:: {heading[1]}", "")
        paragraph = paragraph[heading.end() :]
    is_list = ENTRY.match(paragraph)
    for line in paragraph.split("\n"):
        if is_list and (entry := ENTRY.fullmatch(line)):
            yield ", ".join(f"``{name}``" for name in entry["names"].split(", "))
            yield f"    {entry['meaning']}"
        else:
            yield line


def convert(app: Sphinx, kind: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    paragraphs = "\n".join(lines).split("\n\n")
    lines[:] = [line for paragraph in paragraphs for line in (*converted(paragraph), "")]


def setup(app: Sphinx) -> ExtensionMetadata:
    app.connect("autodoc-process-docstring", convert, priority=100)  # ahead of Napoleon
    return {"parallel_read_safe": True}
