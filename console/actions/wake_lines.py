"""The words with which a dead loop is woken."""

from console.actions.channels.channel import Message
from console.judge.alerting.unattended import may_only_check_in
from console.model.check_in import CHECK_IN, GOAL_WAKE
from console.model.goal import LONGEST_GOAL, Goal, GoalKind, GoalOutcome
from console.model.status import AgentStatus
from console.model.text import WAKE_TAG, safe_line

_OPENING = f"{WAKE_TAG} Automatic message: your loop had stopped. This is neither an answer nor an approval."
# A job can outlive its client, and a wake beside it would run the loop twice.
_MIND_THE_JOB = "Check CronList, and schedule the loop again only if no job there runs it."
LINE = f"{_OPENING} Carry on, and arm the next wake."
CRON_LINE = f"{_OPENING} Carry on. {_MIND_THE_JOB}"
CHECK_IN_LINE = f"{WAKE_TAG} {CHECK_IN}"
GOAL_LINE = f"{WAKE_TAG} {GOAL_WAKE}"


def _has_a_job(status: AgentStatus) -> bool:
    session = status.seen.session
    return session is not None and any(job.recurring and job.due for job in session.jobs)


def _own_prompt(status: AgentStatus) -> str:
    """A marker tells its loop what to do. A plain loop has only its prompt."""
    session = status.seen.session
    if session is None or status.seen.marker is not None:
        return ""
    prompt = safe_line(session.loop_prompt.removeprefix(WAKE_TAG), 8000)
    if prompt.endswith("…"):
        return f"{prompt} (The rest is in your last call that scheduled it.)"
    return prompt


def _wake_for_a_goal(goal: Goal) -> Message:
    """Its hook sends any turn on to the goal. One that the client has dropped must be set again."""
    if goal.kind is GoalKind.GOAL and goal.outcome is GoalOutcome.DROPPED:
        return Message(safe_line(goal.text, LONGEST_GOAL), command="/goal")
    return Message(GOAL_LINE, is_wake=True, replaces=(GOAL_LINE,))


def line_for(status: AgentStatus, *, unattended: bool = False) -> str:
    if status.goal:
        wake = _wake_for_a_goal(status.goal)
        return f"{wake.command} {wake.text}".strip()
    if unattended and may_only_check_in(status):
        return f"{CHECK_IN_LINE} {_MIND_THE_JOB}" if _has_a_job(status) and status.client is None else CHECK_IN_LINE
    line = CRON_LINE if _has_a_job(status) else LINE
    prompt = _own_prompt(status)
    return f"{line} The loop's prompt is: {prompt}" if prompt else line


def wake_for(status: AgentStatus, *, unattended: bool = False) -> Message:
    if status.goal:
        return _wake_for_a_goal(status.goal)
    own_prompts = [line_for(status), line_for(status, unattended=True)]
    if status.seen.session:
        own_prompts.append(status.seen.session.loop_prompt)
    return Message(line_for(status, unattended=unattended), is_wake=True, replaces=tuple(own_prompts))
