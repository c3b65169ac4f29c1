"""The SORN's equations with dense matrices: the engine's oracle, which shares no code with it."""

import numpy as np


def literal_sorn(net, drive, freeze=()):
    """Return x, y, the pseudo-state, and the final thresholds and weights, under some drive."""
    p = net.model.parameters
    stored = net.weights("E_to_E").tocoo()
    exists = np.zeros(stored.shape, bool)
    exists[stored.row, stored.col] = True
    W_EE, W_EI, W_IE = (net.weights(name).toarray() for name in ("E_to_E", "I_to_E", "E_to_I"))
    x, y, T_E, T_I = net["E.x"], net["I.x"], net["E.T"], net["I.T"]
    rows = []
    for v in drive:
        r = W_EE @ x - W_EI @ y - T_E
        x_new = 1.0 * (r + v > 0)
        y = 1.0 * (W_IE @ (x_new if p["inhibition"] == "same-step" else x) - T_I > 0)
        if "ip" not in freeze:
            T_E += p["eta_ip"] * (x_new - p["target_rate"])
        if "stdp" not in freeze:
            timing = np.outer(x_new, x)
            W_EE = np.clip(W_EE + p["eta_stdp"] * exists * (timing - timing.T), 0, 1)
        if "scaling" not in freeze:
            sums = W_EE.sum(axis=1, keepdims=True)
            W_EE /= np.where(sums > 0, sums, 1)
        x = x_new
        rows.append((x > 0, y > 0, r > 0))
    return *(np.array(column) for column in zip(*rows, strict=True)), T_E, W_EE


def drive_of(net, stimulus):
    """Return the array of drive that a stimulus of symbols amounts to."""
    table = np.zeros((len(stimulus.alphabet) + 1, len(net["E.T"])))
    for code, symbol in enumerate(stimulus.alphabet):
        table[code, net.pools[symbol]] = net.model.parameters["drive"]
    return table[stimulus.symbols]
