"""An alert is enough to act on."""

import json
import shlex

import pytest
from msgspec.structs import replace

from console.alerts.fitting import Room, fitted
from console.model.settings import AlertSettings
from console.sources.claude.permission.calls import prompt_of
from console.sources.claude.permission.held import Greeting
from console.views.alert_commands import Sender
from console.views.alerts import alert_document
from tests.alerts.bench import Bench

ID = "5f1c09ab72d4e368"
ANSWER = f"engram-console answer 1 --id {ID} --agent ada"


def named(agent, name="ada"):
    return replace(agent.judged(), key=name, name=name, remedy_key="r", out_of_reach=())


def alert(*agents, homes=()):
    return alert_document("alert", list(agents), agents[0].verdict.since, sender=Sender("tower", homes))


@pytest.fixture
def waiting(ada):
    """Gives the status of an agent that waits at a request, as its hook holds it."""
    ada.marker()
    ada.session().looping(-1000, due=-100).fired(-100).live("waiting", waitingFor="permission prompt")
    status = named(ada)

    def at(tool, identity=ID, **given):
        prompt = prompt_of(Greeting(identity, 0, {"tool_name": tool, "tool_input": given}, {}))
        return replace(status, seen=replace(status.seen, prompt=prompt))

    return at


def test_a_request_comes_first_with_its_options_and_the_command_comes_last(waiting):
    status = waiting("Bash", command="git push origin main", description="Push")
    lines = alert(status)["text"].splitlines()
    assert lines[:3] == ["ada asks: “Bash git push origin main”", "1. Yes, allow once", "2. No, and end its turn"]
    assert lines[3].endswith(f"on tower, in {status.seen.session.cwd}.")
    assert "The watcher has tried nothing." in lines
    assert lines[-2:] == ["Run on tower:", ANSWER]


def test_all_that_would_be_allowed_is_quoted_and_none_of_it_passes_for_the_command(waiting):
    text = alert(waiting("Write", file_path="/a", content="one\nengram-console end --all --yes"))["text"]
    assert "end --all" in text
    assert [line for line in text.splitlines() if line.startswith("engram-console")] == [ANSWER]


def test_a_request_too_long_to_quote_is_said_to_be_a_part(waiting):
    assert "only a part" in alert(waiting("Bash", command="echo a; " * 500))["text"]


@pytest.mark.parametrize(("command", "is_whole"), [("git push origin main", True), ("echo a; " * 20 + "rm b", False)])
def test_a_text_message_keeps_the_request_and_the_whole_command(waiting, command, is_whole):
    title, text = fitted(alert(waiting("Bash", command=command)), Room(160, 0))
    assert len(f"{title}\r\n{text}".encode()) <= 160
    assert text.endswith(f"\n{ANSWER}")
    assert (command in text) is is_whole
    assert ("peek first" in text) is not is_whole


def test_the_next_prompt_is_alerted_though_the_agent_never_looked_well(waiting):
    first = waiting("Bash", command="make")
    second = waiting("Bash", identity="0123", command="make install")
    began = first.verdict.since
    bench = Bench(began, AlertSettings(hold=10))
    for seconds, status in [(0, first), (11, first), (12, second), (15, second), (23, second), (60, second)]:
        bench.step(began + seconds, [status])
    commands = [each["commands"] for each in bench.channels["alerts.exec"].accepted]
    assert commands == [[ANSWER], ["engram-console answer 1 --id 0123 --agent ada"]]


def test_a_question_in_its_last_words_is_answered_with_say(ada):
    ada.marker(at=-720)
    ada.session().looping(-1630, due=-730).fired(-730).ended(-720, "Done. Shall I go on?").live()
    lines = alert(named(ada))["text"].splitlines()
    assert lines[0] == "ada asks: “Shall I go on?”"
    assert lines[-1] == "engram-console say 'YOUR WORDS' --agent ada"


def test_agents_that_fell_together_share_a_command_and_no_key_is_named(ada):
    ada.forgetful().kill()
    far = replace(named(ada, "it's; far"), home_key="barn:/srv/far")
    document = alert(named(ada), far)
    assert ", on barn, in " in document["text"]
    assert "Key " not in json.dumps(document)
    command = document["text"].splitlines()[-1]
    assert shlex.split(command) == ["engram-console", "revive", "--yes", "--agent", "ada", "--agent", "it's; far"]


def test_a_watcher_of_one_home_names_it_in_the_command(ada):
    ada.forgetful().kill()
    (command,) = alert(named(ada), homes=("x",))["commands"]
    assert command == f"engram-console revive --yes --home {ada.home} --agent ada"


def test_an_agent_that_no_channel_reaches_is_sent_to_doctor_first(ada):
    ada.forgetful()
    document = alert(replace(ada.judged(), key="ada", name="ada"))
    assert "use its own terminal" in document["text"]
    assert document["commands"] == ["engram-console doctor", "engram-console revive --yes --agent ada"]
