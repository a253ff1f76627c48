"""What a watcher says of itself, each thing once."""

from collections.abc import Callable

from console.fleet.fleet import Fleet
from console.judge.alerting.alerts import trouble_of
from console.model.status import AgentStatus
from console.model.text import count


class News:
    """For one thread. `say` prints a line and `record` puts one in the journal; neither may block."""

    def __init__(self, fleet: Fleet, say: Callable[[str], None], record: Callable[[str], None]) -> None:
        self._fleet = fleet
        self._say = say
        self._record = record
        self._share = (0, 0)
        self._notices: set[str] = set()
        self._failures: dict[str, str] = {}
        self._last_listed: dict[str, list[AgentStatus]] = {}  # by home

    def tell_share(self, held: frozenset[str]) -> None:
        listed = {status.key for status in self._fleet.statuses()}
        ours = len(held & listed)
        if (ours, len(listed)) == self._share:
            return
        self._share = (ours, len(listed))
        if ours:
            self._say(f"sending alerts for {ours:,} of {count(len(listed), 'agent')}")
        elif listed:
            self._say("standing by: another watcher answers for these agents")

    def tell_changes(self, failures: dict[str, str], notice: str) -> None:
        lines = self._departures()
        lines += [why for name, why in failures.items() if why != self._failures.get(name)]
        lines += [f"{name} no longer fails" for name in self._failures.keys() - failures.keys()]
        self._failures = failures
        for line in lines:
            self._say(line)
            self._record(line)
        notices = {notice, *self._fleet.notices} - {""}
        for line in sorted(notices - self._notices):
            self._say(line)
        self._notices = notices

    def _departures(self) -> list[str]:
        """A line for each agent whose home has left the roster since the last call."""
        listed: dict[str, list[AgentStatus]] = {}
        for status in self._fleet.statuses():
            listed.setdefault(status.home_key, []).append(status)
        self._last_listed |= listed
        lines = []
        for home in sorted(self._last_listed.keys() - listed.keys() - self._fleet.homes):
            for status in self._last_listed.pop(home):
                trouble = f"; it was in trouble ({trouble_of(status)})" if status.verdict.state.troubled else ""
                lines.append(f"{status.name} is no longer watched, since the settings do not name its home{trouble}")
        return lines
