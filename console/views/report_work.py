"""What each agent did in the report's period, as lines and as JSON."""

from collections.abc import Sequence

from console.model.report import AgentReport
from console.model.text import count, safe_line
from console.model.times import iso
from console.model.work import PullRequest, Work
from console.views.document import Document
from console.views.doing import last_words
from console.views.tones import Line, Tone, muted, text

MOST_NAMED = 3  # of each sort; the JSON has them all
MOST_FILES_NAMED = 5


def _closing_words(agent: AgentReport, since: float) -> str:
    session = agent.status.seen.session
    if session is None or (session.last_at or 0) < since:
        return ""
    return last_words(agent.status)


def _goals_this_run(agent: AgentReport) -> int | None:
    """An aspirations agent counts its goals, and does not date them."""
    state = agent.status.seen.aspirations
    return dict(state.counters).get("goals") if state else None


def _verb(request: PullRequest) -> str:
    return "merged" if request.is_merge else "opened"


def totals(agent: AgentReport) -> str:
    """`1 goal reached, 2 commits`. Empty if its records show nothing."""
    work = agent.work or Work()
    merged = sum(request.is_merge for request in work.pull_requests)
    counted = [
        (len(work.goals), "goal", " reached"),
        (_goals_this_run(agent) or 0, "goal", " completed in this run"),
        (len(work.commits), "commit", ""),
        (len(work.pull_requests) - merged, "pull request", " opened"),
        (merged, "pull request", " merged"),
        (len(work.files), "file", " changed"),
    ]
    return ", ".join(count(number, noun) + ending for number, noun, ending in counted if number)


def _labelled(label: str, words: str) -> Line:
    return text(muted(f"  {label:<7}"), words)


def _newest(label: str, items: Sequence[str]) -> list[Line]:
    lines = [_labelled(label, item) for item in items[-MOST_NAMED:]]
    if len(items) > MOST_NAMED:
        lines.insert(0, text(muted(f"  {label:<7}{len(items) - MOST_NAMED:,} earlier, and then:")))
    return lines


def _files_line(agent: AgentReport, files: Sequence[str]) -> Line:
    session = agent.status.seen.session
    folder = f"{session.cwd}/" if session and session.cwd else ""
    names = ", ".join(file.removeprefix(folder) for file in files[:MOST_FILES_NAMED])
    more = f" and {len(files) - MOST_FILES_NAMED:,} more" if len(files) > MOST_FILES_NAMED else ""
    return _labelled("files", names + more)


def _agent_lines(agent: AgentReport, since: float) -> list[Line]:
    work = agent.work or Work()
    done = totals(agent)
    words = _closing_words(agent, since)
    if not (done or words):
        return []
    lines = [text((agent.name, Tone.STRONG), f": {done}" if done else muted(": no commit or edit is recorded"))]
    lines += _newest("goal", [safe_line(goal.text) or "(its words are not recorded)" for goal in work.goals])
    lines += _newest("pull", [f"{_verb(each)} {each.url or f'#{each.number}'}" for each in work.pull_requests])
    lines += _newest("commit", [f"{commit.sha[:7]} {commit.subject}".strip() for commit in work.commits])
    if work.files:
        lines.append(_files_line(agent, work.files))
    if words:
        lines.append(_labelled("said", f"“{safe_line(words)}”"))
    return lines


def work_lines(agents: Sequence[AgentReport], since: float) -> list[Line]:
    return [line for agent in agents for line in _agent_lines(agent, since)]


def work_document(agent: AgentReport, since: float) -> Document | None:
    """None if its records could not be read."""
    work = agent.work
    if work is None:
        return None
    return {
        "goals": [{"at": iso(goal.at), "text": goal.text} for goal in work.goals],
        "goals_this_run": _goals_this_run(agent),
        "commits": [
            {"at": iso(commit.at), "sha": commit.sha, "branch": commit.branch, "subject": commit.subject}
            for commit in work.commits
        ],
        "pull_requests": [
            {"at": iso(request.at), "number": request.number, "url": request.url or None, "action": _verb(request)}
            for request in work.pull_requests
        ],
        "files": list(work.files),
        "closing_words": _closing_words(agent, since) or None,
    }
