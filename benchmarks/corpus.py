"""Real text: from Debian's packages, or from a folder of your own."""

import gzip
import random
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

PACKAGES = ["dict-gcide", "wordnet-base", "dict-foldoc", "debian-handbook", "glibc-source"]


@dataclass(frozen=True)
class Corpus:
    """The files that long texts are cut from, and those that folders of documents are drawn from."""

    prose: list[Path]
    documents: list[Path]


def from_folder(folder: Path) -> Corpus:
    """Every file under `folder`, in both roles."""
    files = _shuffled(folder.rglob("*"))
    if not any(texts(files)):
        raise SystemExit(f"{folder} holds no text")
    return Corpus(files, files)


def from_debian(folder: Path) -> Corpus:
    """Three dictionaries (75 MB, 1.1 million distinct words), a handbook in many languages, and glibc's source."""
    if not folder.exists():
        _download(folder)
    share = folder / "usr/share"
    return Corpus(
        prose=[*sorted(share.glob("dictd/*.dz"), reverse=True), *sorted(share.glob("wordnet/*"))],
        documents=_shuffled(share.glob("doc/**/*.html")) + _shuffled(folder.glob("glibc-*/**/*")),
    )


def texts(files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Each file that holds text, cleaned of what the peers would read differently: bad bytes, CRs and BOMs."""
    for file in files:
        opener = gzip.open if file.suffix in (".dz", ".gz") else open
        with opener(file, "rt", encoding="utf-8", errors="replace") as stream:
            text = stream.read().replace("\ufeff", "")
        if text and "\0" not in text:
            yield file, text.removesuffix("\n") + "\n"


def _shuffled(paths: Iterable[Path]) -> list[Path]:
    """The files among `paths` in a fixed random order, so that the first few are a fair sample."""
    files = sorted(path for path in paths if path.is_file())
    random.Random(0).shuffle(files)
    return files


def _download(folder: Path) -> None:
    if not shutil.which("apt-get"):
        raise SystemExit("The default text comes through apt-get, which is not here: give a folder with --text")
    partial = folder.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    if subprocess.run(["apt-get", "download", "-qq", *PACKAGES], cwd=partial).returncode:
        raise SystemExit("The download failed: run `apt-get update`, or give a folder with --text")
    for package in partial.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, partial], check=True)
        package.unlink()
    for archive in partial.glob("usr/src/glibc/*.tar.xz"):
        subprocess.run(["tar", "-xf", archive, "-C", partial], check=True)
    partial.rename(folder)
