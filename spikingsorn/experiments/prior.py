"""An ambiguous cue is combined with the prior (the preliminary experiment of Triesch's talk).

The network learns AXXXXXXM and BXXXXXXN, the first with probability P(A). Its weights are then
frozen, while intrinsic plasticity (IP) stays on, and a readout learns to tell the words apart at
the last X. In the test, the cue drives k of A's ten input units and 10 − k of B's, 150 times for
each k. The prior slope is the regression of the share of A choices on P(A); the cue range is the
difference in that share between pure A and pure B.

A readout trained on all words learns the prior by itself, even without STDP. Only the balanced
readout, trained on equally many of each word, tests the network. Further controls freeze the
thresholds too, or show each mixed cue as a probe after nine ordinary words.
"""

import pandas as pd
from matplotlib.figure import Figure

from spikingsorn import plots
from spikingsorn.experiments import Arms, Claim, DecisionTask, Options, Tables, cues

SETTINGS = cues.SETTINGS | {"networks": 20, "trials": 150, "probe_trials": 50}
SHORT = {"networks": 10}
REVISION = 2
TASK = DecisionTask(("AXXXXXXM", "BXXXXXXN"), decision=6, progress=False)

conditions, summarize, notes = cues.conditions, cues.summarize, cues.notes


def measure(seed: int, options: Options, prior: float) -> Tables:
    model = options.load_model("lazar2009", T_i_max=0.35)
    tests = cues.run_tests(TASK, model, prior, seed, options)
    return {"choices": pd.concat(test.curves for test in tests)}


def claims(tables: Tables) -> list[Claim]:
    mean = cues.means(tables)
    sorn, learnt = mean.loc["SORN", "balanced"], cues.against_no_stdp(tables)
    balanced, unbalanced = mean.slope["No STDP", "balanced"], mean.slope["No STDP", "unbalanced"]
    found = [
        learnt.finding(Claim.above, "Prior slope", "slope", 0.4),
        Claim.above("Cue range", sorn.cue_range, 0.4),
        Claim.below("RMS error of the ideal observer", sorn.rms, 0.08),
        Claim.between("No STDP: prior slope", balanced, -0.15, 0.15),
        Claim.above("No STDP, unbalanced readout: prior slope", unbalanced, 0.7),
    ]
    choices = tables["choices"]
    even = choices.query("2 * k == k.max() and readout == 'balanced' and prior == 0.75")
    if len(even):
        biased = Arms(even, "SORN", "No STDP", by="variant")
        name = "P(A) = 0.75: A choices on an even cue"
        found.append(biased.finding(Claim.above, name, "chose_a", 0.58))
    return found


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;def", size=(10.4, 5.6))
    cues.draw_bias(axes["a"], axes["b"], axes["c"], tables)
    for letter, variant in zip("def", ("No STDP", "IP frozen", "Probes"), strict=True):
        cues.draw_curves(axes[letter], tables, variant)
    return {"prior": figure}
