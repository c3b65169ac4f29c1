"""Run the installed Brian2's own tests on our device.

    python benchmarks/brian2_suite.py [FILE ...] [PYTEST_OPTIONS]

FILE is such as test_synapses.py; by default all are run, the long ones too. Hundreds of small
libraries are compiled, which takes about a quarter of an hour. With --stock the tests run on
Brian2's runtime device, for comparison.
"""

import collections
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import brian2
import brian2.tests
import pytest
from brian2.devices.device import all_devices

import spikingsorn.device
from spikingsorn.compiler import toolchain

# These select another device, or test what only another has.
OTHER_DEVICES = "not (cpp_standalone or standalone_only or openmp or gsl)"

# These test the inner workings of Brian2's own device.
INTERNAL = {
    "test_conditional_gc_collect": "it counts garbage collections, which only hasten a warning",
    "test_set_reset_device_implicit": "it asserts that Brian2's runtime device is the active one",
    "test_ufunc_at_vectorisation": "it awaits a message from NumPy's code generator, unused here",
}


class Tally:
    """A pytest plugin that counts how much of each passing test was compiled."""

    def __init__(self, device: spikingsorn.device.Device) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        self._runs: list[bool] = []
        run = device.network_run

        def watched(*arguments, level=0, **options):
            run(*arguments, level=level + 1, **options)
            self._runs.append(not device.left_to_brian2)

        device.network_run = watched

    def pytest_collection_modifyitems(self, items) -> None:
        for item in items:
            if item.name in INTERNAL:
                item.add_marker(pytest.mark.xfail(reason=INTERNAL[item.name]))

    def pytest_runtest_logreport(self, report) -> None:
        if report.when == "call":
            if report.passed:
                whole = "ran wholly compiled" if all(self._runs) else "left some object to Brian2"
                self.counts[whole if self._runs else "ran no network"] += 1
            self._runs = []


def quick_compiler(folder: Path) -> str:
    """Return a compiler's command that does not optimise, and has our headers precompiled."""
    header = folder / "all.h"
    header.write_text(
        '#if __has_include("sorn/loops.h")\n#include "sorn/loops.h"\n#endif\n'
    )  # Brian2 uses CXX too
    if not header.with_suffix(".h.gch").exists():
        flags = [
            *toolchain.FLAGS,
            toolchain.NATIVE,
            "-fPIC",
            "-pthread",
            f"-I{toolchain.TEMPLATES}",
            "-O0",
        ]
        subprocess.run(["g++", *flags, header], check=True)
    return f"g++ -O0 -include {header}"


def main() -> int:
    options = [option for option in sys.argv[1:] if option != "--stock"]
    tests, tally = Path(brian2.tests.__file__).parent, Tally(all_devices["spikingsorn"])
    files = [str(tests / option) for option in options if option.startswith("test_")] or [
        str(tests)
    ]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.setdefault("SPIKINGSORN_CACHE", folder)
        os.environ.setdefault("CXX", quick_compiler(Path(folder)))
        # Brian2's own plugin sets the device and the preferences for each test. What is left to
        # Brian2 runs in NumPy.
        setup = brian2.tests.PreferencePlugin({"codegen.target": "numpy"}, True)
        setup.device, setup.device_options = (
            "runtime" if "--stock" in sys.argv else "spikingsorn",
            {},
        )
        arguments = [
            "-c",
            str(tests / "pytest.ini"),
            "--confcutdir",
            str(tests.parent),
            "-p",
            "no:cacheprovider",
        ]
        arguments += ["-q", "--disable-warnings", "--show-capture=no", "-m", OTHER_DEVICES]
        others = [option for option in options if not option.startswith("test_")]
        status = pytest.main([*files, *arguments, *others], [setup, tally])
    for outcome, count in tally.counts.most_common():
        print(f"{count:4} passing tests {outcome}")
    return status


if __name__ == "__main__":
    sys.exit(main())
