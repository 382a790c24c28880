import errno
import io
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from minimr.errors import UsageError
from minimr.formats.output import parse_target
from minimr.workdir import DamagedPiece, check_output, intact, stream, swap

DAMAGES = [Path.unlink, lambda path: path.write_bytes(b"ne"), lambda path: path.write_bytes(b"now")]


def failing(number):
    def fail(*arguments):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.fixture(params=["this system", "no links or exchange"])
def system(request, monkeypatch):
    if request.param != "this system":
        monkeypatch.setattr(os, "link", failing(errno.EXDEV))
        monkeypatch.setattr(swap, "_exchange", lambda *paths: False)


def test_a_folder_has_its_parts_in_order_and_a_file_has_them_all(tmp_path, run, tree, system):
    large = os.urandom(5 << 20)
    parts = [b"a", b"", large], [], [b"c"]
    run(tmp_path / "out", *parts)
    run(tmp_path / "out.txt", *parts)
    assert tree() == {
        "out/part-00000.tsv": b"a" + large,
        "out/part-00001.tsv": b"",
        "out/part-00002.tsv": b"c",
        "out/_SUCCESS": b"",
        "out.txt": b"a" + large + b"c",
    }


def test_no_parts_make_a_valid_empty_output(tmp_path, run, tree):
    run(tmp_path / "out")
    run(tmp_path / "out.tsv")
    assert tree() == {"out/part-00000.tsv": b"", "out/_SUCCESS": b"", "out.tsv": b""}


def test_a_rerun_with_fewer_parts_leaves_no_stale_one(tmp_path, run, tree, system):
    run(tmp_path / "out", [b"a"], [b"b"], output_format="csv")
    run(tmp_path / "out", [b"new"], overwrite=True)
    assert tree() == {"out/part-00000.tsv": b"new", "out/_SUCCESS": b""}


def test_a_file_and_a_folder_can_replace_each_other(tmp_path, run, tree, system):
    run(tmp_path / "out.tsv", [b"file"])
    run(f"{tmp_path}/out.tsv/", [b"folder"], overwrite=True)
    assert tree()["out.tsv/part-00000.tsv"] == b"folder"
    for data in (b"file", b"again"):
        run(tmp_path / "out.tsv", [data], overwrite=True)
        assert tree() == {"out.tsv": data}


def test_permissions_follow_the_umask(tmp_path, run, piece):
    private = piece(b"a")
    os.chmod(private.path, 0o600)
    previous = os.umask(0o027)
    try:
        run(tmp_path / "out", [private], [b"b", b"c"])
    finally:
        os.umask(previous)
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o750
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "out").iterdir()} == {0o640}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(("name", "format"), [("out", "tsv"), ("out.tsv", "tsv"), ("out", "parquet")])
def test_a_damaged_piece_is_named_and_harms_nothing(tmp_path, run, piece, tree, damage, name, format):
    run(tmp_path / name, [b"old"])
    before, good, bad = tree(), piece(b"good"), piece(b"new")
    damage(Path(bad.path))
    with pytest.raises(DamagedPiece) as caught:
        run(tmp_path / name, [good], [bad], overwrite=True, output_format=format)
    assert caught.value.path == bad.path
    assert (intact(good), intact(bad), tree()) == (True, False, before)


@pytest.mark.parametrize("name", ["out", "out.tsv"])
def test_a_full_disk_leaves_the_old_output_and_the_pieces(tmp_path, monkeypatch, run, piece, tree, name):
    run(tmp_path / name, [b"old"])
    before, new = tree(), piece(b"new")
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(OSError, match="No space"):
        run(tmp_path / name, [new], overwrite=True)
    assert intact(new) and tree() == before


def test_parts_and_folders_are_synced_before_the_output_appears_and_its_parent_after(tmp_path, monkeypatch, run):
    out, synced = tmp_path / "out", {}

    def record(file):
        synced[os.fstat(file if isinstance(file, int) else file.fileno()).st_ino] = out.exists()

    monkeypatch.setattr(os, "fsync", record)
    run(out, [b"a"], [b"b", b"c"])
    assert [synced[path.stat().st_ino] for path in [*out.glob("part-*"), out, tmp_path]] == [False] * 3 + [True]


@pytest.mark.parametrize("name", ["out", "out.tsv"])
def test_an_output_that_appeared_meanwhile_stays(tmp_path, run, tree, name):
    with pytest.raises(UsageError, match="already exists"):
        run(tmp_path / name, [b"new"], meanwhile=lambda: (tmp_path / name).write_text("theirs"))
    assert tree() == {name: b"theirs"}


def test_creating_never_replaces_even_at_the_last_moment(tmp_path, tree, system):
    (tmp_path / "new").write_text("new")
    (tmp_path / "out").write_text("theirs")
    with pytest.raises(FileExistsError):
        swap.create(str(tmp_path / "new"), str(tmp_path / "out"))
    assert tree()["out"] == b"theirs"


def test_a_file_put_into_the_old_folder_meanwhile_stays(tmp_path, run, tree):
    run(tmp_path / "out", [b"old"])
    with pytest.raises(UsageError, match="notes"):
        run(tmp_path / "out", [b"new"], overwrite=True, meanwhile=(tmp_path / "out" / "notes").touch)
    assert tree() == {"out/part-00000.tsv": b"old", "out/_SUCCESS": b"", "out/notes": b""}


@pytest.mark.parametrize(("renames", "survivor"), [(0, b"old"), (1, b"old"), (2, b""), (3, b"")])
def test_a_kill_around_the_portable_swap_loses_no_output(tmp_path, run, tree, renames, survivor):
    code = """if True:
        import itertools, os, signal, sys
        from minimr.formats.output import parse_target
        from minimr.workdir import WorkDir, publish, swap
        rename, calls = os.rename, itertools.count()
        def dying(*paths):
            if (call := next(calls)) < int(sys.argv[2]):
                rename(*paths)
            if call + 1 >= int(sys.argv[2]):
                os.kill(os.getpid(), signal.SIGKILL)
        os.rename, swap._exchange = dying, lambda *paths: False
        target = parse_target(sys.argv[1], None)
        publish([], target, WorkDir.open(target, None, False), True)
    """
    run(tmp_path / "out", [b"old"])
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "out", str(renames)]).returncode == -signal.SIGKILL
    with pytest.raises(UsageError, match="already exists"):
        check_output(parse_target(tmp_path / "out", None), [], overwrite=False)
    assert (tmp_path / "out" / "part-00000.tsv").read_bytes() == survivor
    run(tmp_path / "out", [b"newest"], overwrite=True)
    assert tree() == {"out/part-00000.tsv": b"newest", "out/_SUCCESS": b""}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has renameat2")
def test_linux_swaps_folders_without_a_rename(tmp_path, monkeypatch, run, tree):
    run(tmp_path / "out", [b"old"])
    monkeypatch.setattr(os, "rename", failing(errno.EIO))
    run(tmp_path / "out", [b"new"], overwrite=True)
    assert tree()["out/part-00000.tsv"] == b"new"


def test_stream_copies_all_the_pieces_or_none(piece):
    pieces, file = [piece(b"a"), piece(b""), piece(b"new")], io.BytesIO()
    stream(pieces, file)
    Path(pieces[-1].path).write_bytes(b"now")
    with pytest.raises(DamagedPiece):
        stream(pieces, file)
    assert file.getvalue() == b"anew"
