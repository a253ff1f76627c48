"""A look costs what is new. These count bytes and calls, never time."""

import os
import uuid

import pytest

from console.host.host import this_host
from console.model.settings import Target
from console.probe.reader import HomeReader


def counting(monkeypatch, name, measure):
    """Adds up a measure of what a function of `os` returns."""
    amounts, real = [], getattr(os, name)

    def counted(*arguments, **options):
        result = real(*arguments, **options)
        amounts.append(measure(result))
        return result

    monkeypatch.setattr(os, name, counted)
    return amounts


@pytest.mark.parametrize("kind", ["engram", "plain"])
@pytest.mark.parametrize("metered", [False, True])
def test_one_more_record_costs_little_whatever_came_before(ada, monkeypatch, kind, metered):
    ada.marker(activated=ada.iso(-90_000))
    old = ada.session(began=-90_000).typed(-89_000, "Go.").fairy(-88_999, "a1", "reviewer")
    for at in range(-80_000, -2000, 2000):
        old.cycle(at).call(at + 3, "Read", {}, {"text": "x" * 20_000}).subagent(at, "a1").subagent(at, f"b{at}")
    session = old.live().clear(-1000).cycle(-60).live("busy")
    reader = HomeReader(Target(str(ada.home if kind == "engram" else ada.client), metered), this_host())
    reader.look()
    read = counting(monkeypatch, "pread", len)
    session.typed(-5, "Hello.")
    old.subagent(-4, "a1")
    (seen,) = reader.look()
    assert seen.session.tasks[0].active_at == ada.now - 4
    assert sum(read) < 20_000


def test_stale_entries_and_other_projects_are_not_gone_through_again(ada, monkeypatch):
    session = ada.session(in_engram=False).looping(-60, 840).live()
    for number in range(50):
        (ada.client / f"projects/-p{number}").mkdir()
        entry = {"sessionId": str(uuid.uuid4()), "procStart": "1", "startedAt": (ada.now - 600) * 1000}
        ada.write(ada.client / f"sessions/{3_000_000 + number}.json", entry)
    reader = HomeReader(Target(str(ada.client)), this_host())
    reader.look()
    searched, files_read = counting(monkeypatch, "access", lambda _: 1), counting(monkeypatch, "read", lambda _: 1)
    session.typed(-5, "Hello.")
    assert reader.look()[0].session.turn.started == ada.now - 5
    assert sum(searched) == 0
    assert sum(files_read) < 10


def test_a_budget_counts_each_reply_of_a_subagent_once(ada):
    session = ada.healthy()
    alone = ada.judged(max_tokens=10**9).seen.session.spend.tokens
    session.subagent(-50, "a1").subagent(-50, "a1").subagent(-40, "a2", "workflows/wf_1").subagent(-9000, "old")
    assert ada.judged(max_tokens=10**9).seen.session.spend.tokens == alone + 2 * 21_249
