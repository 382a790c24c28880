import json
import os
from pathlib import Path

import pytest

import minimr


def words(path, line):
    return [(word, 1) for word in line.split()]


def test_the_file_is_the_results_report_in_strict_json(workers):
    def odd(path, line):
        minimr.count("nan", float("nan"))
        minimr.count("\udc80", 2**70)
        return [(word, 1) for word in line.split()]

    job = minimr.Job(odd, combine=sum).then(minimr.Job())
    report = job.run("in.txt", workers=workers, report="new/run.json").report
    assert json.loads(Path("new/run.json").read_text(), parse_constant=pytest.fail) == report
    assert (report["state"], report["records"], report["name"]) == ("done", 2, "odd → sum, then identity")
    assert report["counters"] == {"nan": "nan", "\udc80": 2**71}
    assert [[flow["fraction"] for flow in step["phases"]] for step in report["steps"]] == [[1, 1, 1], [1]]
    assert {attempt["phase"] for attempt in report["steps"][0]["attempts"]} == {"map", "reduce"}
    assert any(worker["peak_memory"] for worker in report["workers"])


def test_an_empty_input_has_a_report():
    Path("in.txt").write_text("")
    assert minimr.Job(words, combine=sum).run("in.txt", workers=0, progress=True, profile=True).report["records"] == 0


@pytest.mark.parametrize(
    ("error", "raised", "state"),
    [(ValueError, minimr.JobError, "failed"), (KeyboardInterrupt, KeyboardInterrupt, "interrupted")],
)
def test_a_job_that_does_not_finish_leaves_a_report(error, raised, state):
    def stop(path, line):
        raise error

    with pytest.raises(raised):
        minimr.Job(stop).run("in.txt", "out", workers=0, report="run.json")
    report = json.loads(Path("run.json").read_text())
    assert report["state"] == state
    assert "resume" in report["error"]


@pytest.mark.parametrize(
    ("report", "shown"),
    [
        ("data.json", "would replace the input"),
        ("link.json", "would replace the input"),
        ("out/run.json", "would lie in the output"),
        ("folder.html", "is not a file"),
        ("in.txt/run.html", "Cannot write the report"),
    ],
)
def test_a_bad_path_is_refused_before_the_job_starts(report, shown):
    Path("data.json").write_text("{}")
    Path("link.json").symlink_to("data.json")
    Path("folder.html").mkdir()
    before = sorted(os.listdir())
    with pytest.raises(minimr.JobError, match=shown):
        minimr.Job(lambda path, line: Path("ran").touch()).run("data.json", "out", workers=0, report=report)
    assert (sorted(os.listdir()), Path("data.json").read_text()) == (before, "{}")


def test_a_report_that_cannot_be_written_at_the_end_costs_no_result(caplog):
    result = minimr.Job(lambda path, line: Path("run.json").mkdir(exist_ok=True)).run(
        "in.txt", workers=0, report="run.json"
    )
    assert result.report["state"] == "done"
    assert "cannot write the report" in caplog.text
    assert sorted(os.listdir()) == ["in.txt", "run.json"]


def test_only_an_earlier_report_is_replaced_without_overwrite():
    job = minimr.Job(words)
    for name in ("run.json", "run.html"):
        Path(name).write_text("precious")
        with pytest.raises(minimr.JobError, match="is not a report"):
            job.run("in.txt", workers=0, report=name)
        assert Path(name).read_text() == "precious"
        job.run("in.txt", workers=0, report=name, overwrite=True)
        job.run("in.txt", workers=0, report=name)
        assert "precious" not in Path(name).read_text()
