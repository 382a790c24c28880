import gzip
import pickle
from itertools import pairwise

from formats.reading import keyed, layout_of, located, write
from hypothesis import given, settings
from hypothesis import strategies as st

from minimr.formats import File, Files, Layout, Lines, divide, position


def imagined(sizes, format):
    return Layout([(File(str(number), size, ""), format, 0) for number, size in enumerate(sizes)], workers=2)


def test_splits_follow_bytes_not_files():
    assert [span.size for span in imagined([10] * 20_000, Lines()).splits(50_000)] == [50_000] * 4


def test_packed_files_keep_their_lines_apart_and_their_names(tmp_path):
    a, _, c = write(tmp_path, "a", "one"), write(tmp_path, "b", ""), write(tmp_path, "c", "two")
    assert keyed(tmp_path, Lines()) == [(a, "one"), (c, "two")]


def test_no_files_make_no_splits():
    assert Layout([], 2).splits(100) == []


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 300), min_size=1, max_size=8), st.integers(1, 400), st.booleans())
def test_splits_are_contiguous_and_their_segments_add_up(sizes, split_size, whole):
    layout = imagined(sizes, Files() if whole else Lines())
    spans = layout.splits(split_size)
    assert (spans[0].lo, spans[-1].hi) == (position(0, 0), position(len(sizes), 0))
    assert all(left.hi == right.lo for left, right in pairwise(spans))
    assert sum(span.size for span in spans) == layout.size
    for lo, hi, size in spans:
        segments = layout.segments(lo, hi)
        assert pickle.loads(pickle.dumps(segments)) == segments
        assert sum(segment.size for segment in segments) == size > 0
        assert all((segment.lo, segment.hi) == (0, None) for segment in segments) if whole else size <= split_size


def test_the_rest_of_a_stopped_split_divides_evenly():
    segments = imagined([100, 100, 100], Lines()).segments(position(0, 10), position(2, 50))
    assert divide(segments, position(0, 70), 3) == [(position(0, 70), 60), (position(1, 30), 60), (position(1, 90), 60)]
    assert divide(segments, position(2, 50), 3) == [(position(2, 50), 0)]


def test_many_small_archives_stay_whole_and_one_big_one_is_split(tmp_path):
    for number in range(20):
        write(tmp_path, f"{number:02}.gz", gzip.compress(b"line\n" * 1000))
    assert len(layout_of(tmp_path, Lines()).splits(10)) == 20
    assert len(layout_of(tmp_path / "00.gz", Lines()).splits(1000)) == 5


def test_a_small_archive_divides_by_its_true_size_when_stopped(tmp_path):
    for number in range(20):
        write(tmp_path, f"{number:02}.gz", gzip.compress(b"line\n" * 1000))
    layout = layout_of(tmp_path, Lines())
    pieces = divide(layout.segments(position(3, 0), position(4, 0)), position(3, 1000), 2)
    assert pieces == [(position(3, 1000), 2000), (position(3, 3000), 2000)]
    [last] = layout.segments(pieces[1][0], position(4, 0))
    assert len(list(located(last))) == 400
