"""Spiking networks as ordinary Brian2 scripts: python benchmarks/networks.py NAME DEVICE [THREADS]

It prints the microseconds per step of one long run, without the cost of starting it, and the first
group's rate in hertz. Three networks are the field's standard ones. The others each use another
part of Brian2's language.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import brian2 as b2
from brian2 import Hz, ms, mV, second

CONDUCTANCES = """
dv/dt = (-40*mV - v - g_e*v + g_i*(-80*mV - v)) / (20*ms) : volt (unless refractory)
dg_e/dt = -g_e / (5*ms) : 1
dg_i/dt = -g_i / (10*ms) : 1
"""


def connected(source: Any, target: Any, chance: float, model: str = "", **options: Any) -> Any:
    synapses = b2.Synapses(source, target, model, **options)
    synapses.connect(p=chance)
    return synapses


def balanced(size: int, excitation: float, inhibition: float, plastic: bool) -> list[Any]:
    equations = CONDUCTANCES + "dz/dt = -z / (20*ms) : 1" * plastic
    options = {
        "threshold": "v > -50*mV",
        "reset": "v = -60*mV" + "; z += 1" * plastic,
        "refractory": 5 * ms,
    }
    e, i = (
        b2.NeuronGroup(size * fifths // 5, equations, method="euler", **options)
        for fifths in (4, 1)
    )
    e.v = i.v = "-55*mV + 5*mV * randn()"
    fixed = [
        (e, e, f"g_e += {excitation}"),
        (e, i, f"g_e += {excitation}"),
        (i, i, f"g_i += {inhibition}"),
    ]
    fixed += [] if plastic else [(i, e, f"g_i += {inhibition}")]
    objects = [
        e,
        i,
        *(connected(pre, post, 0.02, on_pre=code, delay=0.8 * ms) for pre, post, code in fixed),
    ]
    if plastic:
        on_pre = "g_i += w; w = clip(w + 1e-2 * (z_post - 0.12), 0, 30)"
        on_post = "w = clip(w + 1e-2 * z_pre, 0, 30)"
        objects.append(
            connected(i, e, 0.02, "w : 1", on_pre=on_pre, on_post=on_post, delay=0.8 * ms)
        )
        objects[-1].w = inhibition
    return objects


def coba() -> list[Any]:
    """Conductance-based, fixed (Vogels and Abbott 2005)"""
    return balanced(4000, 0.4, 5.1, plastic=False)


def vogels() -> list[Any]:
    """Inhibitory STDP (Vogels et al. 2011)"""
    return balanced(10_000, 0.3, 3.0, plastic=True)


def brunel() -> list[Any]:
    """Brunel 2000, with excitatory STDP"""
    equations = "dv/dt = -v / (20*ms) : volt (unless refractory)\ndz/dt = -z / (20*ms) : 1"
    options = {
        "threshold": "v > 20*mV",
        "reset": "v = 10*mV; z += 1",
        "refractory": 2 * ms,
        "method": "euler",
    }
    e, i = (b2.NeuronGroup(size, equations, **options) for size in (8000, 2000))
    on_pre, on_post = "v_post += w; w -= 2.02e-4 * w * z_post", "w += 1e-4 * (0.3*mV - w) * z_pre"
    plastic = connected(e, e, 0.1, "w : volt", on_pre=on_pre, on_post=on_post, delay=0.8 * ms)
    plastic.w = 0.1 * mV
    fixed = [(e, i, "v_post += 0.1*mV"), (i, e, "v_post -= 0.5*mV"), (i, i, "v_post -= 0.5*mV")]
    synapses = [connected(pre, post, 0.1, on_pre=code, delay=0.8 * ms) for pre, post, code in fixed]
    return [
        e,
        i,
        plastic,
        *synapses,
        *(b2.PoissonInput(group, "v", 1000, 20 * Hz, 0.1 * mV) for group in (e, i)),
    ]


def subgroups() -> list[Any]:
    """Subgroups and exact integration"""
    equations = """
    dv/dt = (I_e + I_i - (v + 49*mV)) / (20*ms) : volt (unless refractory)
    dI_e/dt = -I_e / (5*ms) : volt
    dI_i/dt = -I_i / (10*ms) : volt
    """
    options = {
        "threshold": "v > -50*mV",
        "reset": "v = -60*mV",
        "refractory": 5 * ms,
        "method": "exact",
    }
    cells = b2.NeuronGroup(5000, equations, **options)
    cells.v = "-60*mV + 10*mV * rand()"
    excitatory = connected(cells[:4000], cells, 0.016, on_pre="I_e += 1.6*mV")
    return [cells, excitatory, connected(cells[4000:], cells, 0.016, on_pre="I_i -= 9*mV")]


def noise() -> list[Any]:
    """White noise"""
    equations = "dv/dt = (22*mV - v) / (20*ms) + 2*mV * xi / sqrt(20*ms) : volt (unless refractory)"
    cells = b2.NeuronGroup(
        3000, equations, threshold="v > 20*mV", reset="v = 10*mV", refractory=2 * ms, method="euler"
    )
    return [cells, connected(cells, cells, 0.1, on_pre="v -= 0.1*mV", delay=2 * ms)]


def exponential() -> list[Any]:
    """Adaptive exponential neurons"""
    equations = """
    dv/dt = (-70*mV - v + upswing - u + drive - g * (v + 75*mV)) / (15*ms) : volt
    upswing = 2*mV * exp((v + 52*mV) / (2*mV)) : volt
    du/dt = (0.2 * (v + 70*mV) - u) / (150*ms) : volt
    dg/dt = -g / (6*ms) : 1
    drive : volt (constant)
    """
    cells = b2.NeuronGroup(
        2500, equations, threshold="v > -40*mV", reset="v = -60*mV; u += 2*mV", method="euler"
    )
    cells.v, cells.drive = -65 * mV, "(25 + 15 * rand()) * mV"
    return [cells, connected(cells, cells, 0.04, on_pre="g += 0.05", delay=1 * ms)]


def poisson() -> list[Any]:
    """A Poisson group that drives a layer"""
    inputs = b2.PoissonGroup(4000, "(5 + 10 * i / 4000) * Hz")
    cells = b2.NeuronGroup(
        1000, "dv/dt = -v / (10*ms) : 1", threshold="v > 1", reset="v = 0", method="exact"
    )
    synapses = connected(inputs, cells, 0.05, "w : 1", on_pre="v += w")
    synapses.w = "0.085 * rand()"
    return [cells, inputs, synapses]


def delays() -> list[Any]:
    """A delay for each synapse"""
    cells = b2.NeuronGroup(
        4000,
        CONDUCTANCES,
        threshold="v > -50*mV",
        reset="v = -60*mV",
        refractory=5 * ms,
        method="euler",
    )
    cells.v = "-55*mV + 5*mV * randn()"
    objects = [cells]
    for sources, code in ((cells[:3200], "g_e += 0.1 * w"), (cells[3200:], "g_i += 2 * w")):
        objects.append(connected(sources, cells, 0.05, "w : 1", on_pre=code))
        objects[-1].w, objects[-1].delay = "2 * rand()", "(0.5 + 4.5 * rand()) * ms"
    return objects


def traces(flag: str = "(event-driven)", inputs: int = 2000, size: int = 200) -> list[Any]:
    """STDP with event-driven traces in the synapses"""
    sources = b2.PoissonGroup(inputs, 12 * Hz)
    equations = "dv/dt = (-70*mV - v - g * v) / (10*ms) : volt\ndg/dt = -g / (5*ms) : 1"
    cells = b2.NeuronGroup(
        size, equations, threshold="v > -54*mV", reset="v = -62*mV", method="euler"
    )
    cells.v = -62 * mV
    model = f"w : 1\ndearly/dt = -early / (20*ms) : 1 {flag}\ndlate/dt = -late / (20*ms) : 1 {flag}"
    on_pre = "g += 0.01 * w; early += 0.002; w = clip(w + late, 0, 1)"
    on_post = "late -= 0.0021; w = clip(w + early, 0, 1)"
    synapses = connected(
        sources, cells, 1000 / inputs, model, on_pre=on_pre, on_post=on_post, method="exact"
    )
    synapses.w = "rand()"
    return [cells, sources, synapses]


def clocked() -> list[Any]:
    """The same with traces that are integrated at every step"""
    return traces("(clock-driven)", size=20)


class Case(NamedTuple):
    build: Callable[[], list[Any]]
    settling: float  # seconds
    timed: float


STANDARD = {
    "coba": Case(coba, 0.5, 20),
    "vogels": Case(vogels, 10, 10),
    "brunel": Case(brunel, 0.1, 0.5),
}
OTHERS = (subgroups, noise, exponential, poisson, delays, traces, clocked)
CASES = STANDARD | {build.__name__: Case(build, 0.5, 8) for build in OTHERS}


def measure(case: Case, device: str, threads: int) -> tuple[float, float]:
    """Return the microseconds per step and the rate."""
    standalone = device == "cpp_standalone"
    if standalone:
        b2.set_device(device, build_on_run=False)
    else:
        import spikingsorn.device  # noqa: F401

        b2.set_device(device, threads=threads)
    b2.seed(1)
    objects = case.build()
    counter = b2.SpikeMonitor(objects[0], record=False)
    network = b2.Network(*objects, counter)

    def timed(duration: Any) -> float:
        start = time.perf_counter()
        network.run(duration, namespace={})
        return time.perf_counter() - start

    counter.active = False
    timed(case.settling * second)
    counter.active = True
    overhead = min(timed(0.1 * ms) for _ in range(2))
    elapsed = timed(case.timed * second) - overhead
    with tempfile.TemporaryDirectory() as folder:
        if standalone:
            b2.device.build(directory=folder, with_output=False)
            elapsed = b2.device._last_run_time
        return elapsed / case.timed * 100, counter.num_spikes / case.timed / len(objects[0])


if __name__ == "__main__":
    name, device, *threads = sys.argv[1:]
    print(*measure(CASES[name], device, int(threads[0]) if threads else 1))
