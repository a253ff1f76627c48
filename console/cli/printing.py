"""Output for a person at a terminal. Everything is built as Rich text, never as markup."""

import sys

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from console.model.activity import OtherSession
from console.model.status import AgentStatus
from console.model.text import printable
from console.model.verdict import State
from console.views.doing import session_cells, sessions_heading
from console.views.fleet import COLUMNS, DOING, columns_for, fitting, forum_line, headline, squeezed
from console.views.quota import account_line, accounts
from console.views.tones import Line, Tone, badge, muted, text
from console.views.triage import Section, advice

_WIDEST_DOING = 70
_STYLES = {
    Tone.STRONG: "bold",
    Tone.MUTED: "dim",
    Tone.GOOD: "green",
    Tone.BUSY: "blue",
    Tone.WARN: "yellow",
    Tone.BAD: "bold red",
}


def styled(line: Line) -> Text:
    return Text.assemble(*((printable(words), _STYLES.get(tone, "")) for words, tone in line))


def terminal() -> Console:
    return Console(width=None if sys.stdout.isatty() else 400, highlight=False)


def verdict_line(status: AgentStatus, now: float) -> Line:
    return text(badge(status.verdict.state, headline(status, now)), f" {status.verdict.summary}")


def print_sessions(sessions: list[OtherSession]) -> None:
    if not sessions:
        return
    table = Table.grid(padding=(0, 2))
    for session in sessions:
        table.add_row(*(styled(text(cell)) for cell in session_cells(session)))
    terminal().print(Padding(table, (0, 0, 0, 2), expand=False))


def print_fleet(statuses: list[AgentStatus], sessions: list[OtherSession], now: float) -> None:
    console = terminal()
    console.print(_fleet_table(statuses, now, console.width))
    if sessions:
        console.print(styled(text(muted("+ "), *sessions_heading(sessions))))
        print_sessions([session for session in sessions if session.waits])
    _print_paragraph(console, [account_line(account, now) for account in accounts(statuses)])
    for status in statuses:
        _print_paragraph(console, _remarks(status, now))


def _print_paragraph(console: Console, lines: list[Line]) -> None:
    if lines:
        console.print()
    for line in lines:
        console.print(styled(line))


def _fleet_table(statuses: list[AgentStatus], now: float, width: int) -> Table:
    filled = columns_for(statuses, now)
    name_column, *others = [column for column in COLUMNS[:-1] if column.keep <= 2 or column in filled]
    names = [styled(squeezed(name_column.cell(status, now), width // 4)) for status in statuses]
    name_width = max(len(name_column.title), *(name.cell_len for name in names))
    columns = fitting([name_column._replace(width=name_width), *others], width, gap=2)
    table = Table(box=None, pad_edge=False, header_style="dim")
    for column in columns:
        max_width = min(column.width, _WIDEST_DOING) if column.title == DOING.title else None
        table.add_column(column.title, no_wrap=True, max_width=max_width)
    for name, status in zip(names, statuses, strict=True):
        table.add_row(name, *(styled(column.cell(status, now)) for column in columns[1:]))
    return table


def _remarks(status: AgentStatus, now: float) -> list[Line]:
    """What is said of an agent below the table: nothing, if it is well and has no baton or finding."""
    notes = []
    if status.standing and status.standing.batons:
        forum = forum_line(status, now)
        if forum:
            notes.append(text("  ", *forum))
    for finding in status.findings:
        notes.append(text((f"  ! {finding.code}", Tone.WARN), muted(f" {finding.summary}")))
    if status.verdict.state.rank <= State.LATE.rank:
        return [verdict_line(status, now) + text(f" {advice(status)}"), *notes]
    if notes:
        return [verdict_line(status, now), *notes]
    return []


def print_sections(first: Line, sections: list[Section]) -> None:
    console = terminal()
    if first:
        console.print(styled(first))
    for title, lines in sections:
        console.print(Text(f"\n{title}", "bold"))
        console.print(Padding(Text(printable("\n".join(lines))), (0, 0, 0, 2), expand=False))
