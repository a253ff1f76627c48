"""Telling the person who is watching: toasts, the bell, and what they missed."""

import time
from collections import deque

from textual.notifications import Notification

from console.judge.alerting.alerts import is_same_death
from console.model.keys import Action
from console.model.status import AgentStatus
from console.model.text import count, safe_line
from console.model.times import clock
from console.model.verdict import State, Verdict
from widgets.context import ALARM_SECONDS, ScreenContext

_MOST_TOASTS = 3  # more would bury the panels, and the table has them all


def _has_fallen(status: AgentStatus, before: Verdict | None) -> bool:
    verdict = status.verdict
    if before is None or not verdict.state.troubled or (before.state, before.cause) == (verdict.state, verdict.cause):
        return False
    return not (before.state is State.DEAD and is_same_death(status, before.since, before.cause))


class Alarms:
    def __init__(self, context: ScreenContext) -> None:
        self._context = context
        self._known: dict[str, Verdict] = {}
        self._toasts: deque[tuple[str, Notification]] = deque(maxlen=_MOST_TOASTS)  # with their agents' keys
        self._toasted_at = deque([float("-inf")] * _MOST_TOASTS, maxlen=_MOST_TOASTS)
        self._told_of_missed = False

    def announce(self, statuses: list[AgentStatus]) -> None:
        """A toast and the bell for each agent that newly needs a person. The toast goes when it no longer does."""
        before = self._known
        self._known = {status.key: status.verdict for status in statuses}
        self._withdraw_mended()
        now = self._context.fleet.now()
        unmuted = [status for status in statuses if status.memory.muted_until < now]
        fallen = [status for status in unmuted if _has_fallen(status, before.get(status.key))]
        for status in fallen:
            self._toast_if_room(status)
        if any(status.verdict.state.needs_person for status in fallen):
            self._context.app.bell()

    def _withdraw_mended(self) -> None:
        for key, toast in self._toasts:
            if not toast.has_expired and key in self._known and not self._known[key].state.troubled:
                self._context.withdraw(toast)

    def _toast_if_room(self, status: AgentStatus) -> None:
        if time.monotonic() - self._toasted_at[0] > ALARM_SECONDS:
            self._toasted_at.append(time.monotonic())
            toast = self._context.toast(f"{status.name} is {status.verdict.state}", status.verdict.summary, "error")
            self._toasts.append((status.key, toast))

    def tell_of_missed(self) -> None:
        """Once, as soon as it is known: what happened since a console was last open."""
        feed = self._context.feed
        if self._told_of_missed or feed.missed is None:
            return
        self._told_of_missed = True
        if feed.missed:
            title = f"Since you last looked, at {clock(feed.last_open, self._context.fleet.now())}"
            news = [safe_line(f"{entry.name}: {entry.state or entry.text}") for entry in reversed(feed.missed[:3])]
            more = f"{count(len(feed.missed), 'event')}; {self._context.keys.actions[Action.EVENTS].key} lists them"
            self._context.app.notify("\n".join((*news, more)), title=title, timeout=12, markup=False)
