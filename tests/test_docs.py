"""The manual's code runs, and its links lead somewhere."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    env = os.environ | {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}

    def run(*command):
        """Whatever the command leaves running is ended."""
        with open(tmp_path / "said", "w") as said:
            process = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=said, stderr=said, process_group=0)
        try:
            assert process.wait() == 0, (tmp_path / "said").read_text()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    return run


@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md", "docs/inputs.md", "docs/migrating.md"])
def test_the_python_of_a_page_runs_from_top_to_bottom(run, name):
    code = blocks(ROOT / name, "python")
    assert code
    run(sys.executable, "-c", "\n".join(code))


@pytest.mark.parametrize("name", ["docs/tutorial.md", "docs/examples.md"])
def test_the_commands_of_a_page_run(run, name):
    commands = blocks(ROOT / name, "sh")
    assert commands
    run("sh", "-ec", "\n".join(commands))


def test_the_way_to_a_cluster_ends_in_a_finished_job(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (commands,) = blocks(ROOT / "docs/cluster.md", "sh")
    run("sh", "-ec", commands.replace("8786", str(port)))
    run("sh", "-ec", "minimr run examples/wordcount.py examples/data/text | cmp - counts.tsv")


def test_bad_records_are_listed_as_shown(run, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.log").write_text("1\nx\n")
    job = "import minimr\njob = minimr.Job(lambda path, line: [(int(line), 1)])"
    run(sys.executable, "-c", "\n".join([job, *blocks(ROOT / "docs/faults.md", "python")]))
    assert (tmp_path / "said").read_text().startswith("logs/a.log 2 None")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
