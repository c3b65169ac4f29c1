"""Figures and HTML pages. Nothing here needs a display or touches pyplot's backend or settings."""

from spikingsorn.plots.canvas import COLORS, GREY, literal, panels, save, style
from spikingsorn.plots.page import Section, write_page
from spikingsorn.plots.summaries import curves, dots

__all__ = ["COLORS", "GREY", "Section", "curves", "dots", "literal", "panels", "save", "style", "write_page"]
