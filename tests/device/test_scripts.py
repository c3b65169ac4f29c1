"""Brian2 scripts give on our device what they give on Brian2's own runtime."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import brian2 as b2
import numpy as np
import pytest
import specimens
from brian2 import Hz, ms, mV, second
from scipy import special, stats


def on_both(script, **options):
    """Run a script on both devices, compare its results, and return what ours left to Brian2."""
    results = []
    for device in ("runtime", "spikingsorn"):
        b2.set_device(device, **options)
        b2.defaultclock.dt = 0.1 * ms
        b2.seed(1)
        results.append([np.array(values, float) for values in script()])
    for theirs, ours in zip(*results, strict=True):
        assert theirs.any()
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-15)
    return b2.get_device().left_to_brian2


def plastic_network(size=120, probability=0.4):
    """Subgroups, refractoriness, a delay per synapse, traces in synapses, and a sum over them."""
    cells = b2.NeuronGroup(
        size,
        """
        dv/dt = (push - v + g * (60*mV - v)) / tau : volt (unless refractory)
        dg/dt = -g / (5*ms) : 1
        push : volt
        load : 1
        """,
        threshold="v > 20*mV",
        reset="v = 0*mV",
        refractory=2 * ms,
        method="rk2",
        namespace={"tau": 10 * ms},
        name="cells",
    )
    cells.v, cells.push = "20*mV * rand()", "(18 + 12 * rand()) * mV"
    split = size * 3 // 4
    excitation = b2.Synapses(
        cells[:split],
        cells,
        """
        w : 1
        dtag/dt = -tag / (20*ms) : 1 (event-driven)
        load_post = w : 1 (summed)
        """,
        on_pre="g += w; tag += 1",
        on_post="w = clip(w + 1e-3 * (tag - 0.5), 0, 0.02)",
        name="excitation",
    )
    inhibition = b2.Synapses(
        cells[split:], cells[:split], on_pre="v_post -= 0.3*mV", delay=0.8 * ms, name="inhibition"
    )
    excitation.connect(p=probability)
    inhibition.connect(p=probability, n=2)
    excitation.w, excitation.delay = "0.01 * rand()", "4*ms * rand()"
    return cells, excitation, inhibition


@pytest.mark.parametrize("when", ["start", "end"])
def test_a_callback_stores_and_restores_the_spikes_in_flight(when):
    def script():
        cells, excitation, _ = objects = plastic_network()
        turns = iter(["run", "run", "store", "run", "restore"])

        @b2.network_operation(dt=9 * ms, when=when)
        def checkpoint():
            if (turn := next(turns, "run")) != "run":
                getattr(network, turn)()

        network = b2.Network(*objects, checkpoint)
        network.run(41 * ms)
        first = cells.v[:].copy(), excitation.w[:].copy()
        network.restore()
        network.run(6 * ms)
        return *first, cells.v, cells.g, excitation.w

    on_both(script)


def test_runs_with_changes_store_and_restore():
    def script():
        cells, excitation, inhibition = objects = plastic_network()
        spikes, rate = b2.SpikeMonitor(cells[10:], "g"), b2.PopulationRateMonitor(cells[:50])
        states = b2.StateMonitor(cells, ["v", "load"], [3, 1])
        weights = b2.StateMonitor(excitation, "w", [7], dt=3 * ms)
        network = b2.Network(*objects, spikes, rate, states, weights)
        network.run(20.3 * ms)
        network.store()
        network.run(9 * ms)
        network.restore()
        network.run(0.1 * ms)
        cells.namespace["tau"], excitation.delay = 7 * ms, "3*ms * rand()"
        excitation.connect(i=[0, 1], j=[5, 5])
        network.run(19.6 * ms)
        inhibition.active, b2.defaultclock.dt = False, 0.2 * ms
        network.run(20 * ms)
        return (
            spikes.i,
            spikes.t,
            spikes.g,
            spikes.count,
            rate.rate,
            states.v,
            states.load,
            weights.w,
            weights.t,
            excitation.w,
        )

    assert on_both(script) == {}


def test_inputs_events_links_and_clocks():
    def script():
        ramp = b2.TimedArray(np.arange(30.0).reshape(10, 3), dt=2 * ms)
        given = b2.SpikeGeneratorGroup(3, [0, 2, 1], [1, 1, 3.3] * ms, period=7 * ms)
        cells = b2.NeuronGroup(
            3,
            """
            dv/dt = (ramp(t, i) - v) / (4*ms) + gain * exprel(-v) / second : 1
            gain : 1 (shared)
            crossings : integer
            """,
            namespace={"ramp": ramp},
            events={"up": "v > 4 * (crossings + 1)"},
            method="rk4",
            name="cells",
        )
        cells.run_on_event("up", "crossings += 1")
        cells.run_regularly("gain += 1.5", dt=0.7 * ms)
        readers = b2.NeuronGroup(
            6, "seen : 1 (linked)\ndu/dt = (seen - u) / (3*ms) : 1", method="exact", dt=0.25 * ms
        )
        readers.seen = b2.linked_var(cells, "v", index=[2, 2, 0, 1, 1, 0])
        synapses = b2.Synapses(
            given, cells, on_pre={"now": "v += 1 + i", "later": "v -= 0.5"}, delay={"later": 1 * ms}
        )
        synapses.connect("i != j")
        events = b2.EventMonitor(cells, "up", "v")
        b2.Network(b2.collect()).run(30 * ms)
        return events.t, events.v, cells.crossings, readers.u

    assert on_both(script) == {}


def test_what_is_not_compiled_runs_at_its_place():
    @b2.check_units(x=1, result=1)
    def bessel(x):
        return special.j0(x)

    @b2.implementation("cpp", "double doubled(double x) { return 2 * x; }")
    @b2.check_units(x=1, result=1)
    def doubled(x):
        return 2 * x

    def script():
        cells, excitation, _ = objects = plastic_network()
        cells.run_regularly("g += 1e-3 * bessel(load)", when="after_groups", name="in_python")
        cells.run_regularly("g += 1e-4 * doubled(load)", name="in_cpp")
        spikes, seen = b2.SpikeMonitor(cells), []

        @b2.network_operation(dt=1 * ms, when="before_synapses")
        def intervene(t):
            seen.append([t / ms, network.t / ms, spikes.num_spikes, cells.v[0] / mV])
            excitation.w *= 0.99
            if len(seen) == 20:
                network.stop()

        network = b2.Network(*objects, spikes, intervene)
        network.run(1 * second, namespace={"bessel": bessel, "doubled": doubled})
        return seen, spikes.t, [network.t], cells.v

    left = on_both(script)
    assert left["in_python"] == "the function 'bessel' is not written in C++" and len(left) == 2


@pytest.mark.slow
def test_threads_do_not_change_a_result():
    def script():
        cells, _, _ = objects = plastic_network(5000, 0.02)
        backward = b2.Synapses(
            cells, cells, "w : 1", on_pre="g += w", on_post="w += 1e-4 * g_pre", name="z"
        )
        backward.connect(p=0.01)
        spikes = b2.SpikeMonitor(cells)
        b2.Network(*objects, backward, spikes).run(15 * ms)
        return spikes.i, cells.v, backward.w

    assert on_both(script, threads=3) == {}


def test_vector_functions_are_right_to_the_last_places():
    b2.set_device("spikingsorn")
    rng = np.random.default_rng(0)
    functions = {"exp": np.exp, "expm1": np.expm1, "tanh": np.tanh, "exprel": special.exprel}
    wide, usual, tiny = rng.uniform(-745, 709, 999), rng.normal(0, 3, 2000), rng.normal(0, 1e-9, 99)
    x = np.concatenate([wide, usual, tiny, [0, 800, -800, np.nan]])
    group = b2.NeuronGroup(len(x), "x : 1\n" + "\n".join(f"of_{name} : 1" for name in functions))
    group.x = x
    group.run_regularly("\n".join(f"of_{name} = {name}(x)" for name in functions))
    b2.Network(group).run(0.1 * ms)
    with np.errstate(over="ignore"):
        for name, function in functions.items():
            ours = getattr(group, f"of_{name}")[:]
            np.testing.assert_allclose(ours, function(x), rtol=7e-16, atol=1e-323, err_msg=name)


def test_rates_that_sympy_turns_into_powers_of_exponentials():
    def script():
        equations = "dh/dt = (exp((17*mV - v) / (18*mV)) * (1 - h) - h) / ms : 1\nv : volt"
        group = b2.NeuronGroup(40, equations, method="exponential_euler")
        group.v = "(3 * i - 70) * mV"
        b2.Network(group).run(1 * ms)
        return [group.h]

    assert on_both(script) == {}


def test_random_numbers_follow_the_seed_and_their_distributions():
    b2.set_device("spikingsorn")

    def draws(seed, *durations):
        b2.seed(seed)
        group = b2.NeuronGroup(
            3000,
            "u : 1\nz : 1\nfew : 1\nmost : 1\nmany : 1\nk : integer\ndw/dt = xi / sqrt(ms) : 1",
            method="euler",
        )
        group.run_regularly("u = rand(); z = randn(); k = poisson(3); few = 0; most = 0; many = 0")
        inputs = [
            b2.PoissonInput(group, name, count, rate * Hz, 1)
            for name, count, rate in (("few", 1000, 20), ("most", 9, 8000), ("many", 9000, 100))
        ]
        network = b2.Network(group, *inputs)
        network.store()
        for duration in durations:
            network.restore() if duration is None else network.run(duration * ms)
        return group.get_states(units=False)

    first = draws(1, 1)
    continuous = {
        "u": stats.uniform,
        "z": stats.norm,
        "w": stats.norm,
        "many": stats.norm(90, 89.1**0.5),
    }
    for name, law in continuous.items():
        assert stats.kstest(first[name], law.cdf).pvalue > 1e-3
    discrete = {"k": stats.poisson(3), "few": stats.binom(1000, 0.002), "most": stats.binom(9, 0.8)}
    for name, law in discrete.items():
        gaps = [abs((first[name] <= count).mean() - law.cdf(count)) for count in range(12)]
        assert max(gaps) < 0.03
    np.testing.assert_array_equal(first["w"], draws(1, 0.3, 0.7)["w"])
    assert (first["w"] != draws(2, 1)["w"]).all()
    assert (first["w"] != draws(1, 1, None, 1)["w"]).all()


def test_a_longer_step_does_not_bring_earlier_noise_again():
    b2.set_device("spikingsorn")
    group = b2.NeuronGroup(1, "u : 1")
    group.run_regularly("u = rand()")
    network = b2.Network(group, monitor := b2.StateMonitor(group, "u", True, when="end"))
    network.run(2 * ms)
    b2.defaultclock.dt = 0.2 * ms
    network.run(2 * ms)
    assert len(set(monitor.u[0])) == 30


AGAIN = """
import sys
from brian2 import *
import spikingsorn.device
set_device("spikingsorn")
tau, pause = float(sys.argv[1]) * ms, float(sys.argv[2]) * ms
model = "dv/dt = (2 - v) / tau : 1"
cells = NeuronGroup(9, model, threshold="v > 1", reset="v = 0", refractory=pause, method="exact")
synapses = Synapses(cells, cells, on_pre="v += 0.01", delay=pause)
synapses.connect(p=0.5)
spikes = SpikeMonitor(cells)
def refuse(event, arguments):
    assert event not in ("subprocess.Popen", "os.posix_spawn") or len(sys.argv) < 4, arguments
sys.addaudithook(refuse)
run(20 * ms)
print(round(spikes.t[0] / tau, 1))
"""


def test_a_second_start_and_new_constants_compile_nothing():
    assert specimens.python(AGAIN, 10, 2) == specimens.python(AGAIN, 7, 3, "warm") == "0.7\n"
    code = "import sys, spikingsorn; spikingsorn.Network; print('brian2' in sys.modules)"
    assert specimens.python(code) == "False\n"


def test_ctrl_c_stops_a_run_after_a_whole_step():
    b2.set_device("spikingsorn")
    group, reports = b2.NeuronGroup(1, "steps : 1"), []
    group.run_regularly("steps += 1")

    def report(elapsed, completed, start, duration):
        reports.append(completed)
        if len(reports) == 3:
            threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()

    network = b2.Network(group)
    network.run(1e7 * second, report=report, report_period=10 * ms)
    assert 0 < reports[1] < reports[-1] < 1 and group.steps[0] == round(network.t / (0.1 * ms))


@pytest.mark.slow
def test_a_part_of_brian2s_own_suite():
    script = Path(__file__).parents[2] / "benchmarks" / "brian2_suite.py"
    files = [
        "test_refractory.py",
        "test_monitor.py",
        "test_timedarray.py",
        "test_spikegenerator.py",
        "test_poissoninput.py",
    ]
    result = subprocess.run([sys.executable, script, *files], capture_output=True, text=True)
    ending = result.stdout[-3000:]
    assert result.returncode == 0 and "passing tests ran wholly compiled" in result.stdout, ending


def test_a_synapses_variables_are_current_whenever_python_can_look():
    def script():
        cells = b2.NeuronGroup(
            60, "dv/dt = (2 - v) / (9*ms) : 1", threshold="v > 1", reset="v = 0", method="euler"
        )
        cells.v = "rand()"
        links = b2.Synapses(
            cells,
            cells,
            "w : 1\ndtag/dt = -tag / (20*ms) : 1 (event-driven)",
            on_pre="v += 0.01 * w; tag += 1",
            on_post="w += 0.01 * tag",
            delay=1.5 * ms,
        )
        links.connect(p=0.7)
        network = b2.Network(cells, links)
        network.run(20 * ms)
        first = links.w[:].copy()
        links.w = "w / 2 + 0.1"
        network.run(20 * ms)

        seen = []
        network.run(40 * ms, lambda *_: seen.append(links.w[:].sum()), report_period=0 * ms)
        assert len(set(seen)) > 2
        return first, links.w, links.tag, links.lastupdate, cells.v

    assert on_both(script) == {}
