"""Self-organizing recurrent networks (SORN) as Brian2 equations, compiled to standalone C++."""

import lazy_loader

# The names are listed in __init__.pyi and load on first use, so that commands start at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
