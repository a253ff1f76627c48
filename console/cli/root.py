"""`engram-console` itself, and the table of its commands."""

from importlib import import_module
from typing import Any

import click

from console.cli.common import Scope, agent_options
from console.cli.naming import accept_names
from console.model.base import Refusal
from console.model.text import safe_line

_MODULES = {
    "demo": "screen",
    "setup": "setup",
    "doctor": "doctor",
    "status": "status",
    "triage": "triage",
    "report": "report",
    "revive": "mending",
    "peek": "mending",
    "answer": "mending",
    "say": "mending",
    "interrupt": "mending",
    "attach": "mending",
    "mode": "mode",
    "end": "end",
    "steward": "steward",
    "watch": "watch",
    "agents": "agents",
    "probe": "probe",
    "run": "run",
    "loop": "loop",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _MODULES.get(cmd_name)
        return accept_names(getattr(import_module(f"console.cli.{module}"), cmd_name)) if module else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each first sentence is wrapped, where click would cut it off."""
        commands = {name: self.get_command(ctx, name) for name in _MODULES}
        with formatter.section("Commands"):
            formatter.write_dl([(name, each.get_short_help_str(200)) for name, each in commands.items() if each])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:  # click suggests only among the commands that are loaded
            raise click.NoSuchCommand(args[0], possibilities=list(_MODULES), ctx=ctx) from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as error:
            click.echo(f"engram-console: {safe_line(str(error), 1000)}", err=True)
            ctx.exit(1)


@click.group(cls=Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--read-only", is_flag=True, help="Look, and refuse every action.")
@click.version_option(package_name="engram-console", message="%(prog)s %(version)s")
@agent_options
@click.pass_context
def root(context: click.Context, /, scope: Scope, read_only: bool) -> None:
    """Watch long-running AI agents, call a death within seconds, and say why. With no command, opens the console."""
    context.obj = scope._replace(read_only=read_only)
    if context.invoked_subcommand is None:
        from console.cli.screen import open_console

        open_console(context.obj)
