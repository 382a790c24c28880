import os

import pytest

from minimr import limits

V2 = "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
V1 = (
    "31 20 0:27 {top} /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
    "32 20 0:28 {top} /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
    "33 20 0:29 / /sys/fs/cgroup/unified ro - cgroup2 cgroup2 rw\n"
)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Builds a machine of 64 CPUs with the given control groups, and returns what is usable on it."""
    monkeypatch.setattr(limits, "ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)

    def build(membership, mounts, groups):
        files = {f"sys/fs/cgroup/{name}": text for name, text in groups.items()}
        for name, text in {"proc/self/cgroup": membership, "proc/self/mountinfo": mounts, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return limits.usable_cpus(), limits.available_memory()

    return build


def test_v2_limits_hold_and_idle_cache_counts_as_free(machine):
    groups = {
        "cpu.max": "250000 100000",
        "memory.max": 1000,
        "memory.current": 700,
        "memory.stat": "anon 200\ninactive_file 500",
    }
    assert machine("0::/", V2, groups) == (3, 800)


def test_the_tightest_of_nested_limits_holds(machine):
    groups = {
        "pod/cpu.max": "50000 100000",
        "pod/memory.max": 1000,
        "pod/memory.current": 900,
        "pod/app/cpu.max": "max 100000",
        "pod/app/memory.max": 500,
        "pod/other/memory.max": 1,
    }
    assert machine("0::/pod/app", V2, groups) == (1, 100)


@pytest.mark.parametrize(("top", "folder"), [("/", "docker/abc/"), ("/docker/abc", ""), ("/elsewhere", "")])
def test_v1_limits_hold_whichever_part_of_the_tree_is_mounted(machine, top, folder):
    groups = {
        f"cpu,cpuacct/{folder}cpu.cfs_quota_us": 400000,
        f"cpu,cpuacct/{folder}cpu.cfs_period_us": 100000,
        f"memory/{folder}memory.limit_in_bytes": 1000,
        f"memory/{folder}memory.usage_in_bytes": 400,
        f"memory/{folder}memory.stat": "total_inactive_file 100",
    }
    assert machine("4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc\n0::/", V1.format(top=top), groups) == (4, 700)


def test_groups_without_limits_leave_the_machines(machine):
    groups = {
        "cpu,cpuacct/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
        "memory/memory.limit_in_bytes": 2**63 - 4096,
    }
    cpus, memory = machine("4:cpu,cpuacct:/\n3:memory:/", V1.format(top="/"), groups)
    assert cpus == 64
    assert 10**6 < memory < 2**50


def test_a_system_without_cgroups_or_affinity_has_all_its_cpus(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROOT", tmp_path)
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    assert limits.usable_cpus() == os.cpu_count()
