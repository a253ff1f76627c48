"""A session's mailbox as a channel: its client watches a path, and our hook hands what appears there to the agent."""

import json
import os
from contextlib import suppress

from console.actions.channels.channel import (
    AT_A_PROMPT,
    Message,
    Route,
    Sent,
    StillWanted,
    check_not_suspended,
    reachable_client,
    same_client,
)
from console.actions.context import ActionContext
from console.actions.resume_plan import check_owner
from console.actions.waiting import wait_for
from console.host import writing
from console.model.base import Refusal
from console.model.mail import FROM_THE_OPERATOR
from console.model.session import Activity, Client
from console.model.status import AgentStatus
from console.model.text import printable
from console.sources.claude.reach import mailbox_of

_TAKE_WAIT = 8  # it takes under a second, on a host that is not overloaded
_KNOCK_EVERY = 2  # a client that has only just begun to watch misses a file that was there already
_EXPIRY = 30  # should we be killed before we can withdraw a message, the hook drops it after this
_NOT_FROM_A_PERSON = "Its client tells the agent that this is not from the user, so it cannot approve anything."
_STAYS_STOPPED = "Its last turn was interrupted, so its client also tells it not to take up that work."


class NotTaken(Refusal):
    """The message was withdrawn, so another channel may carry it."""


def _check_takes_mail(client: Client) -> None:
    check_not_suspended(client)
    if client.activity is Activity.WAITING:
        raise Refusal(AT_A_PROMPT)
    check_owner(client.path)


class Mailbox:
    """A Messenger. It touches no terminal, so a draft stays as it is."""

    def __init__(self, context: ActionContext) -> None:
        self._context = context
        self._client = reachable_client(context.status)
        self._path = mailbox_of(self._client)
        if not self._path:
            raise NotTaken("nothing was sent: its mailbox has just changed; try again")

    def route(self, message: Message) -> Route:
        _check_takes_mail(same_client(self._context.status, self._client))
        text = printable(message.text).strip()
        if not text:
            raise Refusal("the message is empty")
        how = "sent through its mailbox"
        if message.is_wake:
            return Route(text, how)
        session = self._context.seen.session
        notes = (_NOT_FROM_A_PERSON, _STAYS_STOPPED) if session and session.was_interrupted else (_NOT_FROM_A_PERSON,)
        return Route(f"{FROM_THE_OPERATOR} {text}", how, notes)

    def send(self, message: Message, still_wanted: StillWanted) -> Sent:
        posted = self._context.host.now()
        try:
            letter = {"text": self.route(message).text, "expires": posted + _EXPIRY}
            before = self._look(still_wanted)
            writing.write(self._path, json.dumps(letter).encode(), like=writing.PRIVATE)
        except Refusal as error:
            raise Refusal(f"nothing was sent: {error}") from None
        refusal: Refusal = NotTaken(
            f"nothing was sent: its client did not take the message from its mailbox within {_TAKE_WAIT} s, "
            "so it was withdrawn; type /compact in its terminal, or restart its client"
        )
        try:
            self._wait_until_taken(still_wanted)
        except Refusal as error:
            refusal = Refusal(f"nothing was sent: {error}")
        finally:
            was_withdrawn = writing.remove(self._path)
        if was_withdrawn:
            raise refusal
        return Sent(before, "its mailbox", posted)

    def _look(self, still_wanted: StillWanted) -> AgentStatus:
        status = self._context.look_again()
        _check_takes_mail(same_client(status, self._client))
        still_wanted(status)
        return status

    def _wait_until_taken(self, still_wanted: StillWanted) -> None:
        def is_taken() -> bool:
            self._look(still_wanted)
            return not os.path.lexists(self._path)

        for _ in range(_TAKE_WAIT // _KNOCK_EVERY):
            if wait_for(self._context, is_taken, _KNOCK_EVERY):
                return
            with suppress(OSError):
                os.utime(self._path)
