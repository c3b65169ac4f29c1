"""Integrate-and-fire neurons and their rules, against dense equations or closed forms."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

import spikingsorn as ss

SIZE, DT, OFTEN = 30, 1e-4, 400
PATHWAYS = ("E_to_E", "E_to_I", "I_to_E", "I_to_I")


def small(conductance, **parameters):
    """One of two small networks that share out all spiking rules, with the rare ones run often."""
    rules = [ss.rules.pruning(every=OFTEN), ss.rules.periodic_growth(every=OFTEN)]
    if conductance:
        model = ss.load_model("klos2018", refractory_period="2 ms")
        rules += [
            ss.rules.periodic_scaling(total="total_ee * border_post", every=OFTEN),
            ss.rules.vogels_stdp(),
        ]
    else:
        model = ss.load_model("miner2016")
        rules += [ss.rules.periodic_scaling(every=OFTEN), ss.rules.exponential_stdp(gated=True)]
        rules += [ss.rules.adaptation(), ss.rules.poisson_input()]
    inhibitory_learning = {"eta_inh": 0.05} if conductance else {}
    model = model.with_rules(*rules).with_parameters(size=SIZE, **inhibitory_learning)
    return ss.Network(model.with_parameters(**parameters), seed=1, alphabet="a")


def only(net, *rules):
    """Return what to freeze so that just these rules act."""
    return set(net.model.rule_names) - set(rules)


def unwired(conductance, **parameters):
    return small(conductance, fraction_ei=0, fraction_ie=0, fraction_ii=0, **parameters)


def literal_lif(net, conductance, rewards):
    """Simulate `small` without noise, input or growth.

    Return its E spikes, its weights and how many were pruned.
    """
    delay = dict(zip(PATHWAYS, (30, 10, 20, 20) if conductance else (15, 5, 10, 10), strict=True))
    A_plus, A_minus = (0.48, -0.24) if conductance else (0.6e-3, -0.3e-3)
    total = 80 * net["E.border"] if conductance else 0.04
    W = {name: net.weights(name).toarray() for name in PATHWAYS}
    exists, inhibits, pruned = W["E_to_E"] > 0, W["I_to_E"] > 0, 0
    V, V_T = ({p: net[f"{p}.{name}"] for p in "EI"} for name in ("V", "V_T"))
    g = {(source, p): np.zeros(len(V[p])) for source in "EI" for p in "EI"}
    # The spare rows stand for the past.
    spikes = {p: np.zeros((len(rewards) + 100, len(V[p])), bool) for p in "EI"}
    last = {p: np.full(len(V[p]), -1_000) for p in "EI"}
    (a, arrival_trace, firing_trace, z_E), z_I = np.zeros((4, SIZE)), np.zeros(len(V["I"]))
    u, r = np.full(SIZE, 0.04), np.ones(SIZE)
    for step, reward in enumerate(rewards):
        for p in "EI":
            drive = (
                -0.06
                - V[p]
                + net["bias"]
                - (a if p == "E" else 0)
                + g["E", p] * (0 - V[p])
                + g["I", p] * (-0.08 - V[p])
            )
            awake = step - last[p] >= (20 if conductance else 0)
            V[p] += awake * DT / 0.02 * drive
            g["E", p] *= 1 - DT / 0.003
            g["I", p] *= 1 - DT / 0.005
            spikes[p][step] = awake & (V[p] > V_T[p])
            last[p][spikes[p][step]] = step
        a *= 1 - DT / 0.144
        fired = spikes["E"][step]
        arrived = {name: spikes[name[0]][step - delay[name]] for name in PATHWAYS}

        u, r = 0.04 + (u - 0.04) * np.exp(-DT / 2), 1 + (r - 1) * np.exp(-DT / 0.5)
        released = u * r * arrived["E_to_E"]
        u, r = u + 0.04 * (1 - u) * arrived["E_to_E"], r - released
        for name in PATHWAYS:
            source, target = name.split("_to_")
            amount = W[name] @ (released if name == "E_to_E" else arrived[name])
            if conductance:
                g[source, target] += amount
            else:
                V[target] += amount if source == "E" else -amount

        arrival_trace = np.where(arrived["E_to_E"], 1, arrival_trace * np.exp(-DT / 0.015))
        firing_trace *= np.exp(-DT / 0.03)
        for change in (
            A_minus * np.outer(firing_trace, arrived["E_to_E"]),
            A_plus * np.outer(fired, arrival_trace),
        ):
            W["E_to_E"] = np.clip(W["E_to_E"] + reward * exists * change, 0, net["w_max"])
        firing_trace[fired] = 1
        V_T["E"] += 1e-4 * fired - 3e-4 * DT
        if conductance:
            z_E, z_I = z_E * np.exp(-DT / 0.02), z_I * np.exp(-DT / 0.02) + arrived["I_to_E"]
            for change in (np.outer(z_E - 2 * 3 * 0.02, arrived["I_to_E"]), np.outer(fired, z_I)):
                W["I_to_E"] = np.clip(W["I_to_E"] + 0.05 * inhibits * change, 0, 80)
            z_E += fired
        else:
            a += 2.7e-3 * fired

        if (step + 1) % OFTEN == 0:
            weak = exists & (scaled(W["E_to_E"], total) < net["prune_below"])
            exists, pruned = exists & ~weak, pruned + weak.sum()
            W["E_to_E"] = scaled(W["E_to_E"] * exists, total)
        V["E"][fired], V["I"][spikes["I"][step]] = -0.07, -0.06
    return spikes["E"][: len(rewards)], W, pruned


def scaled(weights, total):
    sums = weights.sum(axis=1)
    return weights * (total / np.where(sums > 0, sums, 1))[:, None]


@pytest.mark.parametrize("conductance", [False, True], ids=["current", "conductance"])
def test_every_spike_and_weight_equals_the_equations(conductance):
    rng = np.random.default_rng(0)
    rewards = np.ones(4_000) if conductance else rng.choice([-1, 0, 1, 2], 4_000)
    chosen = ("80 mV", 0.5, 4.5) if conductance else ("30 mV", "1 mV", "2 mV")
    parameters = dict(zip(("bias", "total_ie", "prune_below"), chosen, strict=True))
    net = small(conductance, fraction_ee=0.4, fraction_ei=0.4, fraction_ie=0.5, **parameters)
    spikes, weights, pruned = literal_lif(net, conductance, rewards)
    stimulus = None if conductance else ss.stimuli.signals(reward=rewards)
    run = net.run(
        stimulus, steps=len(rewards), record=["E.spikes", "I.spikes"], freeze=["noise", "growth"]
    )
    assert min(spikes.sum(), len(run.spike_times("I")[0])) > 100
    assert pruned > 3
    np.testing.assert_array_equal(run["E.spikes"], spikes)
    for name in PATHWAYS:
        simulated = net.weights(name).toarray()
        np.testing.assert_allclose(simulated, weights[name], rtol=1e-7, atol=1e-12)


def intervals(net, seconds, freeze):
    """Return the first neuron's intervals in ms, the first of them from the start."""
    times, units = net.run(steps=round(seconds / DT), freeze=freeze).spike_times()
    return 1e3 * np.diff(times[units == 0], prepend=0)


def test_adaptation_lengthens_the_intervals():
    net = unwired(False, bias="20 mV")
    net["E.V"], net["E.V_T"] = -0.07, -0.05
    plain = intervals(net.copy(), 2, only(net))
    adapting = intervals(net, 2, only(net, "adaptation"))
    np.testing.assert_allclose(plain, 20 * np.log(3), atol=0.15)
    np.testing.assert_allclose([*adapting[1:3], adapting[-1]], [25.8, 30.3, 46.6], atol=0.5)

    def overshoot(interval):
        """V − V_T after one interval of the steady state, from the exact solution."""
        a = 2.7 / (1 - np.exp(-interval / 144))
        leak, decay = np.exp(-interval / 20), np.exp(-interval / 144)
        return 10 - 30 * leak - a * 144 / 124 * (decay - leak)

    assert adapting[-1] == pytest.approx(brentq(overshoot, 25, 100), abs=0.15)


def test_the_refractory_period_adds_to_the_interval():
    net = unwired(True, bias="20 mV")
    net["E.V_T"], net["refractory_period"] = -0.05, "7 ms"
    np.testing.assert_allclose(intervals(net, 0.5, only(net))[1:], 7 + 20 * np.log(3), atol=0.2)


def test_membrane_noise_gives_an_ornstein_uhlenbeck_process():
    net = unwired(False, sigma="4 mV", V_T_e_min="1 V", V_T_e_max="1 V", V_T_i="1 V")
    run = net.run(
        steps=400_000,
        record=[ss.Record(f"{p}.V", every=200) for p in "EI"],
        freeze=only(net, "noise"),
    )
    for V in (run["E.V"][10:] + 0.06, run["I.V"][10:] + 0.06):
        assert V.std() == pytest.approx(0.004 / 2**0.5, rel=0.03)
        assert np.mean(V[1:] * V[:-1]) / V.var() == pytest.approx(np.exp(-1), abs=0.03)


def test_intrinsic_plasticity_reaches_its_target():
    net = unwired(False, target_rate="7 Hz")
    net.run(steps=500_000, record=[], freeze=only(net, "noise", "ip"))
    _, units = net.run(steps=1_000_000, freeze=only(net, "noise", "ip")).spike_times()
    np.testing.assert_allclose(np.bincount(units) / 100, 7, atol=0.2)


def test_poisson_input_has_the_mean_and_variance_of_campbells_theorem():
    net = unwired(
        False,
        pool_size=20,
        V_T_e_min="1 V",
        V_T_e_max="1 V",
        input_rate="2000 Hz",
        input_weight="0.5 mV",
    )
    run = net.run(
        "a", steps=200_000, record=ss.Record("E.V", every=200), freeze=only(net, "poisson_input")
    )
    mV, driven = 1e3 * run["E.V"][20:] + 60, np.isin(np.arange(SIZE), net.pools["a"])
    assert mV[:, driven].mean() == pytest.approx(2_000 * 0.5 * 0.02, rel=0.01)
    assert mV[:, driven].var() == pytest.approx(2_000 * 0.5**2 * 0.02 / 2, rel=0.05)
    np.testing.assert_allclose(mV[:, ~driven], 0, atol=1e-6)


def test_the_spot_drives_neurons_by_their_distance():
    net = unwired(True)
    x, y, distances, means = net["E.X"][0], net["E.Y"][0], np.linspace(0, 270e-6, 10), []
    for d in distances:
        spot = ss.stimuli.signals(
            steps=50_000, spot_x=x + 0.6 * d, spot_y=y - 0.8 * d, spot_brightness=0.5
        )
        record = ss.Record("E.g_e", units=[0])
        run = net.copy().run(spot, record=record, freeze=only(net, "spot_input"))
        means.append(run["E.g_e"].mean())
    expected = 0.5 * 100 * 50 * np.exp(-((distances / 150e-6) ** 4)) * 0.04 * 0.003
    np.testing.assert_allclose(means, expected, atol=0.01)


def test_scaling_leaves_an_empty_row_empty_and_finite():
    net = small(False, fraction_ee=0.3, prune_below="1 V")
    net.run(steps=3 * OFTEN, freeze=["growth"])
    assert net.weights("E_to_E").nnz == 0
    assert all(np.isfinite(net[name]).all() for name in net)


def test_periodic_growth_fills_every_pair_once_with_fresh_synapses():
    net = small(False, fraction_ee=0.3, growth_count=300, spread="1 m", bias="20 mV")
    net.run(steps=OFTEN - 1)
    before = net["E_to_E.i"] * 1000 + net["E_to_E.j"]
    net.run(steps=1)
    old = np.isin(net["E_to_E.i"] * 1000 + net["E_to_E.j"], before)
    born = ~old
    assert net["E_to_E.r"][old].min() < 1
    np.testing.assert_array_equal(net["E_to_E.u"][born], 0.04)
    np.testing.assert_array_equal(net["E_to_E.r"][born], 1)
    assert net["E_to_E.last_arrival"][born].max() < -1_000
    net.run(steps=10 * OFTEN, freeze=["pruning"])
    np.testing.assert_array_equal([net["E_to_E.i"], net["E_to_E.j"]], np.nonzero(1 - np.eye(SIZE)))


def affinities(net, source, target):
    dx, dy = (net[f"{target}.{axis}"][:, None] - net[f"{source}.{axis}"] for axis in "XY")
    return np.exp(-(dx**2 + dy**2) / (2 * 200e-6**2))


def assert_drawn_with(chances, wired):
    """In five classes of pairs, the number of synapses is within four SD of their chances' sum."""
    classes = np.digitize(chances.ravel(), chances.max() * np.array([0.05, 0.2, 0.5, 0.8]))
    expected, found = (np.bincount(classes, values.ravel()) for values in (chances, wired))
    assert (np.abs(found - expected) < 4 * expected**0.5).all()


@pytest.mark.parametrize(
    ("sampling", "chance"),
    [("successive", lambda pull: 1 - np.exp(-pull)), ("priority", lambda pull: pull.clip(0, 1))],
)
def test_fixed_wiring_falls_off_with_distance(sampling, chance):
    net = ss.Network(ss.load_model("miner2016", sampling=sampling, edges="corrected"), seed=1)
    weights, affinity = net.weights("E_to_I").toarray(), affinities(net, "E", "I")
    assert np.count_nonzero(weights) == 0.1 * 400 * 80
    scale = brentq(lambda c: chance(c * affinity).mean() - 0.1, 0, 100)
    assert_drawn_with(chance(scale * affinity), weights > 0)
    inside = [
        norm.cdf(1e-3, net[f"I.{axis}"], 200e-6) - norm.cdf(0, net[f"I.{axis}"], 200e-6)
        for axis in "XY"
    ]
    shares = 0.06 * np.prod(inside, axis=0) / (weights > 0).sum(axis=1)
    np.testing.assert_allclose(weights.max(axis=1), shares)


def test_periodic_growth_has_its_count_and_favours_near_pairs():
    net = ss.Network("miner2016", seed=1)
    net.run(steps=9_999, record=[])
    assert net.weights("E_to_E").nnz == 0
    counts = [net.run(steps=1, record=[], freeze=["pruning"]).weights("E_to_E").nnz]
    affinity = affinities(net, "E", "E") * (1 - np.eye(400))
    assert_drawn_with(920 * affinity / affinity.sum(), net.weights("E_to_E").toarray() > 0)
    counts += [
        net.run(steps=10_000, record=[], freeze=["pruning"]).weights("E_to_E").nnz
        for _ in range(19)
    ]
    assert np.diff(counts, prepend=0).mean() == pytest.approx(920, abs=25)
    assert np.diff(counts, prepend=0).std() == pytest.approx(920**0.5, rel=0.5)


@pytest.mark.parametrize("target", [3, 5, 10])
def test_vogels_rule_holds_one_neuron_near_its_target_rate(target):
    """Conductances are in units of the leak of 10 nS, so 200 pA are 20 mV."""
    neuron = ss.Population(
        name="E",
        size=1,
        equations="""
            dV/dt = (-60*mV - V + g_e * (0*mV - V) + g_i * (-80*mV - V) + 20*mV) / (20*ms)
                : volt (unless refractory)
            dg_e/dt = -g_e / (5*ms) : 1
            dg_i/dt = -g_i / (10*ms) : 1
        """,
        threshold="V > -50*mV",
        reset="V = -60*mV",
        refractory="5*ms",
        initial={"V": "-60*mV"},
    )
    model = ss.Model(
        populations=[neuron, ss.Population(name="I", size=200, threshold="rand() < 10*Hz * dt")],
        projections=[ss.Projection(source="I", target="E", into="g_i", total=1e-8, w_max="10")],
        rules=[ss.rules.poisson_input(into="g_e", rate="input_rate"), ss.rules.vogels_stdp()],
        values={"dt": "0.1 ms", "input_rate": "8000 Hz", "input_weight": 0.014, "eta_inh": 0.001},
    )
    net = ss.Network(model.with_parameters(inh_target_rate=f"{target} Hz"))
    times, _ = net.run(steps=2_000_000).spike_times()
    assert np.sum(times < 0.5) > 25
    assert np.sum(times >= 100) / 100 == pytest.approx(target, rel=0.2)


@pytest.mark.slow
def test_new_spiking_neurons_wait_then_wire_in_and_reach_the_target_rate():
    model = ss.load_model("miner2016", size=100, growth_count=60)
    model = model.with_rules(ss.rules.neurogenesis(spiking=True))
    net = ss.Network(model.with_parameters(joining_starts=100_000, joining_lasts=100_000), seed=1)
    _, units = net.run(steps=100_000).spike_times()
    assert units.max() == 89
    assert net.weights("E_to_E")[90:].nnz == net.weights("E_to_E")[:, 90:].nnz == 0
    net.run(steps=1_000_000, record=[])
    _, units = net.run(steps=1_000_000).spike_times()
    np.testing.assert_allclose(np.bincount(units)[90:] / 100, 3, atol=0.2)
    np.testing.assert_allclose(net.weights("E_to_E")[90:].sum(axis=1), 0.04)
    assert (net.weights("E_to_E")[:, 90:].sum(axis=0) > 0).all()
