"""The report as lines with small charts: for the screen, the terminal, Markdown and the daily message."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from console.judge.report import present_trouble
from console.model.history import SLICES, Incident, Usage
from console.model.report import AgentReport, Report
from console.model.text import count, safe_line
from console.model.times import clock, iso, span
from console.model.verdict import State
from console.views.alerts import message_document
from console.views.document import Document
from console.views.incidents import ending_words, look_of
from console.views.quota import account_line, accounts
from console.views.report_document import deaths_of, median_mending, report_document, total_usage
from console.views.report_work import totals, work_lines
from console.views.tones import LOOKS, Line, Span, Tone, dotted, muted, plain, text
from console.views.triage import fenced

Part = tuple[str, list[Line]]  # a title, and what stands under it

LONGEST_NAME = 20
LONGEST_BAR = 20
MOST_LISTED = 30  # incidents; the JSON has them all
_LEVELS = "▁▂▃▄▅"  # low, so that health is quiet and rows stay apart
_COLUMNS = {"ALIVE": 5, "DARK": 5, "DEATHS": 6, "WAKES": 5, "EMPTY": 5, "TOKENS": 6}
_NONE = muted("–")
_UNKNOWN = ("?", Tone.WARN)


def short_number(number: int) -> str:
    for size, suffix in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size:
            decimals = 1 if number < 100 * size else 0
            return f"{number / size:.{decimals}f}{suffix}"
    return str(number)


def _alive_share(agents: Sequence[AgentReport]) -> str:
    """Of the time in which there was a loop. Rounded down, so that 100% means no trouble at all."""
    alive = sum(agent.alive for agent in agents)
    whole = alive + sum(agent.dark + agent.held_up for agent in agents)
    return f"{math.floor(100 * (alive / whole))}%" if whole else ""


def _deaths_span(report: Report) -> Span:
    if deaths := deaths_of(report.agents):
        return count(len(deaths), "death"), Tone.BAD
    if any(agent.unseen for agent in report.agents):
        return "no death seen", Tone.PLAIN
    return "no deaths", Tone.GOOD


def _time_line(report: Report) -> Line:
    agents = report.agents
    dark = sum(agent.dark for agent in agents)
    held_up = sum(agent.held_up for agent in agents)
    share = _alive_share(agents)
    of_what = "the time seen" if any(agent.unseen for agent in agents) else "the time"
    return dotted(
        _deaths_span(report),
        f"dark for {span(dark)}" if dark else None,
        f"held up for {span(held_up)}" if held_up else None,
        f"alive {share} of {of_what}" if share else None,
    )


def summary(report: Report) -> list[Line]:
    usage = total_usage(report.agents)
    unseen = sum(agent.unseen for agent in report.agents)
    mending = median_mending(deaths_of(report.agents))
    time = _time_line(report)
    caveat = f"{count(unseen, 'agent')} could not be seen in full, so there may be more."
    warning = [text((caveat, Tone.WARN))] if unseen else []
    if usage is None:
        return [time, *warning]
    subagents = f", {short_number(usage.tokens.subagents)} by subagents" if usage.tokens.subagents else ""
    work = dotted(
        f"{count(usage.wakes, 'wake')}, {usage.empty_wakes:,} did nothing",
        f"{short_number(usage.tokens.total)} tokens{subagents}",
        None if mending is None else f"median time to mend {span(mending)}",
    )
    prevented = f"The guard prevented {count(usage.deaths_prevented, 'death')}."
    guard = [text((prevented, Tone.GOOD))] if usage.deaths_prevented else []
    return [time, work, *guard, *warning]


def period(report: Report) -> str:
    length = span(round(report.until - report.since))
    return f"{count(len(report.agents), 'agent')}, {length} since {clock(report.since, report.until)}"


def _token_cells(usage: Usage | None, cells: int) -> list[str]:
    """Each is as high as its share of the busiest; empty where nothing was spent."""
    slices = usage.token_slices if usage else ()
    step = SLICES // cells
    sums = [sum(slices[index * step : (index + 1) * step]) for index in range(cells)]
    return [_LEVELS[round(each / max(sums) * (len(_LEVELS) - 2)) + 1] if each > 0 else "" for each in sums]


def _lasting_look(trouble: Incident) -> Span:
    return ("·", Tone.BAD) if trouble.state == State.DEAD else look_of(trouble)


def _chart_cell(agent: AgentReport, start: float, end: float, level: str, *, is_first: bool) -> Span:
    """A death is marked where it began, or in the first cell if it began before the period."""
    troubles = [each for each in agent.deaths + agent.holdups if each.began < end and each.ended > start]
    if any(each.state == State.DEAD and (is_first or each.began >= start) for each in troubles):
        return LOOKS[State.DEAD]
    if troubles:
        return _lasting_look(troubles[0])
    if level:
        return level, Tone.FAINT
    if any(began < end and ended > start for began, ended in agent.runs):
        return _LEVELS[0], Tone.FAINT
    return ("?", Tone.FAINT) if agent.unseen else (" ", Tone.PLAIN)


def _chart(agent: AgentReport, report: Report, cells: int) -> Line:
    step = (report.until - report.since) / cells
    row = []
    for index, level in enumerate(_token_cells(agent.usage, cells)):
        start = report.since + index * step
        end = report.since + (index + 1) * step
        row.append(_chart_cell(agent, start, end, level, is_first=index == 0))
    return tuple(row)


def _figures(agents: Sequence[AgentReport]) -> list[Span]:
    """Under `_COLUMNS`. What could not be seen is never a zero."""
    usage = total_usage(agents)
    dark = sum(agent.dark for agent in agents)
    deaths = len(deaths_of(agents))
    unseen = any(agent.unseen for agent in agents)
    share = _alive_share(agents)
    nothing = _UNKNOWN if unseen else _NONE
    time = [
        (share, Tone.PLAIN) if share and not unseen else nothing,
        (span(dark), Tone.BAD) if dark else nothing,
        (f"{deaths:,}", Tone.BAD) if deaths else nothing,
    ]
    if usage is None:
        return [*time, nothing, nothing, nothing]
    counts = (f"{usage.wakes:,}", f"{usage.empty_wakes:,}", short_number(usage.tokens.total))
    return [*time, *((each, Tone.PLAIN) for each in counts)]


def _padded(name: str, width: int) -> str:
    name = safe_line(name)
    return set_cell_size(name, width) if cell_len(name) <= width else set_cell_size(name, width - 1) + "…"


def _name_width(report: Report) -> int:
    return min(max([len("AGENT"), *(cell_len(agent.name) for agent in report.agents)]), LONGEST_NAME)


def _table(report: Report, width: int) -> list[Line]:
    names = _name_width(report)
    room = width - names - 3 - sum(size + 1 for size in _COLUMNS.values())
    cells = next((each for each in (SLICES, SLICES // 2, SLICES // 3, SLICES // 4) if each <= room), 0)

    def row(sign: Span, name: Span, chart: Line, figures: list[Span]) -> Line:
        sizes = _COLUMNS.values()
        aligned = ((words.rjust(size + 1), tone) for (words, tone), size in zip(figures, sizes, strict=True))
        return text(sign, (f" {_padded(name[0], names)} ", name[1]), *chart, *aligned)

    start = clock(report.since, report.until)[-max(cells - 4, 5) :]
    axis = text(muted(start.ljust(cells - 3) + "now")) if cells else ()
    lines = [row(muted(" "), muted("AGENT"), axis, [muted(title) for title in _COLUMNS])]
    for agent in report.agents:
        chart = _chart(agent, report, cells) if cells else ()
        lines.append(row(LOOKS[agent.status.verdict.state], (agent.name, Tone.PLAIN), chart, _figures([agent])))
    if len(report.agents) > 1:
        levels = _token_cells(total_usage(report.agents), cells) if cells else []
        chart = tuple(muted(level or " ") for level in levels)
        lines.append(row(muted(" "), ("fleet", Tone.STRONG), chart, _figures(report.agents)))
    return lines


def _causes(report: Report) -> list[Line]:
    times = Counter[str]()
    seconds = defaultdict[str, float](float)
    looks = {}
    for each in (trouble for agent in report.agents for trouble in agent.troubles):
        label = f"{each.state}, {each.cause}"
        times[label] += 1
        seconds[label] += each.seconds_after(report.since)
        looks[label] = look_of(each)
    lines = []
    for label, lost in sorted(seconds.items(), key=lambda pair: -pair[1]):
        glyph, tone = looks[label]
        bar = "━" * math.ceil(LONGEST_BAR * lost / max(*seconds.values(), 1))
        figures = f"{times[label]:>3}× {span(lost):>5} "
        lines.append(text((f"{glyph} ", tone), label.ljust(max(map(len, seconds)) + 1), figures, (bar, tone)))
    return lines


def _incidents(report: Report) -> list[Line]:
    found = sorted(((each, agent) for agent in report.agents for each in agent.troubles), key=lambda p: -p[0].began)
    shown = found[:MOST_LISTED]
    times = [clock(each.began, report.until) for each, _ in shown]
    lines = []
    for (each, agent), when in zip(shown, times, strict=True):
        glyph, tone = look_of(each)
        ending = ending_words(each)
        lines.append(
            text(
                (f"{glyph} ", tone),
                muted(when.rjust(max(map(len, times)))),
                f" {_padded(agent.name, _name_width(report))} ",
                f"{each.cause}, {span(each.ended - each.began)}" + (", " if ending else ""),
                (ending, tone if each.lasting else Tone.MUTED),
            )
        )
    return lines + ([text(muted(f"  and {len(found) - len(shown):,} earlier"))] if len(found) > len(shown) else [])


def _stated(report: Report) -> list[Line]:
    lines = [account_line(each, report.until) for each in accounts([agent.status for agent in report.agents])]
    for agent in report.agents:
        if cost := agent.usage and agent.usage.cost:
            age = muted(f" · read {span(report.until - cost.read_at)} ago")
            lines.append(text(muted(f"Cost of {agent.name}: "), f"${cost.usd:,.2f} for one whole session", age))
    return lines


def _caveats(report: Report) -> list[Line]:
    names: dict[str, list[AgentReport]] = {}
    for agent in report.agents:
        for caveat in agent.caveats:
            names.setdefault(caveat, []).append(agent)
    return [
        text(
            muted("· "),
            (", ".join(agent.name for agent in agents), Tone.WARN if agents[0].unseen else Tone.PLAIN),
            muted(f": {caveat}"),
        )
        for caveat, agents in names.items()
    ]


def _needs_a_person(report: Report) -> list[Line]:
    """All of them, where the suggestions have room for only a few."""
    waiting = [agent for agent in report.agents if present_trouble(agent)]
    lines = []
    for agent in waiting[:MOST_LISTED]:
        glyph, tone = LOOKS[agent.status.verdict.state]
        asks = agent.status.seen.prompt.summary if agent.status.seen.prompt else ""
        request = f" It asks: “{asks}”." if asks else ""
        words = f": {present_trouble(agent)}.{request} {agent.status.verdict.advice}"
        lines.append(text((f"{glyph} ", tone), (agent.name, Tone.STRONG), words))
    if len(waiting) > MOST_LISTED:
        lines.append(text(muted(f"  and {len(waiting) - MOST_LISTED:,} more")))
    return lines


def _advice(report: Report) -> list[Line]:
    lasting = [each for each in report.suggestions if not each.is_urgent]
    if lasting:
        return [
            text((f"{number}. ", Tone.KEY), (each.agent, Tone.STRONG), f": {each.evidence}; {each.change}.")
            for number, each in enumerate(lasting, 1)
        ]
    if report.suggestions:
        return []
    if deaths := deaths_of(report.agents):
        return [text(f"There is no change to advise, but see the {count(len(deaths), 'death')} below.")]
    unseen = any(agent.unseen for agent in report.agents)
    return [text(muted("Nothing stands out in what could be seen." if unseen else "Nothing stands out."))]


def _first_parts(report: Report) -> list[Part]:
    found = [("What needs a person now", _needs_a_person(report)), ("What would help most", _advice(report))]
    return [(title, lines) for title, lines in found if lines]


def parts(report: Report, width: int) -> list[Part]:
    found = [
        *_first_parts(report),
        ("", _table(report, width)),
        ("What each agent did", work_lines(report.agents, report.since)),
        ("Time lost, by cause", _causes(report)),
        ("Deaths and hold-ups, newest first", _incidents(report)),
        ("As the clients state it", _stated(report)),
        ("What the files cannot tell", _caveats(report)),
    ]
    return [(title, lines) for title, lines in found if lines]


def page(report: Report, width: int) -> list[Line]:
    lines = summary(report)
    for title, body in parts(report, width):
        lines += [(), *([text((title, Tone.STRONG))] if title else []), *body]
    return lines


def markdown(report: Report) -> str:
    blocks = [
        f"# Report: {iso(report.since)} to {iso(report.until)}",
        fenced([period(report), *map(plain, summary(report))]),
    ]
    for title, lines in parts(report, 90):
        blocks += [f"## {title or 'Agents'}", fenced([plain(line).rstrip() for line in lines])]
    return "\n\n".join(blocks) + "\n"


def daily_document(report: Report) -> Document:
    """In the shape of an alert, so that every channel takes it. No agent is listed as in trouble."""
    lines = []
    for title, body in _first_parts(report):
        lines += [f"{title}:", *map(plain, body)]
    lines += [period(report), *map(plain, summary(report))]
    for agent in report.agents[:MOST_LISTED]:
        figures = zip(_COLUMNS, _figures([agent]), strict=True)
        known = ", ".join(f"{title.lower()} {words}" for title, (words, _) in figures if words != _NONE[0])
        said = "; ".join(filter(None, [totals(agent), known]))
        lines.append(f"{agent.name} ({agent.status.verdict.state}): {said}".rstrip(": "))
    title = f"Daily report: {plain(summary(report)[0])}"
    return message_document("report", title, lines, report.until) | {"report": report_document(report)}
