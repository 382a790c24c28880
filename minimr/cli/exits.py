"""How a command ends: what it says on standard error, and its exit status."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from minimr.errors import JobError, UsageError
from minimr.text import printable


def say(message: str) -> None:
    """Write a line to standard error."""
    click.echo(printable(message), err=True)


@contextmanager
def exit_statuses() -> Iterator[None]:
    """Turn each way that a job can stop into a message, with no traceback of ours, and an exit status."""
    try:
        yield
    except JobError as error:
        _explain(error, f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        raise  # Click ends quietly.
    except OSError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except KeyboardInterrupt as interrupt:
        _explain(interrupt, "Interrupted.")
        sys.exit(130)
    except SystemExit as termination:
        _explain(termination)
        raise
    except click.ClickException as error:
        vars(error)["message"] = printable(error.message)
        raise


def _explain(error: BaseException, *headlines: str) -> None:
    for line in (*headlines, *getattr(error, "__notes__", ())):
        say(line)
