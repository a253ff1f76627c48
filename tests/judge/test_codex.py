import json

import pytest

from tests.builders import codes, eventually, install, ruling, tree

TIMER, WAKE = "ada-codex-loop-heartbeat.timer", "ada-codex-umwelt-wake.service"
THREAD = "0199aaaa-0000-7000-8000-000000000001"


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
        eventually(lambda: ada.report().seen.bridge.pid)

    def says(self, **fields):
        status = {"running": True, "mode": "idle", "last_cycle_at": self.ada.iso(-1), "thread_id": THREAD}
        self.ada.write("codex-wake/status.json", status | fields)

    def units(self, **changes):
        self._units.write_text(json.dumps(state := json.loads(self._units.read_text()) | changes))
        return state

    def rollout(self, *events):
        lines = (
            json.dumps({"timestamp": self.ada.iso(at), "type": "event_msg", "payload": payload}) + "\n"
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


def test_the_wake_is_the_timers_or_else_an_estimate(ada, codex):
    assert (ruling(ada.report()), ada.report().wake.source, ada.report().wake.due) == (
        "sleeping",
        "timer",
        ada.now + 400,
    )
    codex.units(fails="list-timers")
    assert (ruling(ada.report()), ada.report().wake.source, ada.report().verdict.confidence) == (
        "sleeping",
        "estimated",
        "likely",
    )


def test_a_stopped_timer_is_a_death(ada, codex):
    codex.units(active=False)
    assert ruling(ada.report()) == "dead/no-rearm"


def test_a_dead_or_silent_bridge_is_down_whatever_it_claims(ada, codex):
    assert ruling(ada.report(after=100)) == "dead/bridge-down"
    ada.write("codex-wake/watcher.pid", str(ada.spawn().pid))
    assert ruling(ada.report()) == "dead/bridge-down"


def test_a_trouble_mode_is_stuck(ada, codex):
    codex.says(mode="wake_failed")
    assert ruling(ada.report()) == "stuck/bridge-trouble"


def test_the_rollout_gives_the_last_turn(ada, codex):
    started = (-50, {"type": "task_started"})
    codex.rollout(started)
    assert ruling(ada.report()) == "working"
    codex.rollout(started, (-40, {"type": "task_complete", "last_agent_message": "Done."}))
    assert (ruling(ada.report()), ada.report().seen.session.turn.words) == ("sleeping", "Done.")
    codex.rollout(
        started,
        (-40, {"type": "task_complete", "error": {"message": "Limit", "codex_error_info": "usage_limit_exceeded"}}),
    )
    assert ruling(ada.report()) == "late/usage-limit"


def test_a_bridge_on_another_thread_is_a_finding(ada, codex):
    ada.write("sessions/0199bbbb-0000.json", {"transcript_path": str(ada.write("rollout.jsonl"))})
    assert codes(ada.report()) == {"thread-mismatch"}


def test_presence_is_refused_with_the_reason(ada, codex):
    done = ada.run("mode", "user")
    assert (done.returncode, "no presence gate" in done.stderr, ada.status()["presence"]) == (1, True, None)


def test_an_end_restores_the_host_and_after_a_failed_step_can_be_run_again(ada, codex):
    codex.bounded()
    codex.units(fails="disable")
    done = ada.run("end", "--yes")
    assert (done.returncode, f"disable {TIMER}" in done.stderr) == (1, True)
    assert (ada.home / "codex-wake/loop-host-state/thread.conf").exists()
    codex.units(fails=None, log=[])
    assert ada.run("end", "--yes").returncode == 0
    assert codex.units()["log"] == ["daemon-reload", f"disable {TIMER}", f"stop {TIMER}", f"restart {WAKE}"]
    assert (codex.units()["enabled"], codex.units()["active"]) == (False, False)
    assert [data for data in tree(codex.drop_ins).values() if data] == [b"before"]
    assert sorted(path.name for path in (ada.home / "codex-wake").iterdir()) == ["status.json", "watcher.pid"]
    assert ada.status()["verdict"]["state"] == "off"


@pytest.mark.parametrize("unit", ["sshd.service", f"--host=x {WAKE}", f"../../{WAKE}", f"-{WAKE}"])
def test_a_bad_unit_name_is_refused_before_anything_changes(ada, codex, unit):
    codex.bounded(**{"wake-unit": unit})
    before = tree(ada.login)
    assert ada.run("end", "--yes").returncode == 1
    assert (tree(ada.login), codex.units()["log"]) == (before, [])


def test_a_corrupt_status_file_reads_as_stopped(ada, codex):
    ada.write("codex-wake/status.json", "{")
    assert ruling(ada.report()) == "dead/bridge-down"
