"""One agent's figures for a period, and the changes that they call for."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from console.judge.findings.cadence import HEARTBEAT_TOP
from console.model.history import History, Incident, MendedBy, Usage
from console.model.progress import is_several
from console.model.report import AgentReport, Suggestion
from console.model.settings import AgentSettings
from console.model.status import AgentStatus
from console.model.text import count, safe_line
from console.model.times import MINUTE, span
from console.model.verdict import Cause, Code, State

MOST_SUGGESTIONS = 5
WORTH_SAYING = 10 * MINUTE
FEWEST_WAKES = 8  # from which to say that most do nothing
EMPTY_SHARE = 0.6
EMPTY_WAKE_WEIGHT = MINUTE
_UNATTENDED = (MendedBy.AUTO_REVIVE, MendedBy.FALLBACK, MendedBy.WAKE)
_PREVENTION = {
    Cause.PERMISSION: "allow the calls that it needs in its client's settings",
    Cause.QUESTION: "tell it in its prompt to decide for itself, or to leave questions for the morning",
    Cause.AUTH: "give it a login or key that lasts",
    Cause.BILLING: "add credit, or raise the spend limit",
    Cause.CONTEXT_FULL: "have it compact sooner, or hand large reads to a subagent",
    Cause.USAGE_LIMIT: "slow its loop, or move it to another account",
    Cause.HUNG_TURN: "give its commands time-outs, or run them in the background",
    Cause.WAKE_CANCELLED: "revive it after each Esc, which also cancels its wake",
}


def _why_unseen(status: AgentStatus, failure: str) -> tuple[str, ...]:
    if status.verdict.state is State.UNKNOWN:
        return (f"It cannot be seen. {status.verdict.summary}",)
    if failure:
        return (f"Its past could not be read: {failure.rstrip('.')}. Only the journal and its state count.",)
    return ()


def agent_report(
    status: AgentStatus, history: History, since: float, until: float, failure: str, *, is_mended_unattended: bool
) -> AgentReport:
    """`failure` says why its files could not be read, if so."""
    deaths = tuple(each for each in history.deaths if each.ended > since or each.lasting)
    holdups = tuple(each for each in history.holdups if each.ended > since or each.lasting)
    runs = tuple((max(began, since), min(ended, until)) for began, ended in history.runs if ended > since)
    in_trouble = sum(
        max(min(each.ended, ended) - max(each.began, began), 0) for each in deaths + holdups for began, ended in runs
    )
    lacks_past = history.usage is None and status.verdict.state is not State.OFF
    return AgentReport(
        status=status,
        deaths=deaths,
        holdups=holdups,
        runs=runs,
        alive=max(sum(ended - began for began, ended in runs) - in_trouble, 0),
        dark=_seconds(deaths, since),
        held_up=_seconds(holdups, since),
        usage=history.usage,
        work=history.work,
        caveats=(*_why_unseen(status, failure), *history.caveats),
        is_mended_unattended=is_mended_unattended,
        unseen=bool(failure) or lacks_past or status.verdict.state is State.UNKNOWN,
    )


def _seconds(incidents: Sequence[Incident], since: float) -> float:
    return sum(each.seconds_after(since) for each in incidents)


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def _as_clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:].rstrip(".")


def present_trouble(agent: AgentReport) -> str:
    """`dead now (no-rearm)`. Empty if it needs nobody."""
    verdict = agent.status.verdict
    if verdict.state is State.UNKNOWN:
        return f"cannot be seen ({verdict.cause})"
    if verdict.state.troubled or (verdict.state is State.LATE and verdict.cause is Cause.USAGE_LIMIT):
        return f"{verdict.state} now ({verdict.cause})"
    return ""


def _present_trouble(agent: AgentReport, _: AgentSettings, since: float) -> Iterator[Suggestion]:
    if evidence := present_trouble(agent):
        yield Suggestion(agent.name, evidence, _as_clause(agent.status.verdict.advice), math.inf)


def _quota(agent: AgentReport, _: AgentSettings, since: float) -> Iterator[Suggestion]:
    if finding := next((each for each in agent.status.findings if each.code is Code.QUOTA_PACE), None):
        evidence = _as_clause(finding.summary.partition(". ")[0])
        yield Suggestion(agent.name, evidence, _PREVENTION[Cause.USAGE_LIMIT], WORTH_SAYING)


def _stop_hook(agent: AgentReport, _: AgentSettings, since: float) -> Iterator[Suggestion]:
    if agent.usage and agent.usage.is_guarded:
        return
    forgotten = [each for each in agent.deaths if each.cause == Cause.NO_REARM]
    dark = _seconds(forgotten, since)
    is_guarded = agent.is_mended_unattended and not agent.status.goal
    if is_guarded and (len(forgotten) > 1 or dark >= WORTH_SAYING):
        evidence = f"died {_times(len(forgotten))} of no-rearm, dark for {span(dark)}"
        change = "install the hooks, with engram-console setup"
        yield Suggestion(agent.name, evidence, change, dark + len(forgotten) * WORTH_SAYING)


def _unattended_mending(agent: AgentReport, settings: AgentSettings, since: float) -> Iterator[Suggestion]:
    waited = [each for each in agent.deaths if each.mended_by not in _UNATTENDED and each.cause != Cause.WAKE_CANCELLED]
    crashes = [each for each in waited if each.cause == Cause.PROCESS_GONE]
    dark = _seconds(waited, since)
    if not agent.is_mended_unattended or (dark < WORTH_SAYING and len(crashes) < 2):
        return
    evidence = f"{count(len(waited), 'death')} waited {span(dark)} for a person"
    if not settings.auto_revive:
        yield Suggestion(agent.name, evidence, "set auto_revive, with engram-console setup --auto-revive 3", dark)
    else:
        yield Suggestion(
            agent.name, evidence, "see with engram-console doctor that a watcher covers it, and could resume it", dark
        )


def _recurring_deaths(agent: AgentReport, _: AgentSettings, since: float) -> Iterator[Suggestion]:
    """However short each was, and whoever mended it. The guard is the advice for a forgotten wake."""
    for cause, times in Counter(death.cause for death in agent.deaths).items():
        if times < 2 or cause in (Cause.NO_REARM, Cause.WAKE_CANCELLED):
            continue
        dark = _seconds([death for death in agent.deaths if death.cause is cause], since)
        how = f"its client went {_times(times)}" if cause is Cause.PROCESS_GONE else f"died {_times(times)} of {cause}"
        change = "see what came before each with engram-console triage"
        yield Suggestion(agent.name, f"{how}, dark for {span(dark)}", change, times * WORTH_SAYING)


def _preventable(agent: AgentReport, _: AgentSettings, since: float) -> Iterator[Suggestion]:
    for cause, change in _PREVENTION.items():
        found = [each for each in agent.troubles if each.cause == cause]
        if (lost := _seconds(found, since)) >= WORTH_SAYING:
            yield Suggestion(agent.name, f"lost {span(lost)} to {cause}, {_times(len(found))}", change, lost)


def _failing_calls(agent: AgentReport, _: AgentSettings, since: float) -> Iterator[Suggestion]:
    wakes = agent.usage.failing_wakes if agent.usage else None
    if is_several(wakes):
        lost = wakes.last_at - wakes.since
        evidence = f"every call failed at {wakes.count:,} wakes in a row, over {span(lost)}"
        yield Suggestion(agent.name, evidence, "read the error in its activity, and mend the cause", lost)


def _same_words(agent: AgentReport, _: AgentSettings, since: float) -> Iterator[Suggestion]:
    if agent.usage is None or not is_several(agent.usage.repeating_wakes):
        return
    wakes = agent.usage.repeating_wakes
    lost = wakes.last_at - wakes.since
    if agent.usage.repeated_question:
        evidence = f"asked “{safe_line(agent.usage.repeated_question, 80)}” at {wakes.count:,} wakes in a row"
        yield Suggestion(agent.name, evidence, "answer it with engram-console say", lost)
    elif not _has_mostly_empty_wakes(agent.usage):
        evidence = f"did no work at {wakes.count:,} wakes in a row, and ended each with the same words"
        yield Suggestion(agent.name, evidence, "see what it waits for, or end it", lost)


def _job_copies(agent: AgentReport, _: AgentSettings, since: float) -> Iterator[Suggestion]:
    for finding in agent.status.findings:
        if finding.code is Code.JOB_COPIES:
            yield Suggestion(agent.name, finding.summary, "say that it must delete all but one", WORTH_SAYING)


def _has_mostly_empty_wakes(usage: Usage) -> bool:
    return usage.wakes >= FEWEST_WAKES and usage.empty_wakes >= EMPTY_SHARE * usage.wakes


def _slower_pace(agent: AgentReport, _: AgentSettings, since: float) -> Iterator[Suggestion]:
    usage = agent.usage
    if usage is None or not _has_mostly_empty_wakes(usage):
        return
    if is_several(usage.repeating_wakes) and usage.repeated_question:  # it needs an answer, whatever its pace
        return
    change = "let a monitor wake it when there is work, or end it"
    if agent.status.goal or agent.status.seen.codex_goal:  # it has no pace to slow
        change = "read its last words, and tell it what it lacks or end it"
    elif usage.cadence and usage.cadence < 0.8 * HEARTBEAT_TOP:
        change = f"try {span(HEARTBEAT_TOP)} between wakes, not {span(usage.cadence)}"
    evidence = f"{usage.empty_wakes:,} of {usage.wakes:,} wakes did nothing"
    yield Suggestion(agent.name, evidence, change, usage.empty_wakes * EMPTY_WAKE_WEIGHT)


_RULES = (
    _present_trouble,
    _stop_hook,
    _unattended_mending,
    _recurring_deaths,
    _preventable,
    _quota,
    _failing_calls,
    _same_words,
    _job_copies,
    _slower_pace,
)


def suggestions(
    agents: Sequence[AgentReport], settings_of: Callable[[AgentStatus], AgentSettings], since: float
) -> tuple[Suggestion, ...]:
    """The few with the most at stake. Present troubles come first, but leave room for the rest."""
    found = [each for agent in agents for rule in _RULES for each in rule(agent, settings_of(agent.status), since)]
    urgent = [each for each in found if each.is_urgent]
    lasting = sorted((each for each in found if each not in urgent), key=lambda each: -each.weight)
    return tuple([*urgent[: max(MOST_SUGGESTIONS - len(lasting), 2)], *lasting][:MOST_SUGGESTIONS])
