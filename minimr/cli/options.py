"""What the commands that run a job share: their arguments, a flag for each setting, and their use of the streams."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import click

from minimr.cli.exits import say
from minimr.cli.loading import OUR_FILES


def _workers(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


# A flag that is left out gives None, which stands for the setting's default.
_SETTINGS: dict[str, dict[str, Any]] = {
    "--workers": {
        "type": _workers,
        "metavar": "N|ADDRESS",
        "help": "Processes, 0 for none, or a Dask scheduler's tcp://host:port. Default: one per usable CPU.",
    },
    "--split-size": {"metavar": "SIZE", "help": "Input per map task. Default: 64MB, less if workers would idle."},
    "--memory": {"metavar": "SIZE", "help": "For the whole job, such as 2GB. Default: half of what is available."},
    "--reducers": {"type": int, "metavar": "N", "help": "Default: one per worker."},
    "--partitions-per-reducer": {"type": int, "metavar": "N", "help": "Default: 10."},
    "--skew": {"metavar": "STRATEGY", "help": "adaptive (the default), hash, fine or dynamic."},
    "--compression": {"type": click.Choice(["none", "lz4", "zstd"], case_sensitive=False), "help": "Of spills."},
    "--attempts": {"type": int, "metavar": "N", "help": "Tries per task. Default: 4."},
    "--backups/--no-backups": {"help": "Whether idle workers repeat slow tasks. Default: they do."},
    "--heartbeat-timeout": {"type": float, "metavar": "SECONDS", "help": "Without a sign of life. Default: 30."},
    "--task-timeout": {"type": float, "metavar": "SECONDS", "help": "Without progress. Default: no limit."},
    "--max-bad-records": {"type": int, "metavar": "N", "help": "Records or keys that may be skipped. Default: 0."},
    "--overwrite": {"is_flag": True, "help": "Replace an existing output, on success."},
    "--resume": {"is_flag": True, "help": "Go on from an interrupted run to the same output."},
    "--work-dir": {"metavar": "DIR", "help": "For spills. Default: beside the output, else the temporary folder."},
    "--progress/--no-progress": {"help": "Whether to show bars. Default: on a terminal."},
    "--ui": {"metavar": "[PORT]", "help": "Serve a live status page."},
    "--report": {"metavar": "FILE", "help": "Write a report, as .html or .json."},
    "--profile": {"is_flag": True, "help": "Show where the time went in your own functions."},
    "--output-format": {"metavar": "FORMAT", "help": "tsv (the default), csv, jsonl, parquet or txt."},
}


class JobCommand(click.Command):
    """A command that takes `FILE[:NAME] INPUT...`, and a flag for each setting not named in `without`.

    Its function gets `target`, `inputs`, `assignments`, `encoding` and `errors`, and the settings that were given.
    """

    def __init__(self, *args: Any, without: Collection[str] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        flags = [click.Option([flag], default=None, **details) for flag, details in _SETTINGS.items()]
        self._settings = [flag for flag in flags if flag.name not in without]
        self.params = [
            click.Argument(["target"], metavar="FILE[:NAME]"),
            click.Argument(["inputs"], metavar="INPUT...", nargs=-1, required=True),
            *self.params,
            click.Option(
                ["-p", "--param", "assignments"],
                multiple=True,
                metavar="NAME=VALUE",
                help="An argument for the function that returns the job; repeatable.",
            ),
            click.Option(["--encoding"], metavar="NAME", help="Of the input, such as latin-1."),
            click.Option(["--errors"], metavar="HANDLER", help="For bytes that do not decode, such as replace."),
            *self._settings,
            click.Option(["-v", "--verbose"], is_flag=True, help="Log the job's events to standard error."),
        ]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Click would take an input's path for the port, so a bare --ui gets an empty value.
        end = args.index("--") if "--" in args else len(args)
        bare = {i for i in range(end) if args[i] == "--ui" and not "".join(args[i + 1 : i + 2]).isdecimal()}
        rest = super().parse_args(ctx, ["--ui=" if i in bare else arg for i, arg in enumerate(args)])
        given = {flag.name: ctx.params.pop(str(flag.name)) for flag in self._settings}
        ctx.params.update((str(name), _setting(name, value)) for name, value in given.items() if value is not None)
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        logger = logging.getLogger("minimr")
        logger.addHandler(_Handler())
        logger.setLevel(logging.INFO if ctx.params.pop("verbose") else logging.WARNING)
        logger.propagate = False  # The job file may set up logging too, which would show each event twice.
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return super().invoke(ctx)


def _show_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    """Ours need no place in the source; those from the job's code do."""
    place = "" if filename.startswith(OUR_FILES) else f"{filename}, line {lineno}: "
    say(f"Warning: {place}{message}")


def _setting(name: str | None, value: Any) -> Any:
    if name == "ui":
        return int(value) if value.isdecimal() else value or True
    return None if (name, value) == ("compression", "none") else value


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Send what users' code prints to standard error, from C or a child process too.

    Meanwhile `sys.__stdout__` is the one way to the real standard output.
    """
    original = sys.__stdout__
    real = os.dup(1)
    try:
        # Unbuffered, so that a write that failed does not fail again on closing.
        with io.TextIOWrapper(io.FileIO(real, "w", closefd=False), "utf-8") as results, redirect_stdout(sys.stderr):
            os.dup2(2, 1)
            vars(sys)["__stdout__"] = results
            yield
    finally:
        if original is not None:
            original.flush()
        vars(sys)["__stdout__"] = original
        os.dup2(real, 1)
        os.close(real)
