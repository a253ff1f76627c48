"""Doctor's last answer, which is about more than the agents that it was shown."""

import os
from pathlib import Path

import pytest

from console.config.settings import unit_path
from console.doctor.whole_host import checks_for_host
from console.host import power
from tests.builders import PROGRAM, configure, eventually, fleet_of, run


def last_answer(*options):
    return run("doctor", *options).stdout.splitlines()[-1]


@pytest.mark.slow
def test_with_no_loop_the_answer_is_never_yes(ada, spawn):
    assert last_answer() == "Can I go to bed? Not yet: no loop is being watched."
    spawn(PROGRAM, "watch", "--exec", "true", "--home", ada.home)
    assert run("watch", "--test", "--exec", "true").returncode == 0
    eventually(lambda: ": yes\n" in ada.run("doctor").stdout)
    assert last_answer("--home", ada.home) == "Can I go to bed? Not yet: no loop is being watched."
    assert ada.run("doctor", "--strict").returncode == 1


@pytest.mark.slow
def test_a_loop_that_the_settings_leave_out_is_named_until_a_watcher_covers_it(ada, agents, spawn, monkeypatch):
    wren = agents("wren")
    wren.healthy()
    ada.healthy()
    monkeypatch.setenv("HOME", str(ada.login))
    configure(f'discover = false\n[[agents]]\nhome = "{wren.home}"')
    said = run("doctor").stdout
    assert f"ada has a loop in {ada.home}, and no watcher covers it" in said.splitlines()[-1]
    assert f"engram-console agents add --home {ada.home}" in said
    assert said.count("✗ ada") == 1
    spawn(PROGRAM, "watch", "--exec", "true", "--home", ada.home)
    eventually(lambda: "has a loop" not in last_answer())
    assert "wren has a loop" in last_answer("--home", ada.home)


def test_an_entry_for_a_name_that_nobody_has_is_a_reason_to_stay_up(ada, monkeypatch):
    ada.healthy()
    monkeypatch.setenv("HOME", str(ada.login))
    configure('[[agents]]\nname = "adda"\nauto_revive = 3')
    assert "an entry for adda, but no agent has that name" in last_answer()


def answering(**programs):
    """Puts programs on the PATH. Each is the body of a shell's `case` on its arguments."""
    for name, cases in programs.items():
        path = Path(os.get_exec_path()[0], name)
        path.write_text(f'#!/bin/sh\ncase "$*" in {cases} esac\n')
        path.chmod(0o755)


@pytest.mark.parametrize(("reply", "answers"), [("echo yes", []), ("echo no", [False]), ("exit 1", [None])])
def test_the_watchers_service_must_outlive_a_logout(ada, reply, answers):
    ada.healthy()
    Path(unit_path()).parent.mkdir(parents=True)
    Path(unit_path()).touch()
    answering(loginctl=f"*show-user*) {reply};;")
    with fleet_of(ada, follow=False) as fleet:
        assert [answer.ok for answer in checks_for_host(fleet) if "service" in answer.words] == answers


def test_a_wrong_name_is_not_answered_as_if_no_loop_ran(ada):
    ada.healthy()
    done = ada.run("doctor", "adda")
    assert done.returncode == 1
    assert done.stdout == ""
    assert "no agent is called adda; there are: ada" in done.stderr


def linux(blocked="", sleep_target="loaded", gnome="suspend"):
    return {
        "busctl": f"""*BlockInhibited) echo 's "{blocked}"';;""",
        "systemctl": f"*sleep.target) echo {sleep_target};;",
        "gsettings": f"""*sleep-inactive-ac-type) echo "'{gnome}'";;""",
    }


def mac(sleep, kept_from="UserIdleSystemSleep", how_long="for 300 secs"):
    settings = f" displaysleep 0\\n sleep {sleep} (sleep prevented by caffeinate)"
    held = (
        f" pid 7(caffeinate): [0x1] 00:00:09 Prevent{kept_from} named: x\\n\\tDetails: caffeinate asserting {how_long}"
    )
    return {"pmset": f"-g) printf '{settings}';; *assertions) printf '{held}';;"}


@pytest.mark.parametrize(
    ("programs", "stays_awake"),
    [
        (linux(), False),
        (linux(blocked="handle-power-key"), False),
        (linux(blocked="sleep:idle"), True),
        (linux(sleep_target="masked"), True),
        (linux(gnome="nothing"), True),
        ({"busctl": "*) exit 1;;"}, None),
        (mac(sleep=1), False),
        (mac(sleep=0), True),
        (mac(sleep=1, how_long="forever"), True),
        (mac(sleep=1, kept_from="UserIdleDisplaySleep", how_long="forever"), False),
    ],
)
def test_a_laptop_must_be_known_to_stay_awake(ada, monkeypatch, programs, stays_awake):
    ada.healthy()
    answering(**programs)
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "ubuntu:GNOME")
    monkeypatch.setattr(power, "MACOS", "pmset" in programs)
    monkeypatch.setattr(power, "power", lambda: power.Power(has_battery=True, is_unplugged=False))
    with fleet_of(ada, follow=False) as fleet:
        (answer,) = checks_for_host(fleet)
    assert answer.ok is stays_awake


def test_a_laptop_must_be_plugged_in(ada, monkeypatch):
    ada.healthy()
    answering(**linux(blocked="sleep"))
    monkeypatch.setattr(power, "power", lambda: power.Power(has_battery=True, is_unplugged=True))
    with fleet_of(ada, follow=False) as fleet:
        assert [answer.fix for answer in checks_for_host(fleet) if answer.ok is False] == ["plug it in"]
