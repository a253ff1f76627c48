"""The demo's agents answer the keys that type."""

import pytest

from console.demo.show import Show
from console.fleet.operating.operator import Operator

pytestmark = pytest.mark.slow


@pytest.fixture
def show():
    with Show(None) as playing:
        yield playing


def test_a_crashed_agent_is_resumed_and_woken(show):
    before = show.status_of("moss").client.pid
    del show.world.processes[before]
    show.advance(1)
    outcome = Operator(show.fleet).revive(show.status_of("moss"))
    assert outcome.done, outcome.message
    assert show.status_of("moss").client.pid != before


def test_a_blocked_agent_is_answered(show):
    show.advance(15 * show.speed)
    outcome = Operator(show.fleet).answer(show.status_of("wren"), 1, showing="git push origin main")
    assert outcome.done, outcome.message
    assert show.status_of("wren").verdict.state == "working"


def test_a_refused_prompt_ends_the_turn(show):
    show.advance(15 * show.speed)
    operator, wren = Operator(show.fleet), show.status_of("wren")
    refusal = operator.peek(wren).view.prompt.options[-1]
    assert operator.answer(wren, refusal.number, showing="git push").done
    show.advance(30)
    assert show.status_of("wren").verdict.state == "dead"


def test_a_working_agent_queues_a_message_and_is_interrupted(show):
    show.advance(4 * show.speed)
    operator = Operator(show.fleet)
    assert operator.say(show.status_of("moss"), "Mind the\ndates.").message.endswith("it waits for the running turn")
    outcome = operator.interrupt(show.status_of("moss"))
    assert outcome.done, outcome.message
    assert show.status_of("moss").turn != "working"


def test_a_resting_agent_takes_a_message(show):
    assert Operator(show.fleet).say(show.status_of("wren"), "Hello.").message.endswith("a turn began")


def test_a_live_plain_loop_is_ended(show):
    operator = Operator(show.fleet)
    loop = next(status for status in show.fleet.statuses() if status.seen.kind == "claude")
    outcome = operator.end(loop, operator.plan_end(loop).plan)
    assert outcome.done, outcome.message
    show.advance(1000)
    assert show.fleet.status(loop.key).verdict.state == "off"
