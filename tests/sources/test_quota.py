import json
import subprocess
import sys

import pytest

from console.host.files import Look
from console.loop.status_line import keep
from console.sources.codex.quota import RolloutQuota
from tests.builders import PROGRAM, codes, run

HOUR = 3600


@pytest.fixture(autouse=True)
def session(ada, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(ada.client))
    return ada.healthy()


def status_input(ada, used, resets_in, session="s1", api_ms=1):
    five_hour = {"used_percentage": used, "resets_at": ada.now + resets_in}
    seven_day = {"used_percentage": 10, "resets_at": ada.now + 72 * HOUR}
    limits = {"five_hour": five_hour, "seven_day": seven_day}
    return {"session_id": session, "cost": {"total_api_duration_ms": api_ms}, "rate_limits": limits}


def tapped(ada, at, *reading, **more):
    keep(status_input(ada, *reading, **more), ada.now + at)


def used(quota):
    return {window["name"]: window["used_percent"] for window in quota["windows"]}


def test_with_no_reading_there_is_no_quota(ada):
    run("loop", "hook", "--status-line", stdin='{"session_id": "s1"}')
    assert ada.status()["quota"] is None
    assert "Quota" not in ada.run("status").stdout


def test_a_tapped_reading_is_shown_for_the_agent_and_once_for_its_account(ada):
    ada.session(in_engram=False).looping(-60, due=840, prompt="/loop x").live()
    payload = json.dumps(status_input(ada, 42, HOUR))
    assert run("loop", "hook", "--status-line", stdin=payload).stdout == payload
    assert used(ada.status()["quota"]) == {"5h": 42, "7d": 10}
    (account,) = json.loads(ada.run("status", "--json", "--home", ada.client).stdout)["quotas"]
    assert len(account["agents"]) == 2
    assert "Quota of ada: 5h 42%, resets in " in ada.run("status").stdout


def test_the_tap_loads_no_library():
    script = "import sys; from console.cli import main; main(); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script, "loop", "hook", "--status-line"], input=b"{}", capture_output=True
    )
    assert b"console.loop.status_line" in done.stderr.split()
    assert {b"click", b"msgspec"}.isdisjoint(done.stderr.split())


def test_a_redraw_does_not_make_an_old_reading_new_but_a_reply_does(ada):
    tapped(ada, -900, 42, HOUR)
    tapped(ada, -10, 42, HOUR)
    assert ada.judged().seen.quota.read_at == ada.now - 900
    assert "read 15m ago" in ada.run("status").stdout
    tapped(ada, -5, 42, HOUR, api_ms=2)
    assert ada.judged().seen.quota.read_at == ada.now - 5


def test_an_idle_session_does_not_put_back_its_older_figure(ada):
    tapped(ada, -900, 20, HOUR, session="idle")
    tapped(ada, -60, 50, HOUR, session="busy")
    tapped(ada, -5, 20, HOUR, session="idle")
    tapped(ada, -4, 15, HOUR, session="never heard from")
    assert used(ada.status()["quota"])["5h"] == 50


def test_a_window_that_has_reset_has_no_figure(ada):
    tapped(ada, -600, 100, -60)
    assert used(ada.status()["quota"]) == {"5h": None, "7d": 10}
    assert codes(ada.judged()) == set()


@pytest.mark.parametrize(
    ("readings", "resets_in", "warned"),
    [
        ({0: 60}, 3 * HOUR, True),  # 60% in the window's first two hours
        ({0: 30}, 3 * HOUR, False),
        ({-1200: 10, 0: 40}, HOUR, True),  # slow for hours, and fast now
        ({-3000: 69, 0: 70}, 2 * HOUR, False),  # fast at first, and quiet now
        ({0: 2}, 5 * HOUR - 60, False),  # too early to tell
        ({-2 * HOUR: 60}, 2 * HOUR, False),  # too old to be the present pace
        ({-2 * HOUR: 100}, 2 * HOUR, True),
    ],
)
def test_a_finding_when_the_present_pace_reaches_the_limit_before_its_reset(ada, readings, resets_in, warned):
    for at, percent in readings.items():
        tapped(ada, at, percent, resets_in)
    assert ("quota-pace" in codes(ada.judged())) == warned


def test_the_finding_makes_its_point_within_80_columns(ada):
    tapped(ada, 0, 60, 3 * HOUR)
    (finding,) = [each for each in ada.judged().findings if each.code == "quota-pace"]
    assert "runs out 1h40m before it resets" in f" ! quota-pace {finding.summary}"[:78]


def test_a_quota_that_is_used_up_stands_out_in_the_report(ada):
    tapped(ada, 0, 100, 3 * HOUR)
    assert "1. ada: its account's 5h quota is used up until it resets; slow" in ada.run("report").stdout


@pytest.mark.parametrize("junk", ["", "[]", '{"readings": [1, {"at": 5, "five_hour": {"used_percentage": "9"}}]}'])
def test_a_damaged_file_gives_no_quota_and_is_begun_afresh(ada, junk):
    ada.write(ada.client / "engram-console-quota.json", junk)
    assert ada.judged().seen.quota is None
    tapped(ada, 0, 42, HOUR)
    assert ada.judged().seen.quota.windows[0].used == 42


def test_days_of_readings_keep_the_file_small(ada):
    for minute in range(-3 * 24 * 60, 0, 7):
        tapped(ada, minute * 60, 5, HOUR, session=str(minute))
    assert (ada.client / "engram-console-quota.json").stat().st_size < 25_000


def test_codex_states_its_windows_in_its_rollout(ada):
    path, source = ada.write(ada.login / ".codex/sessions/2026/01/01/rollout.jsonl"), RolloutQuota()

    def after(at, limits):
        record = {
            "timestamp": ada.iso(at),
            "type": "event_msg",
            "payload": {"type": "token_count", "rate_limits": limits},
        }
        with path.open("a") as file:
            print(json.dumps(record), file=file)
        return source.read(Look(ada.now), str(path))

    weekly = {"used_percent": 12.5, "window_minutes": 10080, "resets_at": ada.now + HOUR}
    assert after(-90, None) is None
    after(-60, {"limit_id": "codex", "primary": weekly, "secondary": None})
    after(-30, {"limit_id": "one_model", "primary": weekly | {"used_percent": 99}})
    quota = after(-10, None)
    assert quota.account == str(ada.login / ".codex")
    assert quota.read_at == ada.now - 60
    assert [(window.name, window.used) for window in quota.windows] == [("7d", 12.5)]


def test_the_screen_shows_the_selected_agents_quota_with_its_age(ada, tmux):
    tapped(ada, -120, 42, HOUR)
    pane = tmux.open(PROGRAM, "--home", ada.home)
    tmux.sees(pane, "Quota: 5h 42%")
    assert "read 2m ago" in tmux.screen(pane)
