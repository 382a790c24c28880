"""A Dask cluster on 127.0.0.1, started as a user would start one. Each node has a scratch folder of its own."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil
from distributed import Client

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Dask's own gauges would take a few percent of a core in each idle process.
_QUIET = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "5s",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "5s",
    "DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING_INTERVAL": "1s",
}
_PATIENCE = 90  # seconds


@dataclass
class Node:
    name: str
    process: subprocess.Popen[bytes]
    scratch: Path

    @property
    def home(self) -> Path:
        return self.scratch / "home"

    def spills(self) -> list[Path]:
        return list(self.scratch.glob("**/*.spill"))

    def destroy(self) -> None:
        """As if the machine had burnt: its processes are killed and its disk is deleted."""
        _kill(self.process)
        shutil.rmtree(self.scratch, ignore_errors=True)


class LocalNodes:
    def __init__(self, folder: Path, count: int) -> None:
        self.nodes: list[Node] = []
        self._folder, self._count, self._contact = folder, count, folder / "scheduler.json"

    def __enter__(self) -> Self:
        self._scheduler = self._start("scheduler", ["scheduler", "--port", "0"], (), {})
        try:
            for _ in range(self._count):
                self.add()
            self._wait(self._contact.exists)
            self.client = Client(scheduler_file=str(self._contact), set_as_default=False, timeout=_PATIENCE)
            self.address: str = self.client.scheduler.address
            self.wait()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(AttributeError):
            self.client.close()
        for process in [*(node.process for node in self.nodes), self._scheduler]:
            _kill(process)

    def add(self, wrapper: Sequence[str] = (), env: Mapping[str, str] | None = None) -> Node:
        """Start a node, under a `wrapper` command if given, without waiting for it."""
        name = f"node-{len(self.nodes)}"
        scratch = self._folder / name
        (scratch / "home").mkdir(parents=True)
        options = [
            "worker",
            "--no-nanny",
            "--name",
            name,
            "--nthreads",
            "1",
            "--memory-limit",
            "6GB",
            "--local-directory",
            name,
        ]
        variables = {"NODE": name, "HOME": str(scratch / "home"), **(env or {})}
        self.nodes.append(Node(name, self._start(name, options, wrapper, variables), scratch))
        return self.nodes[-1]

    def alive(self) -> list[Node]:
        return [node for node in self.nodes if node.process.poll() is None]

    def wait(self) -> None:
        """Until the scheduler knows just the nodes that are alive."""
        self._wait(lambda: set(self.addresses()) == {node.name for node in self.alive()})

    def addresses(self) -> dict[str, str]:
        workers = self.client.sync(self.client.scheduler.identity, n_workers=-1)["workers"]
        return {worker["name"]: address for address, worker in workers.items()}

    def _start(
        self, name: str, arguments: list[str], wrapper: Sequence[str], env: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK, "--scheduler-file", str(self._contact)]
        with open(self._folder / f"{name}.log", "wb") as log:
            return subprocess.Popen(
                [*wrapper, *command], cwd=self._folder, env={**os.environ, **_QUIET, **env}, stdout=log, stderr=log
            )

    def _wait(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not ready():
            if time.monotonic() > deadline:
                raise TimeoutError(f"the cluster is not ready; its logs are in {self._folder}")
            time.sleep(0.05)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        root = psutil.Process(process.pid)
        for each in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                each.kill()
        process.wait()
