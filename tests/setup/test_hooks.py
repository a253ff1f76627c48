import codecs
import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.builders import PROGRAM, run

SILENTLY = " 2>/dev/null || true"
THEIR_HOOK = {"matcher": "", "hooks": [{"type": "command", "command": "notify-send done"}]}
THEIRS = {
    "model": "opus",
    "env": {"GREETING": "héllo \ud83d"},
    "hooks": {"Stop": [THEIR_HOOK], "PreToolUse": [THEIR_HOOK]},
    "permissions": {"allow": ["Bash(make:*)"], "deny": ["WebFetch"]},
    "statusLine": {"type": "command", "command": "printf 'it'\\''s '; cat  # all of it", "padding": 2},
}


@pytest.fixture
def path():
    (folder := Path.home() / ".claude").mkdir()
    return folder / "settings.json"


def install(*more):
    return run("loop", "hook", "--install", *more)


def commands(path, event):
    return [hook["command"] for group in json.loads(path.read_text())["hooks"][event] for hook in group["hooks"]]


def status_line(command, text):
    return subprocess.run(command, shell=True, input=text, capture_output=True, text=True).stdout


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_everything_of_the_users_stays_and_a_second_install_changes_nothing(path, mark):
    path.write_bytes(mark + json.dumps(THEIRS, indent="\t").replace("\n", "\r\n").encode())
    assert install().returncode == 0
    once = path.read_bytes()
    settings = json.loads(once)
    assert list(settings) == list(THEIRS)
    assert settings["env"] == THEIRS["env"]
    assert settings["permissions"] == {"allow": ["Bash(make:*)", "Bash(engram-console loop:*)"], "deny": ["WebFetch"]}
    assert settings["hooks"]["PreToolUse"] == [THEIR_HOOK]
    assert settings["statusLine"]["padding"] == 2
    assert commands(path, "Stop") == ["notify-send done", f"{PROGRAM} loop hook{SILENTLY}"]
    assert once.startswith(b'{\r\n\t"model"')
    assert "already installed" in install().stdout
    assert path.read_bytes() == once


def test_their_status_line_gets_the_same_input_even_once_we_are_uninstalled(path):
    path.write_text(json.dumps(THEIRS))
    install()
    command = json.loads(path.read_text())["statusLine"]["command"]
    assert status_line(command, '{"model": "é"}\n') == 'it\'s {"model": "é"}\n'
    assert status_line(command, "not JSON") == "it's not JSON"
    assert status_line(command.replace(PROGRAM, "/gone/engram-console"), "{}") == "it's {}"


def test_a_new_file_is_private_goes_where_the_client_looks_and_draws_no_status_line(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "work login"))
    install()
    path = tmp_path / "work login/settings.json"
    assert path.stat().st_mode & 0o777 == 0o600
    assert status_line(json.loads(path.read_text())["statusLine"]["command"], "{}") == ""
    assert not (Path.home() / ".claude").exists()


def test_a_link_stays_a_link_and_its_target_keeps_its_mode(path, tmp_path):
    real = tmp_path / "dotfiles.json"
    real.write_text("{}")
    real.chmod(0o664)
    path.symlink_to(os.path.relpath(real, path.parent))
    install()
    assert path.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o664
    assert commands(real, "Stop") == [f"{PROGRAM} loop hook{SILENTLY}"]


def test_an_earlier_installation_is_pointed_at_this_program_and_keeps_its_home(path):
    old = {"hooks": [{"type": "command", "command": "'/old place/engram-console' loop hook --home /srv/ada"}]}
    tap = {"type": "command", "command": "{ /old/engram-console loop hook --status-line || cat; } | {\nmine\n}"}
    path.write_text(json.dumps({"hooks": {"Stop": [old]}, "statusLine": tap}))
    install()
    assert (
        commands(path, "Stop") == commands(path, "SessionStart") == [f"{PROGRAM} loop hook --home /srv/ada{SILENTLY}"]
    )
    assert json.loads(path.read_text())["statusLine"]["command"] == (
        f"{{ {PROGRAM} loop hook --status-line 2>/dev/null || cat; }} | {{\nmine\n}}"
    )
    install("--home", "/srv/wren")
    assert commands(path, "Stop") == [f"{PROGRAM} loop hook --home /srv/wren{SILENTLY}"]


def test_what_a_person_put_around_our_hook_stays(path):
    theirs = {"hooks": [{"type": "command", "command": "TZ=UTC engram-console loop hook --home '/a b' 2>>log"}]}
    path.write_text(json.dumps({"hooks": {"Stop": [theirs]}}))
    install()
    assert commands(path, "Stop") == [f"TZ=UTC {PROGRAM} loop hook --home '/a b' 2>>log"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"model": "opus",\n oops}', "line 2"),
        ("[]", "not a JSON object"),
        ('{"hooks": []}', "hooks is not an object"),
        ('{"hooks": {"Stop": {}}}', "hooks.Stop is not a list"),
        ('{"permissions": {"allow": "Bash"}}', "permissions.allow is not a list"),
        ('{"statusLine": "mine"}', "statusLine is not an object"),
    ],
)
def test_settings_that_cannot_be_merged_are_refused_with_the_cause(path, text, cause):
    path.write_text(text)
    done = install()
    assert done.returncode == 1
    assert cause in done.stderr
    assert path.read_text() == text


@pytest.mark.parametrize("theirs", [{}, {"statusLine": {"type": "command", "command": "true"}}])
def test_once_the_program_is_removed_what_was_installed_is_silent(path, theirs):
    path.write_text(json.dumps(theirs))
    install()
    installed = [command for event in ("SessionStart", "UserPromptSubmit", "Stop") for command in commands(path, event)]
    for command in [*installed, json.loads(path.read_text())["statusLine"]["command"]]:
        gone = command.replace(PROGRAM, "/gone/engram-console")
        done = subprocess.run(gone, shell=True, input="{}", capture_output=True, text=True)
        assert done.returncode == 0
        assert done.stdout + done.stderr == ""


def test_the_lone_tap_of_an_earlier_release_is_upgraded_in_place(path):
    tap = {"type": "command", "command": "/old/engram-console loop hook --status-line >/dev/null"}
    path.write_text(json.dumps({"statusLine": tap}))
    install()
    assert json.loads(path.read_text())["statusLine"]["command"] == (
        f"{PROGRAM} loop hook --status-line >/dev/null{SILENTLY}"
    )
    assert "already installed" in install().stdout


def uninstall():
    return run("loop", "hook", "--uninstall")


@pytest.mark.parametrize(
    "theirs",
    [
        THEIRS | {"env": {"GREETING": "héllo"}},
        {},
        {"hooks": {"Stop": []}, "permissions": {"allow": []}},
        {"permissions": {"allow": ["Bash(engram-console loop:*)"]}, "statusLine": {"type": "command", "padding": 1}},
    ],
)
def test_uninstalling_gives_back_the_settings_as_they_were(path, theirs):
    text = json.dumps(theirs, indent=4, ensure_ascii=False)
    path.write_text(text)
    install()
    install("--home", "/srv/ada")
    assert "removed from" in uninstall().stdout
    assert path.read_text() == text
    assert os.listdir(path.parent) == ["settings.json"]
    assert "nothing of ours" in uninstall().stdout
    assert path.read_text() == text


BY_HAND = """\
{
  "env": { "GREETING": "h\\u00e9llo", "LIMIT": "1" },

  "cleanupPeriodDays": 1e2,
  "permissions": {"allow": ["Bash(make:*)", "Read"], "deny" : []},
  "hooks": {
    "Stop": [
      { "hooks": [{ "type": "command", "command": "notify-send done" }] }
    ]
  },
  "model": "sonnet",
  "model": "opus"
}
"""


@pytest.mark.parametrize(
    "saved",
    [BY_HAND.encode(), BY_HAND.replace("\n", "\r\n").encode("utf-8-sig"), BY_HAND.encode("utf-16"), b"", b"{\n}\n"],
    ids=["by hand", "BOM and CRLF", "UTF-16", "blank", "no settings"],
)
def test_a_file_comes_back_byte_for_byte_however_it_was_saved(path, saved):
    path.write_bytes(saved)
    install()
    assert "FileChanged" in json.loads(path.read_bytes())["hooks"]
    uninstall()
    assert path.read_bytes() == saved


def test_their_layout_stays_and_so_does_an_edit_made_while_we_were_installed(path):
    path.write_text(BY_HAND)
    install()
    assert '["Bash(make:*)", "Read", "Bash(engram-console loop:*)"], "deny" : []' in path.read_text()
    assert '\n    "FileChanged": [\n      {\n        "hooks": [\n' in path.read_text()
    path.write_text(path.read_text().replace("opus", "haiku"))
    uninstall()
    assert path.read_text() == BY_HAND.replace("opus", "haiku")


def test_a_file_that_we_made_goes_unless_something_has_been_added_to_it(path):
    install()
    uninstall()
    assert os.listdir(path.parent) == []
    install()
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"][0]["hooks"] += THEIR_HOOK["hooks"]
    path.write_text(json.dumps(settings))
    uninstall()
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": THEIR_HOOK["hooks"]}]}}


def test_what_an_earlier_release_installed_is_removed_but_not_a_command_that_follows_ours(path):
    old = {"hooks": [{"type": "command", "command": "'/old place/engram-console' loop hook --home /srv/ada 2>>log"}]}
    chained = {"hooks": [{"type": "command", "command": "engram-console loop hook; notify-send done"}]}
    tap = {"type": "command", "command": "{ /old/engram-console loop hook --status-line || cat; } | {\nmine\n}"}
    path.write_text(json.dumps({"hooks": {"SessionStart": [old], "Stop": [chained]}, "statusLine": tap}))
    assert uninstall().stderr == ""
    assert list(json.loads(path.read_text())["hooks"]) == ["Stop"]
    assert commands(path, "Stop") == ["true; notify-send done"]
    assert json.loads(path.read_text())["statusLine"]["command"] == "mine"


def test_uninstalling_is_refused_when_read_only_or_when_the_file_is_damaged(path):
    install()
    text = path.read_text()
    assert run("--read-only", "loop", "hook", "--uninstall").returncode == 1
    assert path.read_text() == text
    path.write_text(text[:-9])
    assert "was left as it is" in uninstall().stderr
    assert path.read_text() == text[:-9]
