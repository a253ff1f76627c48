"""The commands with which an alert ends, to be pasted into a shell on the watcher's host."""

import shlex
from typing import NamedTuple

from console.model.keys import Action
from console.model.status import AgentStatus
from console.model.verdict import State

_WORDS = {
    Action.REVIVE: ("revive", "--yes"),
    Action.INTERRUPT: ("interrupt", "--yes"),
    Action.SAY: ("say", "YOUR WORDS"),  # with no --yes, so that these very words are not sent by mistake
    Action.END: ("end",),
    Action.ATTACH: ("attach",),
    Action.PEEK: ("peek",),
}
_FOR_SEVERAL = ("revive", "interrupt", "end", "peek", "doctor")


class Sender(NamedTuple):
    """The watcher, as a person must know it to see the same agents."""

    host: str = "this host"
    homes: tuple[str, ...] = ()  # those that it was given with --home


def _action_words(status: AgentStatus) -> tuple[str, ...]:
    prompt = status.seen.prompt
    remedy = status.verdict.remedy
    if remedy is Action.ANSWER and prompt and prompt.options:
        return ("peek", "--whole") if prompt.cut else ("answer", "1", "--id", prompt.identity)
    if remedy is Action.ANSWER:
        return ("peek",)
    if remedy in _WORDS:
        return _WORDS[remedy]
    return ("doctor",) if status.verdict.state is State.UNKNOWN else ("triage",)


def _shared_words(status: AgentStatus, sender: Sender) -> tuple[str, ...]:
    home = ("--home", status.seen.home) if sender.homes else ()
    return ("engram-console", *_action_words(status), *home)


def _naming_words(status: AgentStatus, sender: Sender) -> tuple[str, ...]:
    """Among several homes an agent may have a longer name than it has in its own, where it needs none."""
    if _action_words(status) == ("doctor",):  # the agent may no longer be listed
        return ()
    if len(sender.homes) > 1 and not status.seen.member:
        return ()
    return ("--agent", status.name)


def command_for(status: AgentStatus, sender: Sender) -> str:
    return shlex.join((*_shared_words(status, sender), *_naming_words(status, sender)))


def is_out_of_reach(status: AgentStatus) -> bool:
    return status.verdict.remedy in status.out_of_reach


def commands_for(agents: list[AgentStatus], sender: Sender) -> list[str]:
    """Agents that need the same share one command. If one could not be reached, `doctor` comes before it."""
    alone = []
    if any(map(is_out_of_reach, agents)):
        homes = (word for home in dict.fromkeys(status.seen.home for status in agents) for word in ("--home", home))
        alone.append(shlex.join(("engram-console", "doctor", *(homes if sender.homes else ()))))
    together: dict[tuple[str, ...], list[str]] = {}
    for status in agents:
        words = _shared_words(status, sender)
        if words[1] in _FOR_SEVERAL:
            together.setdefault(words, []).extend(_naming_words(status, sender))
        else:
            alone.append(command_for(status, sender))
    return [*alone, *(shlex.join((*words, *names)) for words, names in together.items())]
