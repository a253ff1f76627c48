"""How a session's client would be started again, and what stands against doing so with no person to ask."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from console.actions import rights
from console.actions.context import ActionContext
from console.actions.last_start import LastStart, last_start, root_of
from console.host import writing
from console.judge.shutdown import was_ended_by_a_shutdown
from console.model.base import Refusal, Status
from console.model.session import Session
from console.model.status import AgentStatus
from console.model.terminal import Launch, Resume
from console.sources.claude.configuration import is_trusted, is_usual_root, variables_in_settings
from console.sources.claude.sessions.launch import last_mode
from console.sources.claude.sessions.options import MODE, Option, is_inline, parse
from console.sources.claude.sessions.paths import SESSION_ID

_LAST_TO_ADD_ANY_FOLDER = (2, 1, 293)  # later clients ask before they add one that is not trusted
# A client that had none of these must not be given one by its new window.
_LOGINS = """ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_BEDROCK
    CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY"""


class Doubt(NamedTuple):
    """Why a resume might fail, or give the agent more than it had."""

    why: str
    fix: str


class Start(NamedTuple):
    command: tuple[str, ...]
    folder: str
    environment: tuple[str, ...]  # the arguments of `env`
    socket: str
    tmux_session: str
    had: Launch | None  # how its last client was started, if that is known
    mode: str
    left_to_launch: tuple[str, ...]  # the variables that only its `launch` script can set
    notes: tuple[str, ...]
    doubts: tuple[Doubt, ...]


_UNKNOWN = Doubt(
    "how its client was started is not known, so it may have had restrictions that a resume would drop",
    "as the agent, run `engram-console loop hook --install` and restart its client; or set its launch in the settings",
)
_DISPUTED = Doubt(
    "the record of its client's start differs from what its process showed",
    "start its client by hand, with the options that it should have",
)


def session_of(status: AgentStatus) -> Session:
    session = status.seen.session
    if session is None or session.status is not Status.PRESENT:
        raise Refusal("its transcript cannot be found")
    if not SESSION_ID.fullmatch(session.id) or session.id.startswith("-"):
        raise Refusal("its session's id is not one that the client would give")
    return session


def _folder(status: AgentStatus) -> str:
    """The registry has where the client was started. The transcript follows the agent's own `cd`."""
    newest_first = sorted(status.seen.clients, key=lambda client: -client.started)
    return next((client.cwd for client in newest_first if client.cwd), session_of(status).cwd)


def config_variable(root: str) -> tuple[str, ...]:
    return () if is_usual_root(root) else (f"CLAUDE_CONFIG_DIR={root}",)


def check_owner(path: str) -> None:
    """What an agent's files and processes name is only ever run as that agent."""
    with writing.explained(f"read {path}"):
        if os.stat(path).st_uid != os.geteuid():
            raise Refusal("its client is another user's; set its user in the settings, so that we act as that user")


def by_hand(status: AgentStatus) -> tuple[str, ...]:
    with suppress(Refusal):
        folder = _folder(status)
        command = (f"cd {shlex.quote(folder)} && " if folder else "") + f"claude --resume {session_of(status).id}"
        return (
            f"As the agent, run: {command}",
            "Add the options and the permission mode that it had, as the client does not restore them.",
            "Resuming alone does not bring the wake back, so revive it afterwards.",
        )
    return ()


def _last_mode(session: Session, had: Launch | None) -> str:
    """A client that has run no turn has recorded no mode, so the transcript's may be an earlier client's."""
    recorded = last_mode(session.path)
    if had and not (session.turn and session.turn.started > had.started):
        return rights.stricter(recorded, rights.mode_given(had.options))
    return recorded


def _missing_options(names: list[str]) -> Iterator[Doubt]:
    for name in filter(rights.bears_on_rights, names):
        yield Doubt(
            f"its client's {name} is not stored whole, as it may hold a secret or the opening prompt",
            f"give {name} in its launch setting too, or start its client with those values in a file",
        )


def _asks_about_folders(session: Session) -> bool:
    numbers = tuple(int(part) for part in session.version.split(".") if part.isdecimal())
    return not numbers or numbers > _LAST_TO_ADD_ANY_FOLDER


def _unusable_paths(session: Session, folder: str, options: list[Option]) -> Iterator[Doubt]:
    named = [(each.name, value) for each in options if each.names_files for value in each.values]
    for name, value in named:
        if is_inline(value):
            continue
        path = os.path.normpath(os.path.join(folder, os.path.expanduser(value)))
        if not os.path.exists(path) or path.startswith(("/dev/fd/", "/proc/")):
            yield Doubt(f"{path}, which {name} names, is not there", "put it back, and keep it while the loop runs")
            continue
        is_outside = name == "--add-dir" and not f"{path}/".startswith(f"{folder}/")
        if is_outside and _asks_about_folders(session) and not is_trusted(root_of(session), path):
            yield Doubt(
                f"a new client would stop to ask whether to trust {path}, which --add-dir names",
                f"as the agent, run claude once in {path}, and trust that folder",
            )


def _lacking_variables(names: list[str]) -> Doubt:
    listed = " and ".join(names)
    return Doubt(
        f"its client has {listed}, which a new tmux window would lack",
        f'export {listed} in its login profile, or in a launch script that then runs: exec claude "$@"',
    )


def _environment(context: ActionContext, had: Launch | None) -> tuple[str, ...]:
    words: list[str] = []
    if had and not had.background:
        words += [f"-u{name}" for name in _LOGINS.split() if name not in had.variables]
    words += config_variable(root_of(session_of(context.status)))
    if context.seen.marker:
        words.append(f"ENGRAM_HOME={context.home}")
    return tuple(words)


def _notes(status: AgentStatus, arguments: rights.Arguments) -> Iterator[str]:
    session = session_of(status)
    if arguments.dropped:
        yield f"Left out of its launch setting, as its client had no such thing: {', '.join(arguments.dropped)}."
    harmless = [name for name in arguments.missing if not rights.bears_on_rights(name)]
    if harmless:
        yield f"Left out, as their values are not stored: {', '.join(harmless)}."
    if session.successor or any(client.background for client in status.seen.clients):
        yield "It ran in the background. Do not open that job again, or the loop may run twice."
    if session.clean_exit and not was_ended_by_a_shutdown(status.seen, status.memory):
        yield "Its last client did not crash: it was exited, or its terminal was closed."


def _doubts_about_start(start: LastStart, how: Resume) -> Iterator[Doubt]:
    if start.is_disputed:
        yield _DISPUTED
    if start.launch is None and not how.command:
        yield _UNKNOWN


def _program(context: ActionContext, how: Resume, place: Launch, folder: str) -> str:
    if how.command:
        return context.host.panes.runnable(folder, how.command[:1])
    candidates = (place.program, "claude") if place.program else ("claude",)
    return context.host.panes.runnable(folder, candidates)


def _needed_variables(had: Launch | None, session: Session, folder: str, options: list[Option]) -> list[str]:
    """Those that the old client had, and that its settings would not give the new one."""
    if had is None:
        return []
    return sorted(set(had.variables) - variables_in_settings(root_of(session), folder, options))


def prepare(context: ActionContext, how: Resume, *, for_later: bool = False) -> Start:
    """`for_later` asks about a resume by some other process, after a crash that is still to come."""
    status = context.status
    session = session_of(status)
    folder = _folder(status)
    check_owner(session.path)
    start = last_start(context, session, how.seen)
    had = start.launch
    place = had or how.seen or Launch()
    tmux_session = place.tmux_session or status.seen.name

    program = _program(context, how, place, folder)
    arguments = rights.arguments_for(had, how.command, folder)
    mode = rights.mode_for(_last_mode(session, had), had, how.command)
    mode_option = (MODE, mode) if mode else ()
    command = (program, *arguments.words, *mode_option, "--resume", session.id)
    options = parse(arguments.words)
    doubts = list(_doubts_about_start(start, how))
    doubts += _missing_options(arguments.missing)
    doubts += _unusable_paths(session, folder, options)

    needed = _needed_variables(had, session, folder, options)
    ending = place.pid if for_later else None
    lacking = context.host.panes.lacking(place.socket, tmux_session, needed, ending) if needed else []
    is_script = bool(how.command) and os.path.realpath(program) != os.path.realpath(place.program)
    if lacking and not is_script:
        doubts.append(_lacking_variables(lacking))
    return Start(
        command=command,
        folder=folder,
        environment=_environment(context, had),
        socket=place.socket,
        tmux_session=tmux_session,
        had=had,
        mode=mode,
        left_to_launch=tuple(lacking) if is_script else (),
        notes=tuple(_notes(status, arguments)),
        doubts=tuple(doubts),
    )
