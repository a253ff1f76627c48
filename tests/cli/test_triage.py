import gc
import json
import os
from pathlib import Path

from console.fleet.operating.operator import Operator
from console.judge.timeline import story as story_lines
from console.judge.timeline.tokens import TokenCount
from tests.builders import HOSTILE, Aspirations, fleet_of


def triage(agent):
    return json.loads(agent.run("triage", "--json").stdout)


def record(place):
    return json.loads(Path(place["path"]).read_bytes().split(b"\n")[place["line"] - 1])


def test_a_death_is_explained_with_an_empty_journal_and_each_line_is_real(ada):
    ada.forgetful()
    story = triage(ada)
    assert story["verdict"]["cause"] == "no-rearm"
    assert story["last_words"] == "Back soon."
    assert story["handoff"] == "PR 41 is next"
    fatal, arm = map(record, story["evidence"])
    assert fatal["subtype"] == "turn_duration"
    assert fatal["timestamp"] == ada.iso(-720)
    assert "scheduledFor" in arm["toolUseResult"]
    events = [each for each in story["timeline"] if each["path"].endswith(".jsonl")]
    assert [each["event"] for each in events] == ["human", "arm", "turn-end", "fire", "turn-end", "verdict"]
    assert all(record(each)["timestamp"][:19] == each["at"][:19] for each in events)
    assert story["next_command"] == "engram-console revive --agent ada"
    assert any("crash" in each for each in story["ruled_out"])


def night_with_two_gaps(ada):
    ada.marker()
    session = ada.session(began=-20000).looping(-18000, due=-17100).cycle(-17090).fired(-16190).ended(-16180)
    session.noticed(-15000).ended(-14990).looping(-12575, due=-11675)  # an hour dark; the notice's turn mends nothing
    session.looping(-9875, due=-8975)  # that wake never came
    for at in range(-8975, 0, 900):
        session.cycle(at)
    return session.live()


def test_earlier_gaps_are_incidents_and_add_up_in_the_track_record(ada):
    night_with_two_gaps(ada)
    story = triage(ada)
    gaps = [(each["began"], each["ended"]) for each in story["incidents"]]
    assert gaps == [tuple(ada.iso(at)[:19] + "Z" for at in pair) for pair in ((-16180, -12580), (-11675, -9880))]
    wanted = {
        "wakes_armed": 14,
        "wakes_fired": 12,
        "dark_seconds": 3600 + 1795,
        "median_lateness_seconds": 0,
        "worst_lateness_seconds": 10,
    }
    assert story["track_record"].items() >= wanted.items()
    assert 2.3 < story["track_record"]["wakes_per_hour"] <= 2.4


def test_a_long_history_is_bounded_and_keeps_the_events_around_each_incident(ada, monkeypatch):
    monkeypatch.setattr(story_lines, "NEWEST", 25)
    night_with_two_gaps(ada)
    with fleet_of(ada, follow=False) as fleet:
        found = Operator(fleet).recall(fleet.statuses()[0]).history
    assert found.left_out > 0
    assert ada.now - 16180 in [event.at for event in found.timeline]


def test_what_a_history_counted_is_freed_with_no_garbage_collection(ada):
    def counts():
        return sum(type(each) is TokenCount for each in gc.get_objects())

    night_with_two_gaps(ada)
    with fleet_of(ada, follow=False) as fleet:
        gc.disable()
        try:
            before = counts()
            assert Operator(fleet).recall(fleet.statuses()[0]).history.deaths
            assert counts() <= before
        finally:
            gc.enable()


def test_the_report_masks_credentials_and_fences_the_agents_words(ada):
    words = f"Used API_KEY=hunter2hunter2\n```\n![x](http://example.org/t.png) @everyone {HOSTILE}"
    ada.healthy().fired(-30).ended(-20, words)
    report = ada.run("triage", "--markdown").stdout
    assert report.startswith("# ada: dead (no-rearm)") and "hunter2" not in report and "\x1b" not in report
    assert "````text\nUsed API_KEY=[masked]\n```\n![x]" in report


def test_files_that_cannot_be_read_are_named(ada):
    session = ada.healthy()
    session.path.unlink()
    os.mkfifo(session.path)
    assert triage(ada)["unreadable"] == [f"{session.path}: not a regular file"]
    assert str(session.path) in ada.run("triage", "--markdown").stdout
    assert "Could not be read" in ada.run("triage").stdout


def test_an_aspirations_death_has_a_story_too(ada):
    Aspirations(ada).active(-9000, -9000)
    story = triage(ada)
    assert story["verdict"]["cause"] == "silent"
    assert "last heartbeat" in [each["text"] for each in story["timeline"]]
    assert story["verdict"]["doubt"]


def test_after_a_second_forgotten_wake_triage_points_to_the_hook(ada):
    session = ada.forgetful()
    assert "hook --install" not in ada.run("triage").stdout
    session.typed(-600, "Are you there?").ended(-590).live()
    assert "hook --install" not in ada.run("triage").stdout
    session.looping(-500, due=-400).fired(-400).ended(-390).live()
    assert "engram-console loop hook --install" in ada.run("triage").stdout


def test_a_wait_at_a_prompt_is_an_incident_and_a_slow_command_is_not(ada):
    ada.marker()
    session = ada.session().looping(-5000, due=-4100).fired(-4100)
    for asked, source in ((-4000, "user_temporary"), (-2700, "config")):
        call = {"type": "tool_use", "id": source, "name": "Bash", "input": {"command": "git push"}}
        session.reply(asked, call, "tool_use")
        result = [{"type": "tool_result", "tool_use_id": source}]
        session.user(asked + 1200, result, permissionDecision={"decision": "accept", "source": source})
    session.arm(-1400, -500).ended(-1400).fired(-500).live("waiting", waitingFor="permission prompt")
    told = ada.run("triage").stdout
    assert [(each["cause"], each["seconds"]) for each in triage(ada)["holdups"]] == [("permission", 1200)]
    assert "permission, blocked for 20m, mended by a person" in told
    assert "It asks: “Bash git push”" in told
    assert "now: blocked for 8m" in told


def test_a_cause_that_has_come_back_is_said_first_and_this_incident_is_marked(ada):
    session = ada.forgetful()
    assert "happened before" not in ada.run("triage").stdout
    session.looping(-500, due=-400).fired(-400).ended(-390).live()
    told = ada.run("triage").stdout
    assert told.index("happened before: no-rearm, 2 times in 24h") < told.index("Next step")
    assert told.index("earlier: dark for 3m") < told.index("this incident") < told.index("dead (no-rearm): ")


def test_no_event_is_doubled_and_a_command_reads_as_it_was_typed(ada):
    ada.marker()
    command = "<command-message>loop</command-message>\n<command-name>/loop</command-name>"
    session = ada.session().typed(-3000, f" {command}\n<command-args>check</command-args>")
    session.reply(-2999, {"type": "text", "text": "Bye."}, "end_turn").user(-2998, "Stop hook feedback: arm a wake")
    session.arm(-2997, -2100).ended(-2996).fired(-2100).ended(-2090).looping(-60, due=840).live()
    events = [each for each in triage(ada)["timeline"] if each["path"].endswith(".jsonl")]
    assert [each["event"] for each in events] == [
        "human",
        "arm",
        "turn-end",
        "fire",
        "turn-end",
        "human",
        "arm",
        "turn-end",
    ]
    assert events[0]["text"] == "a person typed: /loop check"


def test_monitor_chatter_is_folded_into_its_turn(ada):
    ada.marker()
    session = ada.session().typed(-900, "Go.").monitor(-899, "b1", "bell", "./bell").arm(-898, 100).ended(-898)
    for at in range(-800, -300, 100):
        session.notified(at, "b1", event="ding").noticed(at).ended(at + 1)
    session.live("shell")
    told = ada.run("triage").stdout
    assert "a person typed: Go. · bell started" in told
    assert told.count("woken by") == 1
    assert "(5 times in a row)" in told


def test_no_json_carries_a_credential_from_a_task_a_wake_or_the_marker(ada):
    secret = "sk-ant-api03-0123456789abcdefghij"
    ada.marker(topic=f"rotate {secret}", state=f"the new one is {secret}")
    session = ada.session().typed(-70, "Go.")
    session.call(-65, "Bash", {"command": f"deploy {secret}"}, {"backgroundTaskId": "b1"})
    wake = {"delaySeconds": 900, "prompt": "<loop-wake>", "reason": f"check {secret}"}
    session.call(-60, "ScheduleWakeup", wake, {"scheduledFor": (ada.now + 840) * 1000}).ended(-60).live("shell")
    for command in ("status", "triage"):
        printed = ada.run(command, "--json").stdout
        assert "[masked]" in printed
        assert secret not in printed


def test_a_past_crash_comes_after_the_end_of_the_turn_before_it(ada):
    ada.marker()
    session = ada.session().typed(-1000, "Start the loop.").arm(-999, -100).ended(-998)
    session.add(-997.5, "system", subtype="turn_duration").live(began=-500).looping(-400, due=500).live()
    said = ada.run("triage").stdout
    assert said.index("turn ended") < said.index("its client crashed or was killed")
