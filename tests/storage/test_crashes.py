"""A run survives signals, kills and failed writes, from Python and as an exported program."""

import os
import resource
import shutil
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
import specimens

import spikingsorn as ss
from spikingsorn.errors import InputError
from spikingsorn.storage.journal import summarize
from spikingsorn.storage.stored import journal_folder

slow = pytest.mark.slow
OFTEN = ["--checkpoint-every", "0.02"]
RECORD = ["E.x", ss.Record("E.T", every=999), ss.Record("E_to_E.w", every=50_001)]


class Run:
    """A run of the noisy, growing model, to be started again and again in one of the two ways."""

    def __init__(self, how, folder, steps):
        net, stimulus = specimens.network("zheng"), specimens.stimulus("zheng", steps)
        self.whole = net.copy()
        self.expected = self.whole.run(stimulus, record=RECORD)
        if how == "python":
            self.path = folder / "run é.h5"
            net.run(stimulus, steps=0, record=RECORD, to=self.path)
            self.command = [*specimens.COMMAND, "resume", self.path, "--steps", str(steps), *OFTEN]
            self.checkpoint = journal_folder(self.path) / "checkpoint.bin"
        else:
            self.path = net.export(folder / "an export, é", stimulus, record=RECORD)
            subprocess.run(["make"], cwd=self.path, check=True, capture_output=True)
            self.command = [self.path / "sorn", *OFTEN]
            self.checkpoint = self.path / "results/checkpoint.bin"

    def start(self, **options):
        """Return the process once it has written a checkpoint of its own."""
        before = self._stamp()
        process = subprocess.Popen(
            self.command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )
        while self._stamp() in (before, None) and process.poll() is None:
            time.sleep(0.002)
        return process

    def _stamp(self):
        """Return the step of the journal's checkpoint, once that is past the file's."""
        found = summarize(self.checkpoint.parent)
        return found.step if found and found.adds_to(None) else None

    def assert_intact(self):
        recording = ss.load_recording(self.path)
        expected = self.expected.packed("E.x")[: len(recording)]
        np.testing.assert_array_equal(recording.packed("E.x"), expected)
        return recording

    def assert_finishes(self):
        assert subprocess.run(self.command, capture_output=True).returncode == 0
        assert ss.load_recording(self.path).complete
        specimens.assert_same_recording(self.expected, ss.load_recording(self.path))
        specimens.assert_same_state(self.whole, ss.Network.load(self.path))


@pytest.mark.parametrize("how", ["python", pytest.param("export", marks=slow)])
def test_signals_a_second_writer_and_a_failed_write(how, tmp_path):
    run = Run(how, tmp_path, 2_000_000)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    full = subprocess.run(run.command, capture_output=True, text=True, preexec_fn=small_disk)
    assert full.returncode == 1 and "too large" in full.stderr and "Traceback" not in full.stderr
    run.assert_intact()
    for number in (signal.SIGINT, signal.SIGTERM):
        process = run.start()
        process.send_signal(signal.SIGSTOP)
        second = subprocess.run(run.command, capture_output=True, text=True)
        assert second.returncode == 1 and "another process is writing" in second.stderr
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        _, message = process.communicate()
        assert process.returncode == 128 + number and "Traceback" not in message
        assert ("spikingsorn resume '" if how == "python" else "Start it again") in message
        assert not run.assert_intact().complete
    run.assert_finishes()


@slow
@pytest.mark.parametrize("how", ["python", "export"])
def test_twenty_kills_at_random_moments(how, tmp_path):
    run, rng = Run(how, tmp_path, 12_000_000), np.random.default_rng(1)
    for kill in range(20):
        process = run.start()
        time.sleep(rng.uniform(0, 0.1))
        if kill % 3 == 2:  # the kill then falls while the run is being saved
            process.terminate()
            time.sleep(rng.uniform(0, 0.08))
        process.kill()
        process.communicate()
        assert process.returncode != 0
        run.assert_intact()
    run.assert_finishes()


def test_a_disk_that_fills_while_the_file_is_packed_loses_nothing(tmp_path):
    path, stimulus = tmp_path / "run.h5", specimens.stimulus("lazar", 3000)
    specimens.network("lazar").run(stimulus, steps=1000, record=["E.x", "E.T"], to=path)
    limit = path.stat().st_size + 200_000
    command = [*specimens.COMMAND, "resume", path, "--steps", "2200"]
    full = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert full.returncode == 1
    assert "spikingsorn resume" in full.stderr and "Traceback" not in full.stderr
    assert len(ss.load_recording(path)) == 2200
    journal = shutil.copytree(journal_folder(path), tmp_path / "kept")
    expected = specimens.network("lazar").run(stimulus, record=["E.x", "E.T"])
    specimens.assert_same_recording(expected, ss.resume(path, steps=3000))
    # A journal that outlived its packing must not be added a second time.
    journal.rename(journal_folder(path))
    specimens.assert_same_recording(expected, ss.resume(path))


def test_an_interrupt_in_memory_leaves_a_usable_network():
    net, whole = specimens.network("lazar"), specimens.network("lazar")
    stimulus = specimens.stimulus("lazar", 10**10)

    def interrupt():
        while not net.step_count:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt, match="stands at step") as caught:
        net.run(stimulus, record=ss.Record("E.x", every=10_000))
    assert len(caught.value.recording) == net.step_count > 0
    whole.run(stimulus[: net.step_count + 50], record=[])
    net.run(stimulus[net.step_count : net.step_count + 50])
    specimens.assert_same_state(whole, net)


def test_a_run_cannot_be_shortened(tmp_path):
    specimens.network("lazar").run("abc", steps=100, to=tmp_path / "run.h5")
    with pytest.raises(InputError, match="at least 100"):
        ss.resume(tmp_path / "run.h5", steps=50)
