"""Unsupervised learners of efficient codes, with the data and measures that go with them.

The learners are scikit-learn estimators. What `transform` returns is a samples × units array, which
can drive a network as it is.
"""

from spikingsorn.coding.autoencoder import Autoencoder
from spikingsorn.coding.bars import bar_patterns, find_bars, moving_bar, random_bars
from spikingsorn.coding.competition import WinnerTakeAll
from spikingsorn.coding.foldiak import Foldiak
from spikingsorn.coding.hebbian import LinearHebb, NonlinearHebb, Oja, Sanger
from spikingsorn.coding.images import (
    photographs,
    pixel_correlation,
    read_image,
    sample_patches,
    standardize,
)
from spikingsorn.coding.receptive_fields import fit_receptive_fields, mosaic_spacing
from spikingsorn.coding.retina import Retina
from spikingsorn.coding.segmentation import Segmenter
from spikingsorn.coding.whitening import PrincipalComponents, Whitening
from spikingsorn.coding.words import bits_per_letter, score_segmentation, split_words

__all__ = [
    "Autoencoder",
    "Foldiak",
    "LinearHebb",
    "NonlinearHebb",
    "Oja",
    "PrincipalComponents",
    "Retina",
    "Sanger",
    "Segmenter",
    "Whitening",
    "WinnerTakeAll",
    "bar_patterns",
    "bits_per_letter",
    "find_bars",
    "fit_receptive_fields",
    "mosaic_spacing",
    "moving_bar",
    "photographs",
    "pixel_correlation",
    "random_bars",
    "read_image",
    "sample_patches",
    "score_segmentation",
    "split_words",
    "standardize",
]
