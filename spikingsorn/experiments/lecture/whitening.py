"""Pixel correlations, and whitening by PCA and ZCA.

Patches of 12 × 12 pixels are cut from six photographs, or from the user's images, each brought to
mean 0 and variance 1. Whitening is fitted to 60,000 patches and tested on as many others. A whole
image is whitened by sliding the ZCA filter of a central pixel over it.

What is true of any data is always claimed. What is true of natural images is claimed for the six
photographs, and only reported for the user's.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import kurtosis
from sklearn.decomposition import PCA

from spikingsorn import coding, plots
from spikingsorn.errors import InputError
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.lecture.criteria import across_seeds
from spikingsorn.experiments.lecture.pictures import prepared_images, show_tiles, tile_table

SETTINGS = {"networks": 3, "side": 12, "patches": 60_000}
SHORT = {"networks": 1}
READS_INPUT = True

DISTANCES = (1, 2, 4, 8)
SHOWN_SIDE = 256


def measure(seed: int, options: Options) -> Tables:
    side, n, random = options["side"], options["patches"], np.random.RandomState(seed)
    if side < 3 or n <= side**2:
        raise InputError(
            f"side must be at least 3, and patches more than side², but they are {side} and {n}"
        )
    patches, correlations, example = [], [], None
    for image, share in prepared_images(options, n, 2 * max(side, *DISTANCES)):
        both = coding.sample_patches([image], 2 * share, side, random_state=random)
        patches.append(both.reshape(share, 2, -1))
        correlations += [("raw", d, coding.pixel_correlation([image], d)) for d in DISTANCES]
        example = image if example is None else example
    train, test = np.concatenate(patches).swapaxes(0, 1)

    variances = coding.PrincipalComponents().fit(train).variances_
    if variances[-1] < 1e-12 * variances[0]:
        source = ", ".join(map(str, options.inputs))
        raise InputError(
            f"{source}: too regular to whiten, as the patches' covariance is singular. "
            "Use photographs"
        )
    zca, pca = coding.Whitening("zca").fit(train), coding.Whitening("pca").fit(train)
    white, rotated, held_out = zca.transform(train), pca.transform(train), zca.transform(test)
    library = PCA(whiten=True, svd_solver="full").fit_transform(train) * np.sqrt(n / (n - 1))
    library *= np.sign(np.sum(rotated * library, axis=0))  # an eigenvector's sign is arbitrary
    identity, centred, centre = np.eye(side**2), train - zca.mean_, side // 2 * (side + 1)
    row = zca.components_[centre]
    scores = {
        "standard_images": not options.inputs,
        "first_share": pca.variances_[0] / pca.variances_.sum(),
        "first_flatness": abs(pca.eigenvectors_[:, 0].sum()) / side,
        "covariance_error": max(np.abs(y.T @ y / n - identity).max() for y in (white, rotated)),
        "held_out_correlation": np.abs(np.corrcoef(held_out.T) - identity).max(),
        "library_difference": np.abs(rotated - library).max(),
        "zca_change": np.mean((white - centred) ** 2),
        "pca_change": np.mean((rotated - centred) ** 2),
        "neighbours": row[centre + np.array([-side, -1, 1, side])].max() / row[centre],
        "raw_kurtosis": kurtosis(test[:, centre]),
        "zca_kurtosis": kurtosis(held_out[:, centre]),
    }
    # Within a patch, the whitened pixels of one row.
    first = centre - side // 2
    correlations += [
        ("whitened", d, np.corrcoef(held_out.T[[first, first + d]])[0, 1])
        for d in DISTANCES
        if d < side
    ]
    tables = {
        "scores": pd.DataFrame([scores]),
        "correlations": pd.DataFrame(correlations, columns=["pixels", "distance", "correlation"]),
    }
    if seed == options.seed:
        assert example is not None
        shown = min(SHOWN_SIDE, *example.shape)
        top, left = (np.array(example.shape) - shown) // (4, 2)
        crop = example[top : top + shown, left : left + shown]
        places = np.linspace(1, side - 2, 4).round().astype(int)
        local = zca.components_[(side * places[:, None] + places).ravel()]
        tables["filters"] = tile_table(pca=pca.components_[:16], zca=local)
        pixels = {"raw": crop.ravel(), "whitened": zca.filter_image(crop).ravel()}
        tables["image"] = pd.DataFrame(pixels).round(3)
        neighbours = np.hstack([test[:, centre : centre + 2], held_out[:, centre : centre + 2]])
        columns = ["raw_left", "raw_right", "whitened_left", "whitened_right"]
        tables["pairs"] = pd.DataFrame(neighbours[:: max(1, n // 3000)], columns=columns)
    return tables


def _natural_image_claims(tables: Tables) -> list[Claim]:
    scores = tables["scores"]
    raw = tables["correlations"].query("pixels == 'raw'").groupby("distance").correlation.mean()
    criteria = [
        ("First component: share of the variance", scores.first_share, Claim.above, 0.5),
        ("First component: cosine with a flat patch", scores.first_flatness, Claim.above, 0.99),
        ("Largest held-out correlation", scores.held_out_correlation, Claim.below, 0.08),
        ("Central ZCA filter: neighbour over centre", scores.neighbours, Claim.below, -0.1),
        ("Excess kurtosis of a whitened pixel", scores.zca_kurtosis, Claim.above, 3),
    ]
    return [
        Claim.above("Correlation of adjacent pixels", raw[1], 0.85),
        Claim.below("Largest rise of the correlation with distance", raw.diff().max(), 0),
        *across_seeds(criteria),
    ]


def claims(tables: Tables) -> list[Claim]:
    scores = tables["scores"]
    deviation, difference = scores.covariance_error, scores.library_difference
    change = scores.zca_change / scores.pca_change
    criteria = [
        ("Whitened covariance: largest deviation from I", deviation, Claim.below, 1e-8),
        ("Largest difference from scikit-learn's PCA", difference, Claim.below, 1e-6),
        ("Squared change per pixel, ZCA over PCA", change, Claim.below, 1),
    ]
    natural = _natural_image_claims(tables) if scores.standard_images.all() else []
    return across_seeds(criteria) + natural


def notes(tables: Tables) -> list[str]:
    if tables["scores"].standard_images.all():
        return []
    return [f"{claim.name}: {claim.value:.3g}." for claim in _natural_image_claims(tables)]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, ax = plots.panels("abc;def", size=(9, 6))
    plots.curves(ax["a"], tables["correlations"], "distance", "correlation", by="pixels")
    ax["a"].set(xlabel="Distance (pixels)", ylabel="Correlation", xticks=DISTANCES)
    ax["a"].set_title("Pixels in a row (mean ± SD)")
    show_tiles(ax["b"], tables["filters"], "pca", "PCA filters: global")
    show_tiles(ax["c"], tables["filters"], "zca", "ZCA filters: centre and surround")

    pairs, side = tables["pairs"], round(np.sqrt(len(tables["image"])))
    for kind, letter in {"raw": "e", "whitened": "f"}.items():
        order = 3 if kind == "raw" else 2
        left, right = pairs[f"{kind}_left"], pairs[f"{kind}_right"]
        ax["d"].plot(left, right, ".", ms=1.5, alpha=0.5, label=kind, zorder=order)
        image = tables["image"][kind].to_numpy().reshape(side, side)
        ax[letter].imshow(image, cmap="gray", vmin=-2.5, vmax=2.5)
        ax[letter].set(title=f"The image, {kind}", xticks=[], yticks=[])
    ax["d"].set(xlabel="A pixel", ylabel="Its right neighbour", xlim=(-5, 5), ylim=(-5, 5))
    ax["d"].set_title("Joint distribution")
    ax["d"].legend(markerscale=5, loc="upper left")
    return {"whitening": figure}
