"""A disk that fills up is never a bad record, and the run can be resumed when there is room."""

import subprocess
import sys

import pytest
from faults.trouble import COUNT, notes

SCRIPT = """
import resource, sys, minimr

def mapper(path, line):
    print(line, file=open("log", "a"))
    yield line, line * (100_000 if line == "45" else 4000)

output, shuffled, limit = sys.argv[1:]
if int(limit):
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))
job = minimr.Job(mapper, minimr.identity if shuffled == "True" else None)
settings = dict(workers=1, reducers=4, split_size=30, compression=None, max_bad_records=9)
try:
    job.run("numbers.txt", output, resume=True, **settings)
except minimr.JobError as error:
    sys.exit(str(error))
"""
EXPECTED = "".join(f"{n:02}\t{f'{n:02}' * (100_000 if n == 45 else 4000)}\n" for n in range(COUNT))


def run(folder, output, shuffled, limit=0):
    command = [sys.executable, "-c", SCRIPT, output, str(shuffled), str(limit)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def check(failed, cause, output, log, shuffled, make_room=lambda: None):
    assert failed.returncode == 1
    assert all(words in failed.stderr for words in (cause, str(output.parent), "resume=True")), failed.stderr
    assert len(notes(log)) == len(set(notes(log))), "something was retried"
    assert not output.exists()
    make_room()
    log.unlink()
    assert run(log.parent, output, shuffled).stderr == ""
    assert output.read_text() == EXPECTED
    assert "00" not in notes(log)
    assert not list(output.parent.glob(".minimr*"))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("limit", [150_000, 600_000], ids=["in a task", "while publishing"])
def test_a_limit_on_file_size_fails_at_once_and_is_resumed(numbers, tmp_path, log, shuffled, limit):
    output = tmp_path / "out.tsv"
    check(run(tmp_path, output, shuffled, limit), "File too large", output, log, shuffled)


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("a small file system cannot be mounted here")
    yield folder
    subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize(("shuffled", "size"), [(True, "400k"), (True, "1000k"), (False, "1000k")])
def test_a_full_disk_fails_at_once_and_is_resumed(numbers, tmp_path, disk, log, shuffled, size):
    def resize(size):
        subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)

    resize(size)
    output = disk / "out.tsv"
    check(run(tmp_path, output, shuffled), "No space left", output, log, shuffled, lambda: resize("10m"))
