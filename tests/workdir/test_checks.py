import os

import pytest

from minimr.errors import UsageError
from minimr.formats.output import parse_target
from minimr.workdir import check_output


def check(output, inputs=(), overwrite=True):
    check_output(parse_target(output, None), map(str, inputs), overwrite)


@pytest.mark.parametrize("name", ["out.tsv", "out"])
def test_an_existing_output_needs_overwrite(tmp_path, run, name):
    run(tmp_path / name, [b"old"])
    with pytest.raises(UsageError, match="--overwrite"):
        check(tmp_path / name, overwrite=False)
    check(tmp_path / name)


@pytest.mark.parametrize(
    "change",
    [
        lambda out: (out / "notes.txt").touch(),
        lambda out: (out / ".git").mkdir(),
        lambda out: (out / "part-00001.tsv").mkdir(),
        lambda out: (out / "part-00001.tsv").symlink_to("part-00000.tsv"),
        lambda out: (out / "_SUCCESS").unlink(),
    ],
)
def test_overwrite_spares_a_folder_that_is_not_just_ours(tmp_path, run, change):
    run(tmp_path / "out", [b"old"])
    change(tmp_path / "out")
    with pytest.raises(UsageError, match="not even overwrite"):
        check(tmp_path / "out")


def test_overwrite_spares_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "out.tsv")
    with pytest.raises(UsageError, match="neither a file nor a folder"):
        check(tmp_path / "out.tsv")


@pytest.mark.parametrize(("output", "file"), [("out.tsv", "out.tsv"), ("out", "out/part-00000.tsv")])
def test_an_output_that_is_or_holds_an_input_is_refused_under_any_name(tmp_path, monkeypatch, run, output, file):
    monkeypatch.chdir(tmp_path)
    run(output, [b"old"])
    os.symlink(file, "soft")
    os.link(file, "hard")
    os.symlink(".", "here")
    urls = [f"{prefix}{tmp_path}/{file}" for prefix in ("file://", "local://", "simplecache::file://", "zip://a::")]
    for alias in [file, tmp_path / file, *urls, "soft", "hard", f"here/{file}"]:
        for name in [output, f"here/{output}"]:
            with pytest.raises(UsageError, match="would replace the input"):
                check(name, ["-", "s3://bucket/other", alias])
    check(output, [f"{output}-sibling", "s3://bucket/out.tsv"])


def test_missing_parents_are_made_and_an_impossible_one_is_a_usage_error(tmp_path):
    check(tmp_path / "a" / "b" / "out.tsv")
    assert (tmp_path / "a" / "b").is_dir()
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="Cannot write the output"):
        check(tmp_path / "file" / "out.tsv")
