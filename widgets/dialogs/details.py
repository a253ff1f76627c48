"""An agent's details as a page of text: one of its panels, or its verdict."""

from console.model.status import AgentStatus
from console.views.panels.panel import Panel
from console.views.tones import Line, Tone, muted, text
from console.views.triage import Section, doing
from widgets.parts import chrome
from widgets.parts.panels import panel_lines


def panel_page(panel: Panel, status: AgentStatus, now: float) -> list[Line]:
    return [*panel_lines(panel, status, now), (), text(muted(panel.about))]


def verdict_page(status: AgentStatus, now: float) -> list[Line]:
    doubt = Section("Not certain", [status.verdict.doubt] if status.verdict.doubt else [])
    facts = [doubt, *doing(status), Section("Its folder", [status.seen.home])]
    return [*chrome.full_verdict(status, now), (), *section_lines(facts)]


def section_lines(sections: list[Section]) -> list[Line]:
    lines: list[Line] = []
    for title, entries in (section for section in sections if section.lines):
        lines += [text((title, Tone.STRONG)), *(text(muted("· "), entry) for entry in entries), ()]
    return lines[:-1]
