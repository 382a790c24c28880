"""How many CPUs and how much memory this process may use, in a container or outside one."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

ROOT = Path("/")
# The files with a group's limit and use, and the entry of memory.stat for the cache that it would give up first.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def usable_cpus() -> int:
    """The CPUs that affinity and control groups leave to this process."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cpus, *cpu_quotas(ROOT)])


def available_memory() -> int:
    """The bytes that this process and its children can take without swapping or being killed."""
    import psutil

    return min([psutil.virtual_memory().available, *memory_headrooms(ROOT)])


def cpu_quotas(root: Path) -> Iterator[int]:
    """The quota, in CPUs rounded up, of each control group that has one and holds this process."""
    for group in _groups(root, "cpu"):
        words = _read(group / "cpu.max") or f"{_read(group / 'cpu.cfs_quota_us')} {_read(group / 'cpu.cfs_period_us')}"
        match words.split():
            case [quota, period] if quota.isdigit():
                yield math.ceil(int(quota) / int(period))


def memory_headrooms(root: Path) -> Iterator[int]:
    """The bytes left in each control group that has a limit and holds this process."""
    for group in _groups(root, "memory"):
        for limit_file, usage_file, cache_entry in _MEMORY_FILES:
            if (limit := _read(group / limit_file)).isdigit():
                statistics = dict(line.split() for line in _read(group / "memory.stat").splitlines())
                used = int(_read(group / usage_file) or 0) - int(statistics.get(cache_entry, 0))
                yield max(0, int(limit) - max(0, used))


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of the groups above it, in both versions of cgroups."""
    memberships = {}
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            memberships["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _read(root / "proc/self/mountinfo").splitlines():
        fields = line.split(" ")
        top, mount_point, kind, options = fields[3], fields[4], fields[-3], fields[-1]
        if kind in memberships and (kind == "cgroup2" or controller in options.split(",")):
            # A container may see only its own part of the tree, under a name that is the host's.
            own = memberships[kind]
            below = own.relative_to(top) if own.is_relative_to(top) else PurePosixPath()
            for level in (below, *below.parents):
                yield root / mount_point.lstrip("/") / level


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
