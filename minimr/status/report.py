"""The report file."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from minimr.errors import UsageError
from minimr.formats.output.target import stored_at
from minimr.status.page import as_html, as_json
from minimr.status.snapshot import Snapshot


class Report:
    delay, interval = 0.5, 1.0

    def __init__(self, path: Path, inputs: Iterable[str], output: str | None, overwrite: bool) -> None:
        """Raises UsageError unless the report can be written, and harms nothing. Makes its missing parent folders."""
        self._render = as_html if path.suffix == ".html" else as_json
        self._path = Path(os.path.realpath(path))
        self._draft = self._path.with_name(f".minimr-report-{os.urandom(4).hex()}")
        if output and self._path.is_relative_to(os.path.realpath(output)):
            raise UsageError(f"The report {path} would lie in the output {output}. Choose another path.")
        try:
            if self._path.exists():
                if not self._path.is_file():
                    raise UsageError(f"The report {path} already exists and is not a file.")
                if clash := next(filter(self._is, inputs), None):
                    raise UsageError(f"The report {path} would replace the input {clash}. Choose another path.")
                if not overwrite and not self._is_a_report():
                    raise UsageError(
                        f"{path} exists and is not a report. Use overwrite=True (--overwrite) to replace it."
                    )
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._draft.touch()
            self._draft.unlink()
        except OSError as error:
            raise UsageError(f"Cannot write the report {path}: {error.strerror}") from None

    def show(self, snapshot: Snapshot) -> None:
        """Only the last is written, but its throughput and workers' usage come from taking these."""

    def close(self, snapshot: Snapshot) -> None:
        """A report that cannot be written must hide neither the job's result nor its error."""
        try:
            self._draft.write_text(self._render(snapshot), "utf-8")
            self._draft.replace(self._path)
        except OSError as error:
            logging.getLogger("minimr").warning("cannot write the report %s: %s", self._path, error.strerror)
            with suppress(OSError):
                self._draft.unlink()

    def _is_a_report(self) -> bool:
        """An empty file counts, since nothing is lost with it."""
        with self._path.open("rb") as file:
            start = file.read(1 << 20)
        return not start or b'"worker_deaths"' in start

    def _is(self, name: str) -> bool:
        with suppress(OSError):
            return self._path.samefile(stored_at(name))
        return False
