"""The steps that follow a turn, from what began it to how it ended."""

from msgspec.structs import replace

from console.judge.timeline import goals, jobs, progress, tally, tasks, wakes
from console.judge.timeline.state import LoopState
from console.model import events
from console.model.check_in import CHECK_IN
from console.model.cron import EARLY
from console.model.events import Event
from console.model.questions import last_question
from console.model.session import (
    BY_A_PERSON,
    LONGEST_PROMPT,
    SCHEDULED,
    ApiError,
    Ending,
    Fault,
    Origin,
    SinceLastArm,
    Turn,
    WakeOutcome,
)
from console.model.text import excerpt, is_loop_command, last_paragraphs, leads_with_tag, paragraphs

MOST_OPEN_CALLS = 1000
LONGEST_WORDS = 1000


def _may_go_on(turn: Turn | None) -> bool:
    return turn is not None and (turn.ending is None or turn.ending is Ending.ANSWERED)


def _loop_typed(state: LoopState, prompt: str, at: float) -> None:
    """An older client can write a session's first reply before its prompt, so the answer may be known already."""
    is_answered = state.schedule.scheduled_at > at
    state.schedule.loop_asked = None if is_answered else at
    state.schedule.loop_typed_at = at
    state.schedule.typed_loop = paragraphs(prompt, LONGEST_PROMPT)
    state.fatal_turn = None
    state.since_last_arm = SinceLastArm()
    jobs.take_an_early_answer(state.schedule, at)


def person_wrote(state: LoopState, event: Event) -> None:
    state.human_at = event.at
    state.queued_since = None
    state.since_last_arm = SinceLastArm(person_wrote=True)
    tally.forget_untagged_wakes(state.tally)


def asked_to_arm(state: LoopState, event: Event) -> None:
    state.since_last_arm = replace(state.since_last_arm, asked_at=event.at)
    if not (state.schedule.pending or state.since_last_arm.was_asked):
        state.since_last_arm = replace(state.since_last_arm, was_asked=True, words_before=state.last_words)


def _cron_fired(state: LoopState, event: events.TurnBegan) -> str:
    """Returns the job's prompt."""
    prompt = paragraphs(event.prompt, LONGEST_PROMPT)
    job = jobs.fire_job(state.schedule, event.job, prompt, event.at)
    if state.schedule.wake is None:  # so the job is what paces the loop
        state.since_last_arm = SinceLastArm()
    return job.prompt if job else prompt


def _take_its_origin(state: LoopState, event: events.TurnBegan) -> None:
    if event.origin in (Origin.WAKE, Origin.ROUND):
        wakes.settle(state.schedule, WakeOutcome.FIRED, event)
        state.fatal_turn = None
    elif event.origin is Origin.REVIVE and CHECK_IN in event.prompt:
        asked_to_arm(state, event)
    elif event.origin is Origin.REVIVE:
        state.fatal_turn = None
    elif event.origin in BY_A_PERSON:
        person_wrote(state, event)
    if event.origin in (Origin.HUMAN, Origin.REVIVE):  # after an interrupt, a revive is always typed
        state.was_interrupted = False
    if event.origin in (Origin.HUMAN, Origin.SCRIPT) and is_loop_command(event.prompt):
        _loop_typed(state, event.prompt, event.at)


def turn_began(state: LoopState, event: events.TurnBegan) -> None:
    job_prompt = _cron_fired(state, event) if event.origin is Origin.CRON else ""
    _take_its_origin(state, event)
    goals.turn_began(state, event)
    if event.origin in SCHEDULED:
        tally.count_fire(state.tally, event.at)
    progress.turn_began(state.progress, state.turn, event.origin)
    state.turn = Turn(event.at, event.origin, event.at, event.offset, job_prompt=job_prompt)
    state.turns_begun += 1
    state.open_calls.clear()
    state.closing_texts.clear()
    state.queued_since = None
    state.retry = 0
    state.successor = ""
    state.handed_at = None
    state.left_at = None
    state.tally.is_in_untagged_wake = False
    if event.prompt:
        prompt_shown(state, event)


def prompt_shown(state: LoopState, event: events.PromptShown | events.TurnBegan) -> None:
    turn = state.turn
    if turn is None:
        return
    is_tagged = turn.origin is not Origin.NOTICE and leads_with_tag(event.prompt)
    state.turn = replace(turn, tagged=is_tagged)
    if turn.origin is Origin.WAKE:
        state.tally.is_in_untagged_wake = not is_tagged
        if is_tagged:
            tally.forget_untagged_wakes(state.tally)


def origin_of(state: LoopState, event: events.UnmarkedPrompt) -> Origin | None:
    """Its words are those of the wake or of a job, if it is either."""
    prompt = paragraphs(event.prompt, LONGEST_PROMPT)
    wake = state.schedule.pending
    if wake and wake.prompt == prompt and wake.due <= event.at + EARLY:
        return Origin.WAKE
    if any(job.prompt == prompt for job in state.schedule.jobs.values()):
        return Origin.CRON
    return event.otherwise


def unmarked_prompt(state: LoopState, event: events.UnmarkedPrompt) -> None:
    if origin := origin_of(state, event):
        turn_began(state, events.TurnBegan(event.at, event.offset, origin, event.prompt, event.job))


def _open_turn(state: LoopState, event: Event) -> Turn:
    """A reply with no prompt before it, as where we began to read, opens a turn of its own."""
    if not _may_go_on(state.turn):
        turn_began(state, events.TurnBegan(event.at, event.offset, Origin.UNKNOWN))
    assert state.turn is not None
    state.left_at = None
    state.retry = 0
    if state.queued_since and state.queued_since <= event.at:
        state.queued_since = None
    return state.turn


def replied(state: LoopState, event: events.Replied) -> None:
    turn = _open_turn(state, event)
    tally.tokens_used(state, event)
    state.replied_at = event.at
    if event.text:
        state.closing_texts.append(event.text)
        state.last_words = last_paragraphs(event.text, LONGEST_WORDS)
        state.turn = replace(turn, words=state.last_words, replied=True, ending=None)
    elif turn.ending or not turn.replied:
        state.turn = replace(turn, replied=True, ending=None)


def call_began(state: LoopState, event: events.CallBegan) -> None:
    if len(state.open_calls) < MOST_OPEN_CALLS:
        state.open_calls[event.call] = event
    progress.call_began(state.progress, event)


def call_ended(state: LoopState, event: events.CallEnded) -> None:
    call = state.open_calls.pop(event.call, None)
    if call:
        progress.call_ended(state.progress, call, failed=event.failed)
    state.retry = 0


def requested(state: LoopState, event: events.Requested) -> None:
    state.retry = (event.attempt or state.retry + 1) if event.is_retry else 0
    state.most_retries = event.most_attempts


def _close(state: LoopState, turn: Turn, event: Event, ending: Ending, error: ApiError | None = None) -> Turn:
    question = turn.question or excerpt(last_question("\n\n".join(state.closing_texts)))  # a hook's push is no answer
    turn = replace(turn, ending=ending, error=error, question=question, last_at=event.at, offset=event.offset)
    state.turn = turn
    tally.count_ending(state.tally, turn)
    state.progress.is_a_heartbeat = bool(state.tasks.running or state.tally.no_ops)
    if state.since_last_arm.was_asked and ending is Ending.ANSWERED:
        state.since_last_arm = replace(state.since_last_arm, declined=True)
    return turn


def _see_what_is_left(state: LoopState, turn: Turn) -> None:
    """Later turns that also arm nothing do not take the place of the one that was fatal."""
    wakes.hold_through(state.schedule, turn)
    fatal = state.fatal_turn
    if state.schedule.pending or state.tasks.has_a_fairy:
        state.fatal_turn = None
    elif fatal is None or fatal.started == turn.started or fatal.error:
        state.fatal_turn = turn


def _will_be_retried(state: LoopState, turn: Turn) -> bool:
    if turn.origin is not Origin.WAKE:
        return False
    if turn.error:
        return True
    return state.retries_unarmed_loop and state.schedule.is_in_loop and turn.ending is not Ending.INTERRUPTED


def turn_ended(state: LoopState, event: events.TurnEnded) -> None:
    turn = _open_turn(state, event) if event.error else state.turn
    if turn is None or not _may_go_on(turn):
        return
    turn = _close(state, turn, event, event.ending, event.error)
    if event.ending is Ending.INTERRUPTED and not event.by_refusal:
        state.was_interrupted = True
    if _will_be_retried(state, turn):
        wakes.fall_back(state.schedule, event)
    _see_what_is_left(state, turn)


def turn_sent_on(state: LoopState, _: events.TurnSentOn) -> None:
    if state.turn:
        state.turn = replace(state.turn, ending=None)


def hooks_passed(state: LoopState, event: events.HooksPassed) -> None:
    """This ends a turn whose last reply gave no reason for stopping."""
    goals.hooks_passed(state, event)
    if state.turn and state.turn.ending is None and state.turn.replied:
        turn_ended(state, events.TurnEnded(event.at, event.offset, Ending.CLOSED))


def prompt_went_nowhere(state: LoopState, event: events.PromptWentNowhere) -> None:
    turn = state.turn
    if turn is None or turn.origin not in SCHEDULED or turn.ending or turn.replied:
        return
    if event.error is None:
        turn_ended(state, events.TurnEnded(event.at, event.offset, Ending.CLOSED))
    else:  # the client does not retry a prompt that a hook blocked
        _see_what_is_left(state, _close(state, turn, event, Ending.ERROR, event.error))


def compacted(state: LoopState, event: events.Compacted) -> None:
    """It also mends a context that was too long."""
    tasks.forget_until_listed(state.tasks)
    progress.compacted(state.progress, event.at)
    state.was_interrupted = False
    state.tally.context = None
    failures = state.tally.failures
    if failures and failures.error.fault is Fault.TOO_LONG:
        state.tally.failures = None
    turn = state.turn
    if turn and turn.error and turn.error.fault is Fault.TOO_LONG:
        state.turn = replace(turn, ending=Ending.CLOSED, error=None)
