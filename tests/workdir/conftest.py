import itertools
from types import SimpleNamespace

import pytest
import xxhash

from minimr.formats.output import parse_target
from minimr.workdir import WorkDir, check_output, publish


@pytest.fixture
def piece(tmp_path_factory):
    """`piece(data)` makes a piece outside the test's own folder."""
    folder, numbers = tmp_path_factory.mktemp("pieces"), itertools.count()

    def piece(data):
        path = folder / str(next(numbers))
        path.write_bytes(data)
        return SimpleNamespace(path=str(path), size=len(data), digest=xxhash.xxh3_64_intdigest(data))

    return piece


@pytest.fixture
def run(piece):
    """`run(output, *parts)` does what a job does, for parts that are lists of pieces or of their bytes."""

    def run(output, *parts, overwrite=False, meanwhile=lambda: None, output_format=None):
        target = parse_target(output, output_format)
        check_output(target, [], overwrite)
        workdir = WorkDir.open(target, None, resume=False)
        try:
            meanwhile()
            pieces = [[piece(item) if isinstance(item, bytes) else item for item in part] for part in parts]
            publish(pieces, target, workdir, overwrite)
        finally:
            workdir.remove()

    return run


@pytest.fixture
def tree(tmp_path):
    """`tree()` gives everything in the test's folder: each file's bytes, and None for an empty folder."""
    return lambda: {
        str(path.relative_to(tmp_path)): path.read_bytes() if path.is_file() else None
        for path in tmp_path.rglob("*")
        if not path.is_dir() or not any(path.iterdir())
    }
