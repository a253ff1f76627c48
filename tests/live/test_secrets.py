"""Secrets on a real client's screen and in its transcript. Each is made up."""

from tests.live.harness.replies import arm, bash

PASSWORD = "Vb3nope9Kd"
KEY_PIECE = "madeupkey"


def test_a_prompt_shows_its_command_and_no_secret_though_the_key_is_broken_over_rows(world):
    ada = world.claude()
    ada.wake(bash(f"touch approved; deploy --token {PASSWORD} sk-ant-api03-{KEY_PIECE * 30} --prod"))
    ada.wait_for("blocked", "permission")
    assert PASSWORD in ada.pane.text()
    assert "deploy --token [masked]" in world.run("peek").stdout
    for command in ("peek", "peek --json", "status", "status --json", "triage", "triage --json", "report --json"):
        printed = world.run(*command.split()).stdout
        assert PASSWORD not in printed, command
        assert KEY_PIECE not in printed, command


def test_a_revive_types_the_loops_original_prompt_and_prints_no_secret(world):
    prompt = f"Run deploy --token {PASSWORD} and report."
    ada = world.claude(loop="plain", first=[arm(1200, prompt=prompt)])
    ada.wait_for("sleeping")
    ada.kill()
    ada.wait_for("dead", "process-gone")
    revived = world.run("revive", "--yes")
    assert revived.returncode == 0, revived.stderr
    assert PASSWORD not in revived.stdout
    assert prompt in ada.api.prompts[-1]
