"""The 8-3-8 problem.

A two-layer sigmoid network with three hidden units learns to reproduce eight one-hot patterns, by
full-batch gradient descent on the squared error. A control learns for five times as long without
biases.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spikingsorn import coding, plots
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.lecture.criteria import across_seeds

SETTINGS = {"networks": 100, "patterns": 8, "hidden": 3, "learning_rate": 2.0, "epochs": 2000}
SHORT = {"networks": 5}


def conditions(options: Options) -> list[dict]:
    return [{"network": "with biases"}, {"network": "without biases"}]


def measure(seed: int, options: Options, network: str) -> Tables:
    x = np.eye(options["patterns"])
    bias = network == "with biases"
    epochs = options["epochs"] * (1 if bias else 5)
    learner = coding.Autoencoder(
        options["hidden"],
        learning_rate=options["learning_rate"],
        n_steps=epochs,
        bias=bias,
        random_state=seed,
    )
    y = learner.fit_transform(x)
    z = learner.inverse_transform(y)

    scores = {
        "error": learner.errors_[-1],
        "worst_output": np.abs(x - z).max(),
        "binary_code": len(np.unique(y.round(), axis=0)) == len(x),
    }
    shown = np.unique(np.geomspace(1, epochs, 30).round().astype(int))
    pattern, unit = np.indices(y.shape).reshape(2, -1)
    return {
        "scores": pd.DataFrame([scores]),
        "learning": pd.DataFrame({"epoch": shown, "error": learner.errors_[shown]}),
        "code": pd.DataFrame({"pattern": pattern + 1, "unit": unit + 1, "activity": y.ravel()}),
    }


def claims(tables: Tables) -> list[Claim]:
    scores = tables["scores"].query("network == 'with biases'")
    criteria = [
        ("Largest error of an output", scores.worst_output, Claim.below, 0.2),
        ("Summed squared error E", scores.error, Claim.below, 0.05),
    ]
    return across_seeds(criteria, share=0.95)


def notes(tables: Tables) -> list[str]:
    scores = tables["scores"].query("network == 'with biases'")
    control = tables["scores"].query("network == 'without biases'")
    return [
        f"Rounded hidden activities tell all patterns apart in {scores.binary_code.sum()} of "
        f"{len(scores)} seeds.",
        f"Without biases, {(control.worst_output < 0.5).sum()} of {len(control)} seeds put every "
        "output on the right side of 0.5.",
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, ax = plots.panels("ab")
    plots.curves(ax["a"], tables["learning"], "epoch", "error", by="network", marker="", capsize=0)
    ax["a"].set(xscale="log", yscale="log", xlabel="Epoch", ylabel="Error E")
    ax["a"].set_title("Learning (mean ± SD)")

    code = tables["code"].query("network == 'with biases' and seed == seed.min()")
    code = code.pivot(index="unit", columns="pattern", values="activity")
    mesh = ax["b"].pcolormesh(
        code.columns, code.index, code, cmap="gray_r", vmin=0, vmax=1, edgecolors=plots.GREY
    )
    ax["b"].set(xticks=code.columns, yticks=code.index, xlabel="Pattern", ylabel="Hidden unit")
    ax["b"].set_title("One solution")
    figure.colorbar(mesh, label="Activity")
    return {"autoencoder": figure}
