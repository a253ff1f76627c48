"""Which options a resumed client gets, from those that it had and those of the launch setting."""

import json
import shlex

import pytest
from msgspec import convert

from console.actions.rights import arguments_for, differences, mode_for
from console.host.invocation import Invocation
from console.model.terminal import Launch
from console.sources.claude.sessions.start import describe

DENY = {"permissions": {"deny": ["Bash"]}}
WITH_A_SECRET = shlex.quote(json.dumps({"env": {"A": "b"}} | DENY))


def started(options, cwd="/work", **environment):
    return convert(describe(Invocation("/usr/bin/claude", shlex.split(options), environment), cwd, ""), Launch)


@pytest.mark.parametrize(
    ("given", "kept", "left_out"),
    [
        ("--model opus 'Start the loop'", "--model opus", ()),
        ("--verbose Start", "--verbose", ()),
        ("-r abc --fork-session --add-dir /a b -c", "--add-dir /a /work/b", ()),
        ("--effort=high -- --model", "--effort=high", ()),
        ("--tools=Read Start", "--tools=Read", ()),
        ("--settings=rules.json", "--settings=/work/rules.json", ()),
        ("--setting-sources '' --tools ''", "--setting-sources '' --tools ''", ()),
        ("--append-system-prompt -terse --agent reviewer", "--append-system-prompt -terse --agent reviewer", ()),
        ("--new-flag --new=1 --new-option 'value or prompt'", "--new-flag --new=1", ("--new-option",)),
        (f"--settings {WITH_A_SECRET}", f"--settings '{json.dumps(DENY)}'", ("--settings",)),
        ("""--mcp-config /a.json '{"x": {"headers": {}}}'""", "--mcp-config /a.json", ("--mcp-config",)),
        ("'--append-system-prompt=use token=abcdef123456'", "", ("--append-system-prompt",)),
    ],
)
def test_only_options_that_are_safe_to_store_and_to_repeat_are_kept(given, kept, left_out):
    launch = started(given)
    assert list(launch.options) == shlex.split(kept)
    assert launch.left_out == left_out


def test_a_program_that_is_not_the_client_is_not_kept():
    assert "program" not in describe(Invocation("/bin/sleep", ["600"], {}), "/work", "")


def test_a_client_in_a_worktree_read_its_settings_from_where_it_was_started():
    launch = started("-w side --settings rules.json", "/work/.claude/worktrees/side", PWD="/work/api")
    assert launch.options == ("--settings", "/work/api/rules.json")


def test_only_the_variables_that_log_in_redirect_or_restrict_are_named():
    names = ["ANTHROPIC_BASE_URL", "CLAUDE_CODE_DISABLE_CRON", "https_proxy"]
    others = ["ANTHROPIC_MODEL", "CLAUDE_CODE_MAX_RETRIES", "CLAUDE_CODE_ENTRYPOINT", "EDITOR"]
    assert list(started("", **dict.fromkeys(names + others, "1")).variables) == names


@pytest.mark.parametrize(
    ("had", "launch", "words"),
    [
        ("--model opus --restricted", "", "--model opus --restricted"),
        ("--model opus --agent reviewer", "claude --model haiku", "--model haiku --agent reviewer"),
        ("--tools Read", "claude --tools=default --add-dir /", "--tools Read"),
        ("--setting-sources user", "claude --setting-sources user,project", "--setting-sources user"),
        ("--new-flag", "claude --other-new-flag --continue Start", "--new-flag"),
        ("--allowedTools Bash", "claude --disallowedTools Edit", "--disallowedTools Edit --allowedTools Bash"),
        ("", "claude --dangerously-skip-permissions --allowed-tools Bash", ""),
        ("--bare", "start ada --its-own --allowedTools Bash", "ada --its-own --bare"),
        ("--bare", "doas -u ada -- claude --chrome", "-u ada -- claude --bare"),
        (f"--settings {WITH_A_SECRET}", f"claude --settings {WITH_A_SECRET}", f"--settings {WITH_A_SECRET}"),
    ],
)
def test_the_last_client_decides_the_rights_and_the_launch_setting_the_rest(had, launch, words):
    arguments = arguments_for(started(had), shlex.split(launch), "/work")
    assert arguments.words == shlex.split(words)
    assert arguments.missing == []


def test_other_settings_in_launch_do_not_stand_for_those_that_were_not_stored():
    launch = ["claude", "--settings", '{"env": {"A": "b"}}']
    arguments = arguments_for(started(f"--settings {WITH_A_SECRET}"), launch, "/work")
    assert arguments.missing == ["--settings"]
    assert arguments.dropped == ["--settings"]


@pytest.mark.parametrize(
    ("recorded", "had", "launch", "mode"),
    [
        ("default", "--permission-mode acceptEdits", "", "default"),
        ("acceptEdits", "--permission-mode plan", "", "acceptEdits"),
        ("", "--permission-mode=manual", "", "default"),
        ("default", "", "claude --dangerously-skip-permissions", "default"),
        ("acceptEdits", "", "claude --permission-mode plan", "plan"),
        ("bypassPermissions", "--allow-dangerously-skip-permissions", "", "bypassPermissions"),
        ("bypassPermissions", "", "claude --dangerously-skip-permissions", ""),
        ("bypassPermissions", None, "claude --dangerously-skip-permissions", "bypassPermissions"),
        ("default", None, "claude --permission-mode acceptEdits", "default"),
    ],
)
def test_nothing_loosens_the_mode_that_was_last_recorded(recorded, had, launch, mode):
    assert mode_for(recorded, None if had is None else started(had), shlex.split(launch)) == mode


@pytest.mark.parametrize(
    ("new", "differing"),
    [
        ("--model haiku --tools Read --disallowedTools Edit --permission-mode plan", []),
        ("--tools Read Bash --permission-mode default", ["--tools"]),
        ("--permission-mode default", ["--tools"]),
        ("--tools Read", ["its permission mode"]),
        ("--dangerously-skip-permissions --tools Read --permission-mode default", ["its permission mode"]),
        ("""--settings '{"env": {}}' --tools Read --permission-mode default""", ["--settings"]),
    ],
)
def test_what_a_script_added_or_dropped_is_named(new, differing):
    assert differences(started("--tools Read"), "default", started(new)) == differing
