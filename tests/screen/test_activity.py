"""The activity, the live pane and the group of other sessions."""

import pytest

from console.demo.show import Show
from console.views import doing
from console.views.tones import plain
from tests.screen.conftest import NOW
from tests.screen.driving import click, drive, press, rows, shown, until
from widgets.app import ConsoleApp

pytestmark = pytest.mark.slow


@pytest.fixture
def login(cast):
    agent = cast("login")
    agent.target = agent.client
    return agent


def row_with(app, words):
    return next(y for y, row in enumerate(rows(app)) if words in row)


def test_the_activity_is_the_selected_agents_and_is_live(console, ada, cast):
    session, wren = ada.healthy(), cast("wren")
    wren.healthy().typed(-30, "Sing.").call(-29, "Read", {"file_path": "song.txt"}, {}).ended(-28).live()

    async def story(pilot):
        assert "song.txt" not in shown(pilot.app)
        session.fired(-5).call(-4, "Bash", {"command": "make [bold]test"}).live("busy")
        await until(pilot, lambda: "▶ Bash make [bold]test" in shown(pilot.app))
        await press(pilot, "j", "Read song.txt")
        assert "▶ Bash" not in shown(pilot.app)

    drive(console(ada, wren), story)


def test_one_key_swaps_the_activity_for_the_pane_which_follows_the_terminal():
    with Show("healthy", at=NOW) as show:

        async def story(pilot):
            await press(pilot, "v", "ada's session, idle")
            show.stage.players[0].keys("a draft")
            await until(pilot, lambda: "❯ a draft" in shown(pilot.app))
            await press(pilot, "v", " calls ")

        drive(ConsoleApp(show.fleet, show.extension), story)


def test_a_client_with_no_pane_says_so(console, ada):
    ada.healthy()

    async def story(pilot):
        await press(pilot, "v", "Its pane cannot be shown: its client")

    drive(console(ada), story)


def test_the_group_unfolds_by_key_and_by_click_and_rises_for_a_prompt(console, ada, login):
    ada.healthy()
    chat = login.session(in_engram=False).typed(-60, "Hi.").ended(-50).live(name="notes", nameSource="user")

    async def story(pilot):
        app = pilot.app
        assert "notes" not in shown(app)
        assert row_with(app, "+ 1 other session") > row_with(app, "AGENT")
        await press(pilot, "g", "notes")
        await click(pilot, "g fold", "g unfold")
        await until(pilot, lambda: "notes" not in shown(app))
        chat.live("waiting", waitingFor="permission prompt", name="notes", nameSource="user")
        await until(pilot, lambda: "◇ waiting" in shown(app))
        assert row_with(app, "notes") < row_with(app, "AGENT")
        assert "1 agent  ● 1 well" in rows(app)[0]

    drive(console(ada, login), story)


def test_sessions_with_no_loop_are_not_met_with_advice_to_pass_a_home(console, login):
    login.session(in_engram=False).typed(-60, "Hi.").ended(-50).live()

    async def story(pilot):
        await until(pilot, lambda: "it is not a loop" in shown(pilot.app))
        assert "--home" not in shown(pilot.app)

    drive(console(login), story)


def test_a_small_terminal_offers_the_activity_and_the_report_and_the_demo_opens_on_an_agent_with_turns():
    with Show(None, at=NOW) as show:

        async def story(pilot):
            assert "R report" in rows(pilot.app)[-1]
            assert "calls" not in shown(pilot.app)
            await click(pilot, "A activity", "calls")
            await press(pilot, "v", "ada's session, idle")
            await press(pilot, "A", "Steward")

        drive(ConsoleApp(show.fleet, show.extension), story, size=(80, 24))


def test_every_context_is_in_tokens_whether_or_not_its_window_is_known():
    with Show(None, at=NOW) as show:
        cells = {status.seen.kind: plain(doing.context(status)) for status in show.fleet.statuses()}
    assert [cells[kind][-1] for kind in ("engram", "codex", "claude")] == ["k"] * 3
