"""Write the fixtures of the installed release's format version: `python make_fixtures.py FOLDER`.

Each holds 600 steps of a run, and the array beside it is the raster of the same run taken to 1,200
steps without a stop. Files that exist are left alone, since they stand for what users have on their
disks.
"""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

import specimens

import spikingsorn as ss
from spikingsorn.storage.hdf5 import FORMAT_VERSION
from spikingsorn.storage.runfile import RunWriter

STORED_STEPS, ALL_STEPS = 600, 1200
NAMES = ("lazar", "zheng", "spiking")


def start(name):
    """Return a network, and the arguments of its run."""
    activity = "E.spikes" if name == "spiking" else "E.x"
    record = [activity, ss.Record("E_to_E.w", every=300)]
    arguments = {"stimulus": specimens.stimulus(name, ALL_STEPS), "record": record}
    return specimens.network(name), arguments


def write_finished(name, path):
    net, arguments = start(name)
    net.run(**arguments, steps=STORED_STEPS, to=path)
    net, arguments = start(name)
    whole = net.run(**arguments)
    np.save(path.with_suffix(".npy"), np.packbits(whole[whole.names[0]][:]))


def die_before_packing(name, path):
    def finish(writer, state):
        writer.commit(state)
        os.kill(os.getpid(), signal.SIGKILL)

    RunWriter.finish = finish
    net, arguments = start(name)
    net.run(**arguments, steps=STORED_STEPS, to=path)


def write_killed(name, folder):
    """Leave run.h5 with all its steps in the journal."""
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=die_before_packing, args=(name, folder / "run.h5"))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


def write_exported(name, folder):
    """Leave a project that has run, with only the files that Python reads."""
    net, arguments = start(name)
    project = net.export(folder / "built", **arguments, steps=STORED_STEPS)
    subprocess.run(
        "make CXXFLAGS=-O0 && ./sorn", shell=True, cwd=project, check=True, capture_output=True
    )
    for part in ("data", "results"):
        shutil.copytree(project / part, folder / "project" / part)
    shutil.rmtree(project)


def write_archive(name, path):
    """Pack a killed run, an exported one and the raster that both lead to."""
    with tempfile.TemporaryDirectory() as private, tarfile.open(path, "w:xz") as archive:
        folder = Path(private)
        write_finished(name, folder / "finished.h5")
        write_killed(name, folder)
        write_exported(name, folder)
        for entry in sorted(folder.iterdir()):
            archive.add(entry, entry.name)


if __name__ == "__main__":
    for name in NAMES:
        target = Path(sys.argv[1], f"format-{FORMAT_VERSION}-{name}.tar.xz")
        if not target.exists():
            write_archive(name, target)
