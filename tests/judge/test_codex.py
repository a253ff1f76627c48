import fcntl
import json
import time

import pytest
from msgspec.structs import replace

from console.host.processes import LINUX
from console.kinds.registry import judge
from console.model.memory import Memory
from console.model.settings import AgentSettings, Limits
from tests.builders import codes, eventually, install, state_of, tree

TIMER, WAKE = "ada-codex-loop-heartbeat.timer", "ada-codex-umwelt-wake.service"
THREAD = "0199aaaa-0000-7000-8000-000000000001"
RECORDS = {"function_call": "response_item", "function_call_output": "response_item"}
STARTED = {"type": "task_started"}
DONE = {"type": "task_complete", "last_agent_message": "Done."}


def failed(at, code, message="It failed."):
    error = {"message": message, "codex_error_info": code}
    return (at - 1, STARTED), (at, {"type": "task_complete", "error": error})


class Codex:
    def __init__(self, ada, folder):
        self.ada, self._units = ada, folder / "units.json"
        self.drop_ins = ada.login / ".config/systemd/user"
        self._units.write_text(
            json.dumps({"timer": TIMER, "next": (ada.now + 400) * 10**6, "active": True, "enabled": True, "log": []})
        )
        ada.marker(at=-300, pacer="codex-systemd-umwelt-self-wake")
        ada.write("marketplace/plugins/engram/platform.json", {"platform": "codex"})
        self.bridge = ada.tool("codex-umwelt-wake.py")
        ada.write("codex-wake/watcher.pid", f"{self.bridge.pid}\n")
        self.says()
        eventually(lambda: ada.judged().seen.bridge.pid)

    def says(self, **fields):
        status = {"running": True, "mode": "idle", "last_cycle_at": self.ada.iso(-1), "thread_id": THREAD}
        self.ada.write("codex-wake/status.json", status | fields)

    def units(self, **changes):
        self._units.write_text(json.dumps(state := json.loads(self._units.read_text()) | changes))
        return state

    def rollout(self, *events):
        lines = (
            json.dumps(
                {"timestamp": self.ada.iso(at), "type": RECORDS.get(payload["type"], "event_msg"), "payload": payload}
            )
            + "\n"
            for at, payload in events
        )
        self.ada.write(self.ada.login / f".codex/sessions/2026/11/03/rollout-t-{THREAD}.jsonl", "".join(lines))

    def bounded(self, **changes):
        files = {
            "wake-unit": WAKE,
            "timer-unit": TIMER,
            "thread.conf": "before",
            "cadence.absent": "",
            "timer.disabled": "",
            "timer.inactive": "",
        }
        for name, content in (files | changes).items():
            self.ada.write(f"codex-wake/loop-host-state/{name}", content)
        self.ada.write(self.drop_ins / f"{WAKE}.d/thread.conf", "pinned")
        self.ada.write(self.drop_ins / f"{TIMER}.d/cadence.conf", "fast")


@pytest.fixture
def codex(ada, tmp_path, monkeypatch):
    install("systemctl.py", "systemctl")
    monkeypatch.setenv("STANDIN", str(tmp_path))
    return Codex(ada, tmp_path)


def test_the_wake_is_the_timers(ada, codex):
    status = ada.judged()
    assert state_of(status) == "sleeping"
    assert status.wake.source == "timer"
    assert status.wake.due == ada.now + 400


def test_without_systemd_the_wake_is_an_estimate(ada, codex):
    codex.units(fails="list-timers")
    status = ada.judged()
    assert state_of(status) == "sleeping"
    assert status.wake.source == "estimated"
    assert status.verdict.confidence == "likely"


@pytest.mark.parametrize(
    ("timer", "to_start"),
    [
        ({"active": False}, f"{TIMER} ada-codex-loop-heartbeat.service"),
        ({"active": False, "enabled": False}, f"{TIMER} ada-codex-loop-heartbeat.service"),
        ({"next": None}, "ada-codex-loop-heartbeat.service"),
    ],
    ids=["stopped", "disabled", "elapsed"],
)
def test_a_timer_that_will_not_fire_is_a_death(ada, codex, timer, to_start):
    codex.units(**timer)
    status = ada.judged()
    assert state_of(status) == "dead/no-rearm"
    assert status.verdict.advice.endswith(f"systemctl --user start {to_start}")


def test_a_revive_starts_a_stopped_timer(ada, codex):
    codex.units(active=False)
    assert ada.run("revive", "--yes").returncode == 0
    assert codex.units()["active"]


@pytest.mark.parametrize("ago", [1, 45, 200, 890])
def test_a_timer_that_fires_with_no_turn_is_dead_however_lately_it_fired(ada, codex, ago):
    ada.marker(at=-3000, pacer="systemd")
    codex.rollout((-3000, STARTED), (-2990, DONE))
    codex.units(last=(ada.now - ago) * 10**6, next=(ada.now - ago + 900) * 10**6)
    assert state_of(ada.judged()) == "dead/silent"


@pytest.mark.parametrize(("ago", "expected"), [(1, "sleeping"), (60, "late/wake-overdue"), (400, "dead/silent")])
def test_one_unanswered_firing_is_late_until_the_grace_is_over(ada, codex, ago, expected):
    ada.marker(at=-3000, pacer="systemd")
    codex.rollout((-ago - 900, STARTED), (-ago - 890, DONE))
    codex.units(last=(ada.now - ago) * 10**6, next=(ada.now - ago + 900) * 10**6)
    assert state_of(ada.judged()) == expected


@pytest.mark.parametrize(
    ("code", "message", "cause"),
    [
        ("unauthorized", "Sign in again.", "auth"),
        ({"http_connection_failed": {"http_status_code": 401}}, "Bad key: sk-abcdefghijklmnopqrstu", "auth"),
        ({"http_connection_failed": {"http_status_code": 402}}, "Payment Required", "billing"),
        ("usage_limit_exceeded", "Quota exceeded. Check your plan and billing details.", "billing"),
        ("context_window_exceeded", "Out of room.", "context-full"),
        ("usage_limit_exceeded", "Try again at Jan 5th, 2099 1:01 AM.", "usage-limit"),
    ],
)
def test_an_error_that_needs_a_person_stays_blocked_through_a_retry(ada, codex, code, message, cause):
    codex.rollout(*failed(-40, code, message))
    assert state_of(ada.judged()) == f"blocked/{cause}"
    assert "sk-abc" not in repr(ada.judged().seen)
    codex.rollout(*failed(-40, code, message), (-1, STARTED))
    assert state_of(ada.judged()) == f"blocked/{cause}"
    codex.rollout(*failed(-40, code, message), (-1, STARTED), (0, {"type": "function_call", "name": "exec_command"}))
    assert state_of(ada.judged()) == "working"


def test_a_reset_later_today_is_read_from_the_message(ada, codex):
    noon = time.mktime((*time.localtime(ada.now - 40)[:3], 12, 5, 0, 0, 0, -1))
    codex.rollout(*failed(-40, "usage_limit_exceeded", "Buy credits or try again at 12:05 PM."))
    assert ada.judged().seen.session.turn.error.resets_at == noon


def test_three_failed_turns_in_a_row_are_stuck_since_the_first(ada, codex):
    before = (*failed(-500, "other"), (-400, STARTED), (-390, DONE), *failed(-300, "other"), *failed(-200, "other"))
    codex.rollout(*before)
    assert state_of(ada.judged()) == "late/api-error"
    codex.rollout(*before, *failed(-100, "other"))
    assert state_of(ada.judged()) == "stuck/api-error"
    assert ada.judged().verdict.since == ada.now - 300


def test_an_escalated_call_with_no_result_is_an_approval_prompt(ada, codex):
    arguments = json.dumps({"cmd": "git push", "sandbox_permissions": "require_escalated"})
    call = {"type": "function_call", "name": "exec_command", "call_id": "c1", "arguments": arguments}
    codex.rollout((-5, STARTED), (-1, call))
    assert state_of(ada.judged()) == "working"
    assert state_of(ada.judged(after=20)) == "blocked/permission"
    codex.rollout((-5, STARTED), (-1, call), (0, {"type": "function_call_output", "call_id": "c1"}))
    assert state_of(ada.judged(after=20)) == "working"


@pytest.mark.skipif(not LINUX, reason="reads the kernel's list of locks")
def test_a_turn_is_open_only_while_the_client_that_began_it_holds_the_thread(ada, codex):
    codex.rollout((-50, STARTED))
    path = ada.login / f".codex/thread-writer-locks/{THREAD}.lock"
    ada.write(path, "", -60)
    assert state_of(ada.judged()) == "dead/process-gone"
    with path.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert state_of(ada.judged()) == "working"
        ada.write(path, "", -10)
        assert state_of(ada.judged()) == "sleeping"


@pytest.mark.skipif(not LINUX, reason="reads the kernel's list of locks")
def test_a_thread_that_no_client_holds_sleeps_only_while_a_daemon_could_open_it(ada, codex):
    codex.rollout((-50, STARTED), (-40, DONE))
    assert ada.judged().verdict.confidence == "proven"  # this client keeps no locks
    with ada.write(ada.login / f".codex/thread-writer-locks/{THREAD}.lock", "", -60).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert ada.judged().verdict.confidence == "proven"
    assert state_of(ada.judged()) == "dead/process-gone"
    ada.write(ada.login / ".codex/app-server-daemon/daemon.pid", {"pid": ada.spawn().pid})
    assert state_of(ada.judged()) == "sleeping"
    assert ada.judged().verdict.confidence == "likely"


def test_triage_speaks_of_no_registry_and_no_arming(ada, codex):
    codex.rollout((-50, STARTED), (-40, DONE))
    told = ada.run("triage").stdout
    assert "registry" not in told
    assert "wakes armed" not in told


def test_a_dead_or_silent_bridge_is_down_whatever_it_claims(ada, codex):
    assert state_of(ada.judged(after=100)) == "dead/bridge-down"
    ada.write("codex-wake/watcher.pid", str(ada.spawn().pid))
    assert state_of(ada.judged()) == "dead/bridge-down"


def test_a_budget_holds_between_turns(ada, codex):
    codex.rollout((-150, STARTED), (-140, DONE), (-50, STARTED), (-40, DONE))
    assert state_of(ada.judged(max_wakes=2)) == "sleeping"
    assert state_of(ada.judged(max_wakes=1)) == "runaway/over-budget"


def test_a_trouble_mode_is_stuck(ada, codex):
    codex.says(mode="wake_failed")
    assert state_of(ada.judged()) == "stuck/bridge-trouble"


def test_the_rollout_gives_the_last_turn(ada, codex):
    codex.rollout((-50, STARTED))
    assert state_of(ada.judged()) == "working"
    codex.rollout((-50, STARTED), (-40, DONE))
    assert state_of(ada.judged()) == "sleeping"
    assert ada.judged().seen.session.turn.words == "Done."
    codex.rollout(*failed(-40, "usage_limit_exceeded"))
    assert state_of(ada.judged()) == "late/usage-limit"


def test_a_bridge_on_another_thread_is_a_finding(ada, codex):
    ada.write("sessions/0199bbbb-0000.json", {"transcript_path": str(ada.write("rollout.jsonl"))})
    assert codes(ada.judged()) == {"thread-mismatch"}


def test_presence_is_refused_with_the_reason(ada, codex):
    done = ada.run("mode", "user")
    assert done.returncode == 1
    assert "no presence gate" in done.stderr
    assert ada.status()["presence"] is None


def test_an_end_restores_the_host_and_after_a_failed_step_can_be_run_again(ada, codex):
    codex.bounded()
    codex.units(fails="disable")
    done = ada.run("end", "--yes")
    assert done.returncode == 1
    assert f"disable {TIMER}" in done.stderr
    assert (ada.home / "codex-wake/loop-host-state/thread.conf").exists()
    codex.units(fails=None, log=[])
    assert ada.run("end", "--yes").returncode == 0
    assert codex.units()["log"] == ["daemon-reload", f"disable {TIMER}", f"stop {TIMER}", f"restart {WAKE}"]
    assert not codex.units()["enabled"]
    assert not codex.units()["active"]
    assert [data for data in tree(codex.drop_ins).values() if data] == [b"before"]
    assert sorted(path.name for path in (ada.home / "codex-wake").iterdir()) == ["status.json", "watcher.pid"]
    assert ada.status()["verdict"]["state"] == "off"


@pytest.mark.parametrize("unit", ["sshd.service", f"--host=x {WAKE}", f"../../{WAKE}", f"-{WAKE}"])
def test_a_bad_unit_name_is_refused_before_anything_changes(ada, codex, unit):
    codex.bounded(**{"wake-unit": unit})
    before = tree(ada.login)
    assert ada.run("end", "--yes").returncode == 1
    assert tree(ada.login) == before
    assert codex.units()["log"] == []


def test_a_corrupt_status_file_reads_as_stopped(ada, codex):
    ada.write("codex-wake/status.json", "{")
    assert state_of(ada.judged()) == "dead/bridge-down"


@pytest.mark.parametrize(("version", "named"), [("0.177.3", False), ("0.180.0", True)])
def test_doctor_names_a_codex_that_we_do_not_test(ada, codex, version, named):
    codex.rollout((-99, {"type": "session_meta", "cli_version": version}), (-60, STARTED), (-50, DONE))
    assert (f"Codex {version} is outside" in ada.run("doctor").stdout) == named


def test_a_silent_timers_death_keeps_its_date_as_the_timer_fires_on(ada, codex):
    ada.marker(at=-3000, pacer="systemd")
    codex.rollout((-1815, STARTED), (-1810, DONE))
    codex.units(last=(ada.now - 10) * 10**6, next=(ada.now + 890) * 10**6)
    first = ada.judged()
    bridge = first.seen.bridge
    fired_again = replace(bridge.timer, last=ada.now + 891, next=ada.now + 1791)
    seen = replace(first.seen, bridge=replace(bridge, timer=fired_again, cycled=ada.now + 900))
    later = judge(seen, Memory(), AgentSettings(), Limits(), ada.now + 900)
    assert state_of(first) == state_of(later) == "dead/silent"
    assert later.verdict.since == first.verdict.since == ada.now - 910
