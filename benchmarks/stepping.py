"""The cost of a step: against the peers, and across models, sizes and modes."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np
from peers import Peer

import spikingsorn as ss

ALPHABET = "abcdef"
LARGEST_DENSE = 2_000  # above this size both E-I projections have 100 inputs per unit
SIZES = (100, 200, 333, 1_000, 1_999, 5_003, 20_000, 100_000)
REPEATS = 5

Row = dict[str, object]


def lazar(size: int, threads: int = 1) -> ss.Network:
    """Return the standard workload's network."""
    model = ss.load_model(
        "lazar2009", size=size, ei_in_degree=None if size <= LARGEST_DENSE else 100
    )
    return ss.Network(model, seed=1, alphabet=ALPHABET, threads=threads)


def symbols(size: int) -> ss.stimuli.Stimulus:
    """Return six random symbols, for as many steps as take a peer a second or two."""
    return ss.stimuli.random_symbols(ALPHABET, max(2_000, 4 * 10**7 // size), seed=2)


def seconds(job: Callable[[], object]) -> float:
    """Return the wall time of one call."""
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def step_time(net: ss.Network, stimulus: ss.stimuli.Stimulus, **options) -> float:
    """Return the microseconds per step of `Network.run`, with its index built as a peer's is."""
    twin = net.copy()
    twin.run(stimulus[:2], record=[])
    return (
        seconds(lambda: twin.run(stimulus[2:], **{"record": []} | options))
        / (len(stimulus) - 2)
        * 1e6
    )


def race(program: str, net: ss.Network, stimulus: ss.stimuli.Stimulus) -> Row:
    """Time a peer and our network in turns, and compare their spike counts."""
    codes = stimulus.symbols if stimulus.alphabet else np.zeros(len(stimulus))
    theirs, ours = [], []
    with closing(Peer(program, net, codes)) as peer:
        for _ in range(REPEATS):
            elapsed, their_counts = peer.run()
            theirs.append(elapsed / len(stimulus) * 1e6)
            ours.append(step_time(net, stimulus))
    our_counts = np.bincount(net.copy().run(stimulus).spike_times()[1], minlength=len(their_counts))
    equal = np.array_equal(our_counts, their_counts)
    spikes = (
        "equal for each unit"
        if equal
        else f"{our_counts.sum() / their_counts.sum():.3f} of the peer's"
    )
    return {
        "ours (µs/step)": min(ours),
        "peer (µs/step)": min(theirs),
        "ratio": min(theirs) / min(ours),
        "spikes": spikes,
    }


def events_per_step(net: ss.Network, stimulus: ss.stimuli.Stimulus) -> float:
    """Return how many synapses carry a spike in the mean step."""
    recording = net.copy().run(stimulus[:20_000], record=["E.x", "I.x"])
    return sum(
        recording[f"{name[0]}.x"].mean(axis=0)[net[f"{name}.i"]].sum()
        for name in ("E_to_E", "E_to_I", "I_to_E")
    )


def sizes(chosen: tuple[int, ...] = SIZES) -> Iterator[Row]:
    """lazar2009 against brian2-expert, on one core"""
    for size in chosen:
        net, stimulus = lazar(size), symbols(size)
        row = race("lazar2009", net, stimulus)
        yield (
            {"units": size}
            | row
            | {"ns/event": row["ours (µs/step)"] * 1e3 / events_per_step(net, stimulus)}
        )


def headline() -> Iterator[Row]:
    """lazar2009 against brian2-expert at three sizes, on one core"""
    return sizes((200, 1_000, 20_000))


def threads() -> Iterator[Row]:
    """lazar2009 on one thread and on two"""
    for size in (20_000, 100_000):
        nets, stimulus = (lazar(size), lazar(size, 2)), symbols(size)
        one, two = np.min(
            [[step_time(net, stimulus) for net in nets] for _ in range(REPEATS)], axis=0
        )
        yield {"units": size, "one thread (µs/step)": one, "two (µs/step)": two, "ratio": one / two}


def grown() -> Iterator[Row]:
    """Grown networks against stock Brian2 at its best case; ours goes on growing and pruning"""
    for name, growing, steps in (
        ("zheng2013", 3_000_000, 200_000),
        ("miner2016", 3_000_000, 200_000),
    ):
        net = ss.Network(name, seed=1)
        net.run(steps=growing, record=[], progress=False)
        yield {"model": name, "E-E synapses": net.weights("E_to_E").nnz} | race(
            name, net, ss.stimuli.signals(steps)
        )


def models() -> Iterator[Row]:
    """Every shipped model, after 200,000 steps (50,000 for the largest)"""
    for name in ss.shipped_models():
        net = ss.Network(name, seed=1)
        words = net.model.stimulus.words
        steps = 200_000 if net.model.input_population.size <= 1_000 else 50_000
        stimulus = ss.stimuli.words(words, steps, seed=2) if words else ss.stimuli.signals(steps)
        net.run(stimulus, record=[], progress=False)
        modes = {
            "plastic": {},
            "frozen": {"freeze": set(net.model.rule_names) - {"noise"}},
            "recording": {"record": None},
        }
        times = {
            mode: min(step_time(net, stimulus[:50_000], **o) for _ in range(REPEATS))
            for mode, o in modes.items()
        }
        yield {"model": name} | {f"{mode} (µs/step)": value for mode, value in times.items()}


def variants() -> Iterator[Row]:
    """lazar2009 when it is changed, relative to the plain model"""
    own_rule = ss.Rule(name="stdp", on="E_to_E", each_step="dw = 0.001 * x_post * (x_old_pre - w)")
    for size in (200, 1_000, 20_000):
        net, stimulus = lazar(size), symbols(size)
        own = ss.Network(net.model.with_rules(own_rule), seed=1, alphabet=ALPHABET)
        off_grid = net.copy()
        for name in ("E_to_I", "I_to_E"):
            off_grid.set_weights(name, net.weights(name) * (1 - 1e-13))
        cases = {
            "plain": (net, {}),
            "frozen": (net, {"freeze": net.model.rule_names}),
            "recording": (net, {"record": None}),
            "a user's rule for STDP": (own, {}),
            "a user's E-I weights": (off_grid, {}),
        }
        times = np.min(
            [[step_time(n, stimulus, **o) for n, o in cases.values()] for _ in range(REPEATS)],
            axis=0,
        )
        yield {"units": size, "plain (µs/step)": times[0]} | dict(
            zip(list(cases)[1:], times[1:] / times[0], strict=True)
        )
