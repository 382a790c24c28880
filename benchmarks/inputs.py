"""The benchmarks' inputs, made on first use and kept. `python -m benchmarks.inputs text.txt 300MB` makes one."""

import argparse
import gzip
import hashlib
import json
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from benchmarks import corpus, synthetic

MB = 10**6


class Inputs:
    """A folder of inputs, each named by its kind and size: `get("text.txt", 300)` is `text-300MB.txt`."""

    def __init__(self, folder: Path, text: Path | None = None) -> None:
        self.text = text and text.resolve()
        self.folder = folder.absolute()
        if self.text:  # another text gives other inputs under the same names
            self.folder /= "from-" + hashlib.sha256(bytes(self.text)).hexdigest()[:8]

    def get(self, kind: str, megabytes: int) -> Path:
        stem, dot, suffix = kind.partition(".")
        path = self.folder / f"{stem}-{megabytes}MB{dot}{suffix}"
        if not path.exists():
            print(f"Making {path}", file=sys.stderr)
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f".{path.name}")
            self._make(kind, megabytes, partial)
            partial.rename(path)
        return path

    def _make(self, kind: str, megabytes: int, path: Path) -> None:
        size = megabytes * MB
        if kind == "docs":
            _write_documents(_endless(self._corpus.documents), size, path)
        elif kind == "visits.parquet":
            _write_parquet(size, path)
        elif kind == "text.txt.gz":  # sized by its text, so that it compares with the plain file
            with self.get("text.txt", megabytes).open("rb") as plain, gzip.open(path, "wb", 6) as packed:
                shutil.copyfileobj(plain, packed)
        else:
            line_sources: dict[str, Callable[[], Iterator[bytes]]] = {
                "text.txt": self._prose,
                "pages.jsonl": self._pages,
                "records.txt": synthetic.records,
                "numbers.txt": synthetic.numbers,
                "visits.jsonl": synthetic.visits_jsonl,
                "visits.csv": synthetic.visits_csv,
                "access.log": synthetic.access_log,
            }
            _write_lines(line_sources[kind](), size, path)

    @cached_property
    def _corpus(self) -> corpus.Corpus:
        return corpus.from_folder(self.text) if self.text else corpus.from_debian(self.folder / "debian")

    def _prose(self) -> Iterator[bytes]:
        return (text.encode() for _, text in _endless(self._corpus.prose))

    def _pages(self) -> Iterator[bytes]:
        """Real text, cut into pages with made-up addresses."""
        texts = (text for _, text in _endless(self._corpus.prose))
        pages = (text[start : start + 4000] for text in texts for start in range(0, len(text), 4000))
        for n, page in enumerate(pages):
            url = f"https://{synthetic.host(n % synthetic.HOSTS)}/{n}"
            yield json.dumps({"url": url, "text": page}).encode() + b"\n"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the two options that `Inputs` is made from."""
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "data", help="where inputs are kept")
    parser.add_argument("--text", type=Path, help="a folder of text to use in place of Debian's packages")


def megabytes(size: str) -> int:
    """`300MB` is 300 and `2GB` is 2000."""
    match = re.fullmatch(r"([1-9]\d*)([MG])B", size.upper())
    if not match:
        raise argparse.ArgumentTypeError(f"{size!r} is not a size such as 300MB or 2GB")
    return int(match[1]) * (1000 if match[2] == "G" else 1)


def _endless(files: list[Path]) -> Iterator[tuple[Path, str]]:
    """An input that is larger than the corpus repeats it."""
    while True:
        yield from corpus.texts(files)


def _write_lines(chunks: Iterable[bytes], size: int, path: Path) -> None:
    """Write up to the end of the line that holds byte number `size`."""
    with path.open("wb") as file:
        for chunk in chunks:
            left = size - file.tell()
            if len(chunk) >= left:
                file.write(chunk[: chunk.index(b"\n", left - 1) + 1])
                return
            file.write(chunk)


def _write_documents(documents: Iterable[tuple[Path, str]], size: int, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for n, (source, text) in enumerate(documents):
        name = re.sub(r"[^\w-]", "_", source.stem)
        size -= (folder / f"{n:05}-{name}.txt").write_bytes(text.encode())
        if size <= 0:
            return


def _write_parquet(size: int, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    chunks = map(pa.RecordBatch.from_pylist, synthetic.visits())
    per_group = min(20, size // MB)  # a small file still has several row groups, so that it can be split
    with path.open("wb") as file, pq.ParquetWriter(file, next(chunks).schema) as writer:
        while file.tell() < size:
            writer.write_table(pa.Table.from_batches(islice(chunks, per_group)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind")
    parser.add_argument("size", type=megabytes)
    add_arguments(parser)
    args = parser.parse_args()
    print(Inputs(args.data, args.text).get(args.kind, args.size))
