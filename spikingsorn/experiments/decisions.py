"""Activity before an ambiguous cue predicts the decision (Hartmann and others 2015).

The network and the task are those of the inference experiment, with equally likely words. Each of
the eleven mixtures is shown 1,000 times, and only the trials of the even one are analysed. A
least-squares classifier learns on the first half of them to tell the balanced readout's choice from
the state at one step, and is tested on the second half. This is done for each step from ten before
the cue to the decision.

The baseline is the same classifier after the states have been shuffled among the trials, 20 times:
it can know only which choice is the commoner. The gain is the accuracy above that. The control
network has neither STDP nor scaling.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.errors import whole_number
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.cues import SETTLING_STEPS, WEIGHT_RULES
from spikingsorn.experiments.inference import TASK

SETTINGS = {"networks": 40, "plastic_steps": 50_000, "readout_steps": 17_000, "trials": 1_000}
SHORT = {"networks": 4}
EQUAL = (0.5, 0.5)
LAGS = range(-10, TASK.decision + 1)
SHUFFLES = 20


def conditions(options: Options) -> list[dict]:
    return [{"network": "SORN"}, {"network": "No STDP"}]


def measure(seed: int, options: Options, network: str) -> Tables:
    whole_number(options["trials"], "the setting trials", 4)
    model = options.load_model("hartmann2015", T_i_max=1.0, pools="disjoint")
    net = ss.Network(model, seed=seed, alphabet=TASK.alphabet)
    frozen = [] if network == "SORN" else WEIGHT_RULES
    TASK.train(net, EQUAL, options["plastic_steps"], frozen)
    TASK.train(net, EQUAL, SETTLING_STEPS, WEIGHT_RULES)
    readout = TASK.fit_readout(TASK.observe(net, EQUAL, options["readout_steps"], WEIGHT_RULES))

    pool_size = model.parameters["pool_size"]
    trials = TASK.test(net, ss.stimuli.cue_mixtures(2, pool_size), options["trials"], WEIGHT_RULES)
    even = (trials.mixtures[:, 0] == pool_size // 2) & (trials.onsets + min(LAGS) >= 0)
    onsets, choices = trials.onsets[even], TASK.choose(readout, trials)[even]

    rng = np.random.default_rng(seed)
    by_lag = [predictability(trials.states[onsets + lag], choices, rng) for lag in LAGS]
    scores = pd.DataFrame(by_lag, columns=["accuracy", "baseline"])
    return {"prediction": scores.assign(lag=LAGS, gain=scores.accuracy - scores.baseline)}


def predictability(
    states: np.ndarray, choices: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """Return how well the trials' states predict their choices (0 or 1), intact and shuffled."""
    # Shuffling the choices is the same as shuffling the states, and lets one fit serve them all.
    half = len(choices) // 2
    shuffled = [
        np.r_[rng.permutation(choices[:half]), rng.permutation(choices[half:])]
        for _ in range(SHUFFLES)
    ]
    targets = np.column_stack([choices, *shuffled])
    classifier = analysis.fit_readout(states[:half], targets[:half], ridge=1)
    accuracy, *baselines = np.mean((classifier(states[half:]) > 0.5) == targets[half:], axis=0)
    return accuracy, float(np.mean(baselines))


def claims(tables: Tables) -> list[Claim]:
    prediction = tables["prediction"]
    before = prediction[prediction.lag == -1]
    gain = analysis.paired_effect(before.query("network == 'SORN'").gain)
    decided = prediction.query("network == 'SORN' and lag == lag.max()")
    return [
        Claim.lead("Gain one step before the cue", "shuffled states", gain),
        Arms(before, "SORN", "No STDP").lead("That gain, SORN minus no STDP", "gain"),
        Claim.above("Accuracy at the decision itself", decided.accuracy.mean(), 0.8),
    ]


def notes(tables: Tables) -> list[str]:
    before = tables["prediction"].query("lag == -1").groupby("network", sort=False).mean()
    return [
        f"{network}: the state before the cue predicts {mean.accuracy:.1%} of the choices, "
        f"and shuffled states {mean.baseline:.1%}."
        for network, mean in before.iterrows()
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("aab", size=(8.6, 3))
    prediction = tables["prediction"]
    axes["a"].axvspan(-0.5, len(TASK.words[0]) - 0.5, color="0.92", label="Stimulus")
    plots.curves(axes["a"], prediction, "lag", "gain", by="network")
    axes["a"].set(xlabel="Steps from the cue", title="Predicting the choice on an even cue")
    plots.dots(axes["b"], prediction[prediction.lag == -1], "network", "gain")
    axes["b"].set_title("One step before the cue")
    for ax in axes.values():
        ax.axhline(0, color=plots.GREY, linestyle=":", linewidth=0.8)
        ax.set_ylabel("Accuracy above shuffled states")
    return {"decisions": figure}
