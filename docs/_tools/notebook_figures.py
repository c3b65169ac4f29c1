"""A Sphinx extension that warns of a notebook which ran but drew nothing."""

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.typing import ExtensionMetadata


def require_figure(app: Sphinx, page: nodes.document, name: str) -> None:
    if name.startswith("notebooks/") and not any(page.findall(nodes.image)):
        logging.getLogger(__name__).warning("the notebook draws no figure", location=name)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.connect("doctree-resolved", require_figure)
    return {"parallel_read_safe": True}
