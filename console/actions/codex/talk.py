"""`say`, `interrupt`, `peek`, `answer` and `attach`, for any thread of Codex."""

import shlex

from msgspec.structs import replace

from console.actions.answering import answered, check_answer
from console.actions.channels.channel import AT_A_PROMPT
from console.actions.channels.codex.starting import codex_program
from console.actions.channels.codex.thread import allowing_for_silence, reached, way_in
from console.actions.context import ActionContext
from console.actions.plans import hold_to, last_turn, plan_for, said_last, turn_began
from console.actions.prompt import peek_without_a_pane
from console.actions.talk import LONGEST_MESSAGE
from console.actions.waiting import wait_for
from console.judge.rules.codex import doubt_about_opening, thread_of
from console.model.action import (
    Answer,
    FindPane,
    Interrupt,
    Outcome,
    Peek,
    PeekWhole,
    PlanInterrupt,
    PlanSay,
    Result,
    Say,
)
from console.model.base import Refusal
from console.model.codex import GoalStatus
from console.model.status import AgentStatus, TurnState
from console.model.terminal import Plan
from console.model.text import safe_line
from console.sources.claude.sessions.paths import SESSION_ID
from console.sources.codex.daemon import ThreadStatus

_RESULT_WAIT = 20
_ANSWER_WAIT = 10
_NO_PANE = "Codex is read without its terminal"


def planned_with_start(context: ActionContext, text: str = "") -> tuple[Plan, tuple[str, ...]]:
    """The plan, and the line that tells of the daemon's start if one is needed."""
    command = way_in(context)
    plan = replace(plan_for(context.status, text), command=command)
    return plan, (f"Codex's daemon is started first: {shlex.join(command)}",) if command else ()


def hold_to_plan(agreed: Plan | None, plan: Plan) -> None:
    """A daemon that has come up since the plan was shown only spares a step."""
    hold_to(replace(agreed, command=()) if agreed and not plan.command else agreed, plan)


def _words_of(request: PlanSay | Say) -> str:
    text = request.text.strip()
    if not text:
        raise Refusal("the message is empty")
    if len(text) > LONGEST_MESSAGE:
        raise Refusal(f"the message is over {LONGEST_MESSAGE:,} characters; put it in a file, and name the file")
    return text


def _what_follows(status: AgentStatus) -> tuple[str, ...]:
    goal = status.seen.codex_goal
    if status.turn is TurnState.WORKING:
        return ("A turn is running, so the agent reads it at its next step.",)
    if goal and goal.status is not GoalStatus.ACTIVE and not goal.status.is_over:
        return ("A message does not set its goal going again; revive does.",)
    return ()


def _check_may_speak(context: ActionContext) -> None:
    if context.status.turn is TurnState.WAITING:
        raise Refusal(AT_A_PROMPT)
    if doubt := doubt_about_opening(context.seen):
        raise Refusal(f"nothing was sent: {doubt}; revive it first")


def plan_say(context: ActionContext, request: PlanSay) -> Outcome:
    text = _words_of(request)
    _check_may_speak(context)
    plan, start = planned_with_start(context, text)
    details = (*text.split("\n"), *start, *_what_follows(context.status), *said_last(plan))
    return Outcome("This will be sent through Codex's daemon:", details=details, plan=plan)


@allowing_for_silence
def say(context: ActionContext, request: Say) -> Outcome:
    text = _words_of(request)
    said = f"“{safe_line(text, 200)}” through Codex's daemon"
    _check_may_speak(context)
    with reached(context) as thread:
        thread.open()
        before = thread.status()
        if before is ThreadStatus.WAITING:
            raise Refusal(AT_A_PROMPT)
        thread.start_turn(text)
    if before is ThreadStatus.BUSY:
        return Outcome(f"said {said}; it joins the running turn")
    if not wait_for(context, lambda: turn_began(context.look_again()) != turn_began(context.status), _RESULT_WAIT):
        return Outcome(f"we sent {said}, but its rollout does not show that; peek at it", Result.UNKNOWN)
    return Outcome(f"said {said}; a turn began", details=_what_follows(context.status))


def _after_an_interrupt(status: AgentStatus) -> str:
    if status.seen.codex_goal:
        return "its goal then waits until it is revived"
    return "the next heartbeat starts another"


def plan_interrupt(context: ActionContext, _: PlanInterrupt) -> Outcome:
    if context.status.turn not in (TurnState.WORKING, TurnState.WAITING):
        raise Refusal("no turn is running, so there is nothing to interrupt")
    way_in(context)
    plan = plan_for(context.status, escape=True)
    message = f"Codex's daemon will stop the turn; {_after_an_interrupt(context.status)}."
    return Outcome(message, details=said_last(plan), plan=plan)


@allowing_for_silence
def interrupt(context: ActionContext, _: Interrupt) -> Outcome:
    def has_ended() -> bool:
        status = context.look_again()
        turn = last_turn(status)
        return turn_began(status) != turn_began(context.status) or bool(turn and turn.ending)

    plan_interrupt(context, PlanInterrupt())
    with reached(context) as thread:
        thread.interrupt()
    if not wait_for(context, has_ended, _RESULT_WAIT):
        return Outcome("Codex's daemon took the interrupt, but the turn still runs; peek at it", Result.UNKNOWN)
    return Outcome(f"interrupted through Codex's daemon; {_after_an_interrupt(context.status)}")


def peek(context: ActionContext, request: Peek | PeekWhole) -> Outcome:
    if isinstance(request, Peek) and request.pane_only:
        raise Refusal(_NO_PANE)
    return peek_without_a_pane(context, _NO_PANE)


@allowing_for_silence
def answer(context: ActionContext, request: Answer) -> Outcome:
    """The prompt is read again on the connection that carries the answer, so the answer can land on no other."""
    if thread_of(context.seen).unheld:
        raise Refusal("nothing was sent: no prompt is open")
    with reached(context) as thread:
        asked = thread.request()
        if not asked.prompt.options:
            raise Refusal("nothing was sent: we do not understand this prompt; attach, and answer it there")
        if unconfirmed := check_answer(asked.prompt, request):
            return unconfirmed
        thread.reply(asked, request.number)
        said = answered(asked.prompt, request)
        if not thread.hears_it_resolved(asked, _ANSWER_WAIT):
            return Outcome(f"we {said}, but Codex's daemon did not confirm it; peek at it", Result.UNKNOWN)
    return Outcome(f"{said} (through Codex's daemon)")


def find_pane(context: ActionContext, _: FindPane) -> Outcome:
    """A thread in the daemon needs no pane: any terminal can show it."""
    state = thread_of(context.seen)
    session = context.seen.session
    if state.pid and state.outside_daemon:
        pane = context.host.panes.find(state.pid)
        command, way_back = context.host.panes.attachment(pane)
        return Outcome(f"tmux pane {pane.id}", details=(f"To come back, {way_back}.",), command=command)
    if session is None or not SESSION_ID.fullmatch(session.id) or session.id.startswith("-"):
        raise Refusal("its thread is not known")
    if not state.pid:
        raise Refusal(f"no process is seen to have its thread open; as the agent, run: codex resume {session.id}")
    command = ("env", f"CODEX_HOME={state.home}", codex_program(state.home), "resume", session.id)
    if session.cwd.startswith("/"):  # or Codex would ask which folder is meant
        command += ("--cd", session.cwd)
    return Outcome("its thread in Codex", details=("To come back, type /quit.",), command=command)
