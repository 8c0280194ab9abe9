"""Refusing work that cannot fit in memory, before it starts."""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from jester_eval.common.errors import UserError

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# For versions 1 and 2 of Linux's control groups: the folder, the files with the limit and the usage, and the
# statistics that count cached files. Linux drops those before it runs out of memory, so they count as free.
_CGROUP_FILES = {
    1: ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_inactive_file", "total_active_file")),
    2: ("", "memory.max", "memory.current", ("inactive_file", "active_file")),
}


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise a UserError if `what` needs more bytes than the machine, the process's limits or its container allow."""
    free, where = min(
        (psutil.virtual_memory().available, ""),
        (min(_left_under_ulimits(), default=math.inf), " under this process's ulimit"),
        (min(_left_in_containers(), default=math.inf), " in this container"),
    )
    if n_bytes > free:
        raise UserError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB, and {max(free, 0) / 1e9:.1f} GB is free{where}. {remedy}"
        )


def _left_under_ulimits() -> Iterator[float]:
    """Yield the bytes that are left under `ulimit -v` and under `ulimit -d`, where they are set."""
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, used_bytes in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - used_bytes


def _left_in_containers() -> Iterator[float]:
    """Yield the bytes that are left in each control group around this process.

    Docker, Kubernetes and SLURM set these.
    """
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from (_left_in_group(each, 1 if controllers else 2) for each in (group, *group.parents))


def _left_in_group(group: Path, version: int) -> float:
    """Return the bytes that are left under one control group's memory limit."""
    mount, limit_file, usage_file, cached_keys = _CGROUP_FILES[version]
    folder = _CGROUP_ROOT / mount / group
    try:
        limit, usage = (int((folder / name).read_text()) for name in (limit_file, usage_file))
        statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    except OSError, ValueError:  # The group is hidden from this process, or its limit reads "max".
        return math.inf
    return limit - usage + sum(int(statistics.get(key, 0)) for key in cached_keys)
