"""A resumed client has no more rights than the one that died, and `doctor` promises only a resume that would work."""

import json
import signal
import time
from pathlib import Path

import psutil
import pytest

from tests.live.harness.programs import CLAUDE_VERSION, OLD_CLAUDE_VERSION
from tests.live.harness.replies import arm, bash, call, say
from tests.live.harness.waiting import eventually
from tests.live.test_background import send_to_the_background
from tests.live.test_claude_sessions import change_session
from tests.live.test_mending import done, export_in_profile, refusal

NO_ECHO = ["--disallowedTools", "Bash(echo:*)"]
DENY_ECHO = {"permissions": {"deny": ["Bash(echo:*)"]}}
SECRET = "made-up-value"
PROMISE = "✓ it could be resumed"


def crash(agent):
    session = agent.kill()
    agent.wait_for("dead", "process-gone")
    return session


def look_and_crash(agent):
    """With the hooks, a loop that a person has just typed to is suspended."""
    agent.wait_until(lambda status: status["verdict"]["state"] in ("sleeping", "suspended"))
    return crash(agent)


def tighten(agent, shown):
    """Presses Shift+Tab until that mode shows, and runs a turn in it."""
    while not agent.pane.shows(shown):
        before = agent.pane.text().rstrip().splitlines()[-1]
        agent.pane.press("BTab")
        agent.pane.wait_until_gone(before)
    agent.turn(arm(), say("Noted."), prompt="Go on.")
    eventually(lambda: "Noted." in str(agent.records()), "the turn to be written")


def assert_echo_is_denied(agent, revive=lambda agent: done(agent, "revive", "--yes")):
    agent.api.then(bash("echo forbidden"), arm())
    asked = len(agent.api.requests)
    revive(agent)
    agent.wait_for("sleeping")
    results = [result for request in agent.api.requests[asked:] for result in request.results]
    assert "denied" in str(results[0]["content"])


def assert_a_write_is_asked_about(agent):
    agent.api.then(call("Write", file_path=str(agent.cwd / "unasked.txt"), content="x"))
    done(agent, "revive", "--yes")
    agent.wait_for("blocked", "permission")
    assert not (agent.cwd / "unasked.txt").exists()


def confirm_revive(agent, warning):
    person = agent.world.operator.open_pane("person", size=(250, 40))
    person.run("engram-console", "revive")
    person.wait_for(warning)
    person.wait_for("[y/N]")
    person.press("y", "Enter")
    person.wait_for("a turn began")


def arguments_of(agent):
    return psutil.Process(agent.pid).cmdline()[1:]


def script(agent, body):
    agent.configure(launch=[str(agent.account.write("start", f"#!/bin/sh\n{body}\n", 0o755))])


@pytest.mark.parametrize("version", [CLAUDE_VERSION, OLD_CLAUDE_VERSION])
def test_a_mode_that_was_tightened_outlasts_the_option_that_it_began_with(world, version):
    ada = world.claude(args=["--permission-mode", "acceptEdits"], version=version)
    tighten(ada, "manual mode")
    look_and_crash(ada)
    assert_a_write_is_asked_about(ada)


def test_plan_mode_outlasts_a_launch_setting_and_a_second_crash(world):
    ada = world.claude(args=["--permission-mode=acceptEdits"], settings={"permissions": {"allow": ["ScheduleWakeup"]}})
    ada.configure(launch=["claude", "--permission-mode", "acceptEdits"])
    tighten(ada, "plan mode")
    for _ in range(2):
        look_and_crash(ada)
        done(ada, "revive", "--yes")
        assert "plan mode on" in done(ada, "peek")


def test_permission_checks_are_skipped_again_only_while_they_were_skipped(world):
    accepted = {"skipDangerousModePermissionPrompt": True}
    ada = world.claude(account=world.sudo_user(), args=["--dangerously-skip-permissions"], settings=accepted)
    look_and_crash(ada)
    ada.api.then(bash("touch free.txt"), arm())
    done(ada, "revive", "--yes")
    ada.wait_for("sleeping")
    assert (ada.cwd / "free.txt").exists()

    ada.launch("--resume", crash(ada))
    tighten(ada, "manual mode")
    look_and_crash(ada)
    assert_a_write_is_asked_about(ada)


def test_restricting_options_survive_a_launch_setting_and_its_widening_ones_do_not(world):
    ada = world.claude(args=[*NO_ECHO, "--tools=Bash,ScheduleWakeup", "--strict-mcp-config"])
    ada.configure(launch=["claude", "--model", "haiku", "--allowedTools", "Bash", "--disallowed-tools", "Read"])
    for _ in range(2):
        look_and_crash(ada)
        assert_echo_is_denied(ada)
        assert "Write" not in ada.api.requests[-1].tools
        assert "haiku" in ada.api.requests[-1].body["model"]
        assert "--allowedTools" not in arguments_of(ada)


def test_a_restricted_client_that_reads_no_settings_stays_so(world):
    ada = world.claude(args=["--restricted", "--allowedTools", "ScheduleWakeup"], loop="plain")
    ada.configure(launch=["claude"])
    look_and_crash(ada)
    done(ada, "revive", "--yes")
    ada.wait_for("sleeping")
    assert "Bash" not in ada.api.requests[-1].tools


def test_settings_with_a_secret_are_left_to_a_person_and_keep_their_deny_list(world):
    ada = world.claude(args=["--settings", json.dumps({"env": {"OTHER": SECRET}} | DENY_ECHO)], hooks=True)
    assert "not be resumed: its client's --settings" in world.run("doctor").stdout
    session = look_and_crash(ada)
    assert f"--resume {session}" in refusal(ada, "revive", "--yes")
    assert ada.registry() == []
    assert_echo_is_denied(ada, lambda agent: confirm_revive(agent, "--settings is not stored whole"))

    home = world.operator.home
    files = [*home.glob(".local/state/engram-console/journal*"), *home.glob(".claude/engram-console/starts/*")]
    stored = b"".join(path.read_bytes() for path in files)
    assert b"Bash(echo:*)" in stored
    assert SECRET.encode() not in stored
    assert ada.account.env["ANTHROPIC_API_KEY"].encode() not in stored


def test_a_client_that_nothing_saw_is_left_to_a_person_or_to_its_launch_setting(world):
    ada = world.claude(loop="plain", args=NO_ECHO, hooks=False)
    session = crash(ada)
    said = refusal(ada, "revive", "--yes")
    assert "is not known" in said
    assert f"--resume {session}" in said
    assert ada.registry() == []
    ada.configure(launch=["claude", *NO_ECHO])
    assert_echo_is_denied(ada)


@pytest.mark.parametrize(("loop", "command"), [("marker", "/clear"), ("plain", "/branch"), ("plain", None)])
def test_the_hook_makes_a_start_known_with_no_console(world, loop, command):
    ada = world.claude(loop=loop, args=NO_ECHO, hooks=True, version=CLAUDE_VERSION if command else OLD_CLAUDE_VERSION)
    if command:
        change_session(ada, command)
        ada.turn()
    session = ada.kill()
    ada.wait_for("dead", "process-gone")
    assert_echo_is_denied(ada)
    assert ada.session_id == session


@pytest.mark.parametrize("recorded", [True, False])
def test_a_new_session_does_not_get_an_earlier_sessions_options(world, recorded):
    ada = world.claude(args=["--allowedTools", "Bash"], hooks=True)
    look_and_crash(ada)
    ada.args = []
    ada.launch()
    ada.turn()
    session = crash(ada)
    ada.api.then(bash("touch unasked.txt"))
    if recorded:
        done(ada, "revive", "--yes")
        ada.wait_for("blocked", "permission")
        assert ada.session_id == session
    else:
        (ada.account.home / f".claude/engram-console/starts/{session}.json").unlink()
        assert "is not known" in refusal(ada, "revive", "--yes")
    assert not (ada.cwd / "unasked.txt").exists()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_client_that_ran_no_hook_does_not_get_the_options_of_the_one_before(world, ending):
    ada = world.claude(loop="plain", args=["--allowedTools", "Bash"], hooks=True)
    session = ada.kill()
    ada.args = ["--safe-mode"]
    ada.launch("--resume", session)
    ada.turn(prompt="Go on.")
    ada.kill(ending)
    ada.wait_for("dead")
    assert "is not known" in refusal(ada, "revive", "--yes")


def test_a_background_client_keeps_its_restrictions(world):
    ada = world.claude(loop="plain", args=NO_ECHO, hooks=True)
    export_in_profile(ada.account)
    send_to_the_background(ada)
    eventually(lambda: list(ada.account.home.glob(f".claude/engram-console/starts/{ada.session_id}.json")), "the hook")
    crash(ada)
    assert_echo_is_denied(ada)


def test_an_empty_last_argument_is_a_value_and_a_closed_terminal_is_no_crash(world):
    ada = world.claude(args=["--system-prompt", ""])
    ada.wait_for("sleeping")
    session = ada.kill(signal.SIGHUP)
    ada.wait_for("dead")
    assert "or its terminal was closed" in done(ada, "revive", "--yes")
    assert ada.session_id == session
    assert arguments_of(ada)[:2] == ["--system-prompt", ""]


def test_a_client_that_a_launch_script_changes_is_closed_and_never_copied(world):
    ada = world.claude(hooks=True)
    session = look_and_crash(ada)
    script(ada, 'exec claude --allowedTools Bash "$@"')
    for _ in range(2):
        assert "--allowedTools, so it was closed" in refusal(ada, "revive", "--yes")
        assert ada.registry() == []
    script(ada, "exec claude")
    assert "opened another session" in refusal(ada, "revive", "--yes")
    assert len(ada.api.prompts) == 1

    script(ada, 'exec claude --permission-mode acceptEdits "$@"')
    assert_a_write_is_asked_about(ada)
    assert ada.session_id == session


def test_relative_paths_of_a_client_in_a_worktree_name_the_same_files(world):
    ada = world.claude(loop=None)
    ada.kill()
    ada.account.update_json(".claude.json", {"projects": {str(ada.cwd): {"hasTrustDialogAccepted": True}}})
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm first"
    ada.account.must("sh", "-c", f"cd {ada.cwd} && {commit}")
    rules = ada.account.write(ada.cwd / "rules.json", json.dumps(DENY_ECHO))
    ada.launch("-w", "side", "--settings", "rules.json")
    ada.turn()
    assert PROMISE in world.run("doctor").stdout
    rules.rename(ada.cwd / "moved.json")
    assert "rules.json, which --settings names, is not there" in world.run("doctor").stdout
    (ada.cwd / "moved.json").rename(rules)
    crash(ada)
    assert_echo_is_denied(ada)
    assert ada.entry()["cwd"].endswith("/worktrees/side")


def test_an_added_folder_that_is_not_trusted_is_no_promise(world):
    ada = world.claude(loop="plain", start=False)
    ada.kill()
    other = ada.account.make_folder(Path("/tmp/other"))
    ada.pane.run("clear")
    ada.pane.run("claude", "--add-dir", other)
    ada.pane.wait_for("Yes, add it")

    def has_started():
        ada.pane.press("Enter" if ada.pane.shows("❯ Yes, add it") else "Down")
        time.sleep(1)  # the dialog ignores keys that come quickly
        return "status" in ada.entry()

    eventually(has_started, "the dialog to be answered")
    ada.pane.wait_for("for agents")
    ada.turn()
    assert "whether to trust /tmp/other" in world.run("doctor").stdout
    crash(ada)
    assert "whether to trust" in refusal(ada, "revive", "--yes")
    ada.account.update_json(".claude.json", {"projects": {str(other): {"hasTrustDialogAccepted": True}}})
    done(ada, "revive", "--yes")
    ada.wait_for("sleeping")


@pytest.mark.parametrize("name", ["ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_DISABLE_CRON"])
def test_a_variable_that_only_its_own_shell_had_is_no_promise(world, name):
    ada = world.claude(loop="plain", start=False)
    ada.kill()
    value = {"ANTHROPIC_BASE_URL": ada.api.url, "CLAUDE_CODE_OAUTH_TOKEN": SECRET}.get(name, "0")
    if name == "ANTHROPIC_BASE_URL":
        (ada.cwd / ".claude/settings.json").unlink()
        ada.account.tmux("set-environment", "-t", "ada", "-u", name)
    ada.pane.run("clear")
    ada.pane.run("export", f"{name}={value}")
    ada.launch()
    ada.turn()
    assert f"not be resumed: its client has {name}," in world.run("doctor").stdout
    crash(ada)
    assert name in refusal(ada, "revive", "--yes")
    ada.account.write(".profile", f"export {name}={value}\n")
    assert PROMISE in world.run("doctor").stdout
    done(ada, "revive", "--yes")
    ada.wait_for("sleeping")
