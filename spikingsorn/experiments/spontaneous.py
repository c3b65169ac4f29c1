"""Spontaneous activity replays what was learnt.

The protocol follows Lazar, Pipa and Triesch (2011), and Hartmann and others (2015). The network
learns the words ABCD and EFGH for 50,000 steps. Its weights are then frozen, while intrinsic
plasticity stays on: it sees the words for 20,000 more steps, and then nothing for 50,000. Each of
the last 10,000 spontaneous states that is not silent gets the letter of the nearest of the last
2,500 evoked states.

The distance ratio compares that nearest distance with the one after shuffling the state's units.
Coverage is the share of letters that lie in complete words. The control has neither STDP nor
scaling. Its letters follow the probabilities too, so only distances, words and transitions show
learning.

A clock that knew each letter's position but not its word would spell the frequent word too. So the
labels are also shuffled among those of the same position. Memory of the word is claimed against
that null, and at P(ABCD) = 0.5, where guessing the frequent word gains nothing.

At the probability nearest to 0.67, the last 5,000 spontaneous states are also held against 19
surrogates that keep each unit's rate and each step's population count. A network resembles its
input if it beats all of them in nearest distance, divergence and the likeness of correlations.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.pools import undriven_units

SETTINGS = {
    "probability": [0.1, 0.33, 0.5, 0.67, 0.9],
    "plastic_steps": 50_000,
    "evoked_steps": 20_000,
    "spontaneous_steps": 50_000,
}
SHORT = {"probability": [0.33, 0.5, 0.67]}
REVISION = 2
WORDS = ("ABCD", "EFGH")
REVERSED_WORDS = ("DCBA", "HGFE")
LETTERS = "".join(WORDS)
WEIGHT_RULES = ["stdp", "scaling"]
LONGEST_PAUSE = 100
SHOWN_STEPS = 64
TESTED_STEPS = 5_000
SURROGATES = 19


def conditions(options: Options) -> list[dict]:
    probabilities = options["probability"]
    trained = [{"network": "SORN", "probability": probability} for probability in probabilities]
    return [*trained, {"network": "No STDP", "probability": _featured(probabilities)}]


def measure(seed: int, options: Options, network: str, probability: float) -> Tables:
    rng = np.random.default_rng(seed)
    net = ss.Network(options.load_model("hartmann2015"), seed=seed, alphabet=LETTERS)
    plastic = options["plastic_steps"]
    odds = {"ABCD": probability, "EFGH": 1 - probability}
    words = ss.stimuli.words(odds, steps=plastic + options["evoked_steps"], seed=seed)

    frozen = WEIGHT_RULES if network == "No STDP" else []
    net.run(words[:plastic], record=[], freeze=frozen, progress=False)
    _scramble(net, rng)
    evoked = net.run(words[plastic:], freeze=WEIGHT_RULES, progress=False)["E.x"][-2_500:]
    shown = np.array(words.alphabet)[words.symbols[-len(evoked) :]]
    _scramble(net, rng)
    rest = net.run(steps=options["spontaneous_steps"], freeze=WEIGHT_RULES, progress=False)["E.x"]

    match = analysis.match_states(rest[-10_000:], evoked, shown, rng)
    labels, clock = match.labels, analysis.shuffle_words(match.labels, WORDS, seed)
    in_words = sum(len(word) * analysis.count_word(labels, word) for word in WORDS)
    spikes = np.nonzero(rest[-20_000:, undriven_units(net)])
    statistics = {
        "distance_ratio": match.distance_ratio,
        "letter_share": np.isin(labels, list("ABCD")).mean(),
        "word_share": _word_share(labels),
        "coverage": in_words / len(labels),
        "forward": analysis.or_nan(analysis.transition_probability, labels, WORDS),
        "backward": analysis.or_nan(analysis.transition_probability, labels, REVERSED_WORDS),
        "clock_forward": analysis.or_nan(analysis.transition_probability, clock, WORDS),
        "clock_word_share": _word_share(clock),
        "cv": analysis.or_nan(analysis.spike_time_cv, *spikes, dead_time=1, below=LONGEST_PAUSE),
    }
    tables = {"statistics": pd.DataFrame([statistics])}
    if probability != _featured(options["probability"]):
        return tables

    latest = rest[-TESTED_STEPS:]
    tested = analysis.compare_activity(latest, evoked, shown, SURROGATES, seed, progress=False)
    resembles = float(analysis.resembles(tested))
    tables["nulls"] = tested.dropna().reset_index().assign(resembles=resembles)
    tables["transitions"] = _transitions(labels)
    tables["intervals"] = _intervals(*spikes)
    if seed == options.seed and network == "SORN":
        matched = np.full(len(rest[-10_000:]), "")
        matched[match.steps] = match.labels
        tables["example_spikes"] = _example(evoked, shown, rest, matched)
    return tables


def _transitions(labels: np.ndarray) -> pd.DataFrame:
    counts = pd.DataFrame(analysis.transition_counts(labels, LETTERS), columns=list(LETTERS))
    return counts.assign(source=list(LETTERS)).melt("source", var_name="target", value_name="count")


def _intervals(steps: np.ndarray, units: np.ndarray) -> pd.DataFrame:
    intervals, _ = analysis.spike_intervals(steps, units)
    counts = np.bincount(intervals.astype(int), minlength=LONGEST_PAUSE + 1)
    lengths = np.arange(1, LONGEST_PAUSE + 1)
    return pd.DataFrame({"interval": lengths, "count": counts[lengths]})


def _word_share(labels: np.ndarray) -> float:
    first, second = (analysis.count_word(labels, word) for word in WORDS)
    return first / (first + second) if first + second else np.nan


def _featured(probabilities: list[float]) -> float:
    """The probability for which the control is run and the details are kept."""
    return min(probabilities, key=lambda probability: abs(probability - 0.67))


def _scramble(net: ss.Network, rng: np.random.Generator) -> None:
    """Permute the activity, so that a phase does not simply continue the one before."""
    for name in ("E.x", "I.x"):
        net[name] = rng.permutation(net[name])


def _example(
    evoked: np.ndarray, shown: np.ndarray, rest: np.ndarray, matched: np.ndarray
) -> pd.DataFrame:
    """Return a typical stretch of each phase, with the units ranked by their preferred letter."""
    preferred = pd.DataFrame(evoked).groupby(shown).mean().to_numpy().argmax(axis=0)
    order = np.argsort(preferred, kind="stable")
    parts = []
    for phase, states, letters in (
        ("Evoked", evoked, shown),
        ("Spontaneous", rest[-len(matched) :], matched),
    ):
        # Typical means that the share of letters A to D is closest to that of the whole phase.
        shares = np.convolve(np.isin(letters, list("ABCD")), np.ones(SHOWN_STEPS), "valid")
        start = np.abs(shares - shares.mean()).argmin()
        steps, ranks = np.nonzero(states[start : start + SHOWN_STEPS, order])
        spikes = {"phase": phase, "step": steps, "rank": ranks, "letter": letters[start + steps]}
        parts.append(pd.DataFrame(spikes))
    return pd.concat(parts)


def claims(tables: Tables) -> list[Claim]:
    statistics = tables["statistics"]
    mean = statistics.groupby(["network", "probability"]).mean()
    found = []
    if ("SORN", 0.67) in mean.index:
        sorn, control = mean.loc["SORN", 0.67], mean.loc["No STDP", 0.67]
        learnt = Arms(statistics[statistics.probability == 0.67], "SORN", "No STDP")
        nulls = Arms(tables["nulls"], "SORN", "No STDP")
        by_chance = nulls.values("No STDP", "resembles").mean()
        at = "P(ABCD) = 0.67"
        found += [
            learnt.finding(Claim.below, f"{at}: distance ratio", "distance_ratio", 0.6),
            learnt.finding(Claim.above, f"{at}: coverage by whole words", "coverage", 0.4),
            learnt.finding(Claim.above, f"{at}: forward transitions", "forward", 0.7),
            learnt.finding(Claim.below, f"{at}: backward transitions", "backward", 0.05),
            nulls.finding(
                Claim.at_least, f"{at}: share of networks beyond the null", "resembles", 0.9
            ),
            Claim.between(f"{at}: share of letters A to D", sorn.letter_share, 0.7, 0.9),
            Claim.above(f"{at}: share of the word ABCD", sorn.word_share, 0.8),
            Claim.between(f"{at}: CV of the intervals", sorn.cv, 0.7, 1.4),
            Claim.above("No STDP: distance ratio", control.distance_ratio, 0.9),
            Claim.below("No STDP: coverage by whole words", control.coverage, 0.05),
            Claim.at_most("No STDP: share of networks beyond the null", by_chance, 0.2),
        ]
    if ("SORN", 0.5) in mean.index:
        even = statistics.query("network == 'SORN' and probability == 0.5")
        memory = analysis.paired_effect(even.forward, even.clock_forward)
        name = "P(ABCD) = 0.5: memory of the word"
        found.append(Claim.lead(name, "a shuffle that keeps positions", memory, 0.1))
    if ("SORN", 0.33) in mean.index:
        share = mean.letter_share["SORN", 0.33]
        found.append(Claim.between("P(ABCD) = 0.33: share of letters A to D", share, 0.15, 0.33))
    return found


def notes(tables: Tables) -> list[str]:
    sorn = tables["statistics"].query("network == 'SORN'")
    means = sorn.groupby("probability").mean(numeric_only=True)
    return [
        f"P(ABCD) = {probability:g}: "
        f"forward transitions {mean.forward:.2f} and share of ABCD {mean.word_share:.2f}; "
        f"with only the positions kept, {mean.clock_forward:.2f} and {mean.clock_word_share:.2f}."
        for probability, mean in means.iterrows()
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    return {"spontaneous": _replay_figure(tables), "control": _control_figure(tables)}


def _replay_figure(tables: Tables) -> Figure:
    figure, axes = plots.panels("aab;ccd", size=(9.6, 5))
    spikes = tables["example_spikes"]
    for letter, phase, title in (
        ("a", "Evoked", "Evoked activity, and the letters shown"),
        ("c", "Spontaneous", "Spontaneous activity, and the letter of the nearest evoked state"),
    ):
        _draw_example(axes[letter], spikes[spikes.phase == phase], title)

    ax, sorn = axes["b"], tables["statistics"].query("network == 'SORN'")
    ax.plot([0, 1], [0, 1], ":", color=plots.GREY, linewidth=0.8)
    for column, label, color, shift in (
        ("word_share", "Word ABCD", plots.COLORS[0], -0.015),
        ("letter_share", "Letters A to D", "black", 0.015),
    ):
        plots.scatter_medians(ax, sorn, "probability", column, label, color, shift)
    ax.set(xlabel="P(ABCD) during learning", ylabel="Share", title="Each network, and the median")
    ax.legend(loc="upper left")

    _draw_transitions(axes["d"], tables, "SORN").set_title("Spontaneous transitions")
    return figure


def _control_figure(tables: Tables) -> Figure:
    figure, axes = plots.panels("abc;dee", size=(9.6, 5))
    statistics = tables["statistics"]
    featured = statistics[statistics.probability == tables["transitions"].probability.iloc[0]]
    plots.dots(axes["a"], featured, "network", "distance_ratio")
    axes["a"].set(ylabel="Distance ratio", ylim=(0, 1.05))
    plots.dots(axes["b"], featured, "network", "coverage")
    axes["b"].set(ylabel="Coverage by whole words", ylim=(0, 1.05))
    _draw_transitions(axes["c"], tables, "No STDP").set_title("Transitions without STDP")

    ax = axes["d"]
    for network, intervals in tables["intervals"].groupby("network", sort=False):
        counts = intervals.groupby("interval")["count"].sum()
        ax.semilogy((counts / counts.sum()).loc[:32], ".-", linewidth=0.6, label=network)
    ax.set(xlabel="Spontaneous interval (steps)", ylabel="Share of intervals")
    ax.set(xticks=range(0, 33, 4), ymargin=0.2)
    ax.legend(ncols=2, loc="upper right")

    ax, sorn = axes["e"], statistics[statistics.network == "SORN"]
    for column, label, color, shift in (
        ("forward", "SORN", plots.COLORS[0], -0.01),
        ("clock_forward", "Only positions kept", plots.GREY, 0.01),
    ):
        plots.scatter_medians(ax, sorn, "probability", column, label, color, shift)
    ax.set(xlabel="P(ABCD) during learning", ylabel="Forward transitions")
    ax.set_title("Memory of the word")
    ax.legend()
    return figure


def _draw_example(ax: Axes, spikes: pd.DataFrame, title: str) -> None:
    colors = {
        letter: color for word, color in zip(WORDS, plots.COLORS, strict=False) for letter in word
    }
    plots.spikes(ax, spikes.step, spikes["rank"], list(spikes.letter.map(colors)), size=3)
    above = ax.get_xaxis_transform()
    for step, letter in spikes.groupby("step").letter.first().items():
        ax.text(step, 1.01, letter, color=colors[letter], ha="center", fontsize=7, transform=above)
    ax.set(xlim=(-1, SHOWN_STEPS), ylabel="Units, by preferred letter")
    ax.set_title(title, pad=13)


def _draw_transitions(ax: Axes, tables: Tables, network: str) -> Axes:
    own = tables["transitions"][tables["transitions"].network == network]
    counts = own.pivot_table("count", "source", "target", aggfunc="sum")
    return plots.transitions(ax, counts, LETTERS)
