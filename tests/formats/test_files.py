import gzip
import os

import pytest
from formats.reading import keyed, layout_of, located, records, write

from minimr.formats import Files, InputError, files, position


@pytest.mark.parametrize("batched", [False, True])
def test_each_file_is_one_record_even_if_empty_or_compressed(tmp_path, batched):
    a = write(tmp_path, "a", "\ufeffé\r\ntwo\n")
    b, c = write(tmp_path, "b", ""), write(tmp_path, "c.gz", gzip.compress(b"zipped"))
    for split_size in (1, 5, 1000):
        assert keyed(tmp_path, Files(), split_size, batched) == [(a, "é\ntwo\n"), (b, ""), (c, "zipped")]
    assert records(a, Files(None), 1, batched) == ["\ufeffé\r\ntwo\n".encode()]


def test_a_file_belongs_to_the_range_with_its_first_byte(tmp_path):
    layout = layout_of(write(tmp_path, "a", "text".encode("utf-16")), Files("utf-16"))
    [head], [tail] = layout.segments(position(0, 0), position(0, 1)), layout.segments(position(0, 1), position(1, 0))
    assert ([record for _, _, record in located(head)], list(located(tail))) == (["text"], [])


def test_a_bad_byte_is_told_with_its_line(tmp_path):
    [bad] = records(write(tmp_path, "a", b"one\ntwo \xff"), Files())
    assert "0xff on line 2" in bad.cause
    assert "--errors" in bad.cause


def test_a_file_past_the_limit_is_refused(tmp_path):
    os.truncate(path := write(tmp_path, "a", ""), files.FILE_LIMIT + 1)
    with pytest.raises(InputError, match="at most 2048 MB"):
        records(path, Files())
