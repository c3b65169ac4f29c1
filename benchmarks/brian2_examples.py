"""Run Brian2's examples on its runtime mode, on our device and standalone.

    python benchmarks/brian2_examples.py EXAMPLES [PART ...]

EXAMPLES is the folder of that name in Brian2's source distribution, and PART picks some by their
path. Each example is cut to six runs of at most 3,000 steps. The first run of 200 steps or more is
timed, without compilation and start-up, and the final states are compared. Builds are kept in
--work, so that a second pass takes minutes rather than an hour.
"""

import argparse
import multiprocessing
import os
import pickle
import runpy
import subprocess
import sys
import tempfile
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np
from scipy.stats import ttest_ind

MODES = ("runtime", "spikingsorn", "standalone")
MOST_RUNS, MOST_STEPS, TIMED_FROM, MOST_SECONDS = 6, 3_000, 200, 240
SEEDS = 8


class Watcher:
    """Stands between one example and Brian2, in the example's own process."""

    def __init__(self, mode: str, out: Path, seed: int) -> None:
        import brian2 as b2

        self.b2, self.mode, self.out, self.pid = b2, mode, out, os.getpid()
        self.result: dict = {"runs": 0, "left": set(), "random": False}
        if mode == "spikingsorn":
            import spikingsorn.device  # noqa: F401
        b2.BrianLogger.log_level_error()
        b2.set_device({"standalone": "cpp_standalone"}.get(mode, mode), build_on_run=False)
        b2.seed(seed)
        b2.set_device = lambda *_, **__: None  # the example's own choice
        multiprocessing.Pool = lambda *_, **__: ThreadPool(1)  # so that its runs are watched
        self.real_run, self.in_run = b2.Network.run, False
        b2.Network.run = lambda *arguments, level=0, **options: self.run(
            *arguments, level=level + 2, **options
        )
        if (
            mode == "runtime"
        ):  # the wiring is drawn in NumPy, as on our device, so that both have the same
            choose = b2.get_device().code_object_class
            numpy = b2.codegen.runtime.numpy_rt.NumpyCodeObject
            b2.get_device().code_object_class = lambda kind=None, *a, **o: choose(
                kind if kind or self.in_run else numpy, *a, **o
            )

    def run(self, network, duration, **options) -> None:
        objects = network.sorted_objects  # Brian2's implicit network forgets them after its run
        dt = min(obj.clock.dt for obj in objects if hasattr(obj.clock, "dt"))
        steps, self.in_run = min(round(float(duration / dt)), MOST_STEPS), True
        self.real_run(
            network, min(duration, steps * dt), **options | {"report": None, "profile": False}
        )
        self.in_run, device = False, self.b2.get_device()
        timed = steps >= TIMED_FROM and "step" not in self.result
        if timed and self.mode == "standalone":
            self.b2.prefs.codegen.cpp.extra_compile_args_gcc += [
                f"--include={self.out.parent / 'standard.h'}"
            ]
            device.build(directory=str(self.out.with_suffix("")), with_output=False)
        if timed:
            self.result["step"] = device._last_run_time / steps * 1e6
        self.result["runs"] += 1
        if self.mode != "standalone":
            self.note_state(objects)
            self.result["left"] |= set(getattr(device, "left_to_brian2", ()))
        if os.getpid() == self.pid:
            self.out.write_bytes(pickle.dumps(self.result))
        if self.result["runs"] == MOST_RUNS or (timed and self.mode == "standalone"):
            os._exit(0)

    def note_state(self, objects: list) -> None:
        b2, state = self.b2, {}
        for obj in objects:
            code = getattr(obj, "codeobj", None)
            functions = [
                each
                for each in getattr(code, "variables", {}).values()
                if isinstance(each, b2.Function)
            ]
            self.result["random"] |= any(not function.stateless for function in functions)
            if isinstance(obj, b2.NeuronGroup | b2.Synapses):
                names = [
                    name
                    for name in obj.equations
                    if isinstance(obj.variables[name], b2.core.variables.ArrayVariable)
                ]
                state |= {
                    f"{obj.name}.{name}": np.array(obj.variables[name].get_value())
                    for name in names
                }
            elif isinstance(obj, b2.SpikeMonitor):
                state[f"{obj.name} spikes"] = np.array(obj.count[:])
        self.result["state"] = state


def agreement(theirs: dict, ours: dict) -> str:
    """Compare exactly if no random number was drawn, and otherwise by spike counts and means."""
    if theirs["runs"] != ours["runs"] or theirs["state"].keys() != ours["state"].keys():
        return "DIFFERS in its runs"
    if not theirs["state"]:
        return "nothing to compare"
    for name, expected in theirs["state"].items():
        found = ours["state"][name]
        a, b = (
            np.nan_to_num(np.asarray(values, float), posinf=0, neginf=0)
            for values in (expected, found)
        )
        if not theirs["random"]:
            alike = a.shape == b.shape and np.allclose(
                a, b, rtol=0, atol=1e-6 * np.abs(a).max(initial=0)
            )
        elif name.endswith("spikes"):
            alike = abs(a.sum() - b.sum()) <= 4 * np.sqrt(a.sum() + b.sum()) + 0.1 * a.sum()
        else:
            alike = min(a.size, b.size) < 30 or abs(
                a.mean() - b.mean()
            ) <= a.std() + b.std() + 0.1 * abs(a.mean())
        if not alike:
            return f"DIFFERS in {name}"
    return "alike" if theirs["random"] else "equal"


def outcome(example: Path, mode: str, work: Path, seed: int = 1) -> dict | None:
    out = work / f"{'-'.join(example.with_suffix('').parts[-2:])}-{mode}.pickle"
    out.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder, out.with_suffix(".log").open("w") as log:
        command = [
            "timeout",
            str(MOST_SECONDS),
            sys.executable,
            Path(__file__).resolve(),
            "--one",
            mode,
            example,
            out,
        ]
        command.append(str(seed))
        environment = os.environ | {
            "MPLBACKEND": "Agg",
            "OPENBLAS_NUM_THREADS": "1",
            "MAKEFLAGS": "-j1",
        }
        subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log, check=False)
    return pickle.loads(out.read_bytes()) if out.exists() else None


def agreement_over_seeds(example: Path, work: Path) -> str:
    """Compare each variable's mean over several seeds, for units that move together."""
    runs = [
        [outcome(example, mode, work, seed)["state"] for seed in range(2, 2 + SEEDS)]
        for mode in MODES[:2]
    ]
    for name in runs[0][0]:
        theirs, ours = (
            np.array([np.mean(state[name], dtype=float) for state in states]) for states in runs
        )
        if not np.allclose(theirs, ours, 1e-6, 0) and ttest_ind(theirs, ours).pvalue < 0.05 / len(
            runs[0][0]
        ):
            return f"DIFFERS in {name}"
    return f"alike over {SEEDS} seeds"


def precompile(work: Path) -> None:
    """Precompile the standard library under Brian2's flags, which hastens standalone builds."""
    header = work / "standard.h"
    if not header.with_suffix(".h.gch").exists():
        header.write_text("#include <bits/stdc++.h>\n")
        flags = ["-w", "-O3", "-ffast-math", "-fno-finite-math-only", "-march=native", "-std=c++11"]
        subprocess.run(["g++", *flags, header], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("examples", type=Path)
    parser.add_argument("parts", nargs="*", default=[""])
    parser.add_argument(
        "--work", type=Path, default=Path(tempfile.gettempdir()) / "brian2-examples"
    )
    parser.add_argument("--no-standalone", action="store_true")
    args = parser.parse_args()
    args.work.mkdir(exist_ok=True)
    precompile(args.work)

    print(
        "| example | result | µs per step | times runtime | times standalone | left to Brian2 |\n"
        + "|---" * 6
        + "|"
    )
    for example in sorted(args.examples.resolve().rglob("*.py")):
        name = example.relative_to(args.examples.resolve()).with_suffix("").as_posix()
        if not any(part in name for part in args.parts) or not (
            theirs := outcome(example, "runtime", args.work)
        ):
            continue
        if not (ours := outcome(example, "spikingsorn", args.work)):
            print(f"| {name} | FAILS | | | | |", flush=True)
            continue
        wanted = "step" in ours and not args.no_standalone
        standalone = (outcome(example, "standalone", args.work) if wanted else None) or {}
        ratios = [
            f"{other['step'] / ours['step']:.3g}" if "step" in other and "step" in ours else ""
            for other in (theirs, standalone)
        ]
        verdict = agreement(theirs, ours)
        if verdict.startswith("DIFFERS") and theirs["random"]:
            verdict = agreement_over_seeds(example, args.work)
        cells = [name, verdict, f"{ours.get('step', np.nan):.3g}", *ratios, len(ours["left"]) or ""]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        mode, script, out, seed = sys.argv[2:]
        Watcher(mode, Path(out), int(seed))
        sys.argv, sys.path[0] = [script], str(Path(script).parent)
        runpy.run_path(script, run_name="__main__")
    else:
        main()
