import json
import re

import pytest
from msgspec.structs import replace

from console.demo.show import Show
from console.fleet.operating.operator import Operator
from console.model.action import Outcome
from console.model.settings import Settings
from console.views import timeline, triage
from tests.builders import HOSTILE, configure, install
from tests.screen.conftest import NOW
from tests.screen.driving import press, ready, until
from widgets.app import ConsoleApp

SMALL, LARGE, HUGE = (80, 24), (120, 40), (200, 50)


@pytest.fixture
def five(ada, cast):
    """One agent in each of five states. Pids and ids are fixed or not shown."""
    wren, moss, iris, finch = map(cast, ("wren", "moss", "iris", "finch"))
    for agent in (ada, wren, moss, iris, finch):
        agent.marker(at=-120)
    ada.marker(at=-730)
    session = ada.session().looping(-6200, due=-5300).fired(-5300).ended(-5290).looping(-3450, due=-2550)
    session.cycle(-2550).fired(-1650).monitor(-1640, "b1", "bell", "./bell").fairy(-1630, "a1", "reviewer").arm(
        -1600, -740
    )
    session.ended(-1600).notified(-900, "a1", "completed").noticed(-900).ended(-890)
    session.fired(-740).ended(-730, "The queue is empty for now.").live("shell")
    wren.session().looping(-1900, due=-1000).cycle(-1000).typed(-200, "Push it.").live(
        "waiting", waitingFor="permission prompt"
    )
    wren.write(
        "loop-adjustment.json", {"regime": "debt_heavy", "reason": "900 deferred", "applied_at": wren.iso(-7200)}
    )
    moss.session().looping(-940, due=-40).fired(-40).fairy(-30, "a1", "link checker").live("busy")
    iris.session().looping(-360, due=240).live()
    iris.write("presence-mode.json", {"mode": "user", "expires_at": iris.iso(1440)})
    finch.session().looping(-120, due=780).live()
    return ada, wren, moss, iris, finch


def one_pid(words):
    return re.sub(r"pid \d+", "pid 4242", words)


@pytest.fixture
def picture(snap_compare, monkeypatch):
    """Compares the screen after some keys, each of which waits for some words."""
    monkeypatch.setattr(triage, "place", triage.short_place)
    ruled_out, events = triage.ruled_out, timeline.timeline
    monkeypatch.setattr(triage, "ruled_out", lambda status: map(one_pid, ruled_out(status)))
    monkeypatch.setattr(timeline, "timeline", lambda *of: [replace(e, text=one_pid(e.text)) for e in events(*of)])

    def compare(app, size, *steps):
        async def before(pilot):
            await ready(pilot)
            await until(pilot, lambda: app.feed.recent == app.feed.entries(40))
            for keys, words in steps:
                await press(pilot, keys, words)
            await until(pilot, lambda: app.main.activity.is_current)
            await pilot.pause(0.2)

        return snap_compare(app, terminal_size=size, run_before=before)

    return compare


@pytest.mark.parametrize("size", [SMALL, LARGE, HUGE], ids=str)
def test_main_screen(console, five, picture, size):
    assert picture(console(*five), size)


def test_main_screen_with_no_colour(console, five, picture, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert picture(console(*five), SMALL)


def test_empty_screen(console, picture):
    app = console()
    app.fleet.roster.looked[:] = ["~/.config/engram-console/config.toml (names no agent)", "~/.engram", "~/.claude"]
    assert picture(app, SMALL)


def test_long_wide_and_hostile_text_in_a_light_theme(console, cast, picture):
    configure('theme = "textual-light"')
    long, wide = (
        cast("long", name="an-agent-whose-name-goes-on-and-on-and-on"),
        cast("wide", name="夜間レビュー担当エージェント"),
    )
    long.healthy()
    long.write("loop-mode.json", '{"topic": ')
    wide.forgetful()
    wide.marker(at=-720, topic="レビュー待ちの確認", state=f"次は PR 41 を確認します。{HOSTILE}" * 4)
    assert picture(console(long, wide), SMALL)


def test_mixed_fleet(picture):
    with Show(None, at=NOW, settings=Settings()) as show:
        for _ in range(40):
            show.advance(show.speed)
        assert picture(ConsoleApp(show.fleet, show.extension), (200, 50), ("j j", "heartbeat"))


@pytest.mark.parametrize(
    ("size", "steps"),
    [
        (SMALL, [("g", "/srv/notes")]),
        (LARGE, []),
        (LARGE, [("j v", "Do you want to proceed?")]),
        (SMALL, [("A", "calls")]),
    ],
    ids=["sessions", "activity", "pane", "whole-screen"],
)
def test_what_the_demos_agents_are_doing(picture, size, steps):
    with Show(None, at=NOW, settings=Settings()) as show:
        for _ in range(9):
            show.advance(5 * show.speed)
        assert picture(ConsoleApp(show.fleet, show.extension), size, *steps)


DIALOGS = {
    "user": [("u", "30 minutes")],
    "auto": [("a", "30 minutes")],
    "end": [("j j j j e", "fires once more")],
    "mute": [("m", "unmute")],
    "help": [("?", "Each row is an agent")],
    "panel": [("tab enter", "running 2h")],
    "events": [("l", "A wake is armed")],
    "filter": [("/ s u s", "1 of 5")],
    "refusal": [("r", "At its idle prompt")],
    "record": [("t", "▌08:20:05"), ("enter", "turn_duration")],
    "evidence": [("t", "▌08:20:05"), ("v", "Cancel")],
    "triage-help": [("t", "▌08:20:05"), ("?", "The timeline")],
    "incidents": [("t", "▌08:20:05"), ("i", "Cancel")],
}


@pytest.mark.parametrize("name", DIALOGS)
def test_dialog(console, five, picture, monkeypatch, name):
    answers = {"record": Outcome('{\n  "type": "system",\n  "subtype": "turn_duration"\n}')}
    answers["refusal"] = Outcome(
        "nothing was typed: its pane is in copy mode", "refused", ("At its idle prompt, type it yourself.",)
    )
    if name in answers:  # the real ones hold a pid or a session id
        method = "plan_revive" if name == "refusal" else "perform"
        monkeypatch.setattr(Operator, method, lambda *_: answers[name])
    assert picture(console(*five), SMALL, *DIALOGS[name])


@pytest.mark.parametrize("steps", [[("r", "Revive it")], [("f", "Crash")]], ids=["revive", "faults"])
def test_dialog_in_the_demo(picture, steps):
    with Show("forgotten-rearm", at=NOW) as show:
        show.advance(200)
        assert picture(ConsoleApp(show.fleet, show.extension), SMALL, *steps)


MENDING = {
    "marks": ("quota-wall", 64, [("* space", "2 marked")]),
    "plans": ("quota-wall", 64, [("* end space r", "Revive 3 agents")]),
    "results": ("quota-wall", 64, [("* end space m", "unmute"), ("1", "4 of 4 done")]),
    "answer": ("fleet", 9, [("y", "lasting right")]),
    "message": ("healthy", 1, [("w H i enter t h e r e", "there")]),
    "review": ("healthy", 1, [("w / x enter y ctrl+s", "Send it")]),
    "interrupt": ("healthy", 17, [("i", "Press Esc")]),
    "peek": ("fleet", 9, [("v", "Do you want to proceed?")]),
}


@pytest.mark.parametrize(
    ("name", "size"), [*((name, SMALL) for name in MENDING), ("plans", LARGE), ("answer", LARGE)], ids=str
)
def test_mending_dialog(picture, name, size):
    scenario, seconds, steps = MENDING[name]
    with Show(scenario, at=NOW) as show:
        for _ in range(seconds):
            show.advance(show.speed)
        assert picture(ConsoleApp(show.fleet, show.extension), size, *steps)


@pytest.mark.parametrize(
    "steps", [[("s", "Apply it")], [("s", "Apply it"), ("m", "Nothing undoes")]], ids=["preview", "mop"]
)
def test_steward_dialog(console, ada, picture, tmp_path, monkeypatch, steps):
    ada.healthy()
    install("engram.py", "engram")
    monkeypatch.setenv("STANDIN", str(tmp_path))
    (tmp_path / "setup.json").write_text(json.dumps({"debt": {"deferred_evidence": 900}}))
    assert picture(console(ada), SMALL, *steps)


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=str)
def test_triage(console, five, picture, size):
    assert picture(console(*five), size, ("t", "▌08:20:05"))


def test_triage_of_a_block(console, five, picture, monkeypatch):
    monkeypatch.setattr(triage, "short_place", lambda _: "4242.json, line 1")
    assert picture(console(*five), SMALL, ("j t", "▌08:28:55"))


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=str)
def test_report(console, five, picture, size):
    assert picture(console(*five), size, ("R", "24h since"), ("+", "12h since"), ("+", "6h since"))
