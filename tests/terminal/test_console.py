"""The installed program, in a real terminal."""

import os
import signal

import psutil
import pytest

from tests.builders import HOSTILE, PROGRAM, configure, eventually

pytestmark = pytest.mark.slow


def test_a_changed_file_and_a_killed_process_both_reach_the_screen(ada, tmux):
    session = ada.healthy()
    pane = tmux.open(PROGRAM, "--home", ada.home)
    tmux.sees(pane, "sleeping")
    ada.marker(topic=f"ship it {HOSTILE}")
    tmux.sees(pane, "ship it [/]")
    session.kill()
    tmux.sees(pane, "The client process is gone")
    eventually(lambda: "ada dead" in tmux.ask(pane, "pane_title"))
    assert tmux.ask(pane, "window_bell_flag") == "1"


def test_a_burst_of_keys_after_the_filter_key_never_acts(ada, tmux):
    ada.healthy()
    pane = tmux.open(PROGRAM, "--home", ada.home)
    tmux.sees(pane, "sleeping")
    tmux.press(pane, "-l", "/crash")
    tmux.sees(pane, "Filter: crash")
    assert not (ada.home / "presence-mode.json").exists()


def test_with_no_agent_it_offers_a_demo_that_leaves_nothing_behind(tmux, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    (empty := tmp_path / ".claude").mkdir()
    pane = tmux.open(
        "env", f"TMPDIR={temporary}", PROGRAM, "--home", empty, size=(80, 24), then='echo "exit $?"; sleep 60'
    )
    tmux.sees(pane, "No agents found")
    tmux.press(pane, "d")
    tmux.sees(pane, "SIMULATED")
    assert len(list(temporary.iterdir())) == 1
    tmux.press(pane, "q")
    tmux.sees(pane, "exit 0")
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_gives_the_terminal_back(ada, tmux, number):
    ada.healthy()
    pane = tmux.open(PROGRAM, "--home", ada.home, then='echo "exit $?"; stty -a; sleep 60')
    tmux.sees(pane, "sleeping")
    os.kill(psutil.Process(int(tmux.ask(pane, "pane_pid"))).children()[0].pid, number)
    tmux.sees(pane, "exit 0")
    tmux.sees(pane, " icanon")
    assert tmux.ask(pane, "alternate_on") == "0"


def test_closing_the_terminal_ends_the_program_and_its_demo(tmux, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    pane = tmux.open("env", f"TMPDIR={temporary}", PROGRAM, "demo", "healthy")
    tmux.sees(pane, "SIMULATED")
    process = psutil.Process(int(tmux.ask(pane, "pane_pid")))
    tmux("kill-pane", "-t", pane)
    eventually(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)
    assert list(temporary.iterdir()) == []


def test_a_terminal_of_20_by_5_survives_every_screen(ada, tmux):
    ada.forgetful()
    pane = tmux.open(PROGRAM, "--home", ada.home, size=(20, 5), then='echo "exit $?"; sleep 60')
    tmux.sees(pane, "ada")
    for key, shown in (("t", "has been"), ("e", "End"), ("?", "Help"), ("u", "person")):
        tmux.press(pane, key)
        tmux.sees(pane, shown)
        tmux.press(pane, "q")
        tmux.sees(pane, "AGENT")
    tmux.press(pane, "q")
    assert tmux.sees(pane, "exit 0")


def test_a_key_setting_that_may_not_work_is_named_and_the_screen_still_opens(ada, tmux):
    ada.healthy()
    configure('keys = { auto = "ctrl+i" }')
    pane = tmux.open(PROGRAM, "--home", ada.home)
    tmux.sees(pane, 'cannot send "ctrl+i"')
    assert tmux.sees(pane, "1 well")
