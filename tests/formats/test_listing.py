import os

import pytest
from formats.reading import write

from minimr.errors import UsageError
from minimr.formats import list_files


def paths(spec):
    return [file.path for file in list_files(spec)]


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["d/b.txt", "d/a.txt", "d/sub/c.txt", "d/sub/e.log", "d/.hidden", "d/.git/x.txt", "d/_SUCCESS", "d/_u"]:
        write(tmp_path, name, "x")
    return tmp_path


def test_a_folder_is_recursive_sorted_and_without_hidden_names(tree):
    assert paths("d") == paths("d/") == ["d/_u", "d/a.txt", "d/b.txt", "d/sub/c.txt", "d/sub/e.log"]
    assert paths(tree / "d/sub") == [f"{tree}/d/sub/c.txt", f"{tree}/d/sub/e.log"]
    assert paths("d/.hidden") == ["d/.hidden"]


def test_globs_match_files_and_folders_once_each(tree):
    assert paths("d/*.txt") == ["d/a.txt", "d/b.txt"]
    assert paths("**/*.txt") == ["d/a.txt", "d/b.txt", "d/sub/c.txt"]
    assert paths("d/*") == paths("d/**") == paths("d/**/*") == paths("d")
    assert paths(f"{tree}/?/s*/[c].txt") == [f"{tree}/d/sub/c.txt"]


def test_an_existing_name_with_glob_characters_is_literal(tree):
    write(tree, "d/[a].txt", "x")
    write(tree, "[1]/a.txt", "x")
    assert paths("d/[a].txt") == ["d/[a].txt"]
    assert paths("[1]/*.txt") == ["[1]/a.txt"]


def test_links_are_followed_but_not_in_circles(tree):
    os.symlink("..", "d/sub/up")
    os.symlink(write(tree, "elsewhere/z.txt", "x"), "d/z.txt")
    assert paths("d/**/*.txt") == ["d/a.txt", "d/b.txt", "d/sub/c.txt", "d/z.txt"]
    assert len(paths("d")) == 6


def test_a_broken_link_in_a_folder_is_left_out_with_a_warning(tree):
    os.symlink("self", "d/sub/self")
    with pytest.warns(UserWarning, match="d/sub/self"):
        assert paths("d/sub") == ["d/sub/c.txt", "d/sub/e.log"]


@pytest.mark.parametrize("spec", ["nothing", "d/*.csv", "empty", "", "d/a.txt/*"])
def test_no_match_is_refused(tree, spec):
    os.mkdir("empty")
    with pytest.raises(UsageError, match="matches no file"):
        list_files(spec)


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads every folder")
@pytest.mark.parametrize("spec", ["d", "d/*/*.txt"])
def test_an_unreadable_folder_is_refused(tree, spec):
    os.chmod("d/sub", 0)
    try:
        with pytest.raises(UsageError, match="d/sub"):
            list_files(spec)
    finally:
        os.chmod("d/sub", 0o700)


def test_pipes_and_descriptors_have_no_size(tree):
    os.mkfifo("pipe")
    with open("d/a.txt") as file:
        assert [list_files(spec)[0].size for spec in ("pipe", f"/dev/fd/{file.fileno()}")] == [-1, -1]


def test_a_glob_that_ends_in_a_slash_matches_only_folders(tmp_path):
    write(tmp_path, "notes.txt", "")
    inner = write(tmp_path, "day/a.txt", "")
    assert [file.path for file in list_files(f"{tmp_path}/*/")] == [inner]
