"""The talk's mixed-cue experiment on the spiking SORN. No publication predicts the answer.

The network of `spiking-replay` hears AXXM and BXXN for 200 s, the first with probability P(A). A
letter lasts 20 ms. The weights are then frozen, while intrinsic plasticity (IP) and short-term
plasticity stay on, and the membrane noise is lowered to 0.5 mV. After 30 s, a readout learns for
100 s to tell the words apart from the spike counts at the last X. In the test, the cue drives 0, 5,
10, 15 or 20 of A's twenty neurons and the rest from B's, 40 times each.

The measures and the controls are those of the experiment `prior`: a balanced and an unbalanced
readout, a network whose weights were frozen before the first word, thresholds that are frozen for
the test, and mixed cues as rare probes after nine ordinary words. One more network learns the
talk's own words, with six X, at P(A) = 0.5.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Claim, DecisionTask, Options, Tables, Trials, cues
from spikingsorn.experiments.family.settings import check_lengths
from spikingsorn.experiments.family.spiking import GAP, LETTER, WEIGHT_RULES, grow_listener

SETTINGS = {
    "networks": 16,
    "prior": [0.2, 0.5, 0.8],
    "delay": 2,
    "long_delay": 6,
    "test_noise_mv": 0.5,
    "input_rate": "2000 Hz",
    "growth_seconds": 100,
    "training_seconds": 200,
    "settling_seconds": 30,
    "readout_seconds": 100,
    "trials": 40,
    "probe_trials": 8,
}
SHORT = {"networks": 1, "prior": [0.2, 0.8]}

ALPHABET = "ABMNX"
LEVELS = 5
RIDGE = 10

summarize = cues.summarize


def measure(seed: int, options: Options) -> Tables:
    check_lengths(options)
    priors = [condition["prior"] for condition in cues.conditions(options)]
    grown = grow_listener(seed, options, ALPHABET)
    every_mixture = ss.stimuli.cue_mixtures(2, grown.model.parameters["pool_size"])
    levels = np.linspace(0, len(every_mixture) - 1, LEVELS).round().astype(int)
    mixtures = every_mixture[np.unique(levels)]
    trials, probes = options["trials"], options["probe_trials"]

    task, curves = _task(grown, options["delay"]), []
    for prior in priors:
        odds = (prior, 1 - prior)
        for network in ("SORN", "No STDP"):
            net = grown.copy()
            frozen = [] if network == "SORN" else WEIGHT_RULES
            ordinary = _learn(task, net, odds, options, frozen)
            tests = {network: task.test(net.copy(), mixtures, trials, WEIGHT_RULES)}
            if network == "SORN":
                tests["IP frozen"] = task.test(net.copy(), mixtures, trials, [*WEIGHT_RULES, "ip"])
                tests["Probes"] = task.test(net, mixtures, probes, WEIGHT_RULES, cues.FILLERS, odds)
            for variant, test in tests.items():
                own = cues.read_curves(task, ordinary, test, mixtures, RIDGE)
                curves.append(own.assign(prior=prior, variant=variant))

    task = _task(grown, options["long_delay"])
    ordinary = _learn(task, grown, (0.5, 0.5), options, freeze=[])
    pure = task.test(grown, mixtures[[0, -1]], 2 * trials, WEIGHT_RULES)
    return {"choices": pd.concat(curves), "fading": _fading(task, ordinary, pure)}


def _task(net: ss.Network, delay: int) -> DecisionTask:
    words = [cue + "X" * delay + ending for cue, ending in ("AM", "BN")]
    return DecisionTask(words, decision=delay, gap=GAP, hold=round(LETTER / net.dt), progress=False)


def _learn(
    task: DecisionTask,
    net: ss.Network,
    odds: tuple[float, float],
    options: Options,
    freeze: list[str],
) -> Trials:
    """Train, lower the noise and let the thresholds settle; return the trials for the readout."""
    letters = {
        phase: round(options[f"{phase}_seconds"] / LETTER)
        for phase in ("training", "settling", "readout")
    }
    task.train(net, odds, letters["training"], freeze)
    net["sigma"] = f"{options['test_noise_mv']} mV"
    task.train(net, odds, letters["settling"], WEIGHT_RULES)
    return task.observe(net, odds, letters["readout"], WEIGHT_RULES)


def _fading(task: DecisionTask, ordinary: Trials, pure: Trials) -> pd.DataFrame:
    """Return the cue range of a readout at the cue itself and at each X."""
    rows = []
    for delay in range(task.decision + 1):
        earlier = replace(task, decision=delay)
        right = earlier.choose(earlier.fit_readout(ordinary, ridge=RIDGE), pure) == pure.word
        rows.append((delay, 2 * right.mean() - 1))
    return pd.DataFrame(rows, columns=["delay", "cue_range"])


def claims(tables: Tables) -> list[Claim]:
    sorn, learnt = cues.means(tables).loc["SORN", "balanced"], cues.against_no_stdp(tables)
    last = tables["fading"].query("delay == delay.max()").cue_range
    held = Claim.above("Cue range after the long delay", last.mean(), 0.4)
    return [
        learnt.finding(Claim.above, "Prior slope", "slope", 0.4),
        Claim.above("Cue range", sorn.cue_range, 0.4),
        Claim.below("RMS error of the ideal observer", sorn.rms, 0.08),
        held.against("chance", analysis.paired_effect(last)).not_reproduced(
            "The cue fades from the spiking network within a few letters; "
            "the binary one carries it across six."
        ),
    ]


def notes(tables: Tables) -> list[str]:
    ranges = tables["fading"].groupby("delay").cue_range.mean()
    fading = ", ".join(f"{value:.2f}" for value in ranges)
    return [
        *cues.notes(tables),
        f"With the long words, the cue range at the cue and at each X is {fading}.",
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;def", size=(10.4, 5.6))
    cues.draw_bias(axes["a"], axes["b"], axes["c"], tables)
    for letter, variant in zip("de", ("No STDP", "IP frozen"), strict=True):
        cues.draw_curves(axes[letter], tables, variant)
    axes["f"].axhline(0, color=plots.GREY, linestyle=":", linewidth=0.8)
    plots.curves(axes["f"], tables["fading"], "delay", "cue_range")
    axes["f"].set(
        xlabel="Letters after the cue (20 ms each)",
        ylabel="Cue range",
        title="The talk's long words",
    )
    return {"spiking-prior": figure}
