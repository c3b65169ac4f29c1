"""How much more memory this process may take."""

import resource
from collections.abc import Iterator
from pathlib import Path

import psutil

_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def free_memory() -> int:
    """Return the bytes left under the tightest limit: the machine's, `ulimit -v` or a cgroup's."""
    used = psutil.Process().memory_info()
    free = [psutil.virtual_memory().available, *(cap - used.rss for cap in _group_caps())]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        free.append(address_space - used.vms)
    return min(free)


def _group_caps() -> Iterator[int]:
    """Yield the limits of the control groups above this process, which cap containers and jobs."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers:  # version 2 has one tree for all controllers
            root, limit = _GROUPS, "memory.max"
        elif "memory" in controllers.split(","):
            root, limit = _GROUPS / controllers, "memory.limit_in_bytes"
        else:
            continue
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            path = root / folder / limit
            if path.exists() and (text := path.read_text().strip()).isdecimal():
                yield int(text)
