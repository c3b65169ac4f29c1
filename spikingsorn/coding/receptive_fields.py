"""Describe square filters as a physiologist would: ON or OFF, centre and surround, mosaics."""

import itertools

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from spikingsorn.coding.base import square_filters
from spikingsorn.errors import InputError

CENTRE_WIDTHS = np.arange(4, 31) / 10
SURROUND_RATIOS = (1.5, 2.0, 3.0)


def fit_receptive_fields(filters: ArrayLike) -> pd.DataFrame:
    """Fit two concentric Gaussians to each row of `filters` (cells × side²).

    The result has one row per cell, with these columns:

    type : "ON" if the weight of largest magnitude is positive, else "OFF". OFF filters are flipped
        before the fit.
    row, column : the centre, which is the centroid of the weights above half the peak.
    width : the standard deviation of the central Gaussian, searched from 0.4 to 3 pixels.
    surround : the amplitude of the wider Gaussian, which is 1.5, 2 or 3 times as wide.
    r2 : 1 − squared residual / ‖w‖².
    centre_surround : whether r2 > 0.7 with a negative surround.
    """
    W, side = square_filters(filters)
    if not W.any(axis=1).all():
        raise InputError(
            f"filter {W.any(axis=1).argmin()} is all zeros, so it has no receptive field"
        )
    pixels = np.indices((side, side)).reshape(2, -1).T
    candidates = itertools.product(CENTRE_WIDTHS, SURROUND_RATIOS)
    widths = np.array([(width, width * ratio) for width, ratio in candidates])

    cells = []
    for weights in W:
        sign = np.sign(weights[np.abs(weights).argmax()])
        w = sign * weights
        centre = np.average(pixels, axis=0, weights=w * (w > w.max() / 2))
        squared_distance = np.sum((pixels - centre) ** 2, axis=1)
        # Candidates × pixels × (centre, surround).
        gaussians = np.exp(-squared_distance[:, None] / (2 * widths[:, None, :] ** 2))
        amplitudes = np.linalg.pinv(gaussians) @ w
        fitted = np.einsum("cpg,cg->cp", gaussians, amplitudes)
        r2 = 1 - np.sum((fitted - w) ** 2, axis=1) / (w @ w)
        best = r2.argmax()
        (width, _), (_, surround) = widths[best], amplitudes[best]
        cells.append(("ON" if sign > 0 else "OFF", *centre, width, surround, r2[best]))
    fields = pd.DataFrame(cells, columns=["type", "row", "column", "width", "surround", "r2"])
    return fields.assign(centre_surround=(fields.r2 > 0.7) & (fields.surround < 0))


def mosaic_spacing(fields: pd.DataFrame) -> tuple[float, float]:
    """Return the median distance to the nearest centre of the same type, and of the opposite.

    Both are in pixels. `fields` comes from `fit_receptive_fields`. Two independent mosaics keep the
    first large and the second small. A cell with no such neighbour counts as infinitely far from
    one.
    """
    distances = cdist(fields[["row", "column"]], fields[["row", "column"]])
    np.fill_diagonal(distances, np.inf)
    on = (fields.type == "ON").to_numpy()
    alike = on[:, None] == on
    same, opposite = (
        np.median(distances.min(axis=1, where=mask, initial=np.inf)) for mask in (alike, ~alike)
    )
    return float(same), float(opposite)
