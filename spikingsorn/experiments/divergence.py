"""Spontaneous and evoked patterns converge with learning (Hartmann and others 2015).

The network learns the equally likely words ABCD and EFGH. At each stage its weights are frozen, and
16 random excitatory units are recorded for 750,000 steps in each of three conditions: the trained
words, the control words EDCBA and HGF, and no input. The first 5,000 steps are dropped. The
divergence D(evoked‖spontaneous) is taken over the 65,536 patterns, with 1 added to every count.

A second control shuffles each unit's spontaneous spikes in time, which keeps only the rates. A
third, the null of `compare_activity`, also keeps each step's count of active units among the 16.
The values depend on the number of steps, and shorter runs lose the difference between trained and
control words.

The talk reads spontaneous activity as the prior, p(r) = Σ p(r | s) p(s). To test that, a network
learns ABCD with the probability 0.75. The patterns that each word then evokes, equally many of
both, are mixed in varying proportions and held against the spontaneous ones. The trained prior
should fit better than its reverse. It does so without STDP too, since the thresholds alone store
how often each pool was driven, so this is a sanity check.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.errors import InputError
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.spontaneous import LETTERS, WEIGHT_RULES, WORDS

SETTINGS = {
    "networks": 15,
    "plastic_steps": [0, 5_000, 20_000, 50_000],
    "sampled_steps": 745_000,
    "sampled_units": 16,
    "prior": 0.75,
}
SHORT = {"networks": 10, "plastic_steps": [0, 50_000]}
REVISION = 2
SETTLING_STEPS = 5_000
CONTROL_WORDS = ("EDCBA", "HGF")
ASSUMED_PRIORS = np.linspace(0, 1, 21).round(2)


def measure(seed: int, options: Options) -> Tables:
    if not 0 < options["prior"] < 1:
        raise InputError(f"the setting prior must lie between 0 and 1, not {options['prior']}")
    rng = np.random.default_rng(seed)
    net = ss.Network(options.load_model("hartmann2015"), seed=seed, alphabet=LETTERS)
    stages, steps = sorted(options["plastic_steps"]), SETTLING_STEPS + options["sampled_steps"]
    words = ss.stimuli.words(dict.fromkeys(WORDS, 0.5), steps=stages[-1] + steps, seed=seed)
    control_words = ss.stimuli.words(dict.fromkeys(CONTROL_WORDS, 0.5), steps=steps, seed=seed)
    units = rng.permutation(len(net["E.x"]))[: options["sampled_units"]]
    sampled = ss.Record("E.x", units=sorted(units.tolist()))

    rows = []
    for stage in stages:
        if stage > net.step_count:
            net.run(words[net.step_count : stage], record=[], progress=False)
        inputs = words[stages[-1] :], control_words, None
        trained, control, rest = (_sample(net, shown, steps, sampled) for shown in inputs)
        [same_counts] = analysis.surrogate_rasters(rest, 1, seed)
        shuffled = analysis.shuffle_in_time(rest, rng)
        rows += [
            (stage, "Trained words", analysis.pattern_divergence(trained, rest)),
            (stage, "Control words", analysis.pattern_divergence(control, rest)),
            (stage, "Shuffled", analysis.pattern_divergence(trained, shuffled)),
            (stage, "Same counts", analysis.pattern_divergence(trained, same_counts)),
        ]
    priors = [_under_priors(seed, options, network, sampled) for network in ("SORN", "No STDP")]
    return {
        "divergence": pd.DataFrame(rows, columns=["plastic_steps", "comparison", "bits"]),
        "priors": pd.concat(priors),
    }


def _under_priors(seed: int, options: Options, network: str, sampled: ss.Record) -> pd.DataFrame:
    """Learn unequal words; return D(Σ p(r | s) p(s) ‖ spontaneous) for each assumed p(ABCD)."""
    net = ss.Network(options.load_model("hartmann2015"), seed=seed, alphabet=LETTERS)
    prior, plastic = options["prior"], max(options["plastic_steps"])
    steps = SETTLING_STEPS + options["sampled_steps"]
    odds = dict(zip(WORDS, (prior, 1 - prior), strict=True))
    words = ss.stimuli.words(odds, steps=plastic + steps, seed=seed)
    frozen = [] if network == "SORN" else WEIGHT_RULES
    net.run(words[:plastic], record=[], freeze=frozen, progress=False)
    evoked, rest = (_sample(net, shown, steps, sampled) for shown in (words[plastic:], None))

    # Equally many of each word, since a histogram of fewer samples lies further from any other.
    word = words[plastic + SETTLING_STEPS :].word
    kept = analysis.balanced(word)
    first = analysis.pattern_counts(evoked[kept[word[kept] == 0]])
    second = analysis.pattern_counts(evoked[kept[word[kept] == 1]])
    spontaneous = analysis.pattern_counts(rest[-first.sum() :])
    assumed = np.union1d(ASSUMED_PRIORS, np.round([prior, 1 - prior], 9))
    mixtures = (share * first + (1 - share) * second for share in assumed)
    bits = [analysis.kl_divergence(mixture, spontaneous) for mixture in mixtures]
    return pd.DataFrame({"network": network, "trained": prior, "assumed": assumed, "bits": bits})


def _sample(
    net: ss.Network, shown: ss.stimuli.Stimulus | None, steps: int, sampled: ss.Record
) -> np.ndarray:
    """Return the settled activity of a copy of `net` with frozen weights."""
    run = net.copy().run(shown, steps=steps, record=[sampled], freeze=WEIGHT_RULES, progress=False)
    return run["E.x"][SETTLING_STEPS:]


def summarize(tables: Tables) -> Tables:
    rows = []
    for (seed, network), own in tables["priors"].groupby(["seed", "network"], sort=False):
        bits, trained = own.set_index("assumed").bits, own.trained.iloc[0]
        advantage = bits[round(1 - trained, 9)] - bits[round(trained, 9)]
        rows.append((seed, network, advantage, bits.idxmin()))
    return {"prior_fit": pd.DataFrame(rows, columns=["seed", "network", "advantage", "best_prior"])}


def claims(tables: Tables) -> list[Claim]:
    table = tables["divergence"]
    first, last = table.plastic_steps.min(), table.plastic_steps.max()
    stages = Arms(table[table.comparison == "Trained words"], first, last, by="plastic_steps")
    fall = stages.effect("bits")
    found = [
        Claim.lead("Fall of the divergence with learning (bits)", "before learning", fall, 0.5)
    ]
    learnt = table[table.plastic_steps == last]
    for control, bound in {"Control words": 0.15, "Shuffled": 1, "Same counts": 0}.items():
        excess = Arms(learnt, control, "Trained words", by="comparison").effect("bits")
        name = f"After learning: {control.lower()} minus trained (bits)"
        found.append(Claim.lead(name, control, excess, bound))
    advantage = tables["prior_fit"].query("network == 'SORN'").advantage
    return [*found, Claim.above("Reversed prior minus trained prior (bits)", advantage.mean(), 0)]


def notes(tables: Tables) -> list[str]:
    fits = [
        f"{network}: the reversed prior adds {mean.advantage:.2f} bits, "
        f"and P(ABCD) = {mean.best_prior:.2f} fits best."
        for network, mean in tables["prior_fit"].groupby("network", sort=False).mean().iterrows()
    ]
    from_stdp = Arms(tables["prior_fit"], "SORN", "No STDP").effect("advantage")
    return [*fits, f"Those bits, SORN minus no STDP: {from_stdp}."]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc", size=(12, 3.2), width_ratios=[3, 3.4, 2.6], sharey=True)
    table = tables["divergence"]
    plots.curves(axes["a"], table, "plastic_steps", "bits", by="comparison")
    axes["a"].set(xlabel="Plastic steps", ylabel="D(evoked ‖ spontaneous) (bits)")
    axes["a"].xaxis.set_major_formatter("{x:,.0f}")
    axes["a"].legend(ncols=2, loc="lower center")
    last = table.plastic_steps.max()
    plots.dots(axes["b"], table[table.plastic_steps == last], "comparison", "bits")
    axes["b"].set(title=f"After {last:,} steps", ylabel="", ylim=(-0.2, None))

    ax, priors = axes["c"], tables["priors"]
    trained = priors.trained.iloc[0]
    ax.axvline(trained, color=plots.GREY, linestyle=":", linewidth=0.8, label="Trained prior")
    colors = {"SORN": plots.COLORS[0], "No STDP": "black"}
    for network, color in colors.items():
        own = priors[priors.network == network]
        plots.curves(ax, own, "assumed", "bits", label=network, color=color, marker="", capsize=0)
    ax.set(xlabel="P(ABCD) in the mixture of evoked patterns", ylabel="", title="Unequal words")
    ax.legend(loc="upper right", frameon=True, edgecolor="none", framealpha=1)
    return {"divergence": figure}
