"""Each key, pressed, and what it did to the files."""

import json
import threading
from pathlib import Path

import pytest

from console.config.settings import state_folder
from console.demo.show import Show
from console.sources.claude.transcript import history
from tests.builders import HOSTILE, configure, install, rulings, tree
from tests.screen.conftest import NOW
from tests.screen.driving import click, drive, press, shown, toasts, until
from widgets.app import ConsoleApp
from widgets.screens.main import MainScreen

pytestmark = pytest.mark.slow


def test_presence_keys(console, ada):
    ada.healthy()

    async def story(pilot):
        await press(pilot, "u", "30 minutes")
        await press(pilot, "enter", "suspended")
        assert ada.read("presence-mode.json")["expires_at"] == "2026-11-03T09:02:15+00:00"
        await press(pilot, "u", "30 minutes")
        await press(pilot, "4", "override-forever")
        assert ada.read("presence-mode.json")["expires_at"] is None
        await press(pilot, "a", "Nobody is with ada")
        await press(pilot, "2", "wakes will proceed")
        assert ada.read("presence-mode.json")["expires_at"] == "2026-11-03T10:32:15+00:00"
        assert ada.read("presence-mode.json")["mode"] == "auto"
        await press(pilot, "c", "override cleared")
        assert not (ada.home / "presence-mode.json").exists()

    drive(console(ada), story)


def test_end_asks_is_followed_to_off_and_can_be_undone(console, ada):
    session, before = ada.healthy(), tree(ada.home)

    async def story(pilot):
        for refusal in ("escape", "enter", "n"):
            await press(pilot, "e", "End the loop")
            await press(pilot, refusal, "AGENT")
        assert tree(ada.home) == before
        await press(pilot, "e", "End the loop")
        await press(pilot, "y", "stopping")
        assert not (ada.home / "loop-mode.json").exists()
        session.fired(-5).ended(-4)
        await until(pilot, lambda: "ada is off" in shown(pilot.app))
        await press(pilot, "z", "marker restored")
        assert tree(ada.home) == before

    drive(console(ada), story)


def test_an_action_binds_to_the_agent_selected_when_the_key_was_pressed(console, ada, cast):
    ada.healthy()
    session = (wren := cast("wren")).healthy()

    async def story(pilot):
        await press(pilot, "e", "End the loop")
        session.kill()
        await until(pilot, lambda: pilot.app.main.table.statuses[0].name == "wren")
        await press(pilot, "y", "loop ended")
        assert [(each.home / "loop-mode.json").exists() for each in (ada, wren)] == [False, True]
        assert pilot.app.main.table.selected.name == "ada"

    drive(console(ada, wren), story)


def test_steward_previews_then_applies_and_clears(console, ada, server):
    ada.healthy()
    server.replies["/api/hygiene/debt"] = (200, {"deferred_evidence": 12000})
    configure(f'[[agents]]\nhome = "{ada.home}"\nsteward = {{ url = "{server.url}" }}')

    async def story(pilot):
        await press(pilot, "s", "evidence_drain 3000")
        assert not (ada.home / "loop-adjustment.json").exists()
        await press(pilot, "y", "Read again")
        assert ada.read("loop-adjustment.json")["regime"] == "debt_heavy"
        await press(pilot, "s", "under 4 hours ago")
        await press(pilot, "c", "adjustment cleared")
        assert not (ada.home / "loop-adjustment.json").exists()

    drive(console(ada), story)


def test_a_slow_pass_says_where_it_is(console, ada, server):
    ada.healthy()
    server.replies["/api/hygiene/debt"] = (200, {"deferred_evidence": 12000})
    server.delay = 5
    configure(f'[[agents]]\nhome = "{ada.home}"\nsteward = {{ url = "{server.url}" }}')

    async def story(pilot):
        await press(pilot, "s", "steward pass: measuring its memory")

    drive(console(ada), story)


def test_the_steward_panel_says_how_to_sense_and_keeps_what_a_preview_sensed(console, ada, tmp_path, monkeypatch):
    ada.healthy()
    install("engram.py", "engram")
    monkeypatch.setenv("STANDIN", str(tmp_path))
    (tmp_path / "setup.json").write_text(json.dumps({"debt": {"deferred_evidence": 900}}))

    async def story(pilot):
        await press(pilot, "j", "set steward.url")
        await press(pilot, "s", "Apply it")
        await press(pilot, "escape", "ago: debt_heavy")

    drive(console(ada), story)


def test_a_mop_is_asked_for_separately_and_a_regression_offers_clear(console, ada, tmp_path, monkeypatch):
    ada.healthy()
    install("engram.py", "engram")
    monkeypatch.setenv("STANDIN", str(tmp_path))
    (tmp_path / "setup.json").write_text(json.dumps({"debt": {"deferred_evidence": 900}, "recalls": False}))

    async def story(pilot):
        for keys, words in (("s", "Apply it"), ("m", "Nothing undoes"), ("enter", "AGENT")):
            await press(pilot, keys, words)
        assert "--mop" not in (tmp_path / "calls.jsonl").read_text()
        for keys, words in (("s", "Apply it"), ("m", "Nothing undoes"), ("y", "removed 900 rows")):
            await press(pilot, keys, words)
        for keys, words in (("s", "Apply it anyway"), ("v", "Continuity failed"), ("c", "adjustment cleared")):
            await press(pilot, keys, words)
        assert not (ada.home / "loop-adjustment.json").exists()

    drive(console(ada), story)


def test_read_only_refuses_every_dangerous_key(console, ada):
    ada.forgetful()
    before = tree(ada.login)

    async def story(pilot):
        for key in (*"uacezsromywi*", "space"):
            pilot.app.clear_notifications()
            await press(pilot, key, "this console is read-only")
        assert tree(ada.login) == before
        assert isinstance(pilot.app.screen, MainScreen)

    drive(console(ada, read_only=True), story)


def test_moving_filtering_and_the_mouse(console, ada, cast):
    wren, moss = cast("wren"), cast("moss")
    ada.healthy()
    wren.forgetful()
    moss.healthy()
    moss.marker(topic="garden")

    async def story(pilot):
        for keys, words in (("", "wren has been dead"), ("j", "ada is"), ("down", "moss is"), ("k up", "wren has")):
            await press(pilot, keys, words)
        await pilot.click("FleetTable", offset=(4, 2))
        await press(pilot, "", "ada is")
        await press(pilot, "/ g a r d e n enter", "1 of 3")
        await press(pilot, "a", "30 minutes")
        await press(pilot, "1", "moss: auto override")
        await press(pilot, "escape", "wren")
        await click(pilot, "t triage", "turns")
        assert [(each.home / "presence-mode.json").exists() for each in (ada, wren, moss)] == [False, False, True]

    drive(console(ada, wren, moss), story)


def test_keys_come_from_the_settings_and_the_palette_finds_actions(console, ada):
    ada.healthy()
    configure('keys = { auto = "x" }')

    async def story(pilot):
        await press(pilot, "a", "x auto")
        assert not (ada.home / "presence-mode.json").exists()
        await press(pilot, "x", "30 minutes")
        await press(pilot, "1", "override set")
        await pilot.press("ctrl+p", *"clear")
        await until(pilot, lambda: pilot.app.screen.query_one("CommandList").highlighted == 0 and not pilot.app.workers)
        await press(pilot, "enter", "override cleared")
        await pilot.press("q")
        assert pilot.app.return_code == 0

    drive(console(ada), story)


def test_a_death_rings_and_toasts_unless_muted_and_markup_stays_text(console, cast):
    ada, bells = cast("ada", name=f"ada{HOSTILE}"), []
    session = ada.healthy()

    async def story(pilot):
        pilot.app.bell = lambda: bells.append(1)
        session.carried(-5)
        await until(pilot, lambda: toasts(pilot.app))
        assert "[@click=app.quit] is dead" in toasts(pilot.app)[0]
        await press(pilot, "m", "unmute")
        await press(pilot, "1", "muted for 30m")
        session.kill()
        await press(pilot, "", "process is gone")
        assert not any("is dead" in toast for toast in toasts(pilot.app))
        for keys, words in (
            ("enter", "Handoff"),
            ("escape e", "End the loop"),
            ("escape l", "muted"),
        ):
            await press(pilot, keys, words)
        assert bells == [1]

    drive(console(ada), story)


def test_a_resume_raises_no_second_alarm_and_a_recovery_takes_only_its_own_toast(console, ada, monkeypatch):
    monkeypatch.setattr("widgets.context.ALARM_SECONDS", 600)
    session, bells = ada.healthy(), []

    async def story(pilot):
        pilot.app.bell = lambda: bells.append(1)
        session.kill()
        await until(pilot, lambda: toasts(pilot.app))
        session.live(began=-20)
        await press(pilot, "", "was resumed")
        assert bells == [1]
        pilot.app.context.toast("wren", "refused", "error")
        session.looping(-5, due=900).live()
        await until(pilot, lambda: toasts(pilot.app) == ["wren: refused"])

    drive(console(ada), story)


def test_many_deaths_at_once_do_not_bury_the_screen_in_toasts(console, cast):
    fleet = [cast(f"agent{number}") for number in range(8)]
    sessions = [agent.healthy() for agent in fleet]

    async def story(pilot):
        for session in sessions:
            session.carried(-5)
        await press(pilot, "", "8 dead")
        await until(pilot, lambda: toasts(pilot.app))
        assert len(toasts(pilot.app)) == 3

    drive(console(*fleet), story)


def test_on_opening_it_says_what_happened_since_it_was_last_open(console, ada):
    ada.forgetful()
    app = console(ada)
    app.feed.last_open = NOW - 3600

    async def story(pilot):
        await press(pilot, "", "Since you last looked, at 07:32: ada: dead")

    drive(app, story)
    assert console(ada).feed.last_open == NOW


def test_triage_shows_its_verdict_with_the_keys_live_while_the_history_is_read(console, ada, monkeypatch):
    ada.forgetful()
    release, real = threading.Event(), history.tell_history

    def slowly(request, earlier):
        if not request.since:  # triage asks for all of it, and the strip only for today
            request.progress(0.4)
            release.wait()
        return real(request, earlier)

    monkeypatch.setattr(history, "tell_history", slowly)

    async def story(pilot):
        await press(pilot, "t", "40%")
        assert "without arming a wake" in shown(pilot.app)
        await press(pilot, "?", "the event under the cursor")
        release.set()
        await press(pilot, "escape", "dark for 12m")
        await press(pilot, "left enter", "cadence_seconds")
        await press(pilot, "escape + - x", "report saved")
        (report,) = Path(state_folder(), "reports").iterdir()
        assert report.read_text().startswith("# ada: dead (no-rearm)")
        await press(pilot, "escape", "AGENT")

    drive(console(ada), story)


def test_an_earlier_incident_can_be_opened(console, ada):
    ada.marker()
    ada.session(began=-50000).looping(-40000, due=-39100).fired(-39100).ended(-39000, "Oops.").looping(
        -60, due=840
    ).live()

    async def story(pilot):
        for keys, words in (
            ("t", "Earlier incidents"),
            ("i", "Cancel"),
            ("1", "dark for 10h"),
            ("enter", '"timestamp": "2026-11-02T21:42:15'),
        ):
            await press(pilot, keys, words)

    drive(console(ada), story)


def test_in_the_demo_keys_act_and_the_agents_react():
    with Show("forgotten-rearm", at=NOW) as show:
        show.advance(200)

        async def story(pilot):
            await press(pilot, "r", "will be typed")
            await press(pilot, "y", "a turn began")
            show.advance(120)
            assert rulings(show.fleet) == {"ada": "sleeping"}
            for keys, words in (("f", "Crash"), ("2", "process is gone"), (">", "×15"), ("< <", "×5"), ("p", "paused")):
                await press(pilot, keys, words)

        drive(ConsoleApp(show.fleet, show.extension), story)
