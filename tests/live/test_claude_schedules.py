"""What the real client keeps or drops of a loop's schedule, and the turns that never reach the model."""

import signal
import time
from datetime import datetime

import pytest

from tests.live.harness.claude import PLAIN_PROMPT
from tests.live.harness.programs import CLAUDE_VERSION, OLD_CLAUDE_VERSION
from tests.live.harness.replies import BAD_KEY, TOO_LONG, arm, bash, call, cron, monitor, say
from tests.live.harness.waiting import eventually
from tests.live.test_claude_sessions import change_session, troubles

SKILL = "---\nname: audit\ndescription: Audit the ledger\ncontext: fork\n---\nInspect the ledger.\n"


def has_record(agent, subtype):
    return any(record.get("subtype") == subtype for record in agent.records())


def compact(agent):
    agent.submit("/compact")
    agent.pane.wait_for("Compacted")
    eventually(lambda: has_record(agent, "compact_boundary"), "the compaction's record")


def jobs_listed(agent):
    agent.turn(call("CronList"), say("Listed."), prompt="What is scheduled?")
    return "No scheduled jobs" not in str(agent.api.requests[-1].results)


@pytest.mark.parametrize("version", [CLAUDE_VERSION, OLD_CLAUDE_VERSION])
def test_a_job_survives_a_clear_or_a_resume_but_not_both(world, version):
    ada = world.claude(loop="plain", first=[cron("7 9 * * *")], version=version)
    ada.launch("--resume", ada.kill())
    ada.wait_for("sleeping")
    change_session(ada, "/clear")
    ada.turn(say("Hello."), prompt="Hello.")
    ada.wait_for("sleeping")
    assert jobs_listed(ada)
    ada.launch("--resume", ada.kill())
    ada.wait_for("dead", "wake-lost")
    assert not jobs_listed(ada)
    ada.wait_for("dead", "wake-lost")
    ada.turn(cron("7 9 * * *"), say("Done."), prompt="Schedule it again.")
    ada.wait_for("sleeping")


def test_a_far_reminder_does_not_hide_a_cancelled_wake(world):
    ada = world.claude(loop="plain", first=[cron("7 9 29 2 *", prompt="Leap day."), arm()])
    ada.wait_for("sleeping")
    ada.pane.press("Escape")
    ada.wait_for("dead", "wake-cancelled")


@pytest.mark.slow
def test_a_tick_that_a_hook_blocks_has_failed(world):
    script = world.operator.write("block", "#!/bin/sh\n! test -e ~/closed || { echo Closed. >&2; exit 2; }\n", 0o755)
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": str(script)}]}]}
    ada = world.claude(loop="plain", first=[cron("* * * * *")], settings={"hooks": hooks})
    world.operator.write("closed", "")
    ada.wait_for("late", "api-error")
    assert "blocked by hook" in ada.status()["verdict"]["summary"]


@pytest.mark.slow
def test_a_tick_that_only_runs_a_skill_leaves_the_wake_standing(world):
    world.operator.write(".claude/skills/audit/SKILL.md", SKILL)
    ada = world.claude(first=[cron("* * * * *", prompt="/audit"), arm()])
    ada.api.default = say("The ledger is fine.")
    eventually(lambda: has_record(ada, "local_command"), "the skill's result")
    ada.wait_for("sleeping")


def test_on_the_older_client_esc_in_a_call_cancels_the_wake_and_a_refusal_or_a_compaction_does_not(world):
    ada = world.claude(version=OLD_CLAUDE_VERSION)
    compact(ada)
    ada.wait_for("sleeping")
    ada.wake(bash("touch report.txt"), prompt="Write it.")
    ada.wait_for("blocked", "permission")
    ada.pane.wait_for("Do you want to proceed?")
    ada.pane.press("Escape")
    ada.wait_for("sleeping")
    assert jobs_listed(ada)
    ada.wake(bash("sleep 80"), prompt="Wait.")
    ada.wait_until(lambda status: "sleep 80" in status["activity"]["doing"])
    ada.pane.press("Escape")
    ada.wait_for("dead", "wake-cancelled")
    assert not jobs_listed(ada)


def test_a_compaction_mends_a_full_context_and_a_clear_mends_no_key(world):
    ada = world.claude()
    ada.turn(prompt="Go on.")
    ada.api.outage(TOO_LONG)
    ada.turn(prompt="And on.")
    ada.wait_for("blocked", "context-full")
    ada.api.recover()
    compact(ada)
    ada.wait_for("sleeping")
    ada.api.outage(BAD_KEY)
    ada.turn()
    ada.wait_for("blocked", "auth")
    change_session(ada, "/clear")
    eventually(ada.records, "the new transcript")
    assert ada.status()["verdict"]["cause"] == "auth"


def test_a_monitor_that_a_person_stops_is_one_death(world):
    ada = world.claude(loop="plain", first=[monitor("sleep 1000")])
    world.configure(limits={"grace": "1s"})
    world.watch()
    ada.wait_for("on-call")
    ada.submit("/tasks")
    ada.pane.wait_for("to stop")
    ada.pane.press("x")
    eventually(lambda: troubles(world), "the death in the journal")
    died = datetime.fromisoformat(ada.wait_for("dead")["verdict"]["since"]).timestamp()
    eventually(lambda: time.time() > died + 5, "the grace to pass")
    assert troubles(world) == ["dead/no-rearm"]


def test_a_job_that_a_person_stops_at_the_exit_was_not_ended_by_the_agent(world):
    ada = world.claude(loop="plain", first=[cron("7 9 * * *")])
    ada.wait_for("sleeping")
    ada.submit("/exit")
    ada.pane.wait_for("Exit and stop tasks")
    ada.pane.press("1")
    assert ada.wait_for("off")["verdict"]["summary"] == "Someone stopped its cron job at its terminal."


def test_a_client_that_resumes_another_session_has_not_exited(world):
    ada = world.claude(loop=None)
    ada.turn(say("Hello."), prompt="Hello.")
    chat = ada.kill(signal.SIGTERM)
    ada.launch()
    ada.turn(prompt=PLAIN_PROMPT)
    ada.wait_for("sleeping")
    change_session(ada, f"/resume {chat}")
    ada.wait_until(lambda status: "went on to another session" in status["verdict"]["summary"])
    assert ada.status()["verdict"]["state"] == "dead"
