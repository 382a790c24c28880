import csv
import json
import sys
from statistics import fmean

import pytest
from click.testing import CliRunner

from minimr.cli.model import model
from minimr.model import Parameters, simulate


def run(*arguments):
    return CliRunner().invoke(model, arguments, catch_exceptions=False)


def settings(text):
    return [word for assignment in text.split() for word in ("-p", assignment)]


def test_json_has_the_seconds_of_each_method():
    result = json.loads(run("--json", "--instance", "easy", *settings("keys=1e4 m=10 C=1e-7")).stdout)
    times = simulate(Parameters(keys=10_000, m=10, C=1e-7), "easy")
    assert [result["baseline"], result["static"], result["dynamic"]] == [times.baseline, times.static, times.dynamic]
    assert result["speedup"]["static"] == times.baseline / times.static


def test_the_table_shows_the_hard_instance_by_default():
    header, *rows = run().stdout.splitlines()
    assert header.startswith("hard instance")
    assert [row.split()[0] for row in rows] == ["baseline", "static", "dynamic", "ideal"]
    assert "4099.75" in rows[-1]


def test_help_lists_every_parameter():
    text = run("--help").stdout
    assert all(f" {name}=" in text for name in vars(Parameters()))


def test_a_long_seed_is_not_rounded():
    assert Parameters.parse([f"seed={2**63 + 1}"]).seed == 2**63 + 1


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("mappers=3", "unknown parameter 'mappers'"),
        ("m", "expected name=value"),
        ("m=", "m must be a number"),
        ("C=fast", "C must be a number"),
        ("m=2.5", "m must be a whole number"),
        ("m=inf", "m must be a whole number"),
        ("r=0", "r must be between"),
        ("C=-1", "C must be between"),
        ("V=nan", "V must be between"),
        ("V=1e308", "V must be between"),
        ("delta=1.5", "delta must be between 0 and 1"),
        ("seed=-1", "seed must be between"),
        ("keys=1e12", "keys must be between"),
        ("keys=10", "k * r = 1000 partitions"),
        ("m=1e6", "m * r = 100000000 messages"),
    ],
)
def test_a_bad_parameter_is_a_usage_error_that_names_the_cause(assignment, cause):
    result = run("-p", assignment)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "extreme",
    [
        "m=1 r=1 k=1 keys=1",
        "V=1 gamma=1e-9",
        "gamma=0 l=1",
        "A=0 C=0 a_master=0 a_sort=0 a_red=0",
        "V=1e30 gamma=1e30 C=1e30 a_sort=1e30 a_red=1e30 l=1",
    ],
)
def test_extreme_parameters_give_finite_times(extreme):
    result = json.loads(run("--json", *settings(f"keys=1000 {extreme}")).stdout, parse_constant=pytest.fail)
    assert min(result["baseline"], result["static"], result["dynamic"]) >= 0


def test_figures_are_seven_pictures_of_ten_instance_means(tmp_path):
    pytest.importorskip("matplotlib")
    folder = tmp_path / "new" / "figures"
    result = run("--json", "--figures", str(folder), *settings("keys=200 m=4 r=4 seed=5"))
    assert "baseline" in json.loads(result.stdout)
    assert [path.read_bytes()[:4] for path in folder.glob("model-*.png")] == [b"\x89PNG"] * 7

    _, *rows = csv.reader((folder / "model.csv").read_text().splitlines())
    speedups = {tuple(place): float(speedup) for *place, speedup in rows}
    runs = [simulate(Parameters(keys=200, m=10, r=4, seed=seed), "easy") for seed in range(5, 15)]
    assert speedups["1", "easy", "dynamic", "m", "10"] == fmean(times.speedup("dynamic") for times in runs)
    # A line ends where there would be more partitions than keys.
    assert [place[-1] for place in speedups if place[1:3] == ("hard", "static, r = 2")] == ["2", "10", "100"]


def test_figures_without_matplotlib_name_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = run("--figures", str(tmp_path))
    assert result.exit_code == 1
    assert "minimr[plot]" in result.stderr


def test_a_figure_folder_that_cannot_be_made_is_a_usage_error(tmp_path):
    pytest.importorskip("matplotlib")
    (tmp_path / "file").touch()
    result = run("--figures", str(tmp_path / "file" / "figures"))
    assert result.exit_code == 2
    assert "cannot write to" in result.stderr
