"""The demo's agents answer the keys that type."""

import pytest

from console.demo.show import Show
from console.fleet.operator import Operator


@pytest.fixture
def show():
    with Show(None) as playing:
        yield playing


def test_a_crashed_agent_is_resumed_and_woken(show):
    before = show.report_of("moss").client.pid
    del show.world.processes[before]
    show.advance(1)
    outcome = Operator(show.fleet).revive(show.report_of("moss"))
    assert outcome.done, outcome.message
    assert show.report_of("moss").client.pid != before


def test_a_blocked_agent_is_answered(show):
    show.advance(15 * show.speed)
    outcome = Operator(show.fleet).answer(show.report_of("wren"), 1, showing="git push")
    assert outcome.done, outcome.message
    assert show.report_of("wren").verdict.state == "working"
