"""Past a limit on size, the command names the cause, and stays under a cap on memory."""

import json
import os
import resource
import subprocess

import pytest

from tests.builders import PROGRAM, Aspirations

MB = 1 << 20
CAP = 256 * MB


def capped(agent):
    done = subprocess.run(
        [PROGRAM, "status", "--json", "--home", agent.target],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
    )
    (only,) = json.loads(done.stdout)["agents"]
    return only["verdict"]["state"], " ".join(finding["summary"] for finding in only["findings"])


def test_a_marker_far_larger_than_memory(ada):
    ada.healthy()
    os.truncate(ada.home / "loop-mode.json", 20 * CAP)
    state, said = capped(ada)
    assert state == "sleeping"
    assert "larger than the limit" in said


@pytest.mark.parametrize("finished", [True, False])
def test_a_transcript_line_larger_than_memory(ada, finished):
    session = ada.healthy()
    os.truncate(session.path, CAP + 10 * MB)
    if finished:
        with session.path.open("ab") as file:
            file.write(b"\n")
        session.carried(-5)
    state, said = capped(ada)
    assert state == ("dead" if finished else "sleeping")
    assert "a line over the limit of 64 MB" in said


@pytest.mark.parametrize("values", [240_000, 900_000])
def test_yaml_that_is_small_on_disk_and_vast_in_memory(ada, values):
    Aspirations(ada).active(-30, -60).write("working-memory.yaml", f"[{'1,' * values}]")
    state, said = capped(ada)
    assert state == "working"
    assert ("over 250,000 values" in said) == (values > 250_000)
