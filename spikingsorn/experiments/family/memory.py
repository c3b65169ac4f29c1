"""Fading memory (Del Papa, Priesemann and Triesch 2019).

A SORN with pruning sees 100,000 independent symbols from an alphabet of ten, and is frozen. For
each lag d from 0 to 9, a ridge readout of its state learns on 15,000 steps to name the symbol shown
d steps earlier, and is tested on 5,000 more. The capacity M sums the accuracies over the lags, each
rescaled so that chance is 0 and perfection is 1. One control has intrinsic plasticity only. The
other is static, with thresholds that were tuned for this task.

In the sequence task one random string of 100 symbols repeats, and the readout predicts the next
position in it. The controls nearly solve that too, so it does not show a benefit of STDP.
"""

import string

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spikingsorn as ss
from spikingsorn import analysis, plots
from spikingsorn.experiments import Arms, Claim, Options, Tables
from spikingsorn.experiments.family.settings import check_lengths

SETTINGS = {
    "size": [100, 200, 400],
    "plastic_steps": 100_000,
    "training_steps": 15_000,
    "test_steps": 5_000,
    "string_length": 100,
}
SHORT = {"networks": 3}
REVISION = 2

ALPHABET = string.ascii_lowercase[:10]
LAGS = np.arange(10)
RIDGE = 1.0
# The rules that are frozen while each network self-organizes.
NETWORKS = {
    "SORN": [],
    "IP only": ["stdp", "pruning", "scaling"],
    "Static": ["stdp", "pruning", "scaling", "ip"],
}
STATIC_TUNING = {"T_e_max": 0.75, "T_i_max": 2}


def conditions(options: Options) -> list[dict]:
    return [{"network": network, "size": size} for size in options["size"] for network in NETWORKS]


def measure(seed: int, options: Options, network: str, size: int) -> Tables:
    check_lengths(options, plastic_steps=len(LAGS))
    tuning = STATIC_TUNING if network == "Static" else {}
    model = options.load_model(
        "lazar2009", size=size, pool_size=10, pools="overlapping", initial_activity=0.1, **tuning
    )
    model = model.with_rules(ss.rules.pruning(), before="scaling")
    untrained = ss.Network(model, seed=seed, alphabet=ALPHABET)
    plastic, split = options["plastic_steps"], options["training_steps"]
    rng = np.random.default_rng(seed)
    steps = np.arange(plastic + split + options["test_steps"])

    def states(codes: np.ndarray) -> np.ndarray:
        """Self-organize on the first symbols; return the frozen network's states under the rest."""
        net, stimulus = untrained.copy(), ss.stimuli.sequence(codes, ALPHABET)
        net.run(stimulus[:plastic], record=[], freeze=NETWORKS[network], progress=False)
        return net.run(stimulus[plastic:], freeze=net.model.rule_names, progress=False)["E.x"]

    symbols = rng.integers(len(ALPHABET), size=len(steps))
    x, earlier = states(symbols), symbols[steps[plastic:, None] - LAGS]
    one_hot = np.eye(len(ALPHABET))[earlier[:split]]
    # All lags in one fit.
    readout = analysis.fit_readout(x[:split], one_hot.reshape(split, -1), ridge=RIDGE)
    recalled = readout(x[split:]).reshape(-1, len(LAGS), len(ALPHABET)).argmax(axis=2)
    accuracy, chance = (recalled == earlier[split:]).mean(axis=0), 1 / len(ALPHABET)

    length = options["string_length"]
    repeated = rng.integers(len(ALPHABET), size=length)[steps % length]
    x, following = states(repeated), (steps[plastic:] + 1) % length
    predicted = analysis.classify(x[:split], following[:split], x[split:], ridge=RIDGE)
    scores = {
        "capacity": np.sum((accuracy - chance) / (1 - chance)),
        "string": np.mean(predicted == following[split:]),
    }
    return {
        "accuracy": pd.DataFrame({"lag": LAGS, "accuracy": accuracy}),
        "scores": pd.DataFrame([scores]),
    }


def claims(tables: Tables) -> list[Claim]:
    mean = tables["scores"].groupby(["network", "size"]).mean()
    capacity, found = mean.capacity["SORN"], []
    if 200 in capacity.index:
        scores = tables["scores"].query("size == 200")
        static, ip_only = Arms(scores, "SORN", "Static"), Arms(scores, "SORN", "IP only")
        lag_3 = Arms(tables["accuracy"].query("size == 200 and lag == 3"), "SORN", "Static")
        position = mean.string["SORN", 200]
        found += [
            static.finding(Claim.at_least, "200 units: capacity M", "capacity", 4.1),
            ip_only.lead("200 units: M, SORN minus IP only", "capacity", at_least=0.6),
            lag_3.finding(Claim.at_least, "200 units: accuracy at lag 3", "accuracy", 0.7),
            Claim.at_least("200 units: position in a repeating string", position, 0.98),
        ]
    if len(capacity) > 1:
        rise = capacity.diff().min()
        found.append(Claim.above("Smallest rise of M from one size to the next", rise, 0))
    return found


def figures(tables: Tables) -> dict[str, Figure]:
    figure, axes = plots.panels("abc", size=(9.6, 2.9))
    scores, accuracy = tables["scores"], tables["accuracy"]
    size = min(scores["size"], key=lambda size: abs(size - 200))
    axes["a"].axhline(1 / len(ALPHABET), color=plots.GREY, linestyle=":", linewidth=0.8)
    plots.curves(axes["a"], accuracy[accuracy["size"] == size], "lag", "accuracy", by="network")
    axes["a"].set(xlabel="Lag (steps)", ylabel="Accuracy", ylim=(0, 1.05))
    axes["a"].set_title(f"Past symbols, {size} units")
    plots.curves(axes["b"], scores, "size", "capacity", by="network")
    axes["b"].set(xlabel="Excitatory units", ylabel="Capacity M", xticks=scores["size"].unique())
    axes["b"].set_title("Memory")
    axes["b"].set_ylim(bottom=0)
    plots.dots(axes["c"], scores[scores["size"] == size], "network", "string")
    axes["c"].set(ylabel="Accuracy", ylim=(0, 1.05))
    axes["c"].set_title(f"Position in a repeating string, {size} units")
    return {"memory": figure}
