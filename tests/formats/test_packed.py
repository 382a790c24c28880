import os
import pickle

import pytest
from formats.reading import keyed, layout_of, located, records, write

from minimr.columns import to_column
from minimr.formats import DamagedInput, Packed, frame, line_of, pairs, position

FRAMES = [[("a", 1), ("b", 2)], [], [((1, "x"), {"set": {1}}), (None, 2.5)], [(None, None)] * 2000]
PAIRS = [pair for each in FRAMES for pair in each]


def packed(each):
    return frame(to_column([key for key, _ in each]), to_column([value for _, value in each]))


@pytest.fixture
def path(tmp_path):
    return write(tmp_path, "pairs", b"".join(map(packed, FRAMES)))


def whole(path):
    [segment] = layout_of(path, Packed()).segments(position(0, 0), position(1, 0))
    return segment


def test_pairs_come_back_typed_at_any_split_size(path):
    assert list(pairs(path)) == PAIRS
    for split_size in (13, 500, 1 << 20):
        assert keyed(path, Packed(), split_size) == PAIRS


def test_records_are_numbered_across_frames(path):
    segment = whole(path)
    assert [line_of(segment, offset) for offset, _, _ in list(located(segment))[:6]] == [1, 2, 3, 4, 5, 6]


def test_a_batch_is_the_values(tmp_path):
    assert records(write(tmp_path, "pairs", packed(FRAMES[0])), Packed(), batched=True) == [1, 2]


def test_any_flipped_byte_is_noticed(tmp_path):
    data = packed(FRAMES[0])
    for at in range(len(data)):
        with pytest.raises(DamagedInput):
            list(pairs(write(tmp_path, "pairs", data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])))


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, len(packed(FRAMES[0])))])
def test_a_file_that_is_gone_or_cut_at_a_frame_is_noticed(path, damage):
    segment = whole(path)
    damage(path)
    with pytest.raises(DamagedInput, match=path) as caught:
        list(located(segment))
    assert pickle.loads(pickle.dumps(caught.value)).path == path
