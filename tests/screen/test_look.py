"""What is on the screen, at which size, and what a click on it does."""

import pytest

from console.views import strip
from console.views.fleet import columns_for
from console.views.tones import Tone, plain
from tests.screen.conftest import NOW
from tests.screen.driving import click, drive, press, rows, shown
from widgets.parts.panels import panels_of
from widgets.screens.layout import COMPACT_PANELS, arrange

TITLES = ("Marker", "Next wake", "Presence", "Monitors", "Fairies", "Steward")


@pytest.mark.parametrize("number", [1, 11, 14])
def test_six_panels_are_on_screen_at_80_by_24_and_rows_come_first(console, cast, number):
    agents = [cast(f"agent{index:02}") for index in range(number)]
    for agent in agents:
        agent.healthy()

    async def story(pilot):
        assert [title for title in TITLES if title not in shown(pilot.app)] == []
        assert sum("● sleeping" in row for row in rows(pilot.app)) == min(number, 11)

    drive(console(*agents), story, (80, 24))


def test_the_layout_fills_the_screen_and_keeps_the_panels_at_every_size():
    for height in range(16, 70):
        for agents in (1, 5, 12, 40, 1000):
            layout = arrange(80, height, agents)
            assert layout.table + layout.verdict + layout.panels == height
            assert layout.panels >= COMPACT_PANELS


def test_the_footer_has_what_applies_and_an_engram_agents_keys_at_80_columns(console, ada, cast):
    wren = cast("wren")
    wren.healthy()
    ada.forgetful()
    ada.write("presence-mode.json", {"mode": "auto"})

    async def story(pilot):
        assert (
            rows(pilot.app)[-1].strip()
            == "r revive  t triage  u user  a auto  c clear  e end  R report  ? help  q quit"
        )
        await press(pilot, "j", "wren is")
        assert "s steward" in rows(pilot.app)[-1]
        assert [name for name in ("revive", "clear", "undo") if name in rows(pilot.app)[-1]] == []

    drive(console(ada, wren), story, (80, 24))


def test_a_read_only_footer_offers_nothing_that_writes(console, ada):
    ada.forgetful()

    async def story(pilot):
        assert (
            rows(pilot.app)[-1].strip()
            == "t triage  v peek  A activity  ⏎ details  l events  / filter  R report  ? help  q quit"
        )

    drive(console(ada, read_only=True), story)


def test_what_looks_like_a_button_takes_a_click(console, ada):
    ada.forgetful()

    async def story(pilot):
        await click(pilot, "u user", "30 minutes")
        await click(pilot, "esc cancel", "AGENT")
        await click(pilot, "Fairies", "Subagents that work for it")
        await click(pilot, "esc close", "AGENT")
        await pilot.click("#verdict", offset=(13, 2))
        await press(pilot, "", "Timeline")
        await click(pilot, "esc back", "AGENT")
        await click(pilot, "a auto", "30 minutes")
        await click(pilot, "8 hours", "auto override set for 8h")

    drive(console(ada), story)


def test_a_dead_agents_panels_have_no_green(ada):
    ada.marker()
    session = ada.session().looping(-1000, due=-100).fired(-100).monitor(-90, "b1", "bell", "./bell")
    session.arm(-80, 800).ended(-80).live("shell")

    def tones():
        status = ada.judged()
        return {tone for panel in panels_of(status) for line in panel.lines(status, NOW) for _, tone in line}

    assert Tone.GOOD in tones()
    session.kill()
    assert Tone.GOOD not in tones()


def test_a_column_that_is_empty_for_every_agent_gives_way(ada, cast):
    wren = cast("wren")
    ada.healthy()
    wren.healthy()
    wren.write("loop-adjustment.json", {"regime": "debt_heavy", "applied_at": wren.iso(-60)})
    assert "STEWARD" not in [column.title for column in columns_for([ada.judged()], NOW)]
    assert "STEWARD" in [column.title for column in columns_for([ada.judged(), wren.judged()], NOW)]


@pytest.mark.parametrize(("due", "future"), [(30, "◦     "), (600, "    ◦ "), (3000, "     →")])
def test_the_strip_goes_on_past_now_to_the_next_wake(ada, due, future):
    ada.marker()
    ada.session().looping(-60, due=due).live()
    assert plain(strip.around_now(ada.judged(), NOW)).partition("│")[2] == future


def test_the_selection_stays_on_the_worst_agent_until_all_have_been_heard_from(console, ada, cast):
    ada.healthy()
    wren = cast("wren")
    session = wren.healthy()
    app = console(ada, wren)
    app.fleet.ready.set = lambda: None  # as if a third home had yet to answer
    app.fleet.ready.clear()

    async def story(pilot):
        session.fired(-30).ended(-20)
        await press(pilot, "", "1 dead")
        assert app.main.subject.name == "wren"

    drive(app, story)


def test_a_crashed_cron_loop_keeps_its_prompt_and_promises_no_run(ada):
    ada.target = ada.client
    session = (
        ada.session(in_engram=False).typed(-70, "Watch it.").cron(-65, "*/10 * * * *", "Check the build.", due=480)
    )
    session.ended(-60).live().kill()
    status = ada.judged()
    words = [word for panel in panels_of(status) for line in panel.lines(status, NOW) for word, _ in line]
    assert "Check the build." in words
    assert "in 8m" not in words
