"""What an action may ask of a channel. Each method raises Refusal, with nothing changed, rather than guess."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from console.model.base import Refusal
from console.model.session import Client
from console.model.status import AgentStatus

AT_A_PROMPT = "it is waiting for a person at a prompt; answer that first"

StillWanted = Callable[[AgentStatus], object]  # is shown the last look before a step, and raises Refusal to stop it


class Message(NamedTuple):
    text: str
    is_wake: bool = False  # it is automatic, and not a person's own words
    replaces: tuple[str, ...] = ()  # the loop's own prompts: one that is found unsent is nobody's draft
    command: str = ""  # a slash command of ours, of which the text is the argument; only a keyboard can give one

    @property
    def line(self) -> str:
        return f"{self.command} {self.text}" if self.command else self.text


class Route(NamedTuple):
    """How a message would get there."""

    text: str  # as it would arrive
    how: str  # completes "This will be …"
    notes: tuple[str, ...] = ()


class Sent(NamedTuple):
    """The client has the message. Only its transcript can confirm that it reached the agent."""

    before: AgentStatus  # the last look before it went
    channel: str  # completes "through …"
    at: float


class Messenger(Protocol):
    def route(self, message: Message) -> Route:
        """Changes nothing."""

    def send(self, message: Message, still_wanted: StillWanted) -> Sent: ...


class Interrupter(Protocol):
    def place(self, check: Callable[[], object]) -> str:
        """Where an interrupt would go. `check` is called if the client can be looked at without changing anything."""

    def look(self) -> AgentStatus:
        """A fresh look, at a client that could be interrupted now."""

    @property
    def shows_work(self) -> bool:
        """Whether, at the last look, something ran that an interrupt would stop. It may be in no record."""

    def interrupt(self, still_wanted: StillWanted) -> bool:
        """Also cancels the wake. True once the turn that was running has ended."""


@contextmanager
def before_typing() -> Iterator[None]:
    """A refusal in this block says that the client was left alone."""
    try:
        yield
    except Refusal as error:
        raise Refusal(f"nothing was typed: {error}") from None


def reachable_client(status: AgentStatus) -> Client:
    if (client := status.client) is None:
        raise Refusal("no running client can be seen")
    if client.headless:
        raise Refusal("its client runs with -p, and has no prompt")
    if not client.background and status.seen.session and status.seen.session.successor:
        raise Refusal("its client is handing the session on; try again in a moment")
    return client


def check_not_suspended(client: Client) -> None:
    """What was handed to its hooks now would take effect whenever it is continued."""
    if client.stopped:
        raise Refusal("its client is suspended; type fg in its terminal")


def same_client(status: AgentStatus, known: Client) -> Client:
    """The known client, as this later look shows it."""
    client = reachable_client(status)
    if sum(each.alive for each in status.seen.clients) > 1:
        raise Refusal("two clients hold its session; attach and exit one")
    if (client.pid, client.session) != (known.pid, known.session):
        raise Refusal("its client or its session has just changed")
    return client
