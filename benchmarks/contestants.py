"""Who takes part in the speed benchmark, in which workloads, and the command that starts each."""

import shutil
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from benchmarks.runners import Task, query_for
from benchmarks.workloads import WORKLOADS

WORKERS = 2


@dataclass(frozen=True)
class Contestant:
    label: str
    command: Callable[[Task], list[object]]
    enters: Callable[[str], bool] = lambda name: True
    installed: bool = True
    workers: int = WORKERS
    is_minimr: bool = False
    is_framework: bool = False
    on_cluster: bool = False
    times_itself: bool = False  # prints its seconds, and writes no output


def _runner(module: str) -> Callable[[Task], list[object]]:
    return lambda task: [sys.executable, "-m", f"benchmarks.runners.{module}", *task]


def _command_line(task: Task) -> list[object]:
    program = Path(sysconfig.get_path("scripts"), "minimr")
    target, output_format = task.minimr_output
    options = ["-o", target, "--workers", task.workers, "-p", f"name={task.name}"]
    options += ["--output-format", output_format] if output_format else []
    return [program, "run", "benchmarks/runners/with_minimr.py", task.input, *options]


def _polars(task: Task) -> list[object]:
    return ["env", f"POLARS_MAX_THREADS={task.workers}", *_runner("with_polars")(task)]


def _gnu_sort(task: Task) -> list[object]:
    options = [f"--parallel={task.workers}", "--buffer-size=25%"]
    return ["env", "LC_ALL=C", "sort", *options, "-o", task.output, task.input]


def _runs_functions(name: str) -> bool:
    return not WORKLOADS[name].minimr_only


def _has_query(name: str) -> bool:
    return query_for(name) is not None


def _installed(package: str) -> bool:
    return find_spec(package) is not None


def _framework(label: str, package: str, enters: Callable[[str], bool] = _runs_functions) -> Contestant:
    return Contestant(label, _runner(f"with_{package}"), enters, _installed(package), is_framework=True)


CONTESTANTS = {
    "minimr": Contestant("minimr", _runner("with_minimr"), is_minimr=True),
    "minimr-cli": Contestant("minimr, command line", _command_line, is_minimr=True),
    "minimr-1": Contestant("minimr, 1 worker", _runner("with_minimr"), workers=1, is_minimr=True),
    "functions": Contestant("the user's functions alone", _runner("functions_alone"), times_itself=True),
    "pool": Contestant("multiprocessing.Pool", _runner("with_pool"), _runs_functions),
    "dask": _framework("Dask Bag", "dask"),
    "pyspark": _framework("PySpark RDD", "pyspark"),
    "mrjob": _framework("mrjob", "mrjob", lambda name: _runs_functions(name) and WORKLOADS[name].format != "parquet"),
    "duckdb": Contestant("DuckDB", _runner("with_duckdb"), _has_query, _installed("duckdb")),
    "polars": Contestant("Polars", _polars, _has_query, _installed("polars")),
    "gnu-sort": Contestant("GNU sort", _gnu_sort, lambda name: WORKLOADS[name].sort, bool(shutil.which("sort"))),
}
LOCAL = list(CONTESTANTS)
CONTESTANTS |= {
    f"{name}-cluster": replace(CONTESTANTS[name], label=f"{CONTESTANTS[name].label}, cluster", on_cluster=True)
    for name in ("minimr", "dask")
}
