"""Neuronal avalanches in the five-rule SORN (Del Papa, Priesemann and Triesch 2017).

The network self-organizes on noise alone for two million steps, and is recorded for one million. An
avalanche is a run of steps in which more units are active than half the mean, rounded; its size is
the activity above that level. Power laws are fitted to durations from 6 to 60 (exponent α) and to
sizes from 10 to 1,500 (τ), and γ is the log-log slope of mean size against duration.

Each network is then frozen, with its noise left on. The controls start from random wiring, and have
intrinsic plasticity alone, no plasticity, or all rules under a hundred times or a tenth of the
noise variance. The last has as long to self-organize as SORN. Every arm is pooled over its
networks, and judged by the likelihood of its sizes under a power law, over that under an
exponential. Intervals come from resampling the networks. Pooling alone raises γ, as the more active
networks have the longer avalanches, so γ is only reported. Weak noise gives sizes with two humps,
which an exponential fits still worse than a power law, so that arm is judged by its KS distance
from the power law.

Input is one of ten random symbols per step, each of which makes four units fire. It is switched on
in 100 copies of the network, taken at different times, and the avalanches that begin in its first
20 steps are counted. The same copies without input are the control. After 200,000 steps with input,
avalanches are recorded again. These three arms keep the level that the network had before the
input.

The exponents belong to the pool of all networks, since single networks differ widely, so they are
claimed only for ten or more. These are signatures of criticality and no proof: the critical
relation γ = (α − 1) / (τ − 1) is missed.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.family.distributions import draw_tally, fit, tally
from spikingsorn.experiments.family.settings import check_lengths

SETTINGS = {
    "settling_steps": 2_000_000,
    "recorded_steps": 1_000_000,
    "control_steps": 200_000,
    "onsets": 100,
}
SHORT = {"recorded_steps": 300_000, "control_steps": 50_000, "onsets": 30}
REVISION = 2

DURATION_WINDOW, SIZE_WINDOW = (6, 60), (10, 1_500)
SMALLEST_POOL = 10
CONTROLS = ("IP only", "Static", "Strong noise", "Weak noise")
INPUT_ARMS = ("No onset", "Input onset", "Adapted to input")
INPUT = {"pool_size": 4, "pools": "overlapping", "drive": 1e8}
SYMBOLS = "ABCDEFGHIJ"
ONSET_STEPS, FOLLOWED_STEPS = 20, 1_000
PUBLISHED_GAMMA = 1.3

# The duration and the size of each avalanche.
type Avalanches = tuple[np.ndarray, np.ndarray]


def activity(
    net: ss.Network,
    steps: int,
    active_rules: Collection[str],
    stimulus: ss.stimuli.Stimulus | None = None,
) -> np.ndarray:
    """Run with only `active_rules`; return the number of active units in each step."""
    frozen = [rule for rule in net.model.rule_names if rule not in active_rules]
    run = net.run(stimulus, steps=steps, freeze=frozen, progress=False)
    return np.bitwise_count(run.packed("E.x")).sum(axis=1)


def avalanches(active: np.ndarray, level: int | None = None) -> Avalanches:
    """Return each avalanche's duration and size above `level`, or half the mean activity."""
    return analysis.find_avalanches(active, round(active.mean() / 2) if level is None else level)


def early_avalanches(active: np.ndarray, level: int) -> Avalanches:
    """Return those that begin within `ONSET_STEPS`.

    The first entry of `active` is the step before the onset.
    """
    quiet = np.flatnonzero(active[ONSET_STEPS:] <= level)
    return avalanches(active[: ONSET_STEPS + quiet[0] + 1] if len(quiet) else active, level)


def under_input(net: ss.Network, level: int, options: Options) -> dict[str, Avalanches]:
    """Return the avalanches of the three `INPUT_ARMS`."""
    every_rule, brief = net.model.rule_names, options["control_steps"]
    symbols = ss.stimuli.random_symbols(SYMBOLS, brief)
    early: dict[str, list] = {"No onset": [], "Input onset": []}
    for _ in range(options["onsets"]):
        before = activity(net, FOLLOWED_STEPS, every_rule)[-1]
        for name, stimulus in zip(early, (None, symbols), strict=True):
            after = activity(net.copy(), FOLLOWED_STEPS, every_rule, stimulus)
            early[name].append(np.array(early_avalanches(np.r_[before, after], level)))
    found = {name: tuple(np.hstack(parts)) for name, parts in early.items()}
    net.run(symbols, record=[], progress=False)
    adapted = activity(net, brief, every_rule, symbols)
    return found | {"Adapted to input": avalanches(adapted, level)}


def measure(seed: int, options: Options) -> Tables:
    check_lengths(options)
    net = ss.Network(options.load_model("delpapa2017", **INPUT), seed=seed, alphabet=SYMBOLS)
    every_rule, brief = net.model.rule_names, options["control_steps"]
    controls = {name: net.copy() for name in CONTROLS}
    controls["Strong noise"]["noise_variance"] = 100 * net["noise_variance"]
    controls["Weak noise"]["noise_variance"] = net["noise_variance"] / 10

    net.run(steps=options["settling_steps"], record=[], progress=False)
    grown = activity(net, options["recorded_steps"], every_rule)
    found = {
        "SORN": avalanches(grown),
        "Frozen": avalanches(activity(net.copy(), brief, ["noise"])),
    }
    active_rules = (["noise", "ip"], ["noise"], every_rule, every_rule)
    for name, rules in zip(CONTROLS, active_rules, strict=True):
        settling = options["settling_steps"] if name == "Weak noise" else brief
        activity(controls[name], settling, rules)
        found[name] = avalanches(activity(controls[name], brief, rules))
    found |= under_input(net, round(grown.mean() / 2), options)

    by_duration, by_size = [], []
    for name, (durations, sizes) in found.items():
        mean_size = pd.Series(sizes).groupby(durations).mean().to_numpy()
        by_duration.append(tally(durations).assign(mean_size=mean_size, network=name))
        by_size.append(tally(sizes).assign(network=name))
    return {"durations": pd.concat(by_duration), "sizes": pd.concat(by_size)}


def summarize(tables: Tables) -> Tables:
    return {
        "pooled": _exponents(tables, ["network"]),
        "single": _exponents(tables, ["network", "seed"]),
    }


def _exponents(tables: Tables, by: list[str]) -> pd.DataFrame:
    rows, all_sizes = [], dict(iter(tables["sizes"].groupby(by)))
    for key, durations in tables["durations"].groupby(by, sort=False):
        sizes = fit(all_sizes[key], SIZE_WINDOW)
        gamma = analysis.or_nan(
            analysis.size_exponent,
            durations.value,
            durations.mean_size,
            *DURATION_WINDOW,
            counts=durations.number,
        )
        alpha = fit(durations, DURATION_WINDOW).exponent
        rows.append((*key, alpha, sizes.exponent, gamma, sizes.llr))
    return pd.DataFrame(rows, columns=[*by, "alpha", "tau", "gamma", "llr"])


def size_effect(tables: Tables, measure: str, treated: str, control: str) -> analysis.Effect:
    """Return the "llr", "ks" or "exponent" of one arm's pooled sizes minus another's."""
    sizes = tables["sizes"]
    seeds = pd.Index(sizes.seed.unique())
    fitted = sizes[sizes.value.between(*SIZE_WINDOW)]

    def of_pool(name: str, weights: np.ndarray) -> float:
        arm = fitted[fitted.network == name]
        pool = arm.assign(number=arm.number * weights[seeds.get_indexer(arm.seed)])
        return getattr(fit(pool, SIZE_WINDOW), measure)

    def difference(weights: np.ndarray) -> float:
        return of_pool(treated, weights) - of_pool(control, weights)

    return analysis.pooled_effect(difference, len(seeds), resamples=200)


def claims(tables: Tables) -> list[Claim]:
    arms = ["SORN", "Frozen", *CONTROLS, *INPUT_ARMS]
    pooled = tables["pooled"].set_index("network").reindex(arms)
    found = [
        Claim.below(f"{name}: size likelihood over an exponential", pooled.llr[name], 0)
        for name in CONTROLS[:2]
    ]
    if tables["single"].seed.nunique() < SMALLEST_POOL:
        return found
    for name, control in (
        ("SORN", "IP only"),
        ("Frozen", "Static"),
        ("Adapted to input", "IP only"),
    ):
        likely = Claim.above(f"{name}: size likelihood over an exponential", pooled.llr[name], 0.1)
        found.append(likely.against(control, size_effect(tables, "llr", name, control)))
    lost = size_effect(tables, "llr", "SORN", "Strong noise")
    misfit = size_effect(tables, "ks", "Weak noise", "SORN")
    flatter = size_effect(tables, "exponent", "No onset", "Input onset")
    return [
        *found,
        Claim.lead("Size likelihood, SORN minus strong noise", "Strong noise", lost),
        Claim.lead("KS distance from the power law, weak noise minus SORN", "SORN", misfit),
        Claim.lead("Fall of τ at the onset of input", "the same steps without input", flatter),
        Claim.between("SORN: duration exponent α", pooled.alpha["SORN"], 1.0, 1.8),
        Claim.between("SORN: size exponent τ", pooled.tau["SORN"], 1.0, 1.5),
    ]


def notes(tables: Tables) -> list[str]:
    sorn, single = (tables[name].query("network == 'SORN'") for name in ("pooled", "single"))
    found = [
        *tables["pooled"].to_string(index=False, float_format="{:.2f}".format).splitlines(),
        f"Single networks give α from {single.alpha.min():.2f} to {single.alpha.max():.2f}, "
        f"and τ from {single.tau.min():.2f} to {single.tau.max():.2f}.",
        f"SORN's γ is {sorn.gamma.mean():.2f}. The published value is {PUBLISHED_GAMMA}, "
        f"and criticality predicts {((sorn.alpha - 1) / (sorn.tau - 1)).mean():.2f}.",
    ]
    if len(single) < SMALLEST_POOL:
        found.append(
            "Only the controls are checked: "
            f"SORN's exponents need a pool of {SMALLEST_POOL} networks."
        )
    return found


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;def", size=(9.6, 5.8))
    durations, sizes = (tables[key].query("network == 'SORN'") for key in ("durations", "sizes"))
    draw_tally(axes["a"], durations, DURATION_WINDOW)
    axes["a"].set(xlabel="Duration (steps)", title="SORN, all networks pooled")
    draw_tally(axes["b"], sizes, SIZE_WINDOW)

    spikes = durations.mean_size * durations.number
    totals = durations.assign(total=spikes).groupby("value")[["total", "number"]].sum()
    mean_size = totals.total / totals.number
    gamma = tables["pooled"].set_index("network").gamma.get("SORN", np.nan)
    axes["c"].loglog(mean_size.loc[: 2 * max(DURATION_WINDOW)], ".", label=f"γ = {gamma:.2f}")
    axes["c"].set(xlabel="Duration (steps)", ylabel="Mean size")
    axes["c"].legend()

    for letter, title, arms in (
        ("d", "Frozen, and random wiring", ("Frozen", *CONTROLS[:2])),
        ("e", "Other noise", CONTROLS[2:]),
        ("f", "Input", INPUT_ARMS),
    ):
        ax = axes[letter]
        for name, color in zip(arms, plots.COLORS[1:], strict=False):
            own = tables["sizes"][tables["sizes"].network == name]
            draw_tally(ax, own, color=color, label=name, ls="-", lw=0.7, markersize=3)
        draw_tally(ax, sizes, color=plots.COLORS[0], label="SORN", ls="-", lw=2, markersize=0)
        ax.set_title(title)
    for letter in "bdef":
        axes[letter].set_xlabel("Size (spikes above the level)")
    return {"avalanches": figure}
