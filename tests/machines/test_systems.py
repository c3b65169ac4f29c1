"""Other people's kernels and file systems, through stand-ins."""

import errno
import fcntl
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spikingsorn import cache, locks, memory
from spikingsorn.errors import InputError, require_memory
from spikingsorn.storage.disk import sync


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize(
    ("membership", "limit"),
    [
        ("0::/job/step\n", "job/memory.max"),
        (
            "9:memory:/slurm/job_1/step_0\n3:cpu,cpuacct:/other\n",
            "memory/slurm/job_1/memory.limit_in_bytes",
        ),
        ("4:memory:/docker/abc\n0::/\n", "memory/memory.limit_in_bytes"),
    ],
    ids=["version 2", "version 1", "version 1 in a container"],
)
def test_a_control_groups_cap_is_respected(membership, limit, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / limit).parent.mkdir(parents=True)
    for unlimited in ("max", "9223372036854771712"):
        (tmp_path / limit).write_text(f"{unlimited}\n")
        require_memory(2e8, "a job", "")
    (tmp_path / limit).write_text("150000000\n")
    with pytest.raises(InputError, match=r"needs about 0\.2 GB"):
        require_memory(2e8, "a job", "")


@pytest.mark.parametrize(
    ("volume", "expected"), [("local", ["full"]), ("network", ["full", "plain"])]
)
def test_macos_is_asked_for_a_full_sync(volume, expected, tmp_path, monkeypatch):
    calls = []

    def control(_, command):
        calls.append({51: "full"}[command])
        if volume == "network":
            failing(errno.ENOTSUP)()

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("plain"))
    sync(tmp_path)
    assert calls == expected


def test_a_sync_that_really_fails_is_an_error(tmp_path, monkeypatch):
    monkeypatch.delattr(fcntl, "F_FULLFSYNC", raising=False)
    monkeypatch.setattr(os, "fsync", failing(errno.EIO))
    with pytest.raises(OSError, match="Input/output"):
        sync(tmp_path)


@pytest.mark.parametrize("error", [None, errno.ENOSYS, errno.ENOLCK])
def test_the_cache_builds_once_with_or_without_locks(error, tmp_path, monkeypatch):
    monkeypatch.setenv("SPIKINGSORN_CACHE", str(tmp_path))
    if error:
        monkeypatch.setattr(fcntl, "flock", failing(error))
    builds = []

    def build(folder):
        builds.append(folder)
        time.sleep(0.1)
        (folder / "made").write_text("whole")

    with ThreadPoolExecutor(4) as threads:
        folders = list(threads.map(lambda _: cache.entry("entry", build), range(4)))
    assert len(builds) == 1 and {(folder / "made").read_text() for folder in folders} == {"whole"}


def test_a_claim_is_kept_fresh_for_other_machines_to_see(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOSYS))
    monkeypatch.setattr(locks, "_TOUCH_SECONDS", 0.01)
    claim, deadline = tmp_path / "lock.owner", time.monotonic() + 30
    with locks.locked(tmp_path / "lock"):
        os.utime(claim, (0, 0))
        while not claim.stat().st_mtime:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert not claim.exists()
