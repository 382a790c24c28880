"""Reading inputs as the engine does: split by split, checking every block's offsets on the way."""

from typing import NamedTuple

from minimr.formats import Layout, Unreadable, close_streams, line_of, list_files, read


class Bad(NamedTuple):
    line: int
    cause: str


def layout_of(spec, format, workers=2):
    return Layout([(file, format, 0) for file in list_files(spec)], workers)


def located(segment, batched=False):
    """Yield the offset, key and record of everything in a segment, with a `Bad` for what is unreadable."""
    for item in read(segment, batched):
        if isinstance(item, Unreadable):
            yield item.offset, segment.file.label, Bad(line_of(segment, item.offset), item.cause)
            continue
        records = item.records.to_pylist() if batched else item.records
        offsets = item.offsets()
        assert offsets == sorted(set(offsets))
        assert max(item.start, segment.lo) <= offsets[0] <= offsets[-1] < min(item.end, segment.stop)
        yield from zip(offsets, item.keys or [segment.file.label] * len(records), records, strict=True)


def keyed(spec, format, split_size=1 << 30, batched=False, backwards=False):
    """The keys and records of an input. Reading its splits `backwards` denies each what the one before it learned."""
    layout = layout_of(spec, format)
    step = -1 if backwards else 1
    try:
        splits = [
            [(key, record) for segment in layout.segments(lo, hi) for _, key, record in located(segment, batched)]
            for lo, hi, _ in layout.splits(split_size)[::step]
        ]
    finally:
        close_streams()
    return [pair for split in splits[::step] for pair in split]


def records(*args, **options):
    return [record for _, record in keyed(*args, **options)]


def write(folder, name, data):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return str(path)
