"""Many agents at once."""

import threading

import pytest

from console.demo.show import Show
from console.fleet.operating.operator import Operator
from console.model.action import Outcome, refused
from console.model.terminal import Plan
from tests.builders import rulings
from tests.screen.conftest import NOW
from tests.screen.driving import drive, press, rows, shown, until
from widgets.app import ConsoleApp

pytestmark = pytest.mark.slow


def has_marker(agent):
    return (agent.home / "loop-mode.json").exists()


def test_all_that_a_quota_felled_are_revived_with_one_confirmation():
    with Show("quota-wall", at=NOW) as show:
        for _ in range(64):
            show.advance(show.speed)

        async def story(pilot):
            assert "* mark all 3" in shown(pilot.app)
            await press(pilot, "*", "3 marked")
            await press(pilot, "r", "Revive 3 agents")
            await press(pilot, "y", "3 of 3 done")
            assert shown(pilot.app).count("revived: a turn began") >= 3
            assert set(rulings(show.fleet).values()) == {"working", "sleeping"}
            assert not pilot.app.context.marks.keys

        drive(ConsoleApp(show.fleet, show.extension), story)


def test_marks_follow_agents_through_a_new_order_and_a_filter(console, ada, cast):
    moss, wren = cast("moss"), cast("wren")
    ada.healthy()
    moss.healthy()
    session = wren.healthy()

    async def story(pilot):
        await press(pilot, "space j space", "2 marked")
        session.kill()
        await until(pilot, lambda: pilot.app.main.table.statuses[0].name == "wren")
        await press(pilot, "/ w r e n enter", "2 marked, 2 hidden")
        await press(pilot, "e", "✓ ada, moss")
        await press(pilot, "y", "2 of 2 done")
        assert not has_marker(ada)
        assert not has_marker(moss)
        assert has_marker(wren)

    drive(console(ada, moss, wren), story)


def test_an_agent_that_the_dialog_left_out_is_not_acted_on_and_keeps_its_mark(console, ada, cast, monkeypatch):
    wren = cast("wren")
    ada.healthy()
    wren.healthy()
    plan_end, obstacles = Operator.plan_end, {"wren": refused("it is busy")}
    monkeypatch.setattr(Operator, "plan_end", lambda self, agent: obstacles.get(agent.name) or plan_end(self, agent))

    async def story(pilot):
        await press(pilot, "space j space e", "wren is left out: it is busy")
        obstacles.clear()
        await press(pilot, "y", "1 of 2 done")
        assert has_marker(wren)
        assert not has_marker(ada)
        await press(pilot, "escape", "1 marked")
        await press(pilot, "escape", "q quit")
        assert "marked" not in shown(pilot.app)

    drive(console(ada, wren), story)


def test_a_click_at_the_edge_marks_and_an_override_reaches_all(console, ada, cast):
    wren = cast("wren")
    ada.healthy()
    wren.healthy()

    async def story(pilot):
        top = next(y for y, row in enumerate(rows(pilot.app)) if "AGENT" in row)
        await pilot.click(offset=(1, top + 1))
        await pilot.click(offset=(20, top + 2), control=True)
        await press(pilot, "u", "A person is with 2 agents")
        await press(pilot, "1", "2 of 2 done")
        assert ada.read("presence-mode.json")["mode"] == "user"
        assert wren.read("presence-mode.json")["mode"] == "user"

    drive(console(ada, wren), story)


def test_resumes_go_one_at_a_time_and_hold_up_nobody_else(console, ada, cast, monkeypatch):
    agents, begun, release = (ada, cast("moss"), cast("wren")), [], threading.Event()
    for agent in agents:
        agent.forgetful()

    def plan_revive(_, agent):
        return Outcome("planned", plan=Plan(command=() if agent.name == "wren" else ("claude",)))

    def revive(_, agent, plan):
        begun.append(agent.name)
        return Outcome("revived") if not plan.command or release.wait(60) else refused("never released")

    monkeypatch.setattr(Operator, "plan_revive", plan_revive)
    monkeypatch.setattr(Operator, "revive", revive)

    async def story(pilot):
        await press(pilot, "* r", "Revive 3 agents")
        await press(pilot, "y", "1 of 3 done")
        assert "moss  waits its turn" in shown(pilot.app)
        assert sorted(begun) == ["ada", "wren"]
        await press(pilot, "escape", "reviving ada…")
        release.set()
        await until(pilot, lambda: "3 of 3 done" in shown(pilot.app))

    drive(console(*agents), story)
