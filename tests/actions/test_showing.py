"""What the text of `answer --showing` must be, for each kind of dialog that the client draws."""

import json

import pytest

from console.actions.channels.terminal.showing import why_not_enough
from console.model.prompt import Prompt

RULE = "╌" * 40


def dialog(head, body, question="Do you want to proceed?"):
    return Prompt(f" {head}\n{RULE}\n {body}\n{RULE}\n {question}\n ❯ 1. Yes\n   2. No")


COMMAND = dialog("Bash command\n git push", "touch a && rm b")
MONITOR = dialog("Monitor\n git push", "tail -f log; rm b")
TWO_ROWS = dialog("Bash command", "│ echo a\n │ rm b")
WRITE = dialog("Create file\n src/a.py.sh", " 1 git push", "Do you want to create a.py.sh?")
OUTSIDE = dialog("Edit file\n ../bob/notes.txt", " 1 a", "Do you want to make this edit to notes.txt?")
FETCH = dialog(
    "Fetch\n Claude wants to fetch content from a.test.example", "url: http://a.test.example/x\n prompt: b.test"
)
READ = dialog("Read file", "Read(/etc/hosts.allow)")
MCP = dialog("Tool use\n db — Run Tool: (MCP)", 'sql: "drop table a"\n note: "select 1"')
QUESTION = Prompt("  Ask · Database\n  Which database?\n  ❯ 1. Prod")


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        (COMMAND, "touch a && rm b"),
        (MONITOR, "tail -f log; rm b"),
        (TWO_ROWS, "echo a\nrm b\n"),
        (WRITE, "src/a.py.sh"),
        (OUTSIDE, "../bob/notes.txt"),
        (WRITE, "create a.py.sh"),
        (FETCH, "a.test.example"),
        (FETCH, "http://a.test.example/x"),
        (READ, "/etc/hosts.allow"),
        (MCP, "db — Run"),
        (MCP, 'sql: "drop table a" note: "select 1"'),
        (QUESTION, "Which data"),
    ],
)
def test_a_text_that_names_the_call_is_enough(prompt, text):
    assert why_not_enough(prompt, text, "") == ""


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        (COMMAND, "git push"),
        (COMMAND, "touch a"),
        (COMMAND, "touch a && rmb"),
        (COMMAND, "Bash command"),
        (MONITOR, "git push"),
        (TWO_ROWS, "echo a rm b"),
        (WRITE, "git push"),
        (WRITE, "a.py"),
        (OUTSIDE, "notes.txt"),
        (dialog("A new tool\n git push", "rm b"), "git push"),
        (FETCH, "a.test"),
        (FETCH, "b.test"),
        (READ, "/etc/hosts"),
        (MCP, "select 1"),
        (Prompt(" Bash command\n   rm b\n   git push\n ❯ 1. Yes"), "git push"),
    ],
)
def test_a_part_or_the_agents_own_words_are_not_enough(prompt, text):
    assert why_not_enough(prompt, text, "") != ""


def test_the_transcript_tells_a_wrapped_row_from_a_line_of_its_own(tmp_path):
    call = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "echo a rm b"}}
    transcript = tmp_path / "session.jsonl"
    transcript.write_text(json.dumps({"type": "assistant", "message": {"content": [call]}}) + "\n")
    assert why_not_enough(TWO_ROWS, "echo a rm b", str(transcript)) == ""
    assert why_not_enough(TWO_ROWS, "echo a\nrm b", str(transcript)) != ""
