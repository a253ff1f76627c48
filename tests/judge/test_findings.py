import os
import sys
from pathlib import Path

import pytest

from console.judge.findings.cadence import adapted, held
from console.judge.wording import WORDS
from console.model.verdict import Cause, Code, State
from tests.builders import codes, eventually, state_of

RUNBOOK = Path(__file__).parents[2] / "docs/runbook.md"


def test_every_cause_has_its_own_sentence_and_its_own_next_step():
    assert {cause for _, cause in WORDS} == {*Cause, None}
    assert {state for state, _ in WORDS} == set(State)
    caused = [words for (_, cause), words in WORDS.items() if cause]
    assert len({words.summary for words in caused}) == len({words.advice for words in caused}) == len(caused)


def test_the_runbook_covers_every_state_cause_and_finding():
    assert [word for word in (*State, *Cause, *Code) if f"`{word}`" not in RUNBOOK.read_text()] == []


@pytest.mark.parametrize(
    ("code", "spoil"),
    [
        ("marker-invalid", lambda ada: ada.write("loop-mode.json", '{"topic": ')),
        ("cadence-invalid", lambda ada: ada.marker(cadence_seconds="3300")),
        ("marker-stale", lambda ada: ada.marker(at=-1801)),
        ("stranded-marker", lambda ada: ada.write("sessions/last-sleep-success.json", {"completed_at": ada.iso(-30)})),
        ("past-end", lambda ada: ada.marker(end_at=ada.iso(-1))),
        ("wait-overdue", lambda ada: ada.marker(waiting_on={"description": "review", "return_by": ada.iso(-1)})),
        ("cadence-too-slow", lambda ada: ada.marker(cadence_seconds=1801)),
        ("override-forever", lambda ada: ada.write("presence-mode.json", {"mode": "user"})),
        (
            "sleep-overdue",
            lambda ada: ada.write("sessions/last-sleep-success.json", {"completed_at": ada.iso(-101000)}),
        ),
        ("steward-due", lambda ada: ada.write("session-steward-nudge.md", "- trigger: end")),
        ("context-high", lambda ada: ada.write("config.json", {"cadence": {"drowsiness_ceiling_tokens": 24000}})),
        ("clock-skew", lambda ada: ada.marker(at=7200)),
        ("unreadable", lambda ada: os.mkfifo(ada.home / "presence-mode.json")),
        ("monitor-down", lambda ada: ada.write(".forum-updates-cursor.7", "4", at=-600)),
    ],
)
def test_each_finding_stands_beside_the_verdict_and_can_be_silenced(ada, code, spoil):
    ada.healthy()
    spoil(ada)
    assert codes(ada.judged()) == {code}
    assert state_of(ada.judged()) in ("sleeping", "suspended")
    assert codes(ada.judged(silence=(code,))) == set()


def test_a_stranded_marker_is_to_be_ended_and_never_revived(ada):
    ada.forgetful()
    ada.write("sessions/last-sleep-success.json", {"completed_at": ada.iso(-30)})
    assert ada.judged().verdict.remedy == "end"


def test_a_solo_arm_is_a_finding_only_in_a_session_that_pairs_them(ada):
    session, due = ada.healthy(), (ada.now + 800) * 1000
    session.fired(-50).call(-49, "ScheduleWakeup", {"prompt": "<loop-wake>"}, {"scheduledFor": due}, message="m")
    session.call(-49, "CronList", {}, {"jobs": [{"id": "w", "durable": False, "nextFireAt": due}]}, message="m").ended(
        -48
    )
    assert codes(ada.judged()) == set()
    session.cycle(-30)
    assert codes(ada.judged()) == {"solo-arm"}


def test_a_gap_between_two_runs_of_a_monitor_is_routine(ada):
    ada.healthy()
    ada.write(".forum-updates-cursor.7", "4", at=-100)
    assert [monitor.health for monitor in ada.judged().monitors] == ["re-arming"]
    assert codes(ada.judged()) == set()


@pytest.fixture
def client_with(ada):
    """A live client whose children run these monitor scripts."""

    def start(*scripts):
        paths = [str(ada.write(f"tools/{name}", "read -r _")) for name in scripts]
        parent = "import subprocess, sys; [c.wait() for c in [subprocess.Popen(['bash', p]) for p in sys.argv[1:]]]"
        client = ada.spawn(sys.executable, "-c", parent, *paths, stdin=-1)
        ada.marker()
        ada.session().looping(-60, due=840).live(pid=client.pid)
        eventually(lambda: sum(len(each.processes) for each in ada.judged().seen.engram.monitors) == len(scripts))

    return start


def test_a_monitor_that_stops_polling_is_stale_except_after_human_activity(ada, client_with):
    client_with("forum-updates-monitor.sh")
    ada.write(".forum-updates-cursor.7", "4", at=-10)
    assert codes(ada.judged()) == set()
    ada.write(".forum-updates-cursor.7", "4", at=-400)
    assert codes(ada.judged()) == {"monitor-stale"}
    ada.write("last-user-activity", str(ada.now - 390))
    assert codes(ada.judged()) == set()


def test_a_monitor_that_never_reached_the_forum_is_not_up(ada, client_with):
    client_with("forum-updates-monitor.sh")
    ada.write("last-user-activity", str(ada.now - 10))
    assert [monitor.health for monitor in ada.judged().monitors] == ["stale"]
    assert codes(ada.judged()) == {"monitor-stale"}


def test_a_loop_on_call_whose_only_monitor_never_reached_the_forum_is_stuck(ada):
    ada.marker(at=-900, pacer="monitor", cadence_seconds=0)
    monitor = {"description": "updates", "command": "bash tools/forum-updates-monitor.sh"}
    session = (
        ada.session().typed(-900, "Stand by.").call(-890, "Monitor", monitor, {"taskId": "b1", "timeoutMs": 1_800_000})
    )
    session.ended(-880).live("shell")
    assert state_of(ada.judged()) == "stuck/no-progress"
    ada.write(".forum-updates-cursor.7", "4", at=-10)
    assert state_of(ada.judged()) == "on-call"


@pytest.mark.parametrize(
    ("config", "level"),
    [
        ({}, "refreshed"),
        ({"cadence": {"drowsiness_ceiling_max": {"1m": None, "200k": 24000}}}, "needs a nap"),
        ({"cadence": {"drowsiness_ceiling_max": {"1m": 900_000, "200k": 24000}}}, "refreshed"),
        ({"cadence": {"drowsiness_ceiling_tokens": True, "drowsiness_ceiling_max": {"1m": 24000}}}, "needs a nap"),
        ({"drowsiness_display": {"200k": {"refreshed_below": 0.01}}}, "energetic"),
    ],
)
def test_drowsiness_follows_engrams_config(ada, config, level):
    ada.healthy()
    ada.write("config.json", config)
    assert ada.judged().drowsiness.level == level


def test_two_copies_of_a_monitor_are_a_duplicate(ada, client_with):
    client_with("forum-mention-monitor.sh", "forum-mention-monitor.sh")
    assert codes(ada.judged()) == {"monitor-duplicate"}


def test_an_orphan_belongs_only_to_the_agent_whose_home_it_leads_to(ada, agents):
    wren = agents("wren")
    ada.healthy()
    wren.healthy()
    ada.tool("umwelt-bell.py")
    eventually(lambda: codes(ada.judged()) == {"monitor-orphan"})
    assert codes(wren.judged()) == set()


def test_a_command_line_that_only_quotes_a_script_is_not_that_monitor(ada):
    ada.healthy()
    ada.spawn("bash", "-c", "read -r _", "forum-updates-monitor.sh", stdin=-1, env={"HOME": str(ada.login)})
    assert ada.judged().monitors == ()


def test_a_held_cadence_relaxes_only_for_a_fairy():
    assert held(900, fairy_running=False).seconds == 900
    assert held(3300, fairy_running=False).seconds == 1800
    assert held(900, fairy_running=True).seconds == 3300


@pytest.mark.parametrize(
    ("signal", "quiet", "cost", "seconds"),
    [
        (10, 0, 4, 60),
        (480, 0, 4, 270),
        (480, 0, 1, 1200),
        (100, 3, 4, 200),
        (100, 6, 4, 1200),
        (100, 99, 4, 1800),
        (None, 0, 4, 1200),
    ],
)
def test_an_adaptive_cadence_follows_the_bands(signal, quiet, cost, seconds):
    assert adapted(signal, quiet, cost).seconds == seconds
