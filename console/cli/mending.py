"""`revive`, `say`, `interrupt`, `answer`, `peek` and `attach`: an agent's terminal, from here."""

import sys

import click
from msgspec.structs import replace

from console.cli.common import Scope, act, agent_options, all_option, fleet_in, json_option, yes_option
from console.cli.several import act_on_several, chosen_agents
from console.fleet.operating.operator import Operator
from console.model.action import Outcome, refused
from console.model.status import AgentStatus
from console.model.text import safe_line
from console.views.document import dumps
from console.views.terminal import option_label, prompt_lines, view_document, view_lines


@click.command()
@yes_option
@all_option
@agent_options
def revive(scope: Scope, yes: bool) -> None:
    """Wake a dead loop at its prompt. If its client is gone, resume that first."""
    act_on_several(scope, Operator.plan_revive, Operator.revive, "" if yes else "Revive")


@click.command()
@click.argument("text")
@yes_option
@all_option
@agent_options
def say(scope: Scope, text: str, yes: bool) -> None:
    """Send TEXT as your own message; never at a prompt, or over a draft."""
    act_on_several(
        scope,
        lambda operator, agent: operator.plan_say(agent, text),
        lambda operator, agent, _: operator.say(agent, text),
        "" if yes else "Send it to",
    )


@click.command()
@yes_option
@all_option
@agent_options
def interrupt(scope: Scope, yes: bool) -> None:
    """Press Esc in a running turn. This also cancels the wake."""
    act_on_several(
        scope, Operator.plan_interrupt, lambda operator, agent, _: operator.interrupt(agent), "" if yes else "Interrupt"
    )


@click.command()
@click.argument("numbers", metavar="[N]...", nargs=-1, type=click.IntRange(1, 9))
@click.option(
    "--text", metavar="WORDS", help="Refuse the call with this reason, or answer the question in these words."
)
@click.option("--showing", default="", metavar="TEXT", help="Answer only if the prompt shows this: a whole command.")
@click.option("--id", "identity", default="", help="Answer only the very prompt that peek gave this id.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before granting a lasting right.")
@agent_options
def answer(scope: Scope, numbers: tuple[int, ...], text: str | None, showing: str, identity: str, yes: bool) -> None:
    """Choose option N of the open prompt, or answer in your own words. Read it first, with peek.

    Give several numbers where a question takes several choices. A question's parts are answered one at a time.
    """
    if text is not None and not text.strip():
        raise click.UsageError("the words of --text are empty")
    if not (numbers or text):
        raise click.UsageError("give an option's number N, or --text WORDS")
    if not (showing.strip() or identity):
        raise click.UsageError("say which prompt you mean, with --showing TEXT or --id ID")

    def deed(operator: Operator, agent: AgentStatus) -> Outcome:
        outcome = operator.answer(agent, *numbers, text=text or "", showing=showing, identity=identity, may_last=yes)
        if outcome.view and outcome.view.prompt:
            return replace(outcome, details=(*outcome.details, *prompt_lines(outcome.view.prompt)))
        prompt = outcome.to_confirm
        if prompt is None or not sys.stdin.isatty():
            return outcome
        (option,) = prompt.chosen(numbers)
        click.echo(prompt.text)
        if not click.confirm(f"Answer {agent.name} with {option.number}. {option_label(option)}?"):
            return refused("nothing was sent")
        return operator.answer(agent, option.number, identity=prompt.identity, may_last=True)

    act(scope, deed)


@click.command()
@json_option
@click.option("--whole", is_flag=True, help="Make its window taller for a moment, if the open prompt does not fit.")
@all_option
@agent_options
def peek(scope: Scope, as_json: bool, whole: bool) -> None:
    """Print an agent's pane as text, or else its last turns, and any open prompt. It only reads."""
    with fleet_in(scope) as fleet:
        seen = [(agent, Operator(fleet).peek(agent, whole=whole)) for agent in chosen_agents(fleet, scope)]
    if as_json:
        click.echo(dumps({"agents": [view_document(agent.name, outcome) for agent, outcome in seen]}))
    else:
        for agent, outcome in seen:
            click.echo(f"{agent.name}: {safe_line(outcome.message, 1000)}", err=not outcome.done)
            if outcome.view:
                click.echo("\n".join(view_lines(outcome.view)))
    sys.exit(int(not all(outcome.done for _, outcome in seen)))


@click.command()
@agent_options
def attach(scope: Scope) -> None:
    """Open an agent's terminal, through sudo or ssh where needed."""

    def deed(operator: Operator, agent: AgentStatus) -> Outcome:
        found, take_over = operator.terminal(agent)
        if take_over is None:
            return found
        return take_over() if sys.stdin.isatty() else refused("there is no terminal to attach")

    act(scope, deed)
