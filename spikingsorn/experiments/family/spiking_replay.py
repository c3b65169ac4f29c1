"""The spiking SORN replays what it has learnt, once its noise is lowered.

No publication predicts this. Miner and Triesch's network of 400 excitatory neurons grows for 100 s.
It then hears the words ABCD and EFGH for 200 s. A letter is 20 ms of Poisson input to its own 20
neurons, and 160 to 280 ms of silence follow each word. Its wiring and weights are then frozen,
while intrinsic and short-term plasticity go on. It hears the words for 30 s more, and then nothing.
The membrane noise is set to one of several levels, the thresholds settle for 50 s, and 60 s are
recorded. The control is the same grown network, frozen before it hears any word. The levels are
compared at P(ABCD) = 0.67, and the probabilities at a noise of 0.5 mV.

An event is 40 spikes of a word's 80 neurons within 30 ms. It is a replay if the median spike times
of the four pools are in the word's order, which one event in 24 would be by chance.

Two further tests are not told the pools, and would suit a recording. One takes each neuron's
latency in the heard words as a template, and correlates it with the order of firing in each
population burst at rest, against shuffled templates. The other finds assemblies in the evoked
activity, in bins of 20 ms, and measures their strength at rest.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.family.settings import check_lengths
from spikingsorn.experiments.family.spiking import (
    GAP,
    LETTER,
    WEIGHT_RULES,
    Spikes,
    grow_listener,
    mean_rate,
    run_for,
)
from spikingsorn.experiments.spontaneous import LETTERS, WORDS

SETTINGS = {
    "networks": 6,
    "probability": [0.33, 0.5, 0.67, 0.9],
    "rest_noise_mv": [0.25, 0.5, 0.75, 1.0, 2.24],
    "growth_seconds": 100,
    "training_seconds": 200,
    "evoked_seconds": 30,
    "settling_seconds": 50,
    "spontaneous_seconds": 60,
    "input_rate": "1000 Hz",
}
SHORT = {"networks": 1, "probability": [0.67], "rest_noise_mv": [0.5]}
REVISION = 2

FEATURED_PROBABILITY, FEATURED_NOISE = 0.67, 0.5
EVENT_SPIKES, EVENT_WINDOW = 40, 0.03
BURST_BIN = 0.005  # s
SURROGATES = 49
SHOWN = 0.12  # s


def measure(seed: int, options: Options) -> Tables:
    check_lengths(options, evoked_seconds=5)
    grown = grow_listener(seed, options, LETTERS)
    featured = _nearest(options["probability"], FEATURED_PROBABILITY)
    arms = [("SORN", probability) for probability in options["probability"]]
    arms.append(("No STDP", featured))
    parts: dict[str, list[pd.DataFrame]] = {}
    for network, probability in arms:
        in_depth = probability == featured
        tables = _train_and_rest(grown.copy(), options, network, probability, in_depth)
        for key, table in tables.items():
            parts.setdefault(key, []).append(table.assign(network=network, probability=probability))
    return {key: pd.concat(tables) for key, tables in parts.items()}


def _train_and_rest(
    net: ss.Network, options: Options, network: str, probability: float, in_depth: bool
) -> Tables:
    training = round(options["training_seconds"] / LETTER)
    tested = round(options["evoked_seconds"] / LETTER)
    odds = dict(zip(WORDS, (probability, 1 - probability), strict=True))
    words, hold = ss.stimuli.words(odds, training + tested, net.seed, GAP), round(LETTER / net.dt)
    frozen = [] if network == "SORN" else WEIGHT_RULES
    run_for(net, options["training_seconds"], words[:training].hold(hold), freeze=frozen)
    heard = words[training:]
    evoked = _spikes(net, options["evoked_seconds"], heard.hold(hold))
    letter = np.full(len(net["E.V"]), -1)
    for number, name in enumerate(LETTERS):
        letter[net.pools[name]] = number

    tables, rows, seconds = {}, [], options["spontaneous_seconds"]
    featured = _nearest(options["rest_noise_mv"], FEATURED_NOISE)
    for noise in options["rest_noise_mv"] if in_depth else [featured]:
        resting = net.copy()
        resting["sigma"] = f"{noise} mV"
        run_for(resting, options["settling_seconds"], freeze=WEIGHT_RULES)
        times, units = rest = _spikes(resting, seconds)
        events = find_events(times, letter[units])
        rate = mean_rate(times, len(letter), seconds) / net["target_rate"]
        rows.append({"noise": noise, "rate": rate} | _count_replays(events, seconds))
        if in_depth and noise == featured:
            tables["blind"] = _blind_tests(rest, evoked, heard, len(letter), seconds, net.seed)
            if network == "SORN" and net.seed == options.seed:
                tables["example_spikes"] = _example(rest, evoked, events, heard, letter)
    if in_depth:
        tables["pools"] = _pool_weights(net, letter)
    return tables | {"rest": pd.DataFrame(rows)}


def _pool_weights(net: ss.Network, letter: np.ndarray) -> pd.DataFrame:
    """Return the mean weight in mV from each letter's pool to each other."""
    members = letter == np.arange(len(LETTERS))[:, None]
    weights = 1e3 * analysis.group_weights(net.weights("E_to_E"), members)
    pairs = [
        (LETTERS[source], LETTERS[target], w) for (target, source), w in np.ndenumerate(weights)
    ]
    return pd.DataFrame(pairs, columns=["source", "target", "weight"])


def _nearest(values: list[float], wanted: float) -> float:
    return min(values, key=lambda value: abs(value - wanted))


def _spikes(net: ss.Network, seconds: int, stimulus: ss.stimuli.Stimulus | None = None) -> Spikes:
    """Run with frozen weights; return the spikes, timed from the start."""
    start = net.step_count * net.dt
    times, units = run_for(net, seconds, stimulus, "E.spikes", WEIGHT_RULES).spike_times()
    return times - start, units


def find_events(times: np.ndarray, letters: np.ndarray) -> pd.DataFrame:
    """Return each event's word, time, direction and delay.

    The direction is 1, −1 or 0, and the delay is the mean from a letter to the next. `letters` has
    the place in `LETTERS` of each spike's pool, or −1.
    """
    rows = []
    for word in WORDS:
        members = [LETTERS.index(letter) for letter in word]
        own = np.isin(letters, members)
        spikes, pools = times[own], letters[own]
        ends = np.searchsorted(spikes, spikes + EVENT_WINDOW, side="right")
        free = 0
        for first in np.flatnonzero(ends - np.arange(len(spikes)) >= EVENT_SPIKES):
            if first < free:
                continue
            # The first window with enough spikes ends inside the burst, so take the fullest of
            # those that overlap it.
            first += np.argmax(ends[first : ends[first]] - np.arange(first, ends[first]))
            free = ends[first]
            by_pool = [spikes[first:free][pools[first:free] == member] for member in members]
            medians = [np.median(fired) if len(fired) else np.nan for fired in by_pool]
            delays = np.diff(medians)
            direction = int((delays > 0).all()) - int((delays < 0).all())
            rows.append((word, medians[0], direction, delays.mean()))
    return pd.DataFrame(rows, columns=["word", "time", "direction", "delay"])


def _count_replays(events: pd.DataFrame, seconds: int) -> dict[str, float]:
    replays, per_minute = events[events.direction == 1], 60 / seconds
    return {
        "events": per_minute * len(events),
        "replays": per_minute * len(replays),
        "reversed": per_minute * (events.direction == -1).sum(),
        "first_word": per_minute * (replays.word == WORDS[0]).sum(),
        "ms_per_letter": 1e3 * replays.delay.median() if len(replays) else np.nan,
    }


def _blind_tests(
    rest: Spikes, evoked: Spikes, words: ss.stimuli.Stimulus, size: int, seconds: int, seed: int
) -> pd.DataFrame:
    onsets = np.flatnonzero(words.position == 0)[:-1]
    trials = LETTER * np.column_stack([onsets, onsets + len(WORDS[0])])
    templates = analysis.latency_templates(*evoked, trials, words.word[onsets])
    finely_binned = analysis.bin_spikes(*rest, BURST_BIN, size=size, stop=seconds)
    bursts = BURST_BIN * analysis.population_events(finely_binned)
    replay = analysis.rank_order_replay(*rest, bursts, templates, SURROGATES, seed, progress=False)
    forward, reverse = (replay.table.value - replay.table.null)[["forward", "reverse"]]

    assemblies = analysis.find_assemblies(analysis.bin_spikes(*evoked, LETTER, size=size), seed)
    binned = analysis.bin_spikes(*rest, LETTER, size=size, stop=seconds)
    strength = analysis.reactivation(assemblies, binned).mean()
    return pd.DataFrame([{"forward": forward, "reverse": reverse, "reactivation": strength}])


def _example(
    rest: Spikes,
    evoked: Spikes,
    events: pd.DataFrame,
    words: ss.stimuli.Stimulus,
    letter: np.ndarray,
) -> pd.DataFrame:
    """Return the first word as it is heard, and its replay of median speed.

    The neurons are ranked by their pool.
    """
    heard = np.flatnonzero((words.position == 0) & (words.word == 0))
    replays = events[(events.word == WORDS[0]) & (events.direction == 1)].sort_values("delay")
    rank = np.argsort(np.argsort(np.where(letter < 0, len(LETTERS), letter), kind="stable"))
    parts = []
    phases = {"Heard": (evoked, LETTER * heard), "At rest": (rest, replays.time.to_numpy())}
    for phase, ((times, units), starts) in phases.items():
        ms = 1e3 * (times - (starts[len(starts) // 2] if len(starts) else 0))
        spikes = pd.DataFrame(
            {"phase": phase, "ms": ms, "rank": rank[units], "pool": letter[units]}
        )
        parts.append(spikes[(np.abs(ms) < 1e3 * SHOWN) & spikes.pool.between(0, len(WORDS[0]) - 1)])
    return pd.concat(parts)


def _featured_rest(tables: Tables) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows of the featured probability, and SORN's at the featured noise level."""
    rest = tables["rest"].assign(share=tables["rest"].first_word / tables["rest"].replays)
    by_noise = rest[rest.probability == tables["blind"].probability.iloc[0]]
    noise = _nearest(list(rest.noise), FEATURED_NOISE)
    return by_noise, rest[(rest.noise == noise) & (rest.network == "SORN")]


def claims(tables: Tables) -> list[Claim]:
    by_noise, by_probability = _featured_rest(tables)
    rest = by_noise[by_noise.noise == by_probability.noise.iloc[0]]
    sorn, blind = rest[rest.network == "SORN"], Arms(tables["blind"], "SORN", "No STDP")
    onward = analysis.paired_effect(sorn.replays, sorn["reversed"])
    found = [
        Arms(rest, "SORN", "No STDP").finding(Claim.above, "Replays per minute", "replays", 20),
        Claim.lead("Forward minus reversed events per minute", "the reversed order", onward),
        blind.finding(
            Claim.above,
            "Share of bursts in the heard order, beyond shuffled templates",
            "forward",
            0.3,
        ),
        blind.lead("Strength of the evoked assemblies at rest, SORN minus no STDP", "reactivation"),
    ]
    for network, rates in rest.groupby("network", sort=False).rate:
        name = f"{network}: spontaneous rate over its target"
        found.append(Claim.between(name, rates.mean(), 0.95, 1.05))
    if by_probability.probability.nunique() > 1:
        shares = by_probability.pivot(index="seed", columns="probability", values="share")
        slopes = [
            np.cov(shares.columns, row)[0, 1] / np.var(shares.columns, ddof=1)
            for row in shares.to_numpy()
        ]
        slope = analysis.paired_effect(slopes)
        name = "Slope of ABCD's share of replays on its probability"
        prior = Claim.lead(name, "no dependence", slope)
        cause = (
            "Intrinsic plasticity gives every pool the same rate, "
            "and both words' chains are about as strong."
        )
        found.append(prior.not_reproduced(cause))
    return found


def notes(tables: Tables) -> list[str]:
    by_noise, by_probability = _featured_rest(tables)
    found = []
    means = by_noise.groupby(["network", "noise"], sort=False).mean()
    for (network, noise), mean in means.iterrows():
        speed = f", at {mean.ms_per_letter:.1f} ms a letter" if mean.replays else ""
        found.append(
            f"{network}, {noise:g} mV: "
            f"{mean.events:.1f} events a minute, {mean.replays:.1f} in order{speed}."
        )
    shares = by_probability.groupby("probability").share.mean()
    listed = ", ".join(f"{share:.2f} at {probability:g}" for probability, share in shares.items())
    chains = tables["pools"].query("network == 'SORN'").pivot_table("weight", "source", "target")
    first, second = (np.mean([chains.at[pair] for pair in pairwise(word)]) for word in WORDS)
    return [
        *found,
        f"ABCD's share of the replays, by its probability: {listed}.",
        f"At {by_noise.probability.iloc[0]:g}, "
        f"the weight to the next pool is {first:.2f} mV in ABCD "
        f"and {second:.2f} mV in EFGH.",
    ]


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc;def", size=(10.4, 5.8))
    spikes = tables["example_spikes"]
    heard, replay = spikes[spikes.phase == "Heard"], spikes[spikes.phase == "At rest"]
    _draw_example(axes["a"], heard, "Hearing ABCD", (-20, 100))
    _draw_example(axes["b"], replay, "At rest, on the same scale", (-20, 100))
    _draw_example(axes["c"], replay, "That replay enlarged, with the medians", (-4, 9))
    medians = replay[replay.ms.abs() < 1e3 * EVENT_WINDOW / 2].groupby("pool").ms.median()
    heights = axes["c"].get_yticks()[medians.index]
    axes["c"].plot(medians, heights, "-", color="black", linewidth=0.8, zorder=0)

    by_noise, by_probability = _featured_rest(tables)
    ax, networks = axes["d"], by_noise.groupby("network", sort=False)
    for (network, own), color in zip(networks, plots.COLORS, strict=False):
        plots.scatter_medians(ax, own, "noise", "replays", network, color)
    ax.set(xlabel="Noise at rest (mV)", ylabel="Replays per minute", title="Replay needs low noise")
    ax.legend()

    ax = axes["e"]
    ax.plot([0, 1], [0, 1], ":", color=plots.GREY, linewidth=0.8, label="The prior")
    plots.scatter_medians(ax, by_probability, "probability", "share", "SORN", plots.COLORS[0])
    ax.set(xlabel="P(ABCD) during learning", ylabel="ABCD's share of the replays")
    ax.set_title("Which word")
    ax.legend()

    weights = tables["pools"].query("network == 'SORN'").pivot_table("weight", "source", "target")
    plots.matrix(axes["f"], weights, "Mean weight (mV)", LETTERS, LETTERS, vmin=0)
    axes["f"].set(xlabel="To pool", ylabel="From pool", title="The learnt chains")
    return {"spiking-replay": figure}


def _draw_example(ax: Axes, spikes: pd.DataFrame, title: str, limits: tuple[int, int]) -> None:
    colors = [plots.COLORS[pool] for pool in spikes.pool]
    plots.spikes(ax, spikes.ms, spikes["rank"], colors, size=12)
    pool_size = np.ceil((spikes["rank"] + 1) / (spikes.pool + 1)).max() if len(spikes) else 1
    edges = pool_size * np.arange(len(WORDS[0]) + 1) - 0.5
    ax.set_yticks([(low + high) / 2 for low, high in pairwise(edges)], list(WORDS[0]))
    ax.set(xlabel="Time (ms)", ylabel="Neurons, by pool", title=title)
    ax.set(xlim=limits, ylim=(edges[0], edges[-1]))
