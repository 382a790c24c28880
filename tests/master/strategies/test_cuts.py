from hypothesis import given, settings
from hypothesis import strategies as st

from minimr.messages import Mark
from minimr.tasks.cuts import even, pieces_of_rest


class Records:
    """So many records of size 1."""

    def __init__(self, count):
        self.total = count

    def __len__(self):
        return self.total

    def position(self, index):
        return index.to_bytes(4)

    def done(self, index):
        return index

    def divide(self, index, count):
        return even([Mark(self.position(each), 1) for each in range(index, self.total)], count)


def sizes(marks):
    return [mark.size for mark in marks]


def test_quick_records_are_left_in_equal_pieces():
    assert sizes(pieces_of_rest(Records(1000), 200, 4, pace=1e-6)) == [200] * 4


def test_slow_records_are_left_in_short_pieces_first():
    pieces = sizes(pieces_of_rest(Records(10_000), 1, 4, pace=1.0))
    assert pieces[:8] == [1, 1, 1, 1, 4, 4, 4, 4]
    assert len(pieces) <= 32


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 64), st.sampled_from([0, 1e-4, 0.01, 5]))
def test_pieces_start_at_the_cut_rise_and_hold_all_that_is_left(taken, left, count, pace):
    marks = pieces_of_rest(Records(taken + left), taken, count, pace)
    starts = [int.from_bytes(mark.position) for mark in marks]
    assert starts[0] == taken
    assert min(sizes(marks)) > 0
    assert [start + size for start, size in zip(starts, sizes(marks), strict=True)] == [*starts[1:], taken + left]


def test_marks_of_one_key_or_out_of_order_start_no_piece():
    marks = [Mark(b"b", 10), Mark(b"b", 10), Mark(b"a", 10), Mark(b"c", 10)]
    assert even(marks, 4) == [Mark(b"b", 30), Mark(b"c", 10)]
