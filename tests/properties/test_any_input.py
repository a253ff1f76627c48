"""Whatever a file or a probe holds, nothing raises, and only text comes out."""

import json
import re
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from console.config.settings import checked
from console.demo.show import Show
from console.kinds.registry import judge
from console.model.action import Recall
from console.model.base import Refusal
from console.model.history import History
from console.model.memory import Memory
from console.model.settings import AgentSettings, Limits, Target
from console.model.times import LONGEST, parse_duration
from console.probe import protocol
from console.probe.interface import Order
from console.probe.reader import HomeReader
from console.sources.steward import parse_debt
from console.views import lanes, timeline, triage
from console.views.alerts import alert_document
from console.views.fleet import COLUMNS, status_line
from console.views.metrics import metrics_text
from console.views.tones import plain
from console.views.triage_document import triage_document
from tests.properties.strategies import VALUES, mutate
from widgets.drawing.fitting import packed, width_of
from widgets.parts.panels import panels_of

NOW = 1_793_694_000
NOT_TEXT = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@pytest.fixture(scope="module")
def show():
    """Homes of every kind, full of good files to spoil."""
    with Show(None, at=NOW) as running:
        running.advance(300)
        running.fleet.close()
        yield running


def everything_said(seen, history=None):
    """Judges an observation, and puts the report into every form that leaves the program."""
    report = msgspec.structs.replace(judge(seen, Memory(), AgentSettings(), Limits(), NOW + 300), name=seen.name)
    history = history or History()
    panels = [panel.fill(report, NOW) for panel in panels_of(report)]
    lines = [
        *(column.cell(report, NOW) for column in COLUMNS),
        *(row for each in panels for row in packed(each, 20, 9)),
    ]
    events = timeline.story(report, history)
    lines += lanes.draw(events, [], lanes.opening_window(events, NOW, NOW + 300), NOW, NOW + 300, 60)
    documents = (alert_document("alert", [report], NOW), triage_document(report, history))
    json.dumps(documents, allow_nan=False)
    said = (
        status_line([report]),
        triage.markdown(report, history, NOW),
        metrics_text([report], NOW, alerts_failing=False),
    )
    return "\n".join((*map(plain, lines), *said, documents[0]["text"]))


def spoiled(data, path, original):
    way = data.draw(st.sampled_from(["bytes", "cut", "fields", "fields", "fields"]))
    if way == "cut":
        return original[: data.draw(st.integers(0, len(original)))] + data.draw(st.binary(max_size=4))
    if way == "fields" and path.suffix == ".jsonl":
        rows = original.splitlines()
        return b"".join(
            row + b"\n"
            for row in (
                *rows[:-8],
                *(json.dumps(each).encode() for each in mutate(data, [*map(json.loads, rows[-8:])])),
            )
        )
    if way == "fields" and path.suffix in (".json", ".yaml"):
        return json.dumps(mutate(data, yaml.safe_load(original))).encode()
    return data.draw(st.binary(max_size=40) | VALUES.map(lambda value: json.dumps(value).encode()))


@pytest.mark.parametrize("name", ["moss", "finch", "alpha", "release-bot"])
@given(data=st.data())
@pytest.mark.slow
def test_any_bytes_in_any_file(show, name, data):
    home = next(player.settings.home for player in show.stage.players if player.name == name)
    files = sorted(path for path in Path(show.world.root, name).rglob("*") if path.is_file())
    path = data.draw(st.sampled_from(files + [path for path in files if path.suffix == ".jsonl"] * 3))
    original = path.read_bytes()
    try:
        path.write_bytes(spoiled(data, path, original))
        reader = HomeReader(Target(home, metered=True), show.world.host)
        for seen in reader.look():
            told = reader.perform(Order(seen.member, Recall()), lambda _: None)
            assert "engram-console failed" not in f"{seen.blind} {told.message}"
            assert not NOT_TEXT.search(everything_said(seen, told.history))
            assert protocol.decode(protocol.encode(protocol.Seen(home, (seen,)))).agents == (seen,)
    finally:
        path.write_bytes(original)


@given(data=st.data())
def test_any_line_from_a_probe(show, data):
    seen = data.draw(st.sampled_from([report.seen for report in show.fleet.statuses()]))
    line = json.dumps(mutate(data, json.loads(protocol.encode(protocol.Seen(seen.home, (seen,)))))).encode()
    message = None
    with suppress(ValueError):
        message = protocol.decode(data.draw(st.just(line) | st.binary(max_size=30)))
    for each in getattr(message, "agents", ()):
        assert not NOT_TEXT.search(everything_said(each))


@given(st.text(max_size=12) | st.text("0123456789dhms. -", max_size=14))
def test_any_duration(text):
    with suppress(ValueError):
        assert 0 <= parse_duration(text) <= LONGEST


@given(data=st.data())
def test_any_settings_or_debt_report(data):
    agent = {
        "home": "~",
        "expect": "08:00-09:00",
        "timezone": "UTC",
        "max_wakes": 1,
        "silence": ["expiring"],
        "steward": {"program": []},
    }
    document = mutate(
        data, {"keys": {"end": "x"}, "limits": {"grace": "5m"}, "alerts": {"exec": ["x"]}, "agents": [agent]}
    )
    with suppress(Refusal):
        assert checked(document, "config.toml").limits.grace >= 0
    report = mutate(data, {"debt": {"deferred_evidence": 1, "open_work": 2}, "pressure": {"should_trigger_mop": True}})
    with suppress(ValueError):
        assert parse_debt(json.dumps(report).encode()).deferred_evidence >= 0


@given(st.lists(st.text("ab 語\n", max_size=30), max_size=4), st.integers(2, 30), st.integers(1, 6))
def test_text_is_packed_within_its_box(texts, width, height):
    rows = packed([((words, "plain"),) for words in texts], width, height)
    assert len(rows) <= height
    assert all(width_of(row) <= width for row in rows) or len(rows) == height
