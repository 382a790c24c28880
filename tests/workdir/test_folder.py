import copy
import gc
import os
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import minimr
from minimr.errors import UsageError
from minimr.formats.output import parse_target
from minimr.workdir import WorkDir


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def open_for(output, work_dir=None, resume=False):
    return WorkDir.open(output and parse_target(output, None), work_dir, resume)


@contextmanager
def other_run(output, work_dir=None):
    """A process that holds a work folder with a spill in it, and is killed at the end. Gives the spill's path."""
    code = f"""if True:
        import pathlib, sys
        from minimr.formats.output import parse_target
        from minimr.workdir import WorkDir
        workdir = WorkDir.open({output!r} and parse_target({output!r}, None), {work_dir!r}, False)
        spill = pathlib.Path(workdir.path, "spill")
        spill.write_text("12345")
        print(spill, flush=True)
        sys.stdin.read()
    """
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": {**os.environ, "TMPDIR": os.getcwd()}}
    with subprocess.Popen([sys.executable, "-c", code], text=True, **options) as process:
        try:
            yield Path(process.stdout.readline().strip())
        finally:
            process.kill()


@pytest.mark.parametrize("output", ["out.tsv", "x" * 255, "s3://bucket/out", None], ids=lambda name: str(name)[:20])
@pytest.mark.parametrize("work_dir", [None, "scratch"])
def test_the_folder_is_hidden_private_and_leaves_nothing(tmp_path, tree, output, work_dir):
    workdir = open_for(output, work_dir, resume=True)
    path = Path(workdir.path)
    assert path.parent == tmp_path / (work_dir or "")
    assert path.name.startswith(".")
    assert stat.S_IMODE(path.stat().st_mode) == 0o700
    (path / "runs").mkdir()
    (path / "runs" / "spill").write_text("12345")
    assert workdir.size() == 5
    workdir.remove()
    workdir.remove()
    assert tree() == ({work_dir: None} if work_dir else {})


@pytest.mark.parametrize(("output", "first"), [("out", None), ("out", "here"), ("s3://bucket/out", "here")])
def test_a_second_live_run_is_refused_and_touches_nothing(tree, output, first):
    with other_run(output, first):
        before = tree()
        for work_dir, resume in [(None, False), ("here", True), ("there", False)]:
            with pytest.raises(UsageError, match="Another run is writing"):
                open_for(output, work_dir, resume)
        open_for("another").remove()
        assert tree() == before


@pytest.mark.parametrize(("first", "second"), [(None, None), ("here", "here"), ("here", None), (None, "there")])
def test_a_killed_runs_scratch_is_reclaimed(tree, first, second):
    with other_run("out", first) as spill:
        pass
    workdir = open_for("out", second)
    assert not spill.exists()
    workdir.remove()
    assert set(tree()) <= {"here", "there"}


@pytest.mark.parametrize(("first", "second"), [(None, None), ("here", "here"), ("here", None)])
def test_resume_finds_a_killed_or_released_runs_scratch(tree, first, second):
    with other_run("out", first) as spill:
        pass
    released = open_for("out", second, resume=True)
    released.release()
    workdir = open_for("out", second, resume=True)
    released.remove()
    assert Path(workdir.path, "spill") == spill
    assert spill.read_text() == "12345"
    workdir.remove()
    assert set(tree()) <= {"here"}


def test_resume_in_another_work_dir_is_refused_and_keeps_the_work():
    with other_run("out", "here") as spill:
        pass
    with pytest.raises(UsageError, match=str(spill.parent)):
        open_for("out", "there", resume=True)
    workdir = open_for("out", resume=True)
    assert workdir.size() == 5
    workdir.remove()


def test_only_the_abandoned_scratch_of_runs_without_output_is_swept():
    with other_run("out") as resumable, other_run(None) as abandoned:
        live = open_for(None)
        assert abandoned.exists()
    lookalike = Path(f"{abandoned.parent}-mine")
    lookalike.mkdir()
    (lookalike / "notes").touch()
    open_for(None).remove()
    assert not abandoned.parent.exists()
    assert resumable.exists() and os.path.exists(live.path) and os.listdir(lookalike) == ["notes"]
    live.remove()


@pytest.mark.parametrize("linked", [False, True])
def test_a_folder_that_minimr_did_not_make_is_left_alone(tmp_path, tree, linked):
    workdir = open_for("out")
    workdir.remove()
    folder = tmp_path / "mine" if linked else Path(workdir.path)
    folder.mkdir()
    (folder / "notes").touch()
    if linked:
        os.symlink(folder, workdir.path)
    before = tree()
    with pytest.raises(UsageError, match="did not make"):
        open_for("out")
    assert tree() == before


def test_an_unusable_work_dir_is_refused_and_leaves_nothing(tree):
    Path("file").touch()
    for work_dir in ["out", "out/scratch", "file"]:
        with pytest.raises(UsageError):
            open_for("out", work_dir)
    assert tree() == {"file": b""}


def test_of_runs_that_race_only_one_holds_the_folder_at_a_time(tree):
    def contend(number):
        with suppress(UsageError):
            workdir = open_for("out")
            Path(workdir.path, str(number)).touch()
            names = [name for name in os.listdir(workdir.path) if not name.startswith(".")]
            workdir.remove()
            return names == [str(number)]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(contend, range(600))) - {None} == {True}
        list(pool.map(lambda _: open_for(None).remove(), range(200)))
    assert tree() == {}


def test_a_deep_copy_of_a_result_keeps_its_folder():
    result = copy.deepcopy(minimr.Job().run(minimr.Pairs({"a": 1}), workers=0))
    gc.collect()
    assert list(result) == [("a", 1)]
