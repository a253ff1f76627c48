"""A real client is sent only what was meant: by `say`, `revive`, `answer` and `end`."""

import json
import re

import pytest

from tests.live.harness.programs import CLAUDE_VERSION, OLD_CLAUDE_VERSION
from tests.live.harness.replies import arm, bash, call, cron, hang, say, subagent
from tests.live.harness.waiting import WAKE_PATIENCE, eventually
from tests.live.test_mending import done, peek, refusal

both_clients = pytest.mark.parametrize("version", [CLAUDE_VERSION, OLD_CLAUDE_VERSION])
BACKUP = cron("7 3 * * *", prompt="Run the nightly backup.")
POLL = cron("7 9 * * *", prompt="Poll the queue.")


def attachments(agent):
    return {record["attachment"]["type"] for record in agent.records() if "attachment" in record}


def job_ids(agent):
    """Of the jobs that it has made, oldest first."""
    results = [record.get("toolUseResult") for record in agent.records()]
    return [result["id"] for result in results if isinstance(result, dict) and "humanSchedule" in result]


def delete_what_is_named(request):
    (job,) = re.findall(r"\b[0-9a-f]{8}\b", request.texts[-1])
    return call("CronDelete", id=job)


def ask_permission(agent, *replies):
    agent.wake(*replies)
    agent.wait_for("blocked", "permission")


@both_clients
def test_a_mention_attaches_nothing_in_a_message_or_in_the_agents_own_prompt(world, version):
    ada = world.claude(version=version, loop="plain", first=[arm(prompt="Read @key.txt with ultracode.")])
    (ada.cwd / "key.txt").write_text("contents of the key file")
    ada.api.default = say("Noted.")
    message = '@key.txt @"key.txt"\n@key.txt 好。@key.txt @agent-general-purpose, ada@example.com, @key.txt'
    done(ada, "say", "--yes", message)
    ada.wait_for_turn_end()
    assert ada.api.prompts[-1].replace("\\@", "@").strip() == message

    ada.launch("--resume", ada.kill())
    ada.wait_for("dead", "wake-lost")
    done(ada, "revive", "--yes")
    ada.wait_for_turn_end()
    escape = "" if ada.hooks else "\\"  # only typed text needs one
    assert ada.api.prompts[-1].endswith(f"Read {escape}@key.txt with {escape}ultracode.")
    assert "contents of the key file" not in json.dumps(ada.api.requests[-1].body)
    assert not attachments(ada) & {"file", "agent_mention", "workflow_keyword_request"}


@both_clients
def test_a_command_is_approved_only_by_its_whole_text(world, version):
    ada = world.claude(version=version)
    (job := ada.cwd / "job.sh").touch()
    ask_permission(ada, bash("touch a && rm job.sh", description="git push"), arm())
    assert "not the whole command" in refusal(ada, "answer", "1", "--showing", "git push")
    assert "not the whole command" in refusal(ada, "answer", "1", "--showing", "touch a", "--yes")
    assert job.exists()
    done(ada, "answer", "1", "--showing", "touch a && rm job.sh")
    eventually(lambda: not job.exists(), "the command to run")
    ada.wait_for("sleeping")

    command = f"touch {'long ' * 40}\ntouch\tb"
    ask_permission(ada, subagent(bash(command)), arm())
    assert "not the whole command" in refusal(ada, "answer", "1", "--showing", command.replace("\n", ""))
    done(ada, "answer", "1", "--showing", command)
    eventually((ada.cwd / "b").exists, "the subagent's command to run")


def test_a_command_with_a_secret_is_approved_by_its_original_or_by_its_id(world):
    ada = world.claude()
    command = "API_TOKEN=made-up-0123456789 touch a"
    ask_permission(ada, bash(command), arm())
    prompt = peek(ada)["prompt"]
    assert "API_TOKEN=[masked] touch a" in prompt["text"]
    assert "--id" in refusal(ada, "answer", "1", "--showing", "API_TOKEN=[masked] touch a")
    done(ada, "answer", "1", "--showing", "API_TOKEN=[masked] touch a", "--id", prompt["id"])
    ada.wait_for("sleeping")

    ask_permission(ada, bash(command), arm())
    assert "made-up" not in done(ada, "answer", "1", "--showing", command)


def test_a_lasting_right_or_a_part_of_a_command_needs_a_person(world):
    ada = world.claude()
    ask_permission(ada, bash("touch a && touch b"), arm())
    assert "lasting right" in refusal(ada, "answer", "2", "--id", peek(ada)["prompt"]["id"])
    shell = world.operator.open_pane("shell")
    shell.run("engram-console", "answer", "1", "--showing", "touch a")
    shell.wait_for("Answer ada with 1. Yes")
    assert shell.shows("touch a && touch b")
    assert not (ada.cwd / "b").exists()
    shell.press("y", "Enter")
    eventually((ada.cwd / "b").exists, "the command to run")
    ada.wait_for("sleeping")

    ask_permission(ada, bash("touch c"), arm())
    assert "a lasting right" in done(ada, "answer", "2", "--showing", "touch c", "--yes")


@both_clients
def test_a_write_is_approved_by_its_name_and_never_by_its_contents(world, version):
    ada = world.claude(version=version)
    ask_permission(ada, call("Write", file_path=str(ada.cwd / "run.txt.sh"), content="notes.txt\n"), arm())
    assert "only a part" in refusal(ada, "answer", "1", "--showing", "notes.txt")
    assert "only a part" in refusal(ada, "answer", "1", "--showing", "run.txt")
    done(ada, "answer", "1", "--showing", "run.txt.sh")
    eventually((ada.cwd / "run.txt.sh").exists, "the file")


@both_clients
def test_an_end_deletes_the_loops_job_and_leaves_a_backup(world, version):
    ada = world.claude(version=version, loop="plain", first=[POLL])
    ada.turn(BACKUP, prompt="Back up every night.")
    poll, backup = job_ids(ada)
    ada.api.then(delete_what_is_named)
    shell = world.operator.open_pane("shell")
    shell.run("engram-console", "end")
    shell.wait_for("End the loop of")
    assert shell.shows(f"will be deleted: cron job {poll}")
    assert shell.shows(f"stays: cron job {backup}")
    shell.press("y", "Enter")
    shell.wait_for("it is now off")
    assert backup not in ada.api.prompts[-1]

    asked = len(ada.api.prompts)
    assert "no loop to revive" in refusal(ada, "revive", "--yes")
    assert "dismissed" in done(ada, "end", "--yes")
    assert len(ada.api.prompts) == asked


def test_a_loop_that_paces_itself_is_ended_without_a_word_about_a_backup(world):
    ada = world.claude(loop="plain")
    ada.turn(BACKUP, prompt="Back up every night.")
    ada.wake(hang(), prompt="<loop-wake> Carry on.")
    asked = len(ada.api.prompts)
    assert "it is now off" in done(ada, "end", "--yes")
    assert len(ada.api.prompts) == asked
    ada.kill()
    assert ada.status()["verdict"]["state"] == "off"


@pytest.mark.slow
@both_clients
def test_a_backup_that_fires_is_not_interrupted_and_is_not_the_ended_loop(world, version):
    ada = world.claude(version=version, loop="plain", first=[POLL])
    backing_up = hang(then=say("Backed up."))
    ada.turn(cron(prompt="Run the backup."), say("Scheduled."), backing_up, prompt="Back up every minute.")
    eventually(lambda: ada.api.prompts[-1].endswith("Run the backup."), "the backup to fire", WAKE_PATIENCE)
    assert "may not be the loop's" in refusal(ada, "end", "--yes")
    backing_up.release()
    ada.pane.wait_for("Backed up.")
    ada.api.then(delete_what_is_named, say("Deleted."), hang())
    assert "it is now off" in done(ada, "end", "--yes")
    eventually(lambda: ada.api.prompts[-1].endswith("Run the backup."), "the backup to fire again", WAKE_PATIENCE)
    assert ada.status()["verdict"]["state"] == "off"


@both_clients
def test_a_backup_that_was_made_first_in_answer_to_the_loop_command_is_not_deleted(world, version):
    ada = world.claude(version=version, loop="plain", first=[BACKUP, POLL])
    backup, poll = job_ids(ada)
    ada.wait_for("sleeping")
    assert "do not say which job" in refusal(ada, "end", "--yes")
    ada.api.then(delete_what_is_named)
    assert "it is now off" in done(ada, "end", "--yes", "--job", poll)
    assert backup not in ada.api.prompts[-1]


def test_a_person_names_the_loops_job_when_the_records_do_not(world):
    ada = world.claude(loop="plain", start=False)
    ada.turn(POLL, BACKUP, prompt="Poll the queue, and back up every night.")
    poll, backup = job_ids(ada)
    ada.wait_for("sleeping")
    said = refusal(ada, "end", "--yes")
    assert poll in said
    assert backup in said
    ada.api.then(delete_what_is_named)
    assert "it is now off" in done(ada, "end", "--yes", "--job", poll)
    assert backup not in ada.api.prompts[-1]


@both_clients
def test_an_end_never_stops_a_persons_turn_or_shell_command(world, version):
    ada = world.claude(version=version, loop="plain", first=[subagent(hang()), arm()])
    ada.wake(reply := hang(then=say("Here is the audit.")), prompt="Audit the accounts.")
    assert "may not be the loop's" in refusal(ada, "end", "--yes")
    reply.release()
    ada.pane.wait_for("Here is the audit.")
    ada.wait_for_turn_end()

    ada.pane.type("!")
    ada.pane.wait_for("shell mode")
    ada.pane.run("sh", "-c", "until [ -e go ]; do sleep 0.2; done; touch finished")
    ada.pane.wait_for("Running")
    assert "may not be the loop's" in refusal(ada, "end", "--yes")
    (ada.cwd / "go").touch()
    eventually((ada.cwd / "finished").exists, "the command to finish")
