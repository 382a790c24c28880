import tempfile
from pathlib import Path

import fsspec
import pytest
from s3 import s3, s3_server  # noqa: F401
from s3fs import S3FileSystem

from minimr.errors import JobError, UsageError
from minimr.formats.output import parse_target
from minimr.workdir import DamagedPiece, check_output

OLD = {"out/part-00000.tsv": b"a", "out/part-00001.tsv": b"b", "out/_SUCCESS": b""}


@pytest.fixture
def bucket(s3, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return s3


def objects(url):
    store, root = fsspec.url_to_fs(url)
    store.invalidate_cache()
    return {name.removeprefix(f"{root}/"): store.cat_file(name) for name in store.find(root)}


def watch(patch, method, observe):
    """Calls `observe` with the destination before each call of a method of the store."""
    original = getattr(S3FileSystem, method)

    async def observed(self, source, destination, **options):
        observe(destination)
        return await original(self, source, destination, **options)

    patch.setattr(S3FileSystem, method, observed)
    S3FileSystem.clear_instance_cache()


def fail_at_second_part(destination):
    if destination.endswith("part-00001.tsv"):
        raise ConnectionError("the line went dead")


def test_a_rerun_needs_overwrite_and_leaves_no_stale_part(bucket, run, tree):
    run(f"{bucket}/out", [b"a"], [b"b"])
    assert objects(bucket) == OLD
    with pytest.raises(UsageError, match="already exists"):
        run(f"{bucket}/out", [b"new"])
    run(f"{bucket}/out", [b"n", b"ew"], overwrite=True)
    assert objects(bucket) == {"out/part-00000.tsv": b"new", "out/_SUCCESS": b""}
    assert tree() == {}


def test_a_single_file_is_one_object_whatever_its_name(bucket, run):
    run(f"{bucket}/a/out[1].tsv", [b"old"])
    with pytest.raises(UsageError, match="already exists"):
        run(f"{bucket}/a/out[1].tsv", [b"new"])
    run(f"{bucket}/a/out[1].tsv", [b"n"], [b"ew"], overwrite=True)
    assert objects(bucket) == {"a/out[1].tsv": b"new"}


def test_the_marker_comes_last(bucket, run, monkeypatch):
    arrivals = []
    watch(monkeypatch, "_cp_file", arrivals.append)
    run(f"{bucket}/out", [b"a"], [b"b"])
    assert [Path(name).name for name in arrivals] == ["part-00000.tsv", "part-00001.tsv", "_SUCCESS"]


def test_a_damaged_piece_or_a_failed_upload_leaves_the_old_output(bucket, run, piece, monkeypatch):
    run(f"{bucket}/out", [b"a"], [b"b"])
    bad = piece(b"new")
    Path(bad.path).write_bytes(b"now")
    with pytest.raises(DamagedPiece):
        run(f"{bucket}/out", [b"x"], [bad], overwrite=True)
    watch(monkeypatch, "_put_file", fail_at_second_part)
    with pytest.raises(JobError, match="the line went dead"):
        run(f"{bucket}/out", [b"x"], [b"y"], overwrite=True)
    assert objects(bucket) == OLD


def test_a_move_that_broke_off_has_no_marker_and_the_next_run_replaces_it(bucket, run, monkeypatch):
    run(f"{bucket}/out", [b"a"], [b"b"])
    with monkeypatch.context() as patch, pytest.raises(JobError):
        watch(patch, "_cp_file", fail_at_second_part)
        run(f"{bucket}/out", [b"x"], [b"y"], [b"z"], overwrite=True)
    S3FileSystem.clear_instance_cache()
    assert "out/_SUCCESS" not in objects(bucket)
    run(f"{bucket}/out", [b"a"], [b"b"])
    assert objects(bucket) == OLD


def test_inputs_and_other_peoples_objects_are_never_replaced(bucket, run):
    run(f"{bucket}/out", [b"a"], [b"b"])
    target = parse_target(f"{bucket}/out/", None)
    check_output(target, [f"{bucket}/out2/part-00000.tsv", "out/part-00000.tsv"], overwrite=True)
    with pytest.raises(UsageError, match="would replace the input"):
        check_output(target, [f"{bucket.replace('s3:', 's3a:')}/out/part-00001.tsv"], overwrite=True)
    with pytest.raises(UsageError, match="notes"):
        run(target.path, [b"x"], overwrite=True, meanwhile=lambda: S3FileSystem().touch(f"{bucket}/out/notes"))
    with pytest.raises(UsageError, match="exists as a file"):
        run(f"{bucket}/out/notes", [b"x"], overwrite=True)
    assert objects(bucket) == {**OLD, "out/notes": b""}


def test_a_missing_bucket_or_unknown_scheme_is_refused_before_the_job(bucket):
    for url in (f"{bucket}-missing/out", "nosuchscheme://out"):
        with pytest.raises(UsageError, match="Cannot write the output"):
            check_output(parse_target(url, None), [], overwrite=False)


def test_a_store_with_real_folders_works_too(tmp_path, monkeypatch, run):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    root = f"memory://{tmp_path.name}"
    run(f"{root}/out", [b"x"], [b"y"], [b"z"])
    run(f"{root}/out", [b"a"], [b"b"], overwrite=True)
    assert objects(root) == OLD
