"""Analyses of activity, on plain arrays, for simulated and recorded data alike.

A raster is a steps × units array of 0 and 1; `bin_spikes` makes one from spike times. Where a
quantity is not defined for the data, as a correlation of silent units, the function raises
`UndefinedError` and never returns NaN.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
