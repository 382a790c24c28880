import os
import pty
import signal
import subprocess
import sys
import time
from datetime import date
from enum import Enum
from pathlib import Path
from textwrap import dedent
from typing import Annotated, Literal

import pytest

import minimr
from minimr.cli.parameters import arguments_for
from minimr.cli.run import run
from minimr.errors import UsageError
from minimr.settings import Options
from minimr.text import printable

COMMAND = [sys.executable, "-m", "minimr"]
WORDS = """
    def words(path, line):
        for word in line.split():
            yield word, 1
    job = minimr.Job(words, combine=sum)
"""
COUNTS = "a\t2\nb\t1\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text("a b\na\n")


def write_job(*parts, file="job.py"):
    Path(file).write_text("import minimr\n" + "".join(map(dedent, parts)))


def cli(line, **options):
    return subprocess.run([*COMMAND, *line.split()], capture_output=True, text=True, **options)


def has_our_frames(text):
    return os.path.dirname(minimr.__file__) in text or "contextlib" in text


@pytest.mark.parametrize("workers", [0, 1])
def test_only_results_reach_standard_output(workers):
    write_job("""
        import os
        print("loading")
        def words(path, line):
            print("mapping")
            os.write(1, b"from C\\n")
            minimr.count("lines")
            return [(word, 1) for word in line.split()]
        job = minimr.Job(words, combine=sum)
        if __name__ == "__main__":
            raise SystemExit("the main block ran")
    """)
    done = cli(f"run job.py - --workers {workers}", input="a b\na\n")
    assert (done.returncode, done.stdout) == (0, COUNTS), done.stderr
    assert all(text in done.stderr for text in ("loading", "mapping", "from C", "lines: 2"))


def test_a_named_function_gets_parameters_and_the_modules_beside_it():
    Path("jobs").mkdir()
    Path("jobs/helper.py").write_text("def split(line):\n    return line.split()")
    source = """
        import dataclasses, helper
        @dataclasses.dataclass(frozen=True)
        class Word:
            text: "str"
        def weighted(weight: "int"):
            return minimr.Job(
                lambda path, line: [(Word(word), weight) for word in helper.split(line)],
                lambda word, weights: [(word.text, sum(weights))],
            )
    """
    write_job(source, file="jobs/my-job.py")
    done = cli("run jobs/my-job.py:weighted in.txt -p weight=10 -o out.tsv --workers 1 --split-size 1MB --no-backups")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert Path("out.tsv").read_text() == "a\t20\nb\t10\n"


def test_the_encoding_flag_reaches_the_format():
    write_job(WORDS)
    Path("in.txt").write_bytes(b"caf\xe9\n")
    assert cli("run job.py in.txt --workers 0 --encoding latin-1").stdout == "café\t1\n"


def test_skipped_records_are_listed():
    write_job("job = minimr.Job(lambda path, line: [(line.split()[1], 1)])")
    done = cli("run job.py in.txt --workers 0 --max-bad-records 1")
    assert (done.returncode, done.stdout) == (0, "b\t1\n")
    assert "Skipped 1 bad record:" in done.stderr
    assert "in.txt, line 2: IndexError" in done.stderr


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("raise ValueError('\\x1b[2J')", "ValueError: \\x1b[2J"),
        ("def broken(:", "SyntaxError"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("def job(): return 1 / 0", "ZeroDivisionError"),
        ("job = minimr.Job(lambda path, line: 1 / 0)", "ZeroDivisionError"),
    ],
)
def test_a_failure_shows_the_users_traceback_alone(source, shown):
    write_job(source)
    done = cli("run job.py in.txt --workers 1")
    assert (done.returncode, done.stdout) == (1, "")
    assert 'job.py", line 2' in done.stderr
    assert shown in done.stderr
    assert "\x1b" not in done.stderr
    assert not has_our_frames(done.stderr)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("absent.py in.txt", "cannot read the job file absent.py"),
        ("job.py:other in.txt", "try job.py:job"),
        ("job.py:minimr in.txt", "not a minimr.Job"),
        ("job.py in.txt -p n=1", "function that returns a Job"),
        ("job.py in.txt --memory lots", "memory must be"),
        ("job.py absent.txt", "absent.txt"),
        ("job.py", "Missing argument"),
    ],
)
def test_wrong_usage_has_status_2(line, shown):
    write_job(WORDS)
    done = cli(f"run {line}")
    assert (done.returncode, done.stdout) == (2, "")
    assert shown in done.stderr
    assert "Traceback" not in done.stderr


def test_a_terminal_is_shown_control_characters_that_a_pipe_gets_as_they_are():
    write_job("job = minimr.Job(lambda path, line: [(line, 1)])")
    Path("in.txt").write_text("é\x1b[2J\n")
    assert cli("run job.py in.txt --workers 0").stdout == "é\x1b[2J\t1\n"
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as output:
        subprocess.run([*COMMAND, "run", "job.py", "in.txt", "--workers", "0"], stdout=output, check=True)
        assert shown.read(100).decode().rstrip() == "é\\x1b[2J\t1"


def test_a_warning_is_one_line_of_text():
    write_job("import warnings; warnings.warn('\\x1b[2J')", WORDS)
    Path("folder").mkdir()
    Path("folder/a").symlink_to("../in.txt")
    Path("folder/b").symlink_to("absent")
    theirs, ours = cli("run job.py folder --workers 0").stderr.splitlines()
    assert theirs.endswith("job.py, line 2: \\x1b[2J")
    assert ours == "Warning: left out 'folder/b': it is a broken link"


@pytest.mark.parametrize(("redirect", "shown"), [("1<in.txt", "cannot write to standard output"), (">&-", "Error: ")])
def test_a_standard_output_that_takes_nothing_fails_without_a_traceback(redirect, shown):
    write_job(WORDS)
    script = f'"$@" run job.py in.txt --workers 0 {redirect}'
    done = subprocess.run(["sh", "-c", script, "sh", *COMMAND], capture_output=True, text=True)
    assert done.returncode == 1
    assert shown in done.stderr
    assert "Traceback" not in done.stderr


def test_a_closed_pipe_is_quiet():
    write_job("job = minimr.Job(lambda path, line: ((n, line) for n in range(100_000)))")
    with subprocess.Popen([*COMMAND, "run", "job.py", "in.txt", "--workers", "1"], stdout=-1, stderr=-1) as process:
        assert process.stdout.readline() == b"0\ta b\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupted_run_says_how_to_resume(number, status):
    write_job("""
        import pathlib, time
        def stall(path, line):
            pathlib.Path("started").touch()
            time.sleep(60)
        job = minimr.Job(stall, combine=sum)
    """)
    with subprocess.Popen(
        [*COMMAND, "run", "job.py", "in.txt", "-o", "out", "--workers", "1"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background shell ignores it.
    ) as process:
        while not Path("started").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(number)
        message = process.stderr.read()
    assert process.returncode == status
    assert "resume" in message
    assert "Traceback" not in message


def test_the_version_is_shown():
    assert cli("--version").stdout.startswith("minimr 0.")


def test_every_setting_has_a_flag():
    assert set(Options.__annotations__) <= {parameter.name for parameter in run.params}


@pytest.mark.parametrize(
    ("line", "ui"),
    [
        ("--ui job.py in.txt", True),
        ("job.py --ui in.txt", True),
        ("job.py in.txt --ui", True),
        ("job.py --ui 8123 in.txt", 8123),
        ("job.py --ui=8123 in.txt", 8123),
        ("job.py in.txt", None),
    ],
)
def test_the_ui_flag_takes_a_port_but_never_a_path(line, ui):
    given = run.make_context("run", line.split()).params
    assert (given["target"], given["inputs"], given.get("ui")) == ("job.py", ("in.txt",), ui)


class Mode(Enum):
    FAST = "fast"


def taking(annotation):
    def job(x):
        pass

    job.__annotations__["x"] = annotation
    return job


@pytest.mark.parametrize(
    ("annotation", "text", "value"),
    [
        (int, "007", 7),
        (float, "1", 1.0),
        (str, "a=b", "a=b"),
        (bool, "false", False),
        (bool, "yes", True),
        (Path, "a/b", Path("a/b")),
        ("Path | None", "a", Path("a")),
        (int | None, "None", None),
        (str | int, "5", 5),
        (Literal["a", 2], "2", 2),
        (Annotated[int, "count"], "2", 2),
        (Mode, "fast", Mode.FAST),
        (date, "2024-02-29", date(2024, 2, 29)),
        (list[int], "1,2", [1, 2]),
        (tuple[str, int], "a,2", ("a", 2)),
    ],
)
def test_a_parameter_takes_its_annotated_type(annotation, text, value):
    converted = arguments_for(taking(annotation), [f"x={text}"])["x"]
    assert (converted, type(converted)) == (value, type(value))


def test_a_parameter_without_annotation_takes_the_type_of_its_default():
    assert arguments_for(lambda top_n=3, word=None: None, ["top-n=5", "word=5"]) == {"top_n": 5, "word": "5"}


@pytest.mark.parametrize(
    ("annotation", "assignments", "shown"),
    [
        (int, ["x=1.5"], "'1.5' is not a valid int"),
        (bool, ["x=maybe"], "not a valid bool"),
        (Literal["a", "b"], ["x=c"], "choose from a, b"),
        ("Unknown", ["x=1"], "cannot make out its type"),
        (int, ["y=1"], "no parameter 'y'; it takes x"),
        (int, ["x"], "name=value"),
        (int, [], "needs -p x="),
    ],
)
def test_a_wrong_parameter_is_explained(annotation, assignments, shown):
    with pytest.raises(UsageError, match=shown):
        arguments_for(taking(annotation), assignments)


def test_control_characters_are_spelt_out_and_the_rest_is_kept():
    assert printable("é\t日\n\r\x1b\x9b\u202e\udc80") == "é\t日\n\\r\\x1b\\x9b\\u202e\\udc80"
