"""Each way in which a loop on Codex fails, on the real client and a real systemd user manager."""

import shlex
import signal
import time

import pytest

from tests.live.harness.codex import BRIDGE, HEARTBEAT, TIMER
from tests.live.harness.replies import hang, say
from tests.live.harness.responses_api import (
    BAD_KEY,
    NO_CREDIT,
    SERVER_ERROR,
    TOO_LONG,
    ask_approval,
    shell,
    usage_limit,
)
from tests.live.harness.waiting import eventually


def follow_advice(cody, status):
    command = status["verdict"]["advice"].partition("run: ")[2]
    cody.account.must(*shlex.split(command))


def test_an_error_that_needs_a_person_is_blocked_until_the_model_answers(world):
    cody = world.codex()
    for failure, cause in ((BAD_KEY, "auth"), (NO_CREDIT, "billing"), (TOO_LONG, "context-full")):
        cody.turn(failure)
        cody.wait_for("blocked", cause)
        cody.turn(say("Back at work."))
        cody.wait_for("sleeping")
    cody.turn(usage_limit(time.time() + 3 * 86400))
    cody.wait_for("blocked", "usage-limit")


def test_one_failed_turn_is_late_and_three_are_stuck(world):
    cody = world.codex()
    cody.turn(SERVER_ERROR)
    first = cody.wait_for("late", "api-error")["verdict"]["since"]
    cody.turn(SERVER_ERROR)
    cody.turn(SERVER_ERROR)
    assert cody.wait_for("stuck", "api-error")["verdict"]["since"] == first


def test_an_approval_prompt_is_blocked_until_it_is_answered(world):
    cody = world.codex()
    cody.wake(ask_approval("touch report.txt"))
    cody.wait_for_approval()
    assert "touch report.txt" in cody.wait_for("blocked", "permission")["verdict"]["summary"]
    cody.answer_approval()
    cody.wait_for("sleeping")


def test_a_prompt_about_a_dangerous_command_is_blocked_too(world):
    cody = world.codex()
    cody.wake(shell("rm -rf build", yield_time_ms=1000))
    cody.wait_for_approval()
    cody.wait_for("blocked", "permission")


def test_a_long_command_that_was_allowed_is_work(world):
    cody = world.codex()
    cody.wake(ask_approval("sleep 600"), hang())
    cody.answer_approval()
    eventually(lambda: not cody.api.script, "the command to report back while it runs")
    assert cody.status()["verdict"]["state"] == "working"


def test_a_client_killed_in_a_turn_is_dead_and_a_resumed_one_is_not_working(world):
    cody = world.codex()
    watcher = world.watch(hold="1s")
    cody.wake(hang())
    assert cody.wait_for("working")["verdict"]["confidence"] == "proven"
    cody.kill()
    cody.wait_for("dead", "process-gone")
    watcher.wait_for_alert("alert", "process-gone")
    cody.launch()
    cody.wait_for("sleeping")
    cody.wake(hang())
    cody.wait_for("working")


def test_a_client_killed_between_turns_is_dead_until_a_revive_gives_its_thread_to_the_daemon(world):
    cody = world.codex()
    cody.kill()
    cody.wait_for("dead", "process-gone")
    assert "registry" not in cody.command("triage").stdout
    cody.api.then(ask_approval("touch report.txt"), hang())
    assert "revived" in cody.command("revive", "--yes").stdout
    cody.wait_for("blocked", "permission")
    assert cody.command("answer", "1", "--showing", "touch report.txt").returncode == 0
    eventually((cody.cwd / "report.txt").exists, "the command to run")
    assert cody.command("interrupt", "--yes").returncode == 0
    assert "a turn began" in cody.command("say", "Only the linux build.", "--yes").stdout
    assert cody.wait_for("sleeping")["verdict"]["confidence"] == "proven"
    assert cody.api.prompts[-1] == "Only the linux build."


def test_a_stopped_client_is_stuck(world):
    cody = world.codex()
    cody.server.process.send_signal(signal.SIGSTOP)
    follow_advice(cody, cody.wait_for("stuck", "client-stopped"))
    cody.wait_for("sleeping")


def test_a_timer_that_fires_with_no_turn_is_dead_throughout(world):
    cody = world.codex(cadence=3)
    world.configure(limits={"grace": "5s"})
    cody.delivers = False
    watcher = world.watch(hold="1s")
    watcher.wait_for_alert("alert", "silent")
    cody.wait_for("dead", "silent")
    firings, states = set(), set()

    def has_fired_three_more_times():
        states.add(cody.status()["verdict"]["state"])
        firings.add(cody.systemd.show(TIMER, "LastTriggerUSecMonotonic"))
        return len(firings) > 3

    eventually(has_fired_three_more_times, "more firings")
    assert states == {"dead"}
    assert len(watcher.alerts()) == 1
    cody.delivers = True
    eventually(lambda: watcher.alerts()[-1]["event"] == "recovered", "the recovery")


@pytest.mark.parametrize("saved_state", [True, False], ids=["bounded", "no-saved-state"])
def test_the_advice_for_an_elapsed_and_for_a_disabled_timer_works(world, saved_state):
    cody = world.codex(start=False)
    cody.declare_loop()
    cody.systemd.write_unit(f"{TIMER}.d/cadence.conf", "[Timer]\nOnActiveSec=\nOnUnitActiveSec=900s\n")
    cody.systemd.systemctl("restart", TIMER)
    if not saved_state:
        (cody.home / "codex-wake/loop-host-state/timer-unit").unlink()
    elapsed = cody.wait_for("dead", "no-rearm")
    assert "elapsed" in elapsed["verdict"]["summary"]
    follow_advice(cody, elapsed)
    assert cody.wait_for("sleeping")["wake"]["source"] == "timer"
    cody.systemd.systemctl("disable", "--now", TIMER)
    follow_advice(cody, cody.wait_for("dead", "no-rearm"))
    assert cody.wait_for("sleeping")["wake"]["source"] == "timer"


def test_a_timer_whose_service_is_running_is_no_death(world):
    cody = world.codex()
    cody.systemd.write_unit(f"{HEARTBEAT}.d/slow.conf", "[Service]\nExecStart=sleep 600\n")
    cody.systemd.write_unit(f"{TIMER}.d/cadence.conf", "[Timer]\nOnUnitActiveSec=\nOnUnitActiveSec=1s\n")
    eventually(lambda: cody.systemd.show(TIMER, "SubState") == "running", "the service to run")
    assert cody.status()["verdict"]["state"] in ("sleeping", "working")


def test_an_end_puts_the_host_back_as_the_loop_found_it(world):
    cody = world.codex()
    bridge_before = cody.systemd.show(BRIDGE, "MainPID")
    done = cody.command("end", "--yes")
    assert done.returncode == 0, done.stderr
    cody.wait_for("off")
    assert cody.systemd.show(TIMER, "ActiveState") == "inactive"
    assert cody.systemd.show(TIMER, "UnitFileState") == "disabled"
    assert cody.systemd.show(TIMER, "DropInPaths") == ""
    assert cody.systemd.show(BRIDGE, "DropInPaths") == ""
    assert cody.systemd.show(BRIDGE, "MainPID") not in (bridge_before, "0")
    assert not (cody.home / "codex-wake/loop-host-state").exists()
