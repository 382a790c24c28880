"""Where inputs, code, spills and outputs are. Each node has a home of its own, so `~/` differs between them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from faults.trouble import SUMS, note, notes, wait_for
from s3 import s3, s3_server  # noqa: F401

import minimr
from benchmarks.measure import ROOT
from minimr.errors import UsageError

SUMMING = minimr.Job(lambda path, line: [(int(line) % 7, int(line))], combine=sum)


def test_a_map_goes_to_the_node_that_holds_its_file(cluster):
    for node in cluster.alive():
        (node.home / "held").mkdir()
        for number in range(3):
            (node.home / "held" / f"{number}.txt").write_text(f"{node.name}\n" * 100)
    job = minimr.Job(lambda path, line: [((line, os.environ["NODE"]), 1)], combine=sum)
    result = job.run("~/held", workers=cluster.client)
    assert dict(result) == {(node.name, node.name): 300 for node in cluster.alive()}
    reads = result.report["reads"]
    assert reads["local_input"] == reads["input"] == sum(300 * (len(node.name) + 1) for node in cluster.alive())
    assert 0 < result.report["local_reads"] <= 1
    assert {worker["node"] for worker in result.report["workers"]} == set(cluster.addresses().values())


def test_an_input_that_no_node_can_read_is_named(cluster, numbers, monkeypatch):
    monkeypatch.setenv("HOME", str(numbers.parent))
    with pytest.raises(UsageError, match=r"no node can read the input .*numbers\.txt"):
        SUMMING.run("~/numbers.txt", workers=cluster.client)
    with pytest.raises(UsageError, match="matches no file, here or on any node"):
        SUMMING.run("~/nothing.txt", workers=cluster.client)


def test_a_node_that_cannot_list_its_share_is_not_passed_over(cluster):
    good, bad, _ = cluster.alive()
    (good.home / "share").write_text("1\n")
    (bad.home / "share").symlink_to("share")
    with pytest.raises(UsageError, match=f"on the node {cluster.addresses()[bad.name]}: cannot read the input"):
        SUMMING.run("~/share", workers=cluster.client)


def test_a_node_with_another_version_is_named(cluster, numbers, tmp_path):
    (tmp_path / "minimr-99.0.dist-info").mkdir()
    (tmp_path / "minimr-99.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: minimr\nVersion: 99.0\n")
    node = cluster.add(env={"PYTHONPATH": str(tmp_path)})
    cluster.wait()
    with pytest.raises(UsageError, match=f"{cluster.addresses()[node.name]} differ.*minimr is 99.0 there"):
        SUMMING.run(numbers, workers=cluster.client)


def test_the_environment_of_the_client_stays_with_it(cluster, monkeypatch):
    monkeypatch.setenv("A_SECRET", "hush")
    job = minimr.Job(lambda name, _: [(name, os.environ.get(name))])
    assert dict(job.run(minimr.Pairs({"A_SECRET": 0}), workers=cluster.client)) == {"A_SECRET": None}


@pytest.mark.parametrize("skew", ["adaptive", "hash", "fine", "dynamic"])
def test_every_strategy_gives_the_local_result_and_leaves_no_scratch(cluster, tmp_path, skew):
    (tmp_path / "in.txt").write_text("".join(f"{number}\n" for number in range(200_000)))
    job = minimr.Job(lambda path, line: [(int(line) % 50_000, line * 10)], lambda key, lines: [(key, lines[-1])])
    result = job.run(tmp_path / "in.txt", workers=cluster.client, skew=skew, split_size="100KB")
    assert dict(result) == dict(job.run(tmp_path / "in.txt", workers=0))
    assert 0 < result.report["reads"]["local_spills"] < result.report["reads"]["spills"]
    assert not [path for node in cluster.alive() for path in node.scratch.glob("**/minimr-*")]


def test_partitions_that_are_known_beforehand_are_fetched_while_maps_run(cluster, numbers, log):
    def mapper(path, line):
        note(log, os.environ["NODE"])
        wait_for(lambda: len(set(notes(log))) == 3)
        if line == "59":
            wait_for(lambda: len(list(scratch.glob("**/passing/*"))) >= 6)
        yield int(line) % 7, int(line)

    scratch = cluster.alive()[0].scratch.parent
    result = minimr.Job(mapper, combine=sum).run(numbers, workers=cluster.client, skew="hash", split_size=15)
    assert dict(result) == SUMS
    assert result.report["reads"]["prefetched"] > 0


def test_input_and_output_may_be_urls(cluster, numbers, s3):  # noqa: F811
    import fsspec

    for node in cluster.alive():
        node.destroy()
    node = cluster.add()  # with the store's address and keys in its environment
    cluster.wait()
    store = fsspec.filesystem("s3")
    store.pipe(f"{s3}/numbers.txt", numbers.read_bytes())
    result = SUMMING.run(f"{s3}/numbers.txt", f"{s3}/sums.tsv", workers=cluster.client)
    node.destroy()
    assert store.cat(f"{s3}/sums.tsv").decode() == "".join(f"{key}\t{total}\n" for key, total in SUMS.items())
    assert result.report["reads"]["local_input"] == 0


def test_a_scheduler_that_is_not_there_is_named():
    import dask

    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        pytest.raises(UsageError, match=r"127\.0\.0\.1:1"),
    ):
        SUMMING.run(__file__, workers="tcp://127.0.0.1:1")


def can_unshare():
    return shutil.which("unshare") and not subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode


@pytest.mark.skipif(not can_unshare(), reason="needs mount namespaces")
def test_nodes_that_cannot_see_each_others_folders():
    command = [sys.executable, "-m", "benchmarks.apart", "--text", Path("examples/data/text"), "--size", "1MB"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
