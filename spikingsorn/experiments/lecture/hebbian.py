"""Hebbian learning, principal components and beyond.

The linear rules see 50,000 Gaussian samples in eight dimensions, with variances 8, 4, 2, ... along
randomly rotated axes. Plain Hebbian learning follows dw/dt = Cw; Oja's and Sanger's rules make one
online pass. Each is compared with the eigenvectors of the sample covariance.

The non-linear rule sees a whitened mixture of two Laplace sources, in which no direction has more
variance than another. It is scored by its angle to the nearest source, for which chance is 22.5°.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import ortho_group

from spikingsorn import coding, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.lecture.criteria import across_seeds

SETTINGS = {
    "networks": 50,
    "samples": 50_000,
    "learning_rate": 0.005,
    "mixed_samples": 20_000,
    "mixed_rate": 0.002,
}
SHORT = {"networks": 3}

VARIANCES = 8 / 2.0 ** np.arange(8)
MIXING = np.array([[1, 0.6], [0.2, 1]])
GAUSSIAN = "cubic, Gaussian"  # the control with Gaussian sources
VARIANTS = {"cubic": "cube", "linear": "linear", "tanh": "tanh", GAUSSIAN: "cube"}


def measure(seed: int, options: Options) -> Tables:
    random = np.random.default_rng(seed)
    along_axes = random.normal(0, np.sqrt(VARIANCES), (options["samples"], 8))
    X = along_axes @ ortho_group.rvs(8, random_state=random)
    pca = coding.PrincipalComponents().fit(X)
    outputs = np.corrcoef(pca.transform(X).T)

    hebb = coding.LinearHebb(time_step=0.001, n_steps=3000, random_state=seed).fit(X)
    # The last 1,000 steps are one unit of time.
    earlier, last = (np.linalg.norm(hebb.trajectory_[step]) for step in (-1001, -1))
    growth = np.log(last / earlier)
    scores = {
        "pca_correlation": np.abs(outputs - np.eye(8)).max(),
        "hebb_cosine": abs(hebb.components_[0] @ pca.components_[0]),
        "hebb_growth": abs(growth / pca.variances_[0] - 1),
    }

    oja = coding.Oja(learning_rate=options["learning_rate"], random_state=seed)
    sanger = coding.Sanger(4, learning_rate=options["learning_rate"], random_state=seed)
    learning = []
    for name, learner in {"oja": oja, "sanger": sanger}.items():
        for samples in filter(len, np.split(X, np.geomspace(10, len(X), 20).round().astype(int))):
            W = learner.partial_fit(samples).components_
            lengths = np.linalg.norm(W, axis=1)
            cosines = np.abs(np.sum(W * pca.components_[: len(W)], axis=1)) / lengths
            learning += [
                (name, learner.n_steps_, unit + 1, cosine) for unit, cosine in enumerate(cosines)
            ]
        scores[f"{name}_cosine"] = cosines.min()
        scores[f"{name}_length"] = np.abs(lengths - 1).max()
        variances = learner.transform(X).var(axis=0)
        scores[f"{name}_variance"] = np.abs(variances / pca.variances_[: len(W)] - 1).max()
    overlaps = sanger.components_ @ sanger.components_.T
    scores["sanger_orthogonality"] = np.abs(overlaps - np.eye(4)).max()

    tables = {
        "scores": pd.DataFrame([scores]),
        "learning": pd.DataFrame(learning, columns=["rule", "samples", "unit", "cosine"]),
        "nonlinear": pd.DataFrame([_unmix(variant, seed, random, options) for variant in VARIANTS]),
    }
    if seed == options.seed:
        modes = pd.DataFrame(np.abs(hebb.modes_[::100, :4]), columns=range(1, 5))
        modes["time"] = hebb.times_[::100]
        modes = modes.melt("time", var_name="mode", value_name="size").astype({"mode": int})
        tables["modes"] = modes.assign(eigenvalue=pca.variances_[modes["mode"] - 1])
    return tables


def _unmix(variant: str, seed: int, random: np.random.Generator, options: Options) -> dict:
    shape = (options["mixed_samples"], 2)
    if variant == GAUSSIAN:
        sources = random.normal(size=shape)
    else:
        sources = random.laplace(0, np.sqrt(0.5), shape)
    whitening = coding.Whitening("zca")
    white = whitening.fit_transform(sources @ MIXING.T)
    rate = options["mixed_rate"]
    unit = coding.NonlinearHebb(VARIANTS[variant], learning_rate=rate, random_state=seed)
    axes = whitening.components_ @ MIXING
    cosine = np.abs(unit.partial_fit(white).components_ @ axes / np.linalg.norm(axes, axis=0)).max()
    return {"variant": variant, "angle": np.degrees(np.arccos(min(cosine, 1)))}


def claims(tables: Tables) -> list[Claim]:
    scores, angles = tables["scores"], tables["nonlinear"].groupby("variant").angle
    criteria = [
        ("PCA: largest correlation between outputs", scores.pca_correlation, Claim.below, 1e-8),
        ("Hebb: cosine with the first eigenvector", scores.hebb_cosine, Claim.above, 0.999),
        ("Hebb: relative error of the growth rate", scores.hebb_growth, Claim.below, 0.01),
    ]
    for rule in ("Oja", "Sanger"):
        cosine, length, variance = (
            scores[f"{rule.lower()}_{name}"] for name in ("cosine", "length", "variance")
        )
        criteria += [
            (f"{rule}: cosine with the eigenvector", cosine, Claim.above, 0.99),
            (f"{rule}: error of the length", length, Claim.below, 0.01),
            (f"{rule}: relative error of the variance", variance, Claim.below, 0.02),
        ]
    overlap = scores.sanger_orthogonality
    criteria.append(("Sanger: largest entry of WWᵀ − I", overlap, Claim.below, 0.1))
    closer = Arms(tables["nonlinear"], "cubic", "linear", by="variant").effect("angle")
    cubic = Claim.below("Cubic unit: median angle to a source", angles.median()["cubic"], 5)
    return [
        *across_seeds(criteria),
        cubic.against("the linear unit", closer, lower=True),
        Claim.below("Cubic unit: worst angle", angles.max()["cubic"], 15),
        Claim.above("Linear unit: median angle", angles.median()["linear"], 12),
        Claim.above("Cubic unit, Gaussian sources: median angle", angles.median()[GAUSSIAN], 12),
    ]


def notes(tables: Tables) -> list[str]:
    angle = tables["nonlinear"].query("variant == 'tanh'").angle.median()
    return [f"With tanh the median angle to a source is {angle:.0f}°, against 22.5° by chance."]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, ax = plots.panels("abc", size=(10, 2.9))
    for number, mode in tables["modes"].groupby("mode"):
        time, size = mode.time, mode["size"]
        (dots,) = ax["a"].semilogy(time, size, "o", markersize=2.5, label=f"mode {number}")
        predicted = size.iloc[0] * np.exp(mode.eigenvalue * time)
        ax["a"].plot(time, predicted, c=dots.get_color(), lw=0.7)
    ax["a"].set(xlabel="Time", ylabel="|v|", title="Hebb: modes (dots) grow as exp(λt) (lines)")
    ax["a"].legend()

    for (rule, unit), curve in tables["learning"].groupby(["rule", "unit"]):
        cosine = curve.groupby("samples").cosine.mean()
        if rule == "oja":
            ax["b"].semilogx(cosine, label="Oja", c="k", ls=":", zorder=3)
        else:
            ax["b"].semilogx(cosine, label=f"Sanger, unit {unit}")
    ax["b"].set(xlabel="Samples", ylabel="Mean cosine with the eigenvector")
    ax["b"].set_title("Components are found in order")
    ax["b"].legend()

    wrapped = tables["nonlinear"].replace(GAUSSIAN, GAUSSIAN.replace(" ", "\n"))
    plots.dots(ax["c"], wrapped, "variant", "angle")
    ax["c"].axhline(22.5, color=plots.GREY, ls=":")
    ax["c"].set(ylabel="Angle to the nearest source (°)", title="Non-linear Hebb (dotted: chance)")
    return {"hebbian": figure}
