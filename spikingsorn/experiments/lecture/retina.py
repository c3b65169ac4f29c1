"""An efficient-coding model of the retina (Karklin and Simoncelli 2011).

Sixteen noisy, rectifying cells see 8 × 8 patches and maximise the information that they carry, each
at a mean rate of 1. The rectification is assumed; its gain and threshold are learned. Grey values
are raised to the power 2.2, which is about linear in light, and averaged in blocks of 2 × 2.

One control has little noise. The other sees Gaussian patches with the same covariance. What the
filters look like is claimed for the six standard photographs, and only reported for the user's
images.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from sklearn.base import clone

from spikingsorn import coding, plots
from spikingsorn.analysis import paired_effect
from spikingsorn.errors import InputError
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.lecture.criteria import across_seeds, with_control
from spikingsorn.experiments.lecture.pictures import prepared_images, show_tiles, tile_table

SETTINGS = {
    "networks": 5,
    "cells": 16,
    "side": 8,
    "patches": 60_000,
    "steps": 15_000,
    "learning_rate": 0.003,
    "input_noise": 0.4,
    "output_noise": 2.0,
    "low_noise": 0.1,
}
SHORT = {"networks": 1}
READS_INPUT = True

TEST_PATCHES = 10_000


def conditions(options: Options) -> list[dict]:
    return [{"condition": name} for name in ("natural", "low noise", "Gaussian")]


def _light(image: np.ndarray) -> np.ndarray:
    if image.min() < 0:
        raise InputError("it has negative pixels, which cannot be taken for light")
    rows, columns = np.array(image.shape) // 2
    return (image[: 2 * rows, : 2 * columns] ** 2.2).reshape(rows, 2, columns, 2).mean(axis=(1, 3))


def measure(seed: int, options: Options, condition: str) -> Tables:
    side, random = options["side"], np.random.RandomState(seed)
    images = prepared_images(options, options["patches"] + TEST_PATCHES, 4 * side, _light)
    patches = [coding.sample_patches([image], n, side, random_state=random) for image, n in images]
    X = np.concatenate(patches)
    if condition == "Gaussian":
        X = random.multivariate_normal(X.mean(axis=0), np.cov(X.T), len(X))
    test, train = np.split(random.permutation(X), [TEST_PATCHES])

    low = condition == "low noise"
    retina = coding.Retina(
        options["cells"],
        input_noise=options["low_noise" if low else "input_noise"],
        output_noise=options["low_noise" if low else "output_noise"],
        learning_rate=options["learning_rate"],
        n_steps=options["steps"],
        random_state=seed,
    ).fit(train)

    noisy = test + random.normal(0, retina.input_noise, test.shape)
    rates = retina.transform(noisy).mean(axis=0)
    responses = (noisy - retina.mean_) @ retina.components_.T
    cells = coding.fit_receptive_fields(retina.components_).assign(rate=rates)
    on, off = cells[cells.type == "ON"], cells[cells.type == "OFF"]
    same, opposite = coding.mosaic_spacing(cells)
    scores = {
        "standard_images": not options.inputs,
        "bits_before": clone(retina).set_params(n_steps=0).fit(train).score(test),
        "bits": retina.score(test),
        "lowest_rate": cells.rate.min(),
        "highest_rate": cells.rate.max(),
        "on_cells": len(on),
        "off_cells": len(off),
        "on_centre_surround": on.centre_surround.sum(),
        "off_centre_surround": off.centre_surround.sum(),
        "r2": cells.r2.median(),
        "same_spacing": same,
        "opposite_spacing": opposite,
        "on_width": on.width.mean(),
        "off_width": off.width.mean(),
        "above_threshold": np.mean(responses > retina.thresholds_),
    }
    tables = {"scores": pd.DataFrame([scores]), "cells": cells.rename_axis("cell").reset_index()}
    if seed == options.seed:
        in_order = cells.sort_values(["type", "row"], ascending=[False, True]).index
        tables["filters"] = tile_table(**{condition: retina.components_[in_order]})
    return tables


def claims(tables: Tables) -> list[Claim]:
    scores = dict(list(tables["scores"].groupby("condition")))
    s = scores["natural"]
    gained = "Information gained by learning, bits"
    general = [
        (gained, s.bits - s.bits_before, Claim.above, 0),
        ("Lowest mean rate", s.lowest_rate, Claim.at_least, 0.85),
        ("Highest mean rate", s.highest_rate, Claim.at_most, 1.15),
    ]
    gain = (gained, "before learning", paired_effect(s.bits, s.bits_before))
    if not s.standard_images.all():
        return with_control(across_seeds(general, share=0.8), *gain)
    natural = [
        ("Information, bits per patch", s.bits, Claim.above, 5.4),
        ("ON cells", s.on_cells, Claim.at_least, 5),
        ("OFF cells", s.off_cells, Claim.at_least, 5),
        ("Centre-surround ON cells", s.on_centre_surround, Claim.at_least, 3),
        ("Centre-surround OFF cells", s.off_centre_surround, Claim.at_least, 6),
        ("Centre-surround cells", s.on_centre_surround + s.off_centre_surround, Claim.at_least, 10),
        ("Median R² of two Gaussians", s.r2, Claim.above, 0.8),
        ("Pixels to the nearest cell of the same type", s.same_spacing, Claim.above, 2.2),
        ("Pixels to the nearest of the opposite type", s.opposite_spacing, Claim.below, 1.5),
        ("Centre width, OFF over ON", s.off_width / s.on_width, Claim.below, 1),
        ("Share of responses above threshold", s.above_threshold, Claim.below, 0.3),
        ("Low noise: median R²", scores["low noise"].r2, Claim.below, 0.5),
        ("Gaussian patches: median R²", scores["Gaussian"].r2, Claim.below, 0.8),
    ]
    fit = Arms(tables["scores"], "natural", "low noise", by="condition").effect("r2")
    found = with_control(across_seeds(general + natural, share=0.8), *gain)
    return with_control(found, "Median R² of two Gaussians", "low noise", fit)


def notes(tables: Tables) -> list[str]:
    s = tables["scores"].query("condition == 'natural'")
    return [
        f"On average there are {s.on_cells.mean():.1f} ON and {s.off_cells.mean():.1f} OFF cells, "
        f"of which {s.on_centre_surround.mean():.1f} and {s.off_centre_surround.mean():.1f} "
        "are centre-surround.",
        f"OFF cells outnumber ON cells in {(s.off_cells > s.on_cells).sum()} of {len(s)} seeds.",
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, ax = plots.panels("abc;def", size=(9, 6))
    show_tiles(ax["a"], tables["filters"], "natural", "Filters: ON (red) and OFF (blue)")
    show_tiles(ax["d"], tables["filters"], "low noise", "Control: low noise")
    show_tiles(ax["e"], tables["filters"], "Gaussian", "Control: Gaussian patches")

    side = np.sqrt(tables["filters"].pixel.max() + 1)
    cells = tables["cells"].query("condition == 'natural' and seed == seed.min()")
    for letter, kind, color in (("b", "ON", plots.COLORS[1]), ("c", "OFF", plots.COLORS[0])):
        mosaic = cells[cells.type == kind]
        for cell in mosaic.itertuples():
            centre = (cell.column, cell.row)
            ax[letter].add_patch(Circle(centre, cell.width, color=color, alpha=0.25))
        ax[letter].plot(mosaic.column, mosaic.row, "o", color=color)
        ax[letter].set(xlim=(-0.5, side - 0.5), ylim=(side - 0.5, -0.5), aspect="equal")
        ax[letter].set(xlabel="Pixel", title=f"{kind} mosaic (centres, 1 SD)")

    plots.dots(ax["f"], tables["scores"], "condition", "r2")
    ax["f"].set(ylabel="Median R² of two Gaussians", ylim=(0, 1))
    ax["f"].set_title("How concentric the filters are")
    return {"retina": figure}
