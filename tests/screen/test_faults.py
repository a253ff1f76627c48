"""A fault of ours neither crashes the screen nor leaves it looking healthy."""

import threading

import pytest

from console.fleet.fleet import Fleet
from console.fleet.operating.operator import Operator
from console.views import fleet as fleet_view
from console.views import lanes
from console.views.panels import marker
from tests.screen.driving import drive, press, rows, shown
from widgets import alarms
from widgets.parts import activity, chrome, footer

pytestmark = pytest.mark.slow


def broken(*_, **__):
    raise RuntimeError("injected")


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (fleet_view, "estimated"),
        (marker, "_drowsiness"),
        (chrome, "brief_verdict"),
        (chrome, "header"),
        (activity.Activity, "repaint"),
        (footer.Footer, "list_keys"),
        (alarms.Alarms, "announce"),
    ],
)
def test_a_fault_in_one_part_is_shown_and_the_next_death_is_still_called(console, ada, cast, monkeypatch, owner, name):
    session = ada.healthy()
    wren = cast("wren")
    wren.healthy()
    monkeypatch.setattr(owner, name, broken)

    async def story(pilot):
        await press(pilot, "", "RuntimeError: injected")
        session.carried(-5)
        await press(pilot, "", "✖ dead")

    drive(console(ada, wren), story, faulty=True)


def test_nobody_is_called_well_while_the_agents_cannot_be_listed(console, ada, monkeypatch):
    ada.healthy()

    async def story(pilot):
        with monkeypatch.context() as patch:
            patch.setattr(pilot.app.main.table, "show", broken)
            await press(pilot, "", "STALLED")
            assert "well" not in rows(pilot.app)[0]
        await press(pilot, "", "1 well")

    drive(console(ada), story, faulty=True)


@pytest.mark.parametrize(
    ("key", "owner", "name"), [("c", Operator, "perform"), ("t", Operator, "recall"), ("t", lanes, "draw")]
)
def test_a_fault_in_an_action_is_shown_and_the_keys_still_work(console, ada, monkeypatch, key, owner, name):
    ada.forgetful()
    monkeypatch.setattr(owner, name, broken)

    async def story(pilot):
        await press(pilot, key, "RuntimeError: injected")
        await press(pilot, "u", "30 minutes")

    drive(console(ada), story, faulty=True)


def test_a_stall_is_said_on_both_screens(console, ada, monkeypatch):
    ada.healthy()

    async def story(pilot):
        monkeypatch.setattr(Fleet, "stall", "engram-console has stopped judging")
        await press(pilot, "", "Out of date: engram-console has stopped judging")
        assert "STALLED" in rows(pilot.app)[0]
        await press(pilot, "t", "Timeline")
        assert "stopped judging" in shown(pilot.app)

    drive(console(ada), story)


def test_an_action_that_hangs_does_not_hold_the_screen(console, ada, monkeypatch):
    session, release, real = ada.healthy(), threading.Event(), Operator.perform
    monkeypatch.setattr(Operator, "perform", lambda *call: release.wait(60) and real(*call))

    async def story(pilot):
        await pilot.press("c")
        session.carried(-5)
        await press(pilot, "", "1 dead")
        release.set()
        await press(pilot, "", "no override to clear")

    drive(console(ada), story)


@pytest.mark.parametrize(("keys", "words"), [("w", "Your message"), ("ctrl+p", "Attach (o)")])
def test_a_terminal_of_a_few_columns_crashes_nothing(console, ada, monkeypatch, keys, words):
    monkeypatch.setattr(Operator, "obstacle", lambda *_, **__: "")
    ada.healthy()

    async def story(pilot):
        await press(pilot, keys, words)
        pilot.app.context.toast("ada is dead", "Nothing is armed.", "error")
        for columns in range(12, 0, -1):
            await pilot.resize_terminal(columns, 24)
            await press(pilot, "down")
        assert pilot.app.is_running

    drive(console(ada), story)
