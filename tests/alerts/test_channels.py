"""Alerts on their way through real commands, and through Apprise to loopback servers."""

import json
import socket
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from console.alerts.channels import channels
from console.alerts.fitting import Room, fitted
from console.alerts.outbox import Outbox
from console.host.background import run_once
from console.host.processes import Processes
from console.model.alerts import PendingAlert
from console.model.base import Refusal
from console.model.settings import AlertSettings
from console.views.alerts import alert_document
from console.views.alerts import test_document as trial_document
from tests.builders import eventually

QUESTION = "Shall I go on to prod?"


@pytest.fixture
def asker(ada):
    """The status of an agent that asked something, and then said much more."""
    ada.marker(at=-720)
    words = f"Done. {QUESTION}\n" + "- 本番のテーブル\n" * 100
    ada.session().looping(-1630, due=-730).fired(-730).ended(-720, words).live()
    return replace(ada.judged(), key="ada", name="ada")


def crowd(status, size):
    return [replace(status, key=f"agent-{number}", name=f"agent-{number}") for number in range(size)]


def received_by(server, address, document):
    """The texts that the service was given."""
    (send,) = channels(AlertSettings(notify=(address.format(f"127.0.0.1:{server.server_port}"),))).values()
    send(json.dumps(document), threading.Event())
    return [json.loads(each["body"])["text"] for each in server.heard]


@pytest.mark.parametrize(
    ("address", "size", "limit"),
    [("rocket://a/b@{}/?mode=webhook", 1, 1000), ("mmost://{}/token", 30, 4000)],
    ids=["one agent", "thirty agents"],
)
def test_a_long_alert_is_fitted_to_its_service_and_keeps_what_matters(server, asker, address, size, limit):
    document = alert_document("alert", crowd(asker, size), asker.verdict.since)
    assert len(document["text"].encode()) > limit
    (text,) = received_by(server, address, document)
    assert len(text.encode()) <= limit
    text = text.replace("\\", "")  # Markdown's escapes
    assert "agent-0" in text
    assert "dead (no-rearm)" in text
    assert QUESTION in text
    assert asker.verdict.advice[:20] in text


def test_an_address_that_asks_for_splitting_gets_the_whole_text(server, asker):
    document = alert_document("alert", crowd(asker, 10), asker.verdict.since)
    texts = received_by(server, "mmost://{}/token?overflow=split", document)
    assert len(texts) > 1
    assert "".join(texts).count("本") == document["text"].count("本")


def send_a_test_to(address):
    (send,) = channels(AlertSettings(notify=(address,))).values()
    send(json.dumps(trial_document(0)), threading.Event())


@pytest.mark.slow
def test_a_plain_web_address_is_posted_to_with_its_parameters(server):
    send_a_test_to(f"{server.url}/hooks/loops?token=a%2Bb&room=2")
    (request,) = server.heard
    assert request["path"] == "/hooks/loops?token=a%2Bb&room=2"
    assert "alerts reach you" in json.loads(request["body"])["message"]


@pytest.mark.slow
@pytest.mark.parametrize(("status", "cause"), [(401, "token or login"), (404, "nothing at that"), (500, "accept it")])
def test_a_rejected_send_says_why(server, status, cause):
    server.replies["/hook"] = (status, "")
    with pytest.raises(Refusal, match=cause):
        send_a_test_to(f"{server.url}/hook")


@pytest.mark.slow
def test_a_host_that_cannot_be_reached_is_not_said_to_have_refused():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(Refusal, match="no connection could be made"):
            send_a_test_to(f"ntfy://127.0.0.1:{deaf.getsockname()[1]}/loops?mode=private")


def test_a_text_message_has_who_what_and_the_question(asker):
    title, text = fitted(alert_document("alert", [asker], asker.verdict.since), Room(160, 0))
    assert title == "ada: dead (no-rearm)"
    assert QUESTION in text
    assert len(f"{title}\r\n{text}".encode()) <= 160


def test_a_short_alert_is_left_as_it_is(asker):
    document = alert_document("recovered", [asker], asker.verdict.since)
    assert fitted(document, Room(1000, 250)) == (document["title"], document["text"])


@given(
    st.text(min_size=1).map(lambda text: text * 20),
    st.lists(st.text().map(lambda text: text * 20)),
    st.builds(Room, st.integers(60, 2000), st.sampled_from([0, 20, 250]), st.booleans(), st.just(0)),
)
@pytest.mark.slow
def test_any_text_fits_any_room(title, lines, room):
    title, text = fitted({"event": "report", "title": title, "text": "\n".join(lines)}, room)
    shared = title if room.title_counts or not room.title else ""
    assert len((shared + text).encode()) <= room.body
    assert len(title.encode()) <= (room.title or room.body)


def news(event, written, channel):
    body = json.dumps({"event": event, "title": event, "text": event, "repeat": False, "agents": [{"name": "ada"}]})
    return PendingAlert(channel, written, body, ("ada",), recovery=event == "recovered")


def death_after_a_recovery_that_hangs(settings, monkeypatch, hangs):
    """Returns what is still to be sent once the death is through."""
    monkeypatch.setattr("console.alerts.outbox.PATIENCE", 0.5)
    outbox = Outbox(run_once, time.monotonic)
    outbox.channels = channels(settings)
    (channel,) = outbox.channels
    outbox.add(news("recovered", 1, channel))
    outbox.send()
    eventually(hangs)
    outbox.add(news("alert", 2, channel))
    eventually(lambda: outbox.send() or outbox.collect(3))
    return [json.loads(each.body)["event"] for each in outbox.pending]


def test_a_command_that_hangs_is_killed_before_later_news_goes(tmp_path, monkeypatch):
    pid = Path(tmp_path, "pid")
    script = f"grep -q recovered || exit 0; sleep 600 & echo $! > {pid}.new; mv {pid}.new {pid}; wait"
    left = death_after_a_recovery_that_hangs(AlertSettings(exec=("sh", "-c", script)), monkeypatch, pid.exists)
    eventually(lambda: Processes().start(int(pid.read_text())) is None)
    assert left == ["alert"]


@pytest.mark.slow
def test_apprise_hangs_up_before_later_news_goes(server, monkeypatch):
    heard = []

    def answer(request):
        title = json.loads(request.rfile.read(int(request.headers["Content-Length"])))["title"]
        heard.append(title)
        if title == "recovered":
            with closing(request.rfile):
                request.rfile.read()
            heard.append("hung up")
        request.send_response(200)
        request.end_headers()

    server.RequestHandlerClass.do_POST = answer
    settings = AlertSettings(notify=(f"json://127.0.0.1:{server.server_port}/?rto=600",))
    left = death_after_a_recovery_that_hangs(settings, monkeypatch, lambda: heard)
    assert heard == ["recovered", "hung up", "alert"]
    assert left == ["alert"]
