"""The installed commands that watch a session's mailbox and deliver from it, run as the client runs them."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.builders import run


@pytest.fixture
def hook(tmp_path):
    hooks = json.loads(run("loop", "hook", "--print-settings").stdout)["hooks"]

    def ran(event, *, entrypoint="cli", session="one", **more):
        payload = {"hook_event_name": event, "session_id": session, **more}
        payload["transcript_path"] = f"{tmp_path}/projects/work/{session}.jsonl"
        environment = os.environ | {"CLAUDE_PID": "4242", "CLAUDE_CODE_ENTRYPOINT": entrypoint}
        command = hooks[event][0]["hooks"][0]["command"]
        return subprocess.run(
            command, shell=True, input=json.dumps(payload), env=environment, capture_output=True, text=True
        )

    return ran


@pytest.fixture
def mailbox(hook):
    (path,) = json.loads(hook("SessionStart").stdout)["hookSpecificOutput"]["watchPaths"]
    return Path(path)


def letter(text, lasts=30):
    return json.dumps({"text": text, "expires": time.time() + lasts})


def test_a_message_is_delivered_once_and_only_to_its_own_session(hook, mailbox):
    mailbox.write_text(letter("Go on, 100% 日本語 $HOME"))
    assert hook("FileChanged", session="another", file_path=str(mailbox)).returncode == 0
    delivery = hook("FileChanged", file_path=str(mailbox))
    assert delivery.returncode == 2
    assert delivery.stderr == "Go on, 100% 日本語 $HOME"
    assert hook("FileChanged", file_path=str(mailbox)).returncode == 0
    assert list(mailbox.parent.glob("[!.]*")) == []


@pytest.mark.parametrize("content", [letter("Too late.", lasts=-1), "", "[]"], ids=["expired", "empty", "no letter"])
def test_what_is_no_fresh_message_is_cleared_away_in_silence(hook, mailbox, content):
    mailbox.write_text(content)
    delivery = hook("FileChanged", file_path=str(mailbox))
    assert delivery.returncode == 0
    assert delivery.stdout + delivery.stderr == ""
    assert not mailbox.exists()


def test_a_message_whose_sender_and_client_were_killed_goes_at_a_later_start(hook, mailbox):
    mailbox.write_text(letter("Never taken."))
    os.utime(mailbox, (0, 0))
    hook("SessionStart", session="another")
    assert not mailbox.exists()


def test_the_path_is_the_same_for_a_second_run_and_new_once_its_folder_was_removed(hook, mailbox):
    assert str(mailbox) in hook("SessionStart").stdout
    shutil.rmtree(mailbox.parent)
    (path,) = json.loads(hook("SessionStart", source="compact").stdout)["hookSpecificOutput"]["watchPaths"]
    assert path != str(mailbox)


def test_a_scripts_client_is_given_no_mailbox(hook):
    assert hook("SessionStart", entrypoint="sdk-cli").stdout == ""
