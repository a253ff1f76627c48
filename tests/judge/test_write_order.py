"""The client writes its transcript in batches, and its registry apart from it. No moment in between is a death."""

import pytest

from tests.builders import PROMPT, state_of

LOOP = "/loop watch the build"


@pytest.fixture(params=["marker", "plain"])
def waiting(request, ada):
    """A loop that only a fairy can wake."""
    if request.param == "marker":
        ada.marker()
        session, prompt = ada.session(), PROMPT
    else:
        ada.target = ada.client
        session, prompt = ada.session(in_engram=False), LOOP
    return session.looping(-900, -100, prompt).fired(-100, prompt).fairy(-95, "a1", "audit").ended(-90).live("busy")


def rulings_over(agent, seconds):
    return {state_of(agent.judged(after=tenth / 10)) for tenth in range(0, seconds * 10, 2)}


def test_a_notice_that_has_left_the_queue_before_its_turn_is_written(ada, waiting):
    waiting.notified(0, "a1", "completed").add(0, "queue-operation", operation="dequeue").live("busy")
    assert rulings_over(ada, 20) == {"working"}


def test_a_notice_that_a_slow_client_has_yet_to_take_up(ada, waiting):
    waiting.notified(0, "a1", "completed").live("idle")
    assert rulings_over(ada, 9) == {"working"}
    assert ada.judged(after=11).verdict.state == "dead"


def test_a_task_that_the_registry_has_let_go_before_its_notice_is_written(ada, waiting):
    waiting.live("idle", statusUpdatedAt=ada.now * 1000)
    assert rulings_over(ada, 2) == {"on-call"}
    assert state_of(ada.judged(after=3)) == "dead/no-rearm"


def test_a_task_that_a_person_stopped_opens_no_turn(ada, waiting):
    waiting.notified(0, "a1", "killed").live("idle")
    assert state_of(ada.judged(after=3)) == "dead/no-rearm"


def test_a_turn_whose_arm_and_end_are_written_late(ada):
    ada.marker()
    ada.session().looping(-900, -5).fired(-5).says(-3, "Looking.").live("idle", statusUpdatedAt=ada.now * 1000)
    assert rulings_over(ada, 9) == {"working"}
    assert state_of(ada.judged(after=11)) == "unknown/unreadable"


def test_the_end_of_the_monitor_that_paces_a_loop_opens_a_turn(ada):
    ada.marker(pacer="monitor", cadence_seconds=0)
    session = ada.session().typed(-100, "Listen.").monitor(-95, "m1", "bell", "./bell.sh").ended(-90)
    session.notified(0, "m1", "completed").add(0, "queue-operation", operation="dequeue").live("busy")
    assert rulings_over(ada, 20) <= {"on-call", "working"}
