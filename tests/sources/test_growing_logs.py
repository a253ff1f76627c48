"""A look at a long rollout, diary, hook log or audit log reads only what was added."""

import json
import os

import pytest

from console.host.appended import Tail
from console.host.files import Look
from console.host.host import this_host
from console.kinds.registry import USUAL_KIND, kind_named, source_that_claims
from console.model.settings import Target
from tests.builders import Aspirations

THREAD = "0199aaaa-0000-7000-8000-000000000001"


def rollout(ada):
    ada.write("marketplace/plugins/engram/platform.json", {"platform": "codex"})
    ada.write("codex-wake/status.json", {"thread_id": THREAD})
    record = {"timestamp": ada.iso(-9), "type": "response_item", "payload": {"type": "reasoning"}}
    return ada.login / f".codex/sessions/2026/11/03/rollout-t-{THREAD}.jsonl", json.dumps(record)


def diary(ada):
    return Aspirations(ada).folder / "execution-diary.jsonl", json.dumps(
        {"entry_type": "finding", "content": "x" * 4000}
    )


def hook_log(ada):
    return Aspirations(ada).log, f"{ada.iso(-9)[:19]} BLOCK sid=another agent=beta"


def audit_log(ada):
    return ada.home / "loop-adjustments.jsonl", json.dumps({"event": "clear", "group_id": "default"})


@pytest.mark.parametrize("log", [rollout, diary, hook_log, audit_log])
def test_one_appended_record_costs_little(ada, log, monkeypatch):
    path, line = log(ada)
    ada.write(path, f"{line}\n" * (900_000 // len(line)))
    source_type = source_that_claims(str(ada.target)) or kind_named(USUAL_KIND).source
    source = source_type(Target(str(ada.target)), this_host())
    source.observe(Look(ada.now))
    with path.open("a") as file:
        print(line, file=file)
    pread, sizes = os.pread, []

    def counted(*arguments):
        data = pread(*arguments)
        sizes.append(len(data))
        return data

    monkeypatch.setattr(os, "pread", counted)
    source.observe(Look(ada.now))
    assert len(line) < sum(sizes) < 20_000


def test_a_tail_follows_a_log_that_grows_is_trimmed_and_goes(tmp_path):
    path, tail = tmp_path / "log", Tail(b"ours", 2)

    def after(text):
        path.write_text(text)
        return tail.read(Look(0), str(path))

    assert after("ours 1\ntheirs\nours 2\nours") == [b"ours 2", b"ours 1"]
    assert after("ours 1\ntheirs\nours 2\nours 3\n") == [b"ours 3", b"ours 2"]
    assert after("ours 4\n") == [b"ours 4"]
    assert after("ours 5\ntheirs\n") == [b"ours 5"]
    path.unlink()
    assert tail.read(Look(0), str(path)) == []
