"""How the PermissionRequest hook learns that its dialog has closed, while others are queued behind it."""

import json

import pytest

from console.model.times import iso
from console.sources.claude.permission.request import Dialog

ASKED_AT = 1_800_000_000


@pytest.fixture
def write(tmp_path):
    def written(seconds, **block):
        record = {"timestamp": iso(ASKED_AT + seconds), "message": {"content": [block]}}
        with open(tmp_path / "one.jsonl", "a") as transcript:
            print(json.dumps(record), file=transcript)

    return written


def dialog_for(tmp_path, **given):
    entry = {"status": "waiting", "statusUpdatedAt": 1}
    (tmp_path / "entry.json").write_text(json.dumps(entry))
    request = {"tool_name": "Read", "tool_input": given, "cwd": "/work", "transcript_path": f"{tmp_path}/one.jsonl"}
    return Dialog(request, f"{tmp_path}/entry.json", entry, ASKED_AT)


@pytest.mark.parametrize(
    "as_written",
    [{"file_path": "/etc/hosts", "limit": 3}, {"file_path": "../etc/hosts", "limit": "3"}, {"file_path": "/etc/hosts"}],
    ids=["the same", "tidied by the client", "changed by another hook"],
)
def test_only_the_result_of_its_own_call_closes_it(tmp_path, write, as_written):
    write(-9, type="tool_use", id="old", name="Read", input={"file_path": "/etc/hosts", "limit": 3})
    write(-8, type="tool_result", tool_use_id="old")
    write(-1, type="tool_use", id="other", name="Read", input={"file_path": "/etc/group", "limit": 3})
    write(-1, type="tool_use", id="own", name="Read", input=as_written)
    dialog = dialog_for(tmp_path, file_path="/etc/hosts", limit=3)
    write(1, type="tool_result", tool_use_id="other")
    assert not dialog.has_closed()
    write(2, type="tool_result", tool_use_id="own")
    assert dialog.has_closed()
