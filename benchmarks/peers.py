"""The peers: expertly written programs for Brian2's standalone device, with its default flags.

Each takes the wiring and state of one of our networks. Brian2 keeps global state, so a `Peer` has
its own process.
"""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import spikingsorn as ss
from spikingsorn.units import quantity


class Peer:
    """A compiled stock program. `run()` returns its seconds and the excitatory spike counts."""

    def __init__(self, program: str, net: ss.Network, symbols: np.ndarray) -> None:
        data = {name: net[name] for name in net if "_to_" not in name.rpartition(".")[0]}
        data |= {name: net.weights(name).T.tocsr().tocoo() for name in net.model.circuit[1]}
        data |= {
            "pools": list(net.pools.values()),
            "symbols": symbols,
            "parameters": dict(net.model.parameters),
        }
        self._folder = tempfile.TemporaryDirectory()
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._process.submit(_build, program, data, self._folder.name).result()

    def run(self) -> tuple[float, np.ndarray]:
        return self._process.submit(_run).result()

    def close(self) -> None:
        self._process.shutdown()
        self._folder.cleanup()


def _build(program: str, data: dict, folder: str) -> None:
    global b2, spike_counts
    import brian2 as b2

    b2.BrianLogger.log_level_error()
    b2.set_device("cpp_standalone", build_on_run=False)
    spike_counts = globals()[program](data)
    b2.device.build(directory=folder, run=False)


def _run() -> tuple[float, np.ndarray]:
    b2.device.run(with_output=False)
    return b2.device._last_run_time, spike_counts()


def lazar2009(data: dict):
    """`brian2-expert`: event-driven, with weights stored unnormalised beside their row sum."""
    b2.defaultclock.dt = b2.second
    exc = _binary(
        "E", data, "exc : 1\ninh : 1\nscale : 1\ntotal : 1\nx_old : 1\npool : integer (constant)"
    )
    inh = _binary("I", data, "exc : 1")
    pool = np.full(len(exc), -1)
    for symbol, units in enumerate(data["pools"]):
        pool[units] = symbol
    exc.pool, exc.total = pool, 1
    exc.run_regularly(
        """x_old = x
        x = int(exc / total - inh + int(symbol(t) == pool) > T)
        T += eta_ip * (x - target_rate)
        exc = 0
        inh = 0
        scale = total""",
        when="groups",
    )
    # Inhibition sees this step's excitatory spikes, so it updates after they are delivered.
    inh.run_regularly("x = int(exc > T)\nexc = 0", when="after_synapses", order=0)
    inh.set_event_schedule("spike", when="after_synapses", order=1)
    inhibit = _synapses(inh, exc, data["I_to_E"], on_pre="inh_post += w")
    inhibit.pre.when, inhibit.pre.order = "after_synapses", 2
    excite = _synapses(exc, inh, data["E_to_I"], on_pre="exc_post += w")
    recurrent = _stdp(exc, data, b2.Clock(4096 * b2.second))
    namespace = _values(data) | {
        "symbol": b2.TimedArray(data["symbols"].astype(float), dt=b2.second)
    }
    b2.Network(exc, inh, inhibit, excite, recurrent).run(
        len(data["symbols"]) * b2.second, namespace=namespace
    )
    return lambda: _counts(exc.T[:] - data["E.T"], data, data["parameters"]["target_rate"])


def zheng2013(data: dict):
    """The grown network on a sparse table, event-driven, without growth and pruning."""
    b2.defaultclock.dt = b2.second
    variables = "exc : 1\ninh : 1\nscale : 1\ntotal : 1\nscale_inh : 1\ntotal_inh : 1\nx_old : 1"
    exc = _binary("E", data, variables)
    inh = _binary("I", data, "exc : 1\nx_old : 1", events={"was_on": "x_old > 0"})
    exc.total = exc.total_inh = 1
    exc.run_regularly(
        """x_old = x
        x = int(exc / total - inh / total_inh + sqrt(noise_variance) * randn() > T)
        T += eta_ip * (x - target_rate)
        exc = 0
        inh = 0
        scale = total
        scale_inh = total_inh""",
        when="groups",
    )
    inh.run_regularly(
        "x_old = x\nx = int(exc + sqrt(noise_variance) * randn() > T)\nexc = 0", when="groups"
    )
    inh.set_event_schedule("was_on", when="thresholds")
    learn = """change = -eta_inh * scale_inh_post * (1 - x_post * (1 + 1 / inh_target_rate))
        change += int(w + change <= 0) * (w_inh_floor * scale_inh_post - w - change)
        change = clip(change, -w, scale_inh_post - w)
        w += change
        total_inh_post += change"""
    pathways = {"learn": learn, "pre": "inh_post += w"}
    inhibit = _synapses(inh, exc, data["I_to_E"], on_pre=pathways, on_event={"learn": "was_on"})
    inhibit.learn.order = -2
    rarely = b2.Clock(1024 * b2.second)
    _rescale(exc, inhibit, "inh", "total_inh", rarely)
    excite = _synapses(exc, inh, data["E_to_I"], on_pre="exc_post += w")
    network = b2.Network(exc, inh, inhibit, excite, _stdp(exc, data, rarely))
    network.run(len(data["symbols"]) * b2.second, namespace=_values(data))
    return lambda: _counts(exc.T[:] - data["E.T"], data, data["parameters"]["target_rate"])


def miner2016(data: dict):
    """The grown network on a sparse table, event-driven, without growth and pruning."""
    b2.defaultclock.dt, p = 0.1 * b2.ms, _values(data)
    membrane = "dV/dt = (E_L - V) / tau + sigma * xi / sqrt(tau) : volt\n"
    exc = b2.NeuronGroup(
        len(data["E.V"]),
        membrane + "dV_T/dt = -eta_ip * target_rate : volt\ntotal : volt",
        threshold="V > V_T",
        reset="V = V_reset_e\nV_T += eta_ip",
        method="euler",
    )
    inh = b2.NeuronGroup(
        len(data["I.V"]), membrane, threshold="V > V_T_i", reset="V = V_reset_i", method="euler"
    )
    exc.V_, exc.V_T_, inh.V_ = data["E.V"], data["E.V_T"], data["I.V"]
    recurrent = _synapses(
        exc,
        exc,
        data["E_to_E"],
        "w : volt\nu : 1\nr : 1\narrived : second\nfired : second",
        on_pre="""u = U + (u - U) * exp((arrived - t) / tau_facilitation)
        r = 1 + (r - 1) * exp((arrived - t) / tau_depression)
        V_post += w * u * r
        r -= u * r
        u += U * (1 - u)
        w = clip(w + A_minus * exp((fired - t) / tau_minus), 0 * volt, w_max)
        arrived = t""",
        on_post="w = clip(w + A_plus * exp((arrived - t) / tau_plus), 0 * volt, w_max)\nfired = t",
        delay=p["delay_ee"],
    )
    recurrent.u, recurrent.r, recurrent.arrived_, recurrent.fired_ = p["U"], 1, -1, -1
    each_second = b2.Clock(b2.second)
    exc.run_regularly("total = 0 * volt", clock=each_second, order=1)
    recurrent.run_regularly("total_post += w", clock=each_second, order=2)
    recurrent.run_regularly("w *= total_ee / total_post", clock=each_second, order=3)
    fixed = [
        _synapses(
            source, target, data[name], "w : volt", on_pre=f"V_post {sign}= w", delay=p[delay]
        )
        for source, target, name, sign, delay in [
            (exc, inh, "E_to_I", "+", "delay_ei"),
            (inh, exc, "I_to_E", "-", "delay_ie"),
            (inh, inh, "I_to_I", "-", "delay_ii"),
        ]
    ]
    b2.Network(exc, inh, recurrent, *fixed).run(
        len(data["symbols"]) * b2.defaultclock.dt, namespace=p
    )
    return lambda: _counts(
        exc.V_T_[:] - data["E.V_T"], data, float(p["target_rate"] * b2.defaultclock.dt)
    )


def _binary(name: str, data: dict, variables: str, **options):
    group = b2.NeuronGroup(
        len(data[f"{name}.T"]), f"x : 1\nT : 1\n{variables}", threshold="x > 0", **options
    )
    group.T = data[f"{name}.T"]
    return group


def _synapses(source, target, matrix, model: str = "w : 1", **options):
    synapses = b2.Synapses(source, target, model, **options)
    synapses.connect(i=matrix.row, j=matrix.col)
    synapses.w_ = matrix.data
    return synapses


def _stdp(exc, data: dict, rarely):
    synapses = _synapses(
        exc,
        exc,
        data["E_to_E"],
        on_post="""
        change = clip(eta_stdp * scale_post * (x_old_pre - x_old_post * x_pre), -w, scale_post - w)
        w += change
        total_post += change""",
        on_pre="""loss = clip(eta_stdp * scale_post * x_old_post * (1 - x_post), 0, w)
        w -= loss
        total_post -= loss
        exc_post += w""",
    )
    synapses.post.order, synapses.pre.order = 1, 2
    _rescale(exc, synapses, "exc", "total", rarely)
    return synapses


def _rescale(exc, synapses, pending: str, total: str, rarely) -> None:
    """Sum each row afresh and divide by the sum, because a running total drifts."""
    exc.run_regularly(f"{total} = 0", clock=rarely, order=1)
    synapses.run_regularly(f"{total}_post += w", clock=rarely, order=2)
    synapses.run_regularly(f"w /= {total}_post + int({total}_post == 0)", clock=rarely, order=3)
    exc.run_regularly(
        f"{pending} /= {total} + int({total} == 0)\n{total} = 1", clock=rarely, order=4
    )


def _values(data: dict) -> dict:
    numbers = {
        name: value
        for name, value in data["parameters"].items()
        if str(value)[-1:].isdigit() or " " in str(value)
    }
    values = {name: quantity(value) for name, value in numbers.items() if name != "dt"}
    return {
        name: value if unit == "1" else value * getattr(b2, unit)
        for name, (value, unit) in values.items()
    }


def _counts(change: np.ndarray, data: dict, target: float) -> np.ndarray:
    """Under intrinsic plasticity, the change of a unit's threshold gives its spike count."""
    return np.round(
        change / quantity(data["parameters"]["eta_ip"]).value + len(data["symbols"]) * target
    )
