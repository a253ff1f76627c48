"""Recent turns, and what a prompt asks."""

import os

import pytest

from console.demo.scribe import put
from console.host.host import this_host
from console.host.panes import Pane, Panes
from console.model.action import ReadTurns
from console.model.activity import Step
from console.model.base import Refusal
from console.model.settings import Target
from console.probe.reader import HomeReader
from console.sources.claude.screen.asking import TRIES, summary
from console.sources.claude.screen.pane import Screen
from console.sources.codex.reader import ROLLOUT
from console.sources.turn_log import TurnLog
from tests.builders import eventually
from tests.sources.test_claude_cost import counting

KEY = "sk-ant-api03-abcdefghijklmnop"
RULE, DASHES = "─" * 60, "╌" * 60
CHOICES = " ❯ 1. Yes\n   2. No\n"
PUSH = f"{RULE}\n Bash command\n Push it\n{DASHES}\n git push\n{DASHES}\n Do you want to proceed?\n{CHOICES}"
TWO_QUESTIONS = f"{RULE}\n  Ask  Prod   Staging   Submit\n  Migrate prod?\n{CHOICES}"


def reader_of(agent, host=None):
    reader = HomeReader(Target(str(agent.target)), host or this_host())
    reader.look()
    return reader


def turns(reader, rows=20, width=80):
    return reader.recent_turns("", ReadTurns(rows, width)).turns


def test_each_turn_has_its_opener_calls_and_outcome(ada):
    session = ada.healthy().typed(-50, "How is it going?").ended(-49, "Well.")
    session.fired(-40).call(-39, "Read", {"file_path": "/work/a.py"}, {}).ended(-38, "That is all.")
    session.typed(-30, "Go on.").failed(-29, "server_error", "API Error: 500")
    *_, asked, forgetful, failed = turns(reader_of(ada))
    assert asked.prompt == "How is it going?"
    assert asked.words == "Well."
    assert not asked.unarmed
    assert forgetful.origin == "wake"
    assert forgetful.calls == 1
    assert forgetful.tokens == 2 * (9 + 21_000 + 240)
    assert forgetful.unarmed
    assert forgetful.steps == ()
    assert failed.words == "API Error: 500"


def test_the_newest_turn_is_followed_step_by_step_and_masked(ada):
    session = ada.healthy().fired(-40).says(-39, f"I found {KEY}.").call(-38, "Edit", {"file_path": "/work/a.py"}, "no")
    session.call(-37, "Bash", {"description": "Deploy", "command": f"deploy {KEY}"})
    reader = reader_of(ada)
    said, edit = Step("I found [masked]."), Step("a.py", "Edit", failed=True)
    assert turns(reader)[-1].steps == (said, edit, Step("deploy [masked]", "Bash", open=True))
    session.answered(-30, {})
    assert turns(reader)[-1].steps[-1] == Step("deploy [masked]", "Bash")


def test_no_more_is_sent_than_fits(ada):
    session = ada.healthy()
    for at in range(-50, -20):
        session.cycle(at)
    session.fired(-10)
    for _ in range(40):
        session.call(-9, "Bash", {"command": "make " * 100}, {})
    found = turns(reader_of(ada), rows=9, width=30)
    assert len(found) + len(found[-1].steps) == 9
    assert found[-1].calls == 40
    assert max(len(step.text) for step in found[-1].steps) <= 30


def test_a_first_read_is_a_bounded_tail_and_a_refresh_costs_what_is_new(ada, monkeypatch):
    session = ada.healthy()
    for _ in range(100):
        session.fired(-50).call(-50, "Read", {}, {"text": "x" * 100_000}).arm(-50, 800).ended(-50)
        session.typed(-49, "And?").ended(-49)
    reader = reader_of(ada)
    read = counting(monkeypatch, "pread", len)
    turns(reader, rows=6)
    assert sum(read) < os.path.getsize(session.path) / 5
    read.clear()
    session.typed(-5, "Still there?")
    assert turns(reader, rows=6)[-1].prompt == "Still there?"
    assert sum(read) < 2000


def test_turns_from_before_clear_are_kept(ada):
    old = ada.healthy().typed(-50, "Before.").ended(-49).live()
    reader = reader_of(ada)
    old.clear(-30).typed(-20, "After.")
    reader.look()
    assert [turn.prompt for turn in turns(reader)][-2:] == ["Before.", "After."]


def test_a_transcript_that_has_gone_is_said_to_have(ada):
    session = ada.healthy()
    reader = reader_of(ada)
    session.path.unlink()
    assert "its transcript cannot be read" in reader.recent_turns("", ReadTurns(5, 80)).message


def test_a_codex_turn_counts_each_reply_once_and_names_a_patchs_files(ada):
    usage = {"last_token_usage": {"total_tokens": 700}, "total_token_usage": {"total_tokens": 9000}}
    patch = "*** Begin Patch\n*** Update File: src/a.py\n+x\n*** End Patch"
    path = ada.login / "rollout.jsonl"
    for kind, payload in (
        ("event_msg", {"type": "task_started"}),
        ("response_item", {"type": "custom_tool_call", "name": "apply_patch", "input": patch, "call_id": "1"}),
        ("event_msg", {"type": "token_count", "info": usage}),
        ("event_msg", {"type": "token_count", "info": usage}),
    ):
        put(str(path), {"timestamp": ada.iso(-5), "type": kind, "payload": payload}, ada.now, append=True)
    (turn,) = TurnLog(str(path), ROLLOUT).read(5)
    assert turn.tokens == 700
    assert turn.steps == (Step("src/a.py", "apply_patch", open=True),)


@pytest.mark.parametrize(
    ("drawn", "asks"),
    [
        (PUSH, "Bash git push"),
        (PUSH.replace("git push", "deploy\n   --prod"), "Bash deploy --prod"),
        (f"{RULE}\n Create file\n a.md\n{DASHES}\n  1 hi\n{DASHES}\n Create it?\n{CHOICES}", "Create file a.md"),
        (f"{RULE}\n  Ask · Branch\n  Which branch?\n  ❯ 1. main\n    2. dev\n", "Which branch?"),
        (TWO_QUESTIONS, "Migrate prod?"),
        (f"{RULE}\n Read file\n{DASHES}\n Read(/etc/hosts)\n{DASHES}\n Proceed?\n{CHOICES}", "Read /etc/hosts"),
        (PUSH.replace("command", "command · from the Plan agent"), "Bash git push (from the Plan agent)"),
        (f"  59 secret\n  60 words\n{DASHES}\n Do you want to create a.md?\n{CHOICES}", "Create a.md"),
        (f" │ the end of a script\n{DASHES}\n Do you want to proceed?\n{CHOICES}", ""),
    ],
)
def test_a_prompt_in_a_few_words(drawn, asks):
    assert summary(Screen(drawn).prompt) == asks


class Drawn(Panes):
    """Shows each screen in turn, and then the last for ever."""

    def __init__(self, *screens):
        self.screens, self.reads = screens, 0

    def find(self, pid):
        if not self.screens:
            raise Refusal("no tmux")
        return Pane("", "%1")

    def screen(self, pane):
        self.reads += 1
        return self.screens[min(self.reads, len(self.screens)) - 1]


def asks_after_looks(ada, panes):
    ada.healthy().live("waiting", waitingFor="permission prompt")
    reader = reader_of(ada, this_host()._replace(panes=panes))
    eventually(lambda: reader.look() and not reader.needs_reread)
    return reader.look()[0].clients[0].asks


def test_a_pane_is_read_until_its_dialog_is_drawn_and_then_no_more(ada):
    panes = Drawn("● Thinking", PUSH)
    assert asks_after_looks(ada, panes) == "Bash git push"
    assert panes.reads == 2


def test_the_next_of_several_questions_is_read_at_a_later_look(ada):
    ada.healthy().live("waiting", waitingFor="input needed")
    panes = Drawn(TWO_QUESTIONS, TWO_QUESTIONS.replace("prod?", "staging?"))
    reader = reader_of(ada, this_host()._replace(panes=panes))
    eventually(lambda: reader.look()[0].clients[0].asks == "Migrate staging?")


def test_a_dialog_that_we_do_not_know_is_given_up(ada):
    panes = Drawn("something new")
    assert asks_after_looks(ada, panes) == ""
    assert panes.reads == TRIES


def test_a_client_outside_tmux_asks_nothing_that_we_can_read(ada):
    assert asks_after_looks(ada, Drawn()) == ""
