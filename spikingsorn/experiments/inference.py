"""Inference from an ambiguous cue, and variability at its onset (Hartmann and others 2015).

The protocol is that of the prior experiment, with Hartmann's model. The words are AXXX and BXXX.
The choice is read at the blank that follows, and 10 to 14 further blanks separate the trials. Each
mixture is shown 260 times.

The Fano factor is taken over pure A trials and over pure B trials at P(A) = 0.5, from the spike
counts of the units without input in windows of five steps. The ratio compares the window that
starts at the cue with the one before it. Rates also rise at the onset, and no mean-matching is
applied. The drop needs no STDP, so it is a sanity check and no evidence of learning.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spikingsorn import analysis, plots
from spikingsorn.experiments import Claim, DecisionTask, Options, Tables, cues
from spikingsorn.experiments.pools import undriven_units

SETTINGS = cues.SETTINGS | {"networks": 20, "trials": 260, "probe_trials": 30}
SHORT = {"networks": 10}
REVISION = 2
TASK = DecisionTask(("AXXX", "BXXX"), decision=4, gap=(11, 15), progress=False)
WINDOW = 5
WINDOW_STARTS = range(-10, 9)

conditions = cues.conditions


def measure(seed: int, options: Options, prior: float) -> Tables:
    model = options.load_model("hartmann2015", T_i_max=1.0, pools="disjoint")
    curves, fano = [], []
    for test in cues.run_tests(TASK, model, prior, seed, options):
        curves.append(test.curves)
        if test.variant in ("SORN", "No STDP"):
            fano.append(_fano_factors(test))
    return {"choices": pd.concat(curves), "fano": pd.concat(fano)}


def _fano_factors(test: cues.Test) -> pd.DataFrame:
    states = test.trials.states[:, undriven_units(test.net)]
    levels = test.trials.mixtures[:, 0]
    # The first trial has no steps before it.
    pure = [test.trials.onsets[1:][levels[1:] == level] for level in (0, levels.max())]
    factors = []
    for start in WINDOW_STARTS:
        counts = [analysis.trial_counts(states, onsets, start, start + WINDOW) for onsets in pure]
        factors.append(np.mean([analysis.fano_factor(by_trial) for by_trial in counts]))
    return pd.DataFrame({"variant": test.variant, "window_start": WINDOW_STARTS, "fano": factors})


def summarize(tables: Tables) -> Tables:
    fano = tables["fano"].set_index(["seed", "prior", "variant"])
    ratio = fano.fano[fano.window_start == 0] / fano.fano[fano.window_start == -WINDOW]
    return cues.summarize(tables) | {"quenching": ratio.reset_index(name="ratio")}


def claims(tables: Tables) -> list[Claim]:
    sorn = cues.means(tables).loc["SORN", "balanced"]
    found = [
        cues.against_no_stdp(tables).finding(Claim.above, "Prior slope", "slope", 0.2),
        Claim.above("Cue range", sorn.cue_range, 0.65),
        Claim.below("RMS error of the ideal observer", sorn.rms, 0.07),
    ]
    ratios = tables["quenching"].query("variant == 'SORN' and prior == 0.5").ratio
    if len(ratios):
        name = "P(A) = 0.5: Fano factor after the onset over before"
        found.append(Claim.below(name, ratios.mean(), 0.96))
    return found


def notes(tables: Tables) -> list[str]:
    even = tables["quenching"].query("prior == 0.5").groupby("variant").ratio.mean()
    found = cues.notes(tables)
    if len(even):
        ratio = even["No STDP"]
        found.append(f"Without STDP the Fano factor falls too, to {ratio:.2f} of its value.")
    return found


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;dde", size=(10.4, 5.6))
    cues.draw_bias(axes["a"], axes["b"], axes["c"], tables)

    even = min(tables["fano"].prior, key=lambda prior: abs(prior - 0.5))
    fano, quenching = (tables[key][tables[key].prior == even] for key in ("fano", "quenching"))
    axes["d"].axvspan(-0.5, len(TASK.words[0]) - 0.5, color="0.92", label="Stimulus")
    centred = fano.assign(centre=fano.window_start + WINDOW // 2)
    plots.curves(axes["d"], centred, "centre", "fano", by="variant")
    axes["d"].set(
        xlabel="Centre of the window (steps from the cue)",
        ylabel="Fano factor",
        title=f"P(A) = {even:g}",
    )
    axes["d"].locator_params(axis="x", integer=True)
    axes["e"].axhline(1, color=plots.GREY, linestyle=":", linewidth=0.8)
    plots.dots(axes["e"], quenching, "variant", "ratio").set(ylabel="Fano factor, after / before")
    return {"inference": figure}
