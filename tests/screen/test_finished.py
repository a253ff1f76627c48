"""Finished loops fold into a group, and none folds away under the operator's hand."""

import pytest

from tests.screen.driving import click, drive, press, shown, until


def names(app):
    return [status.name for status in app.main.table.statuses]


def finish(session, at):
    return session.call(at, "ScheduleWakeup", {"stop": True}, {"stopped": True}).ended(at)


@pytest.fixture
def login(cast):
    agent = cast("login")
    agent.target = agent.client
    return agent


def loop(login, name):
    return login.session(in_engram=False).looping(-600, due=600).live(name=name, nameSource="user")


def test_finished_loops_fold_and_unfold_newest_first(console, login):
    loop(login, "going")
    finish(loop(login, "early"), -300)
    finish(loop(login, "late"), -200)

    async def story(pilot):
        assert names(pilot.app) == ["going"]
        assert "+ 2 finished loops" in shown(pilot.app)
        await press(pilot, "g", "− 2 finished loops")
        assert names(pilot.app) == ["going", "late", "early"]
        await click(pilot, "g fold", "g unfold")
        assert names(pilot.app) == ["going"]
        await press(pilot, "/ e a r l y enter")
        await until(pilot, lambda: names(pilot.app) == ["early"])

    drive(console(login), story)


def test_the_selected_loop_keeps_its_row_when_it_finishes(console, login):
    first = loop(login, "first")
    loop(login, "second")
    finish(loop(login, "over"), -300)

    async def story(pilot):
        finish(first, -1)
        await until(pilot, lambda: "2 finished loops" in shown(pilot.app))
        assert pilot.app.main.subject.name == "first"
        await press(pilot, "k")
        await until(pilot, lambda: names(pilot.app) == ["second"])

    drive(console(login), story)


def test_with_only_finished_loops_the_newest_is_shown(console, login):
    finish(loop(login, "early"), -300)
    finish(loop(login, "late"), -200)

    async def story(pilot):
        assert names(pilot.app) == ["late"]

    drive(console(login), story)


def test_an_agent_that_is_off_keeps_its_row(console, cast):
    async def story(pilot):
        assert names(pilot.app) == ["ada", "bob"]
        assert "finished" not in shown(pilot.app)

    drive(console(cast("ada"), cast("bob")), story)
