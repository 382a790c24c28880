"""The `minimr` command."""

import importlib
from typing import Any

import click

from minimr.cli.exits import exit_statuses


class _Commands(click.Group):
    """Imports only the command that is run: `NAME` from `minimr/cli/NAME.py`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return ["run", "skew", "model"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(importlib.import_module(f"minimr.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        with exit_statuses():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="minimr", message="minimr %(version)s")
def main() -> None:
    """Fast, fault-tolerant MapReduce for plain Python functions."""
