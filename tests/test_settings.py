import dataclasses
from pathlib import Path

import numpy as np
import psutil
import pytest

from minimr.errors import UsageError
from minimr.limits import usable_cpus
from minimr.settings import Options, Settings, default_memory


def test_defaults_suit_the_machine():
    settings = Settings.of()
    assert (settings.workers, settings.memory, settings.progress) == (usable_cpus(), None, False)
    assert 0 < default_memory() <= psutil.virtual_memory().total // 2


def test_every_setting_is_an_option_and_none_is_its_default():
    assert list(Options.__annotations__) == [field.name for field in dataclasses.fields(Settings)]
    assert Settings.of(**dict.fromkeys(Options.__annotations__)) == Settings.of()


@pytest.mark.parametrize(
    ("given", "size"),
    [("16MB", 16_000_000), ("16MiB", 2**24), ("1.5 gb", 1_500_000_000), ("2k", 2000), ("7", 7), (7, 7), (2e9, 2e9)],
)
def test_sizes_become_bytes(given, size):
    memory = Settings.of(memory=given).memory
    assert (memory, type(memory)) == (size, int)


@pytest.mark.parametrize("workers", [0, 3, np.int64(3), "tcp://127.0.0.1:8786", object()])
def test_workers_stay_as_given(workers):
    assert Settings.of(workers=workers).workers == workers


def test_paths_become_paths():
    settings = Settings.of(work_dir="scratch", report="run.json")
    assert (settings.work_dir, settings.report) == (Path("scratch"), Path("run.json"))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("workers", value) for value in (-1, 2.5, True, "many")],
        *[("split_size", value) for value in (0, "0MB", "-1MB", "16XB", "16iB", "", float("inf"), True, "9" * 400)],
        *[("heartbeat_timeout", value) for value in (0, float("nan"), "30")],
        ("reducers", 0),
        ("attempts", 1.5),
        ("max_bad_records", -1),
        ("compression", "gzip"),
        ("overwrite", "no"),
        ("ui", 70_000),
        ("report", "run.txt"),
        ("work_dir", "s3://bucket"),
        ("skew", 1),
    ],
)
def test_a_wrong_value_is_refused_by_name(name, value):
    with pytest.raises(UsageError, match=f"{name} must be .*, not"):
        Settings.of(**{name: value})


def test_an_unknown_name_gets_a_suggestion_or_the_list():
    with pytest.raises(UsageError, match="did you mean 'workers'"):
        Settings.of(num_workers=2)
    with pytest.raises(UsageError, match="the settings are workers, split_size"):
        Settings.of(zzz=2)
