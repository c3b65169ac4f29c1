"""A learned sparse code as the input of a SORN.

Földiák's network learns from still images of bars. It then encodes a film in which one bar moves
up, down, left or right, and now and then starts again elsewhere. Each of its 16 units drives its
own pool of a SORN, which self-organizes and is then frozen. A linear readout of the SORN's state
learns to give the pixels of the next frame, and is right when they resemble the true bar more than
any other. The frames just before and at a new start are not scored, as nothing could predict them;
so one frame alone allows 50%, and two allow 100%.

The same is done with raw pixels, each driving its own pool, so that a frame drives as many units as
before. It is also done with two static reservoirs: the SORN as it was before learning, and one
whose thresholds are chosen from a grid, on frames that are kept apart from the test.
"""

import itertools

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

import spikingsorn as ss
from spikingsorn import analysis, coding, plots
from spikingsorn.errors import InputError
from spikingsorn.experiments import Claim, Options, Tables
from spikingsorn.experiments.lecture.criteria import across_seeds, with_control
from spikingsorn.experiments.lecture.pictures import show_tiles, tile_table

SETTINGS = {
    "size": 200,
    "driven": 8,
    "plastic_steps": 50_000,
    "readout_steps": 5000,
    "restart": 0.1,
}
SHORT = {"networks": 2}

BARS = coding.bar_patterns()
# Pairs of T_e_max and T_i_max.
STATIC_THRESHOLDS = list(itertools.product([0.25, 0.5, 0.75, 1.0], [0.5, 1.0, 1.4, 2.0]))
SHOWN_FRAMES = 6


def predict(states: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Return in row t the frame that a readout expects after frame t.

    The readout is fitted to the first third of `states`.
    """
    third = len(states) // 3
    return analysis.fit_readout(states[:third], BARS[shown[1 : third + 1]])(states)


def accuracy(predicted: np.ndarray, shown: np.ndarray, frames: np.ndarray) -> float:
    """Return the share of `frames` that were predicted.

    Such a frame resembles the prediction made one step earlier more than any other bar does.
    """
    return float(np.mean((predicted[frames - 1] @ BARS.T).argmax(axis=1) == shown[frames]))


def measure(seed: int, options: Options) -> Tables:
    size, driven = options["size"], options["driven"]
    plastic, third = options["plastic_steps"], options["readout_steps"]
    if driven % 8 or not 0 < 16 * driven <= size:
        raise InputError(
            f"driven must be a multiple of 8, and at most a sixteenth of size, but it is {driven}"
        )
    random = np.random.RandomState(seed)
    stills, _ = coding.random_bars(3100, random_state=random)
    foldiak = coding.Foldiak(random_state=random).fit(stills)
    length = plastic + 3 * third
    _, film, age = coding.moving_bar(length, restart=options["restart"], random_state=random)
    shown, predictable = film[plastic:], np.flatnonzero(age[plastic:] >= 2)
    tuning, test = predictable[predictable // third == 1], predictable[predictable // third == 2]
    if min(len(tuning), len(test)) < SHOWN_FRAMES:
        raise InputError("too few frames can be predicted: raise readout_steps, or lower restart")

    def network(**thresholds: float) -> ss.Network:
        return ss.Network(options.load_model("lazar2009", size=size, **thresholds), seed=seed)

    def frozen(net: ss.Network, drive: sparse.csr_array) -> np.ndarray:
        run = net.run(drive[plastic:], freeze=net.model.rule_names, progress=False)
        return predict(run["E.x"], shown)

    predictions = {}
    # The film has only 16 different frames, so each is encoded once.
    for name, code, pool in (
        ("code", foldiak.transform(BARS), driven),
        ("pixels", BARS, driven // 8),
    ):
        pools = np.repeat(code, pool, axis=1)
        drive = sparse.csr_array(np.pad(pools, ((0, 0), (0, size - pools.shape[1]))))[film]
        sorn = network()
        sorn.run(drive[:plastic], record=[], progress=False)
        static = (
            frozen(network(T_e_max=T_e, T_i_max=T_i), drive) for T_e, T_i in STATIC_THRESHOLDS
        )
        predictions[name, "frame alone"] = predict(code[shown], shown)
        predictions[name, "static, untuned"] = frozen(network(), drive)
        tuned = max(static, key=lambda predicted: accuracy(predicted, shown, tuning))
        predictions[name, "static, tuned"] = tuned
        predictions[name, "SORN"] = frozen(sorn, drive)

    scores = [(*key, accuracy(predicted, shown, test)) for key, predicted in predictions.items()]
    tables = {"scores": pd.DataFrame(scores, columns=["input", "system", "accuracy"])}
    if seed == options.seed:
        frames = test[:SHOWN_FRAMES]
        expected = {
            system: predictions["code", system][frames - 1] for system in ("SORN", "frame alone")
        }
        tables["frames"] = tile_table(
            now=BARS[shown[frames - 1]], next=BARS[shown[frames]], **expected
        )
    return tables


def _by_seed(tables: Tables) -> pd.DataFrame:
    return tables["scores"].pivot(index="seed", columns=["input", "system"], values="accuracy")


def claims(tables: Tables) -> list[Claim]:
    score = _by_seed(tables)
    alone = score["code", "frame alone"].combine(score["pixels", "frame alone"], max)
    name, lead = "SORN on the code, minus the frame alone", score["code", "SORN"] - alone
    found = across_seeds([(name, lead, Claim.above, 0.25)])
    return with_control(found, name, "the frame alone", analysis.paired_effect(lead))


def notes(tables: Tables) -> list[str]:
    score = _by_seed(tables)
    mean = score["code"].mean()
    found = [
        f"SORN on the code predicts {mean['SORN']:.1%} of the frames; "
        f"the frame alone, {mean['frame alone']:.1%}."
    ]
    for name, system in (
        ("pixels", "SORN"),
        ("code", "static, untuned"),
        ("code", "static, tuned"),
    ):
        lead = score["code", "SORN"] - score[name, system]
        found.append(
            f"Against '{system}' on the {name} ({score[name, system].mean():.1%}), "
            f"it is ahead in {(lead > 0).sum()} "
            f"and behind in {(lead < 0).sum()} of {len(lead)} networks."
        )
    return found


def figures(tables: Tables) -> dict[str, Figure]:
    figure, ax = plots.panels("abA;abB;abC;abD", size=(10.5, 3.9))
    titles = {
        "now": "This frame",
        "next": "The next",
        "SORN": "SORN expects",
        "frame alone": "The frame alone gives",
    }
    for letter, (kind, title) in zip("ABCD", titles.items(), strict=True):
        show_tiles(ax[letter], tables["frames"], kind, title, signed=False, columns=SHOWN_FRAMES)
    for letter, name, title in (
        ("a", "code", "Driven by Földiák's code"),
        ("b", "pixels", "Driven by raw pixels"),
    ):
        scores = tables["scores"][tables["scores"].input == name]
        wrapped = scores.system.str.replace(" ", "\n")
        plots.dots(ax[letter], scores.assign(system=wrapped), "system", "accuracy")
        ax[letter].axhline(0.5, color=plots.GREY, ls=":", lw=0.8)
        ax[letter].set(ylabel="Share of next frames predicted", ylim=(0.3, 1.02), title=title)
    return {"moving-bars": figure}
