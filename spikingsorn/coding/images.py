"""Photographs as grey arrays, and patches cut from them."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from PIL import Image, ImageOps
from sklearn.utils import check_array, check_random_state

from spikingsorn.coding.base import Seed, check_count
from spikingsorn.errors import InputError, import_extra

# These six are inside scikit-image's wheel, so nothing is downloaded. Each is CC0 or in the public
# domain.
PHOTOGRAPHS = ("camera", "grass", "gravel", "chelsea", "coffee", "astronaut")
LUMINANCE = (0.2125, 0.7154, 0.0721)


def _grey(image: Image.Image) -> np.ndarray:
    # These have more than 8 bits of grey, which a conversion to RGB would clip.
    if image.mode.startswith(("I", "F")):
        return np.asarray(image, dtype=float) / (65535 if image.mode.startswith("I;16") else 1)
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.einsum("rcb,b->rc", np.asarray(on_white)[..., :3], LUMINANCE) / 255


def photographs() -> dict[str, np.ndarray]:
    """Return six photographs by name, as grey arrays (rows × columns) from 0 to 1.

    Needs the `images` extra.
    """
    data = import_extra("skimage.data", "images")
    return {name: _grey(Image.fromarray(getattr(data, name)())) for name in PHOTOGRAPHS}


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Read a PNG, JPEG, TIFF or other image as a grey array (rows × columns).

    It is turned upright, and transparency is white. 8-bit and 16-bit values are scaled to run from
    0 to 1; 32-bit values are kept. Of several frames, the first is read.
    """
    try:
        with Image.open(path) as image:
            grey = _grey(ImageOps.exif_transpose(image))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", "") or error
        raise InputError(f"{path}: cannot read this as an image: {reason}") from error
    if not np.isfinite(grey).all():
        raise InputError(f"{path}: the image holds NaN or infinite pixels")
    return grey


def standardize(image: ArrayLike) -> np.ndarray:
    """Return a grey image (rows × columns) shifted and scaled to mean 0 and variance 1."""
    pixels = check_array(image, dtype=np.float64, input_name="image")
    if np.ptp(pixels) == 0:
        raise InputError("the image is one flat colour, so it has no variance to scale")
    return (pixels - pixels.mean()) / pixels.std()


def sample_patches(
    images: Sequence[ArrayLike], n_patches: int, side: int, *, random_state: Seed = None
) -> np.ndarray:
    """Cut square patches at random places, equally many from each grey image.

    Returns patches × side², shuffled.
    """
    check_count(n_patches=n_patches, side=side)
    if len(images) == 0:
        raise InputError("there are no images to cut patches from")
    random = check_random_state(random_state)
    patches = np.empty((n_patches, side, side))
    shares = np.array_split(random.permutation(n_patches), len(images))
    for index, (image, share) in enumerate(zip(images, shares, strict=True)):
        if np.ndim(image) != 2 or min(np.shape(image)) < side:
            raise InputError(
                f"image {index} has shape {np.shape(image)}: "
                f"give a list of grey images of at least {side} × {side}"
            )
        windows = sliding_window_view(np.asarray(image), (side, side))
        rows, columns = random.randint(windows.shape[:2], size=(len(share), 2)).T
        patches[share] = windows[rows, columns]
    return patches.reshape(n_patches, -1)


def pixel_correlation(images: Sequence[ArrayLike], distance: int) -> float:
    """Return the correlation of pixels `distance` apart in a row, averaged over grey images."""
    check_count(distance=distance, least=0)
    if len(images) == 0:
        raise InputError("there are no images to correlate")
    correlations = []
    for image in map(np.asarray, images):
        if image.ndim != 2 or image.shape[1] <= distance:
            raise InputError(
                f"an image of shape {image.shape} has no grey pixels {distance} apart in a row"
            )
        left, right = image[:, : -distance or None], image[:, distance:]
        correlations.append(np.mean(standardize(right) * standardize(left)))
    return float(np.mean(correlations))
