import gzip

import pytest
from formats.reading import Bad, records, write

from minimr.errors import UsageError
from minimr.formats import Fixed


@pytest.mark.parametrize("batched", [False, True])
def test_records_come_whole_at_every_split_size(tmp_path, batched):
    data = b"abc\n\r\0\xef\xbb\xbf"
    for path in write(tmp_path, "a", data), write(tmp_path, "a.gz", gzip.compress(data)):
        for split_size in range(1, 11):
            assert records(path, Fixed(3), split_size, batched) == [b"abc", b"\n\r\0", b"\xef\xbb\xbf"]


def test_a_record_cut_short_is_told_once_with_its_number(tmp_path):
    path = write(tmp_path, "a", bytes(100_007))
    assert records(path, Fixed(100), 70_000) == [bytes(100)] * 1000 + [
        Bad(1001, "the last record is cut short: 7 of 100 bytes")
    ]


@pytest.mark.parametrize("size", [0, -1, 1.5, "100", True, 1 << 40])
def test_a_wrong_size_is_refused(size):
    with pytest.raises(UsageError):
        Fixed(size)
