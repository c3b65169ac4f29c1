"""Figures and HTML pages. Nothing here needs a display or touches pyplot's backend or settings."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
