"""Our models against the same written directly for Brian2, which shares none of our lowering."""

import brian2 as b2
import numpy as np
import pytest
from brian2 import Hz, ms, mV, nF, second
from scipy import stats

import spikingsorn as ss


@pytest.fixture(autouse=True)
def numpy_target():
    b2.prefs.codegen.target = "numpy"


def connected(net, name, synapses):
    """Give Brian2's synapses the wiring, weights and delays of one of our projections."""
    synapses.connect(i=np.array(net[f"{name}.i"]), j=np.array(net[f"{name}.j"]))
    synapses.w_ = np.array(net[f"{name}.w"])
    for pathway in synapses._pathways:
        if pathway.prepost == "pre":
            pathway.delay_ = np.array(net[f"{name}.delay"])
    return synapses


def assert_same_spikes(recording, monitors, dt):
    for name, monitor in monitors.items():
        times, units = recording.spike_times(name)
        assert len(times) > 30
        np.testing.assert_array_equal(units, monitor.i[:])
        np.testing.assert_array_equal(np.round(times / dt), np.round(monitor.t_[:] / dt))


# Each kind of neuron has the variable that spikes change, their size, and the methods that suit it.
NEURONS = [
    (
        "dv/dt = (push - v + current) / tau : volt (unless refractory)",
        "v",
        "1.5 * mV",
        ["euler", "exact", "rk4"],
    ),
    (
        "dv/dt = (push - v + (2 * current + g * (70*mV - v)) / (10*nS)) / tau : volt\n"
        "dg/dt = -g / (4*ms) : siemens",
        "g",
        "0.8 * nS",
        ["euler", "rk2", "exponential_euler"],
    ),
    (
        # The upswing is capped, because a refractory neuron can stay above its threshold.
        "dv/dt = (push - v + 2*mV * exp(clip(v / (2*mV) - 9, -99, 3))) / tau"
        " + (current - w) / capacity : volt\n"
        "dw/dt = (2*nS * v - w) / (50*ms) + 0 * push * nS / ms : amp",
        "v",
        "1 * mV",
        ["euler", "rk2"],
    ),
]
# Our statements, and the same for Brian2, whose weights need a name that no neuron has.
RULES = [
    {"on_pre": ("dw = -0.02 * w * z_post", "s = clip(s - 0.02 * s * z_post, low, high)")},
    {
        "on_post": (
            "dw = 0.1 * (high - w) * z_pre",
            "s = clip(s + 0.1 * (high - s) * z_pre, low, high)",
        )
    },
    {"on_pre": ("w *= 1 + 0.3 * (i % 3 - 1)", "s = clip(s * (1 + 0.3 * (i % 3 - 1)), low, high)")},
    {
        "on_post": (
            "w -= 0.2 * high * int(t % (20*ms) < 9.95*ms)",
            "s = clip(s - 0.2 * high * int(t % (20*ms) < 9.95*ms), low, high)",
        )
    },
    {
        "equations": "dy/dt = -y / (15*ms) : 1 (event-driven)",
        "on_pre": ("y += 1", "y += 1"),
        "on_post": ("dw = 0.05 * high * y", "s = clip(s + 0.05 * high * y, low, high)"),
    },
    {
        "equations": "dy/dt = (z_pre - y) / (5*ms) : 1 (clock-driven)",
        "on_post": ("dw = 0.1 * high * y", "s = clip(s + 0.1 * high * y, low, high)"),
    },
]


def generated(seed):
    """Return a model, and a function that writes it for Brian2 from a network's first state."""
    rng = np.random.default_rng(seed)
    constants = {"tau": rng.integers(8, 20) * ms, "capacity": 0.2 * nF}
    neurons, populations = {}, []
    for name in "AB":
        equations, into, size, methods = NEURONS[rng.integers(len(NEURONS))]
        equations += "\npush : volt\ndz/dt = -z / (12*ms) : 1"
        unit = "0*mV" if "current) / tau" in equations else "0*nA"
        current = str(rng.choice([unit, "2*mV" if unit == "0*mV" else "0.01*nA"]))
        refractory = [2 * ms, "(1 + i % 3) * ms", "z > 1.2"][rng.integers(3)]
        options = {
            "threshold": "v > 20*mV",
            "reset": "v = 0*mV; z += 1",
            "refractory": refractory,
            "method": str(rng.choice(methods)),
        }
        initial = {"v": "20*mV * rand()", "push": "(25 + 20 * rand()) * mV"}
        own = {"current": current} if current != unit else {}
        count = int(rng.integers(15, 50))
        populations.append(
            ss.Population(
                name=name,
                size=count,
                equations=equations,
                initial=initial,
                parameters=constants,
                **options,
                **own,
            )
        )
        neurons[name] = (
            count,
            b2.Equations(equations.replace("current", f"({current})")),
            options,
            into,
            size,
        )

    projections, rules, described = [], [], []
    for k in range(3):
        source, target = map(str, rng.choice(["A", "B"], 2))
        into, size = neurons[target][3:]
        delay = [0, "0.7 ms", "(0.2 + 3 * rand()) * ms", "abs(i - j) * 0.1 * ms"][rng.integers(4)]
        sign = int(rng.choice([1, -1])) if into == "v" else 1
        rule = RULES[(3 * seed + k) % len(RULES)]
        low, high = f"{rng.choice([0, -0.5]) if into == 'v' else 0} * {size}", f"1.2 * {size}"
        projections.append(
            ss.Projection(
                name=f"p{k}",
                source=source,
                target=target,
                into=into,
                sign=sign,
                probability=0.3,
                delay=delay,
                weight=f"{size} * rand()",
                w_min=low,
                w_max=high,
            )
        )
        ours = {
            key: text if key == "equations" else text[0].replace("high", f"({high})")
            for key, text in rule.items()
        }
        rules.append(ss.Rule(name=f"r{k}", on=f"p{k}", **ours))
        bounds = [eval(bound, vars(b2)) for bound in (low, high)]
        described.append((source, target, f"{into}_post += {sign} * s", rule, *bounds))

    def directly(net):
        groups = {}
        for name, (count, equations, options, _, _) in neurons.items():
            groups[name] = b2.NeuronGroup(count, equations, namespace=constants, order=1, **options)
            groups[name].v_ = np.array(net[f"{name}.v"])
            groups[name].push_ = np.array(net[f"{name}.push"])
        links = []
        for k, (source, target, delivery, rule, low, high) in enumerate(described):
            unit = b2.get_unit(high.dim)
            theirs = {key: rule[key][1] for key in ("on_pre", "on_post") if key in rule}
            on_pre = {"delivery": delivery}
            on_pre |= {"learning": theirs["on_pre"]} if "on_pre" in theirs else {}
            synapses = b2.Synapses(
                groups[source],
                groups[target],
                f"s : {unit!r}\n{rule.get('equations', '')}",
                on_pre=on_pre,
                on_post=theirs.get("on_post"),
                namespace={"low": low, "high": high},
                method="euler",
            )
            synapses.connect(i=np.array(net[f"p{k}.i"]), j=np.array(net[f"p{k}.j"]))
            synapses.s_ = np.array(net[f"p{k}.w"])
            for name in on_pre:
                getattr(synapses, name).delay_ = np.array(net[f"p{k}.delay"])
            synapses.delivery.order = k - 10
            links.append(synapses)
        return groups, links

    parts = {"populations": populations, "projections": projections, "rules": rules}
    return ss.Model(values={"dt": 0.1 * ms}, **parts), directly


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 14))]
)
def test_generated_models_give_brian2s_spikes_and_weights(seed):
    model, directly = generated(seed)
    nets = [ss.Network(model, seed, backend=backend) for backend in ("cpp", "numpy")]
    groups, links = directly(nets[0])
    monitors = {name: b2.SpikeMonitor(group) for name, group in groups.items()}
    b2.Network(*groups.values(), *links, *monitors.values()).run(150 * ms, namespace={})
    for net in nets:
        assert_same_spikes(
            net.run(steps=150 * ms, record=["A.spikes", "B.spikes"]), monitors, net.dt
        )
        for k, synapses in enumerate(links):
            np.testing.assert_allclose(net[f"p{k}.w"], synapses.s_[:], rtol=1e-9, atol=1e-22)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]
)
def test_generated_noise_has_brian2s_statistics(seed):
    rng = np.random.default_rng(seed)
    noise, method = [
        ("sigma * xi_1", "euler"),
        ("(sigma + 0.4 * v) * xi_1", "heun"),
        ("(sigma + 0.3 * v) * xi_1", "milstein"),
    ][seed % 3]
    equations = f"""
        dv/dt = (2*mV - v) / tau + {noise} / sqrt(tau) : volt
        du/dt = -u / tau + sigma * {rng.choice(["xi_1", "xi_2"])} / sqrt(tau) : volt
    """
    constants = {"tau": rng.integers(3, 9) * ms, "sigma": rng.integers(1, 4) * mV}
    options = {
        "method": method,
        "threshold": "rand() < 90*Hz * dt",
        "reset": "v -= sigma * poisson(0.7)",
    }
    group = b2.NeuronGroup(4000, equations, namespace=constants, **options)
    b2.seed(seed)
    b2.Network(group).run(30 * ms, namespace={})
    population = ss.Population(
        name="E", size=4000, equations=equations, parameters=constants, **options
    )
    net = ss.Network(ss.Model(populations=[population], values={"dt": "0.1 ms"}), seed)
    net.run(steps="30 ms", record=[])
    v, u = net["E.v"], net["E.u"]
    for ours, theirs in ((v, group.v_[:]), (u, group.u_[:]), (v - u, group.v_[:] - group.u_[:])):
        assert stats.ks_2samp(ours, theirs).pvalue > 1e-3


def test_vogels2011_gives_the_spikes_of_a_brian2_script():
    model = ss.load_model("vogels2011", w_excitatory=1.5, w_inhibitory=12)
    smaller = [population.replace(size=population.size // 8) for population in model.populations]
    net = ss.Network(
        model.with_populations(*smaller).with_parameters(w_excitatory=1.5, w_inhibitory=12), seed=1
    )

    equations = """
        dv/dt = (-60*mV - v - g_e*v + g_i*(-80*mV - v) + 20*mV) / (20*ms) : volt (unless refractory)
        dg_e/dt = -g_e / (5*ms) : 1
        dg_i/dt = -g_i / (10*ms) : 1
        dz/dt = -z / (20*ms) : 1
    """
    options = {
        "threshold": "v > -50*mV",
        "reset": "v = -60*mV; z += 1",
        "refractory": 5 * ms,
        "method": "euler",
    }
    e, i = b2.NeuronGroup(1000, equations, **options), b2.NeuronGroup(250, equations, **options)
    e.v_, i.v_ = np.array(net["E.V"]), np.array(net["I.V"])
    fixed = {
        "E_to_E": (e, e, "g_e += w"),
        "E_to_I": (e, i, "g_e += w"),
        "I_to_I": (i, i, "g_i += w"),
    }
    links = [
        connected(net, name, b2.Synapses(pre, post, "w : 1", on_pre=code))
        for name, (pre, post, code) in fixed.items()
    ]
    on_pre = "g_i += w; w = clip(w + 0.01 * (z_post - 0.12), 0, 120)"
    on_post = "w = clip(w + 0.01 * z_pre, 0, 120)"
    plastic = connected(net, "I_to_E", b2.Synapses(i, e, "w : 1", on_pre=on_pre, on_post=on_post))
    monitors = {"E": b2.SpikeMonitor(e), "I": b2.SpikeMonitor(i)}
    b2.Network(e, i, plastic, *links, *monitors.values()).run(200 * ms, namespace={})

    assert_same_spikes(net.run(steps="200 ms", record=["E.spikes", "I.spikes"]), monitors, net.dt)
    np.testing.assert_allclose(net["I_to_E.w"], plastic.w[:], rtol=1e-12)
    assert np.ptp(net["I_to_E.w"]) > 0.01


def test_izhikevich2006_gives_the_spikes_of_a_brian2_script():
    net = ss.Network("izhikevich2006", seed=1)
    assert set(np.round(net["E_to_E.delay"] * 1e3, 9)) == set(range(1, 21))
    assert set(np.bincount(np.concatenate([net["E_to_E.i"], net["E_to_I.i"]]))) == {100}
    first = net.copy()
    recording = net.run(steps="1.2 s", record=["E.spikes", "I.spikes", "E.kicks", "I.kicks"])

    clock, groups = b2.Clock(0.5 * ms), {}
    for name, size, a, d in (("E", 800, 0.02, 8), ("I", 200, 0.1, 2)):
        equations = (
            f"dv/dt = (0.04*v**2 + 5*v + 140 - u) / ms : 1\ndu/dt = {a} * (0.2*v - u) / ms : 1"
        )
        kicks = {"kicks": b2.TimedArray(recording[f"{name}.kicks"], clock.dt)}
        group = groups[name] = b2.NeuronGroup(
            size,
            equations,
            threshold="v >= 30",
            reset=f"v = -65; u += {d}",
            method="euler",
            clock=clock,
            namespace=kicks,
        )
        group.v, group.u = -65, 0.2 * -65
        group.run_regularly("v += 20 * kicks(t, i)", when="after_synapses")
    inhibition = connected(
        first,
        "I_to_E",
        b2.Synapses(groups["I"], groups["E"], "w : 1", on_pre="v -= w", clock=clock),
    )
    inhibition.pre.order, plastic = 0, {}
    traces = """
        w : 1
        sd : 1
        dltp/dt = -ltp / (20*ms) : 1 (event-driven)
        dltd/dt = -ltd / (20*ms) : 1 (event-driven)
    """
    for name in "EI":
        synapses = plastic[name] = b2.Synapses(
            groups["E"], groups[name], traces,
            on_pre="v += w; sd -= ltd; ltp = 0.1", on_post="sd += ltp; ltd = 0.12", clock=clock,
        )  # fmt: skip
        connected(first, f"E_to_{name}", synapses)
    monitors = {name: b2.SpikeMonitor(group) for name, group in groups.items()}
    network = b2.Network(*groups.values(), inhibition, *plastic.values(), *monitors.values())
    network.run(1 * second, namespace={})
    for synapses in plastic.values():
        synapses.w = np.clip(synapses.w[:] + 0.01 + synapses.sd[:], 0, 10)
        synapses.sd = 0.9 * synapses.sd[:]
    network.run(0.2 * second, namespace={})

    assert_same_spikes(recording, monitors, net.dt)
    np.testing.assert_allclose(net["E_to_E.w"], plastic["E"].w[:], rtol=1e-9)
    assert 1 * Hz < monitors["E"].num_spikes / 800 / (1.2 * second) < 30 * Hz
