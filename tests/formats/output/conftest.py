import itertools
from types import SimpleNamespace

import pytest

from minimr.columns import to_column
from minimr.formats.output import PieceWriter, parse_target
from minimr.workdir import WorkDir, publish


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """`save(name, *parts)` publishes parts, each a list of pieces, each a list of batches of pairs."""
    root, numbers = tmp_path_factory.mktemp("outputs"), itertools.count()

    def piece(batches, workdir, encoding):
        path = f"{workdir.path}/{next(numbers)}"
        with PieceWriter(path, encoding) as writer:
            for pairs in batches:
                writer.write(to_column([key for key, _ in pairs]), to_column([value for _, value in pairs]))
            return SimpleNamespace(path=path, **vars(writer.close()))

    def save(name, *parts, output_format=None):
        path = root / f"{next(numbers)}-{name}"
        target = parse_target(path, output_format)
        workdir = WorkDir.open(target, None, resume=False)
        try:
            pieces = [[piece(batches, workdir, target.encoding) for batches in part] for part in parts]
            publish(pieces, target, workdir, overwrite=False)
        finally:
            workdir.remove()
        return path

    return save


@pytest.fixture(scope="session")
def write(save):
    """`write(suffix, pairs)` gives the path of a file with the pairs."""
    return lambda suffix, pairs: save(f"out.{suffix}", [[pairs]])
