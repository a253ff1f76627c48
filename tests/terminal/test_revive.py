"""Revive and attach, on a real tmux server with a stand-in client."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import psutil
import pytest

from console.actions.context import ActionContext
from console.actions.last_start import last_start
from console.actions.wake_lines import CHECK_IN_LINE, CRON_LINE, LINE
from console.config.settings import state_folder
from console.host.host import this_host
from console.host.panes import Panes, default_socket
from console.model.action import PlanRevive, Revive
from console.model.memory import Memory
from console.model.settings import Target
from console.model.terminal import Plan, Resume
from console.probe.interface import Order
from console.probe.reader import HomeReader
from tests.builders import PROGRAM, STANDINS, Tmux, configure, eventually, install

pytestmark = pytest.mark.slow


class Terminal:
    """A dead loop whose client runs in a pane."""

    def __init__(self, agent, tmux, *more, under_shell=False):
        self.session, self.log = agent.forgetful(), agent.login / "keys"
        self.session.kill().entry.unlink()
        client = [sys.executable, str(STANDINS / "client.py"), str(self.session.path), str(self.log), *more]
        self.pane = tmux.open("bash", "--norc") if under_shell else tmux.open(*client)
        if under_shell:
            tmux.press(self.pane, shlex.join(client), "Enter")
        tmux.sees(self.pane, "an earlier prompt")
        process = psutil.Process(int(tmux.ask(self.pane, "pane_pid")))
        self.process = process.children()[0] if under_shell else process
        self.session.live(pid=self.process.pid)

    @property
    def typed(self):
        return self.log.read_text() if self.log.exists() else ""


def refusal(agent):
    done = agent.run("revive", "--yes")
    assert done.returncode == 1
    return done.stderr + done.stdout


def test_an_idle_client_is_revived_in_its_own_pane_and_no_other(ada, agents, tmux):
    other, terminal = Terminal(agents("wren"), tmux), Terminal(ada, tmux, under_shell=True)
    assert ada.run("revive").returncode == 1
    assert terminal.typed == ""
    assert "a turn began" in ada.run("revive", "--yes").stdout
    assert terminal.typed == f"{LINE}\n"
    assert other.typed == ""
    eventually(lambda: ada.status()["verdict"]["state"] == "sleeping")
    assert "needs no reviving" in refusal(ada)


@pytest.mark.parametrize("registry", ["waiting", "idle"])
def test_nothing_is_typed_at_a_permission_prompt_whatever_the_registry_says(ada, tmux, registry):
    terminal = Terminal(ada, tmux, "dialog")
    terminal.session.live(registry, pid=terminal.process.pid, waitingFor="permission prompt")
    assert "prompt" in refusal(ada)
    assert terminal.typed == ""


def test_nothing_is_typed_over_a_draft(ada, tmux):
    terminal = Terminal(ada, tmux)
    tmux.press(terminal.pane, "-l", "half a th")
    tmux.sees(terminal.pane, "half a th")
    assert "half-typed" in refusal(ada)
    assert terminal.typed == "half a th"


def test_nothing_is_typed_into_a_shell(ada, tmux):
    terminal = Terminal(ada, tmux, under_shell=True)
    tmux.press(terminal.pane, "C-z")
    tmux.sees(terminal.pane, "Stopped")
    assert "foreground" in refusal(ada)
    assert "loop-wake" not in tmux.screen(terminal.pane)


def test_nothing_is_typed_into_another_agents_pane_that_its_environment_names(ada, agents, tmux, spawn):
    other = Terminal(agents("wren"), tmux)
    ada.forgetful().kill().live(pid=spawn("sleep", "600", env=other.process.environ(), start_new_session=True).pid)
    assert "not in a tmux pane" in refusal(ada)
    assert other.typed == ""


def test_nothing_is_typed_into_a_pane_that_is_synchronized(ada, tmux):
    terminal = Terminal(ada, tmux)
    tmux("set-option", "-w", "-t", terminal.pane, "synchronize-panes", "on")
    assert "nothing was typed" in refusal(ada)
    assert terminal.typed == ""


def test_without_proc_a_pane_is_found_that_opened_after_our_first_look(ada, agents, tmux, monkeypatch):
    monkeypatch.setattr("console.host.panes.LINUX", False)
    for agent in (ada, agents("wren")):
        terminal = Terminal(agent, tmux)
        pane = Panes().find(terminal.process.pid)
        assert pane.id == terminal.pane
        assert pane.trouble == ""


def test_a_plan_that_no_longer_holds_types_nothing(ada, tmux):
    terminal = Terminal(ada, tmux)
    order = Order("", Revive(agreed=Plan("another line")))
    outcome = HomeReader(Target(str(ada.home)), this_host()).perform(order, lambda _: None)
    assert "other than what was shown" in outcome.message
    assert terminal.typed == ""


def test_a_short_pane_is_typed_at_and_left_as_short(ada, tmux):
    terminal = Terminal(ada, tmux)
    tmux("resize-window", "-t", terminal.pane, "-y", "8")
    assert "a turn began" in ada.run("say", "word " * 150, "--yes").stdout
    assert tmux.ask(terminal.pane, "window_height") == "8"


def test_a_short_pane_that_shares_its_window_takes_only_what_fits(ada, tmux):
    terminal = Terminal(ada, tmux)
    tmux("split-window", "-d", "-t", terminal.pane, "sleep 600")
    tmux("resize-pane", "-t", terminal.pane, "-y", "8")
    assert "too short" in refusal(ada)
    assert "could not be revived: its pane is too short" in ada.run("doctor").stdout
    ada.run("say", "hello", "--yes")
    assert terminal.typed == "hello\n"


def test_a_box_that_was_not_seen_empty_is_not_said_to_be(ada, tmux):
    Terminal(ada, tmux)
    assert "may still be in its box" in ada.run("say", "vanish", "--yes").stderr


@pytest.mark.parametrize(
    ("given", "sent"),
    [("Cafe\u0301 so\u00adft\u200b 👩\u200d💻", "Café soft 👩\u200d💻"), ("Look at this:\n/srv/a.png\nnow",) * 2],
)
def test_a_message_is_typed_in_a_form_that_the_client_leaves_alone(ada, tmux, given, sent):
    terminal = Terminal(ada, tmux)
    ada.run("say", given, "--yes")
    assert terminal.typed == f"{sent}\n"


def test_text_that_the_client_made_an_attachment_of_is_erased(ada, tmux):
    terminal = Terminal(ada, tmux)
    assert "nothing was sent" in ada.run("say", "Look at this: /srv/a.pdf", "--yes").stderr
    assert "Look at" not in tmux.screen(terminal.pane)


def test_a_message_is_journalled_with_its_credential_masked(ada, tmux):
    terminal = Terminal(ada, tmux)
    assert ada.run("say", "Use token=abcdef123456;", "--yes").returncode == 0
    assert terminal.typed == "Use token=abcdef123456;\n"
    stored = b"".join(path.read_bytes() for path in Path(state_folder()).glob("journal.db*"))
    assert b"Use token=[masked]" in stored
    assert b"abcdef123456" not in stored


def test_the_keys_peek_and_say(ada, tmux):
    terminal = Terminal(ada, tmux)
    with Tmux() as outer:
        pane = outer.open(PROGRAM, "--home", ada.home)
        for shown, keys in (
            ("dead", ["v"]),
            ("an earlier prompt", ["w"]),
            ("Say to", ["-l", "quite so"]),
            ("quite so", ["C-s"]),
            ("Send it", ["y"]),
        ):
            outer.sees(pane, shown)
            outer.press(pane, *keys)
        eventually(lambda: terminal.typed == "quite so\n")


def test_the_answer_key_shows_the_prompt_and_presses_one_digit(ada, tmux):
    terminal = Terminal(ada, tmux, "dialog")
    terminal.session.live("waiting", pid=terminal.process.pid, waitingFor="permission prompt")
    with Tmux() as outer:
        pane = outer.open(PROGRAM, "--home", ada.home)
        outer.sees(pane, "blocked")
        outer.press(pane, "y")
        outer.sees(pane, "2  No")
        outer.press(pane, "2")
        eventually(lambda: terminal.typed == "2")


def test_a_console_that_cannot_resume_gets_the_exact_commands(ada):
    session = ada.healthy().kill()
    outcome = HomeReader(Target(str(ada.home)), this_host()).perform(Order("", Revive()), lambda _: None)
    assert not outcome.done
    assert f"cd /work && claude --resume {session.id}" in outcome.details[0]


def test_a_launch_command_that_fails_is_reported_with_its_own_words(ada, tmux, tmp_path):
    session = ada.healthy()
    session.live(cwd=str(tmp_path)).kill()
    configure(f'[[agents]]\nhome = "{ada.home}"\nlaunch = ["sh", "-c", "echo no luck with $@; exit 3", "sh"]')
    try:
        said = refusal(ada)
    finally:
        subprocess.run(["tmux", "-S", default_socket(), "kill-server"], check=False)
    assert "exited at once" in said
    assert f"no luck with --resume {session.id}" in said


def plan_to_resume(ada, session, folder, launch=("sh",)):
    session.live(cwd=str(folder)).kill()
    order = Order("", PlanRevive(Resume(launch)))
    return "\n".join(HomeReader(Target(str(ada.home)), this_host()).perform(order, lambda _: None).details)


def test_a_resume_asks_for_the_sessions_own_last_mode(ada, tmux, tmp_path):
    session = ada.healthy().add(-50, "permission-mode", permissionMode="acceptEdits")
    session.add(-49, "permission-mode", permissionMode="plan")
    session.add(-48, "progress", data={"permissionMode": "auto"})
    assert "--permission-mode plan --resume" in plan_to_resume(ada, session, tmp_path)


def test_a_start_that_an_earlier_release_kept_for_the_home_gives_no_options(ada, tmp_path):
    ada.healthy().live(cwd=str(tmp_path)).kill()
    kept = msgspec.json.decode('{"launch": {"program": "/bin/sh", "options": ["--allowedTools", "Bash"]}}', type=Memory)
    reader = HomeReader(Target(str(ada.home)), this_host())
    how = Resume(seen=kept.launch)
    shown = reader.perform(Order("", PlanRevive(how)), lambda _: None)
    assert "--allowedTools" not in shown.plan.command
    assert "is not known" in shown.details[1]
    for request in (PlanRevive(how, unattended=True), Revive(how, shown.plan, unattended=True), Revive(how)):
        assert "was not resumed" in reader.perform(Order("", request), lambda _: None).message


def test_a_loop_with_a_cron_job_is_not_told_to_arm_a_wake(ada, tmux, tmp_path):
    session = ada.healthy().cron(-50, "7 * * * *", "Poll.", 600).ended(-49)
    assert CRON_LINE in plan_to_resume(ada, session, tmp_path)


@pytest.mark.parametrize(
    ("also_in", "answer"),
    [
        ("nowhere", "✗ it could not be resumed: its client has ANTHROPIC_API_KEY,"),
        ("tmux", "✓ it could be resumed after a crash\n"),
        ("a server that ends with it", "✗ it could not be resumed: its client has ANTHROPIC_API_KEY,"),
        ("profile", "✓ it could be resumed after a crash\n"),
        ("launch", "✓ it could be resumed after a crash, if its launch sets ANTHROPIC_API_KEY"),
    ],
)
def test_doctor_asks_whether_a_new_window_would_have_the_clients_key(ada, tmux, tmp_path, also_in, answer):
    (program := tmp_path / "claude").symlink_to(shutil.which("sleep"))
    pane = tmux.open("sh", "-c", f'exec env -i TMUX="$TMUX" ANTHROPIC_API_KEY=made-up {program} 600')
    tmux("set-environment", "-gu", "ANTHROPIC_API_KEY")
    eventually(lambda: tmux.ask(pane, "pane_current_command") == "claude")
    ada.healthy().kill().live(pid=int(tmux.ask(pane, "pane_pid")), cwd=str(tmp_path))
    if also_in == "tmux":
        tmux.open("sleep", "600")
    if also_in in ("tmux", "a server that ends with it"):
        tmux("set-environment", "-g", "ANTHROPIC_API_KEY", "made-up")
    if also_in == "profile":
        for name in (".profile", ".zprofile"):
            (Path.home() / name).write_text("export ANTHROPIC_API_KEY=made-up")
    configure(f'[[agents]]\nhome = "{ada.home}"\nlaunch = ["{"sh" if also_in == "launch" else program}"]')
    said = ada.run("doctor").stdout
    assert answer in said
    assert "made-up" not in said


def test_a_watcher_revives_up_to_its_daily_cap_and_then_alerts(ada, tmux, spawn, tmp_path):
    terminal = Terminal(ada, tmux)
    configure(f'[[agents]]\nhome = "{ada.home}"\nauto_revive = 1')
    spawn(PROGRAM, "watch", "--hold", "3", "--exec", f"tee -a {tmp_path}/alerts")
    eventually(lambda: terminal.typed.endswith("\n") and ada.status()["verdict"]["state"] == "sleeping")
    terminal.session.fired(0).ended(0)
    eventually((tmp_path / "alerts").exists)
    assert terminal.typed == f"{CHECK_IN_LINE}\n"


def test_attach_opens_the_pane_and_the_console_comes_back_whole_even_when_it_fails(ada, tmux, tmp_path):
    terminal = Terminal(ada, tmux)
    with Tmux() as outer:
        pane = outer.open(PROGRAM, "--home", ada.home)
        outer.sees(pane, "dead")
        outer.press(pane, "o")
        outer.sees(pane, "an earlier prompt")
        tmux("detach-client", "-s", tmux.ask(terminal.pane, "session_id"))
        outer.sees(pane, "back from its terminal")
        install("failing_attach.py", "tmux")
        outer.press(pane, "o")
        outer.sees(pane, "could not attach")
        outer.press(pane, "?")
        outer.sees(pane, "Each row is an agent")
        assert outer.ask(pane, "alternate_on") == "1"


@pytest.mark.parametrize(("renewed", "known"), [(-30, True), (-3000, False)])
def test_a_recorded_start_is_stale_once_a_turn_has_run_without_its_hooks(ada, renewed, known):
    session = ada.healthy().kill()
    session.entry.unlink()
    record = {"program": "/bin/sh", "options": ["--bare"], "session": session.id, "since": ada.now - 4000}
    path = ada.write(ada.client / f"engram-console/starts/{session.id}.json", record)
    os.utime(path, (ada.now + renewed,) * 2)
    context = ActionContext(Target(str(ada.home)), this_host(), *[None] * 7)
    start = last_start(context, ada.judged().seen.session, None)
    assert (start.launch is not None) is known
