"""Starting a new client on the session of one that is gone, and never a second one."""

import os
import shlex
from contextlib import suppress
from typing import NamedTuple

from console.actions.context import ActionContext
from console.actions.keyboard import Keyboard, wait_for
from console.host import writing
from console.host.panes import EXITED, Pane
from console.model.action import Outcome, Result, TryResuming, refused
from console.model.base import Refusal, Status
from console.model.report import Report, TurnState
from console.model.session import Activity, Life, Session
from console.model.terminal import Launch, Resume
from console.model.text import masked
from console.sources.claude.launch import credential_names, last_mode, mode_given
from console.sources.claude.paths import SESSION_ID
from console.sources.claude.screen import Screen

_START_WAIT = 60
_HANDOVER_WAIT = 120  # a background client that has not shown itself by then never will
_DIALOG_HINTS = ("enter to confirm", "esc to cancel")
_NAMING_OPTIONS = ("--resume", "-r", "--session-id")


class Start(NamedTuple):
    command: tuple[str, ...]
    folder: str
    places: tuple[str, ...]  # NAME=path, for the homes that the client would not find by itself
    socket: str
    tmux_session: str
    notes: tuple[str, ...]


def _session(report: Report) -> Session:
    session = report.seen.session
    if session is None or session.status is not Status.PRESENT:
        raise Refusal("its transcript cannot be found")
    if not SESSION_ID.fullmatch(session.id) or session.id.startswith("-"):
        raise Refusal("its session's id is not one that the client would give")
    return session


def _folder(report: Report) -> str:
    """The registry has where the client was started. The transcript follows the agent's own `cd`."""
    newest_first = sorted(report.seen.clients, key=lambda client: -client.started)
    return next((client.cwd for client in newest_first if client.cwd), _session(report).cwd)


def config_variable(root: str) -> tuple[str, ...]:
    usual = os.path.realpath(root) == os.path.realpath(os.path.expanduser("~/.claude"))
    return () if usual else (f"CLAUDE_CONFIG_DIR={root}",)


def check_owner(path: str) -> None:
    """What an agent's files and processes name is only ever run as that agent."""
    with writing.explained(f"read {path}"):
        if os.stat(path).st_uid != os.geteuid():
            raise Refusal("its client is another user's; set its user in the settings, so that we act as that user")


def by_hand(report: Report) -> tuple[str, ...]:
    with suppress(Refusal):
        folder = _folder(report)
        command = (f"cd {shlex.quote(folder)} && " if folder else "") + f"claude --resume {_session(report).id}"
        return (
            f"As the agent, run: {command}",
            "Resuming alone does not bring the wake back, so revive it afterwards.",
        )
    return ()


def prepare(context: ActionContext, how: Resume) -> Start:
    report = context.report
    session, folder = _session(report), _folder(report)
    check_owner(session.path)
    seen = (report.client and report.client.launch) or how.seen or Launch()
    notes = []
    if how.command:
        programs, options = how.command[:1], how.command[1:]
    else:
        programs, options = tuple(filter(None, (seen.program, "claude"))), seen.options
        if not seen.program:
            notes.append("We never saw how it was started, so it gets no options. The launch setting can give them.")
        if seen.left_out:
            notes.append(f"Left out, as we do not store their values: {', '.join(seen.left_out)}. Set launch for them.")
    if (mode := last_mode(session.path)) and mode != mode_given(options):
        notes.append(f"Its permission mode was {mode}. If that was chosen with Shift+Tab, a resume loses it.")
    if session.successor or any(client.background for client in report.seen.clients):
        notes.append("It ran in the background. Do not open that job again, or the loop may run twice.")
    if session.clean_exit:
        notes.append("Its last client did not crash: someone exited it.")
    command = (context.host.panes.runnable(folder, programs), *options, "--resume", session.id)
    places = config_variable(session.path.rpartition("/projects/")[0])
    if report.seen.marker:
        places += (f"ENGRAM_HOME={context.home}",)
    return Start(command, folder, places, seen.socket, seen.tmux_session or report.seen.name, tuple(notes))


def check_no_holder(context: ActionContext, report: Report) -> None:
    """A client at a start-up dialog has no registry entry yet, so the process table is asked as well."""
    session = _session(report)
    if report.turn is not TurnState.GONE:
        raise Refusal("a client holds its session again")
    if session.successor and not _successor_is_gone(context, report):
        raise Refusal(f"its session goes on as {session.successor}, so resuming it would run the loop twice")
    for name in filter(None, (session.id, session.successor)):
        if pids := context.host.processes.naming(_NAMING_OPTIONS, name):
            raise Refusal(f"pid {pids[0]} was started on its session, and may be at a start-up dialog; attach to see")


def _successor_is_gone(context: ActionContext, report: Report) -> bool:
    """A background client writes the conversation only with its first turn. Until then, the old id has the only copy.

    A successor that has written it is the session that we follow, and so is no longer a successor.
    """
    session = _session(report)
    if any(client.session == session.successor and client.life is Life.GONE for client in report.seen.clients):
        return True
    return bool(session.handed_at and context.host.now() - session.handed_at > _HANDOVER_WAIT)


def resume(context: ActionContext, start: Start) -> Keyboard | Outcome:
    """The new client's keyboard, once it is at its prompt. Otherwise, what became of it."""
    # The same session can be listed under two homes, so the lock on our own home is not enough.
    with writing.locked(os.path.dirname(_session(context.report).path)):
        check_no_holder(context, context.look_again())
        command = ("env", *start.places, *start.command)
        pane = context.host.panes.open(start.socket, start.tmux_session, start.folder, command)
        arrival = wait_for(context, lambda: _arrival(context, pane), _START_WAIT)
    return arrival or _stalled(pane, f"showed no prompt within {_START_WAIT} s", _screen(context, pane))


def _screen(context: ActionContext, pane: Pane) -> Screen:
    try:
        return Screen(context.host.panes.screen(pane))
    except Refusal:
        return Screen(EXITED)


def _arrival(context: ActionContext, pane: Pane) -> Keyboard | Outcome | None:
    report, screen = context.look_again(), _screen(context, pane)
    if report.client and report.client.activity is not Activity.STARTING:
        with suppress(Refusal):
            keyboard = Keyboard(context, report)
            keyboard.box()
            return keyboard
    last_row = screen.text.rpartition("\n")[2].casefold()
    if last_row.startswith(EXITED):
        return _stalled(pane, "exited at once", screen)
    if any(hint in last_row for hint in _DIALOG_HINTS):
        return _stalled(pane, "waits at a dialog, which only a person may answer; attach, then revive again", screen)
    return None


def _stalled(pane: Pane, what: str, screen: Screen) -> Outcome:
    rows = [row for row in masked(screen.text).split("\n") if row.strip(" ─")]
    return Outcome(f"its client was started in tmux pane {pane.id}, and {what}", Result.UNKNOWN, tuple(rows[-12:]))


def starting_pid(context: ActionContext) -> int | None:
    """A client that was started on this session, and has not yet reached the registry."""
    session = context.seen.session
    pids = context.host.processes.naming(_NAMING_OPTIONS, session.id) if session else []
    return pids[0] if pids else None


def _lost_credentials(context: ActionContext, start: Start) -> list[str]:
    """The names of those that the running client has, and a new window would not."""
    client = context.report.client
    invocation = client and context.host.processes.invocation(client.pid)
    names = credential_names(invocation) if invocation else []
    return context.host.panes.lacking(start.socket, start.tmux_session, names) if names else []


def _runs_the_client_itself(report: Report, start: Start) -> bool:
    seen = report.client and report.client.launch
    return bool(seen and os.path.realpath(start.command[0]) == os.path.realpath(seen.program))


def try_resuming(context: ActionContext, request: TryResuming) -> Outcome:
    """A detail is the fix for a refusal, or else what a yes depends on."""
    start = prepare(context, request.resume)
    if context.report.turn is TurnState.GONE:
        check_no_holder(context, context.report)
    lost = " and ".join(_lost_credentials(context, start))
    if lost and (not request.resume.command or _runs_the_client_itself(context.report, start)):
        fix = f'set its launch in the settings to a script that exports {lost} and then runs: exec claude "$@"'
        return refused(f"its client has {lost}, which a new tmux window would lack", fix)
    message = " ".join((f"would run {masked(shlex.join(start.command))} in {start.folder}.", *start.notes))
    return Outcome(message, details=(f"if its launch sets {lost}",) if lost else ())
