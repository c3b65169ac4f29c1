"""What a comparison does and does not show, and how it was made, in plain words."""

import numpy as np

from spikingsorn.analysis.comparison import LEVEL, STATE_MEASURES, Comparison, resembles
from spikingsorn.analysis.description import drift, shown_in_blocks
from spikingsorn.analysis.session import Session

# What to say of each measure if it beats its null, if it does not, and if it is undefined.
_STATEMENTS = {
    "distance": (
        "States at rest lie nearer to evoked states than the surrogates' do",
        "States at rest lie no nearer to evoked states than the surrogates' do",
        "The distance to evoked states is undefined",
    ),
    "divergence": (
        "Patterns at rest are distributed more like the evoked ones than the surrogates' are",
        "Patterns at rest are distributed no more like the evoked ones than the surrogates' are",
        "The divergence is undefined",
    ),
    "correlations": (
        "Pairs of units that fire together under stimulation also do so at rest",
        "Correlations at rest are no more like the evoked ones than the surrogates' are",
        "Correlations cannot be compared, because too few pairs of units differ in them",
    ),
    "transitions": (
        "States at rest follow one another in the order of the stimuli",
        "States at rest do not follow one another in the order of the stimuli more than by chance",
        "Transitions cannot be tested: "
        "that takes three or more stimuli that follow one another without a gap",
    ),
    "reactivation": (
        "The assemblies of the evoked activity are active at rest too",
        "The assemblies of the evoked activity are no more active at rest than in the surrogates",
        "Reactivation cannot be tested, because the evoked activity has no assembly",
    ),
    "forward": (
        "Bursts at rest replay the order in which units fire in the trials",
        "Bursts at rest have the trials' order of firing no more often than by chance",
        "Replay within bursts cannot be tested: "
        "that takes bursts of five units with a timed response in the trials",
    ),
    "reverse": (
        "Bursts at rest replay the trials' order backwards",
        "Bursts at rest have the reverse order no more often than by chance",
        "",
    ),
    "fano": (
        "Variability falls at the stimulus's onset",
        "Variability does not fall at the stimulus's onset",
        "Variability at onset cannot be tested: "
        "that takes repeated trials with recorded time just before them",
    ),
}
_NULLS = {
    "coupling": (
        "each bin's population count and each unit's rate, "
        "also at each count and in each part of the session"
    ),
    "marginals": "each bin's population count, and each unit's rate in each part of the session",
    "shuffle": "only each unit's rate",
}


def verdict(comparison: Comparison) -> str:
    """Return the conclusion in one or two sentences."""
    table = comparison.table
    beyond = "firing rates" if comparison.null == "shuffle" else "firing rates and shared gain"
    if 1 / (1 + _surrogates(comparison)) > LEVEL:
        return "There are too few surrogates for any conclusion: a test at the 5% level takes 19."
    if resembles(table):
        return f"Activity at rest resembles the evoked activity by more than {beyond} explain."
    passed = int((table.p[STATE_MEASURES] <= LEVEL).sum())
    if passed:
        return (
            "The evidence is mixed. Of the three measures of resemblance, "
            f"{('one is', 'two are')[passed - 1]} beyond what {beyond} explain, so these data do "
            "not show that rest resembles the evoked activity as a whole."
        )
    return (
        "These data do not show that states at rest resemble the evoked ones "
        f"by more than {beyond} explain."
    )


def findings(comparison: Comparison) -> dict[str, list[str]]:
    """Return a sentence on each measure, and the cautions, under their headings."""
    groups: dict[str, list[str]] = {"Shown": [], "Not shown": [], "Not tested": []}
    for name, row in comparison.table.iterrows():
        beaten, not_beaten, undefined = _STATEMENTS[str(name)]
        numbers = f"({row.value:.3g} against {row.null:.3g}; p = {row.p:.3f})."
        if np.isnan(row.p):
            groups["Not tested"] += [f"{undefined}."] if undefined else []
        elif row.p <= LEVEL:
            groups["Shown"].append(f"{beaten} {numbers}")
        else:
            groups["Not shown"].append(f"{not_beaten} {numbers}")
    groups["Bear in mind"] = _cautions(comparison) + data_cautions(comparison.session)
    return {heading: sentences for heading, sentences in groups.items() if sentences}


def _cautions(comparison: Comparison) -> list[str]:
    cautions = _dominant_pair(comparison) if comparison.table.p["correlations"] <= LEVEL else []
    if (comparison.table.p <= LEVEL).any():
        cautions.append(
            "Resemblance is not learning: fixed wiring, and spikes sorted to the wrong unit, "
            "shape rest and responses alike. To show learning, compare rest before and after it."
        )
        cautions.append(
            f"The {comparison.table.p.count()} p-values are not corrected for their number, and "
            "in a long recording a slight difference is significant. Judge each value by its "
            "distance from its null."
        )
    if comparison.null == "shuffle":
        cautions.append(
            "The time shuffle is a weak control: independent units under one shared gain beat it."
        )
    return cautions


def _dominant_pair(comparison: Comparison) -> list[str]:
    """Say so if one pair of units makes most of the likeness of correlations."""
    measures = comparison.resemblance
    evoked = measures.evoked_correlations[measures.pairs]
    rest = measures.rest_correlations[measures.pairs]
    products = (evoked - evoked.mean()) * (rest - rest.mean())
    if not 0 < products.sum() < 2 * products.max():
        return []
    pair = np.argwhere(measures.pairs)[products.argmax()]
    first, second = (comparison.session.names[unit] for unit in pair)
    return [
        f"Most of the likeness of correlations comes from one pair, the units {first} and {second}."
    ]


def data_cautions(session: Session) -> list[str]:
    """Return what the owner of the data should know of them, whatever the result."""
    cautions = []
    if abs(np.log(max(ratio := drift(session.rest), 1e-9))) > 0.1:
        cautions.append(
            f"Activity at rest is {abs(ratio - 1):.0%} {'higher' if ratio > 1 else 'lower'} in "
            "its last third than in its first."
        )
    if shown_in_blocks(session):
        cautions.append(
            "Each stimulus had a block of its own, "
            "so drift can pass for a difference between stimuli."
        )
    for name, binned in (("rest", session.rest), ("the trials", session.evoked)):
        if binned.silent_steps:
            cautions.append(
                f"{binned.silent_steps:,} bins of {name} lie in long silences of all units. They "
                "were taken for gaps in the recording, and left out."
            )
    return cautions


def data_summary(session: Session, threshold: str | None) -> str:
    """Return what was analysed."""
    rest, evoked, width = session.rest, session.evoked, session.width
    bins = "steps" if width is None else f"bins of {width:g}"
    if width is not None and session.seconds:
        bins = f"bins of {1e3 * width * session.seconds:g} ms"
    events = ""
    if threshold:
        events = f" A unit is active when its trace rises through the threshold of {threshold}."
    return (
        f"{len(session.names):,} units; {len(rest.raster):,} {bins} at rest, in "
        f"{_some(len(rest.epochs), 'epoch')}; {len(evoked.raster):,} in "
        f"{_some(len(np.unique(session.trial)), 'trial')} of "
        f"{_some(len(session.alphabet), 'label')}. All other time counts as unknown.{events}"
    )


def method(comparison: Comparison) -> list[str]:
    """Return the method, for a reviewer."""
    measures = comparison.resemblance
    return [
        f"Each value is held against {_surrogates(comparison):,} surrogates of the activity at "
        f"rest, which keep {_NULLS[comparison.null]}. The p-values are one-sided. The time "
        "shuffle, which keeps only the rates, is listed as a weaker control. Surrogates do not "
        "keep a unit's bursts, so the nulls of distance, correlations, transitions and "
        "reactivation are widened by the autocorrelation of each measure over time.",
        f"All {len(comparison.scores.codes):,} states at rest that are not silent were given the "
        f"label of the nearest evoked state by Hamming distance, among {measures.references:,} "
        "that were drawn anew for each block from all trials. The divergence D(evoked‖rest) is "
        f"the mean over {_some(measures.subsets, 'set')} of {measures.subset_units} units. The "
        "likeness of correlations is Pearson's coefficient over "
        f"{_some(int(measures.pairs.sum()), 'pair')}.",
        "Transitions are changes of label, never across a gap or a long silence. They must beat "
        "both the surrogates and a reordering that keeps each state's dwell time, and the harder "
        "of the two is shown. The order within bursts is Spearman's coefficient between the "
        "units' median spike times and their latencies in the trials, against shuffled "
        "latencies. The mean-matched Fano factor's null is a bootstrap of whole trials, centred "
        "on zero.",
    ]


def _surrogates(comparison: Comparison) -> int:
    return len(comparison.draws["distance"])


def _some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
