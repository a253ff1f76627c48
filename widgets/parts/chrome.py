"""The lines around the table and the panels: the header, the banner, the verdict and the events."""

from rich.cells import cell_len

from console.fleet.coverage import Coverage
from console.model.alerts import AgentAlert, AlertStatus
from console.model.history import Entry
from console.model.keys import Action, key_warnings
from console.model.status import AgentStatus
from console.model.text import count
from console.model.times import clock, span
from console.model.verdict import State
from console.views.fleet import forum_line, headline, state_badge, tally
from console.views.quota import quota_line
from console.views.tones import LOOKS, Line, Tone, badge, muted, text
from widgets.context import ScreenContext
from widgets.drawing.fitting import fitted, width_of
from widgets.parts.footer import buttons
from widgets.tasks import failures

_GAP = ("  ", Tone.PLAIN)
STALLED = text((" STALLED ", Tone.ALARM), _GAP)
_STATES = {state.value for state in State}


def _coverage_words(statuses: list[AgentStatus], coverage: Coverage) -> Line:
    if not coverage.watchers:
        return text(("watcher unknown", Tone.WARN) if coverage.doubt else muted("no watcher"))
    uncovered = coverage.uncovered(statuses)
    if uncovered:
        return text((f"{uncovered} not covered", Tone.WARN))
    return text(("alerts failing", Tone.BAD) if coverage.troubles else ("watcher on", Tone.GOOD))


def header(statuses: list[AgentStatus], counts: Line, now: float, coverage: Coverage, mode: str, width: int) -> Line:
    """What matters least goes first when there is no room."""
    name = text(("engram-console", Tone.STRONG), _GAP)
    number = text(muted(count(len(statuses), "agent")), _GAP)
    time = buttons(text((mode, Tone.WARN)), text(clock(now, now, seconds=True)))
    watch = text(*_coverage_words(statuses, coverage), _GAP)
    choices = ((name + number, watch + time), (name, watch + time), ((), watch + time), ((), watch), ((), time))
    for left, right in choices:
        if width_of(left + counts + right) <= width:
            return fitted(left + counts, width - width_of(right)) + right
    return fitted(counts, width)


def counts_of(statuses: list[AgentStatus]) -> Line:
    return tuple(span for state, words in tally(statuses) for span in (*_count(state, words), _GAP))


def _count(state: State, words: str) -> Line:
    label, tone = badge(state, words)
    return text((f" {label} ", Tone.ALARM)) if tone is Tone.BAD else state_badge(state, words)


def trouble_lines(context: ScreenContext) -> list[Line]:
    """What is wrong with the console itself, worst first."""
    stall = context.fleet.stall
    lines = [text((f"! Out of date: {stall}", Tone.BAD))] if stall else []
    odd_keys = key_warnings(context.fleet.settings.keys)
    notices = dict.fromkeys((*failures(), *context.fleet.notices, *context.feed.coverage.troubles, *odd_keys))
    return lines + [text((f"! {notice}", Tone.WARN)) for notice in notices if notice]


def sentence(status: AgentStatus, now: float) -> Line:
    return text(*state_badge(status.verdict.state, headline(status, now)), f" {status.verdict.summary}")


def next_step(status: AgentStatus, *keys: Line) -> list[Line]:
    """The advice, after the buttons that follow it. Nothing for an agent that is well."""
    if status.verdict.state.rank > State.LATE.rank:
        return []
    return [buttons(*keys, text(status.verdict.advice))]


def remedy_button(status: AgentStatus, context: ScreenContext) -> Line:
    remedy = status.verdict.remedy
    return context.keys.button(remedy) if remedy in context.keys.actions and context.offers(remedy, status) else ()


def brief_verdict(status: AgentStatus, now: float, context: ScreenContext) -> list[Line]:
    """The verdict in a sentence, the next step with its keys, and the findings on one line."""
    step = next_step(status, remedy_button(status, context), context.keys.button(Action.TRIAGE))
    findings = _finding_lines(status)
    if len(findings) > 1:
        codes = ", ".join(dict.fromkeys(finding.code for finding in status.findings))
        findings = [buttons(text((f"! {codes}", Tone.WARN)), context.keys.button(Action.DETAILS))]
    told = _alert_words(context.feed.coverage.alert_of(status, now), now) if status.verdict.state.troubled else ""
    return [text(*sentence(status, now), muted(told)), *step, *findings, *_side_notes(status, now)]


def _alert_words(alert: AgentAlert, now: float) -> str:
    """The header already says when there is no watcher, and a side note when the agent is muted."""
    if alert.sent_at:
        return f" Alert sent {clock(alert.sent_at, now)}."
    return f" Alert held: {alert.reason}." if alert.state is AlertStatus.HELD else ""


def full_verdict(status: AgentStatus, now: float) -> list[Line]:
    return [sentence(status, now), *next_step(status), *_finding_lines(status), *_side_notes(status, now)]


def _finding_lines(status: AgentStatus) -> list[Line]:
    return [text((f"! {finding.code} ", Tone.WARN), finding.summary) for finding in status.findings]


def _side_notes(status: AgentStatus, now: float) -> list[Line]:
    forum = forum_line(status, now)
    lines = [forum] if forum else []
    quota = quota_line(status, now)
    if quota:
        lines.append(text(muted("Quota: "), *quota))
    muted_for = status.memory.muted_until - now
    if muted_for > 0:
        lines.append(text(muted(f"Its alerts are muted for {span(muted_for)}.")))
    return lines


def entry_lines(entries: list[Entry], now: float, *, align: bool = True) -> list[Line]:
    name_width = min(max((cell_len(entry.name) for entry in entries), default=0), 16)
    return [_entry_line(entry, now, name_width if align else min(cell_len(entry.name), 16)) for entry in entries]


def _entry_line(entry: Entry, now: float, name_width: int) -> Line:
    glyph, tone = LOOKS[State(entry.state)] if entry.state in _STATES else muted("»")
    name = fitted(text(entry.name), name_width)
    return text(muted(clock(entry.at, now, seconds=True) + " "), (f"{glyph} ", tone), *name, muted(f" {entry.text}"))
