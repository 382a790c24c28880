"""Parquet files from the row groups in pieces. Arrow is imported only if a group has to be encoded here."""

from collections.abc import Iterator, Sequence

from minimr.formats.output.parquet import thrift
from minimr.formats.output.parquet.frames import Group, groups_in
from minimr.formats.output.parquet.shapes import NO_PAIRS, Shape, join

_MAGIC = b"PAR1"
# Field numbers in Parquet's FileMetaData, RowGroup, ColumnChunk and ColumnMetaData.
_NUM_ROWS, _ROW_GROUPS = 3, 4
_COLUMNS, _GROUP_OFFSETS, _ORDINAL = 1, (5,), 7
_CHUNK_OFFSETS, _META_DATA = (2,), 3
_PAGE_OFFSETS = (9, 10, 11)


def splice(parts: Sequence[Sequence[str]]) -> list[Iterator[bytes | memoryview]]:
    """For each part, given the paths of its intact pieces, the bytes of its file. All have one schema."""
    groups = [[group for path in paths for group in groups_in(path)] for paths in parts]
    everything = [group for part in groups for group in part]
    shape = _common_shape(everything)
    model = next((group.read() for group in everything if group.shape == shape), None) or _encoded(None, shape)
    footer = _split(model)[1]
    return [_file(part, shape, footer) for part in groups]


def _common_shape(everything: Sequence[Group]) -> Shape:
    shape = NO_PAIRS
    for group in everything:
        try:
            shape = join(shape, group.shape)
        except ValueError:
            from minimr.formats.output.parquet.groups import blame, decode

            blame(decode(group.read(), group.shape), shape)
            raise
    return shape


def _encoded(group: Group | None, shape: Shape) -> bytes:
    """A file with a group's pairs, or with none, in a wider shape."""
    from minimr.formats.output.parquet.groups import decode, encode

    return encode(decode(group.read(), group.shape) if group else [], shape)


def _file(groups: Sequence[Group], shape: Shape, model_footer: bytes) -> Iterator[bytes | memoryview]:
    footer = thrift.loads(model_footer)
    footer[_NUM_ROWS].value = 0
    row_groups = footer[_ROW_GROUPS].value.value = []
    yield _MAGIC
    shift = 0
    for group in groups:
        pages, own_footer = _split(group.read() if group.shape == shape else _encoded(group, shape))
        yield pages
        own = thrift.loads(own_footer)
        footer[_NUM_ROWS].value += own[_NUM_ROWS].value
        row_groups += [_moved(row_group, shift) for row_group in own[_ROW_GROUPS].value.value]
        shift += len(pages)
    ending = thrift.dumps(footer)
    yield ending + len(ending).to_bytes(4, "little") + _MAGIC


def _split(file: bytes) -> tuple[memoryview, bytes]:
    """A file's pages and its footer."""
    end = len(file) - 8 - int.from_bytes(file[-8:-4], "little")
    return memoryview(file)[len(_MAGIC) : end], file[end:-8]


def _moved(row_group: thrift.Struct, shift: int) -> thrift.Struct:
    """A row group's entry in the footer, for pages that lie `shift` bytes further on."""

    def move(struct: thrift.Struct, numbers: Sequence[int]) -> None:
        for number in numbers:
            if number in struct and struct[number].value:  # 0 stands for no offset
                struct[number].value += shift

    row_group.pop(_ORDINAL, None)  # optional, and only encryption needs it
    move(row_group, _GROUP_OFFSETS)
    for chunk in row_group[_COLUMNS].value.value:
        move(chunk, _CHUNK_OFFSETS)
        move(chunk[_META_DATA].value, _PAGE_OFFSETS)
    return row_group
