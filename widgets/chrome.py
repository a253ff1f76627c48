"""The strips around the table and the panels: the header, the verdict line, the feed and the footer."""

from rich.cells import cell_len
from textual import events

from console.fleet.coverage import Coverage
from console.model.history import Entry
from console.model.keys import Shortcut
from console.model.report import Report
from console.model.text import count
from console.model.times import clock, span
from console.model.verdict import State
from console.views.fleet import forum_line, headline, tally
from console.views.tones import LOOKS, Line, Tone, badge, muted, text
from widgets.lines import Lines, fitted, width_of

_GAP = ("  ", Tone.PLAIN)


def _coverage_words(reports: list[Report], coverage: Coverage) -> Line:
    if not coverage.watchers:
        return text(muted("no watcher"))
    if uncovered := coverage.uncovered(reports):
        return text((f"{uncovered} not covered", Tone.WARN))
    return text(("alerts failing", Tone.BAD) if coverage.troubles else ("watcher on", Tone.GOOD))


def header(reports: list[Report], counts: Line, now: float, coverage: Coverage, mode: str, width: int) -> Line:
    """What matters least goes first when there is no room."""
    name, number = text(("engram-console", Tone.STRONG), _GAP), text(muted(count(len(reports), "agent")), _GAP)
    time = text(mode and (mode, Tone.WARN), _GAP if mode else None, clock(now, now, seconds=True))
    watch = text(*_coverage_words(reports, coverage), _GAP)
    for left, right in ((name + number, watch + time), (name, watch + time), ((), watch + time), ((), time), ((), ())):
        if width_of(left + counts + right) <= width:
            break
    return fitted(left + counts, width - width_of(right)) + right


def counts_of(reports: list[Report]) -> Line:
    return tuple(span for state, words in tally(reports) for span in (badge(state, words), _GAP))


def hint(action: Shortcut, label: str = "") -> Line:
    return text(({"enter": "⏎", "escape": "esc"}.get(action.key, action.key), Tone.KEY), f" {label or action.label}")


def verdict_lines(report: Report, now: float, actions: dict[str, Shortcut], *, brief: bool = True) -> list[Line]:
    """The verdict in a sentence, the next step with its key, and the findings."""
    verdict = report.verdict
    lines = [text(badge(verdict.state, headline(report, now)), f" {verdict.summary}")]
    if verdict.state.rank <= State.LATE.rank:
        keys = (actions.get(name) for name in (verdict.remedy or "", "triage" if brief else ""))
        lines.append(text(*(span for action in keys if action for span in (*hint(action), _GAP)), verdict.advice))
    findings = [text((f"! {finding.code} ", Tone.WARN), finding.summary) for finding in report.findings]
    if brief and len(findings) > 1:
        findings = [
            text(
                ("! " + ", ".join(dict.fromkeys(finding.code for finding in report.findings)), Tone.WARN),
                _GAP,
                *hint(actions["details"]),
            )
        ]
    muting = report.memory.muted_until - now
    more = (forum_line(report, now), text(muted(f"Its alerts are muted for {span(muting)}.")) if muting > 0 else ())
    return lines + findings + [line for line in more if line]


def entry_lines(entries: list[Entry], now: float) -> list[Line]:
    name_width = min(max((cell_len(entry.name) for entry in entries), default=0), 16)
    return [_entry_line(entry, now, name_width) for entry in entries]


def _entry_line(entry: Entry, now: float, name_width: int) -> Line:
    glyph, tone = LOOKS[State(entry.state)] if entry.state in _STATES else ("»", Tone.KEY)
    name = fitted(text(entry.name), name_width)
    return text(muted(clock(entry.at, now, seconds=True) + " "), (f"{glyph} ", tone), *name, muted(f" {entry.text}"))


_STATES = {state.value for state in State}


class Footer(Lines):
    """As many of the keys as fit, always with the last two. Each can be clicked."""

    _spots: list[tuple[int, str]] = []

    def list_keys(self, actions: list[Shortcut], unavailable: set[str]) -> None:
        hints = {action.key: text(*hint(action), _GAP) for action in actions}
        shown = list(actions)
        while sum(width_of(hints[action.key]) for action in shown) > self.size.width + 2 and len(shown) > 2:
            del shown[-3]
        line: Line = ()
        self._spots = []
        for action in shown:
            spans = hints[action.key]
            line += tuple(muted(words) for words, _ in spans) if action.name in unavailable else spans
            self._spots.append((width_of(line), action.key))
        self.show([line[:-1]])

    def on_click(self, event: events.Click) -> None:
        if key := next((key for end, key in self._spots if event.x < end), None):
            self.app.simulate_key(key)
