"""Ways for a user's function to go wrong, and ways to watch a job from outside."""

import ctypes
import os
import resource
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil

COUNT = 60
SUMS = {key: sum(range(key, COUNT, 7)) for key in range(7)}  # of the numbers, by their remainders


def first(marker):
    """True once, among all processes and runs."""
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def note(log, thing):
    with open(log, "a") as file:
        file.write(f"{thing}\n")


def notes(log):
    return Path(log).read_text().splitlines() if os.path.exists(log) else []


def die(number=signal.SIGKILL):
    os.kill(os.getpid(), number)


def segfault():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


def sleep_in_c(seconds):
    """Holding the interpreter's lock, so that no heartbeat gets out."""
    ctypes.PyDLL(None).sleep(seconds)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def files(folder, suffix):
    return sorted(Path(root, name) for root, _, names in os.walk(folder) for name in names if name.endswith(suffix))


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)


def read_sums(path):
    return {int(key): int(value) for key, value in map(str.split, path.read_text().splitlines())}
