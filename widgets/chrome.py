"""The lines around the table and the panels: the header, the banner, the verdict and the events."""

from rich.cells import cell_len

from console.fleet.coverage import Coverage
from console.model.alerts import AgentAlert, AlertStatus
from console.model.history import Entry
from console.model.keys import Action, key_warnings
from console.model.report import Report
from console.model.text import count
from console.model.times import clock, span
from console.model.verdict import State
from console.views.fleet import forum_line, headline, state_badge, tally
from console.views.quota import quota_line
from console.views.tones import LOOKS, Line, Tone, badge, muted, text
from widgets.context import ScreenContext
from widgets.fitting import fitted, width_of
from widgets.footer import buttons
from widgets.tasks import failures

_GAP = ("  ", Tone.PLAIN)
STALLED = text((" STALLED ", Tone.ALARM), _GAP)
_STATES = {state.value for state in State}


def _coverage_words(reports: list[Report], coverage: Coverage) -> Line:
    if not coverage.watchers:
        return text(("watcher unknown", Tone.WARN) if coverage.doubt else muted("no watcher"))
    if uncovered := coverage.uncovered(reports):
        return text((f"{uncovered} not covered", Tone.WARN))
    return text(("alerts failing", Tone.BAD) if coverage.troubles else ("watcher on", Tone.GOOD))


def header(reports: list[Report], counts: Line, now: float, coverage: Coverage, mode: str, width: int) -> Line:
    """What matters least goes first when there is no room."""
    name, number = text(("engram-console", Tone.STRONG), _GAP), text(muted(count(len(reports), "agent")), _GAP)
    time = buttons(text((mode, Tone.WARN)), text(clock(now, now, seconds=True)))
    watch = text(*_coverage_words(reports, coverage), _GAP)
    choices = ((name + number, watch + time), (name, watch + time), ((), watch + time), ((), watch), ((), time))
    left, right = next((pair for pair in choices if width_of(pair[0] + counts + pair[1]) <= width), ((), ()))
    return fitted(left + counts, width - width_of(right)) + right


def counts_of(reports: list[Report]) -> Line:
    return tuple(span for state, words in tally(reports) for span in (*_count(state, words), _GAP))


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


def sentence(report: Report, now: float) -> Line:
    return text(*state_badge(report.verdict.state, headline(report, now)), f" {report.verdict.summary}")


def next_step(report: Report, *keys: Line) -> list[Line]:
    """The advice, after the buttons that follow it. Nothing for an agent that is well."""
    if report.verdict.state.rank > State.LATE.rank:
        return []
    return [buttons(*keys, text(report.verdict.advice))]


def remedy_button(report: Report, context: ScreenContext) -> Line:
    remedy = report.verdict.remedy
    return context.keys.button(remedy) if remedy in context.keys.actions and context.offers(remedy, report) else ()


def brief_verdict(report: Report, now: float, context: ScreenContext) -> list[Line]:
    """The verdict in a sentence, the next step with its keys, and the findings on one line."""
    step = next_step(report, remedy_button(report, context), context.keys.button(Action.TRIAGE))
    findings = _finding_lines(report)
    if len(findings) > 1:
        codes = ", ".join(dict.fromkeys(finding.code for finding in report.findings))
        findings = [buttons(text((f"! {codes}", Tone.WARN)), context.keys.button(Action.DETAILS))]
    told = _alert_words(context.feed.coverage.alert_of(report, now), now) if report.verdict.state.troubled else ""
    return [text(*sentence(report, now), muted(told)), *step, *findings, *_side_notes(report, now)]


def _alert_words(alert: AgentAlert, now: float) -> str:
    """The header already says when there is no watcher, and a side note when the agent is muted."""
    if alert.sent_at:
        return f" Alert sent {clock(alert.sent_at, now)}."
    return f" Alert held: {alert.reason}." if alert.state is AlertStatus.HELD else ""


def full_verdict(report: Report, now: float) -> list[Line]:
    return [sentence(report, now), *next_step(report), *_finding_lines(report), *_side_notes(report, now)]


def _finding_lines(report: Report) -> list[Line]:
    return [text((f"! {finding.code} ", Tone.WARN), finding.summary) for finding in report.findings]


def _side_notes(report: Report, now: float) -> list[Line]:
    lines = [forum] if (forum := forum_line(report, now)) else []
    if quota := quota_line(report, now):
        lines.append(text(muted("Quota: "), *quota))
    if (muted_for := report.memory.muted_until - now) > 0:
        lines.append(text(muted(f"Its alerts are muted for {span(muted_for)}.")))
    return lines


def entry_lines(entries: list[Entry], now: float, *, align: bool = True) -> list[Line]:
    name_width = min(max((cell_len(entry.name) for entry in entries), default=0), 16)
    return [_entry_line(entry, now, name_width if align else min(cell_len(entry.name), 16)) for entry in entries]


def _entry_line(entry: Entry, now: float, name_width: int) -> Line:
    glyph, tone = LOOKS[State(entry.state)] if entry.state in _STATES else muted("»")
    name = fitted(text(entry.name), name_width)
    return text(muted(clock(entry.at, now, seconds=True) + " "), (f"{glyph} ", tone), *name, muted(f" {entry.text}"))
