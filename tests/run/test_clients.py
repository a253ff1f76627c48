"""Finding the sessions of a round's clients, which write their registry entries as the real one does."""

import json
import time
from pathlib import Path

import pytest

from console.loop.run.clients import ClientFinder

THROWAWAY = "6ce35291-14bd-4b17-a79b-c7f359983da8"
CONTINUED = "73c28351-b74c-4f81-87d6-b361f87e326c"


def entry_for(session):
    return json.dumps({"sessionId": session, "startedAt": time.time() * 1000})


def watch_for_a_while(finder):
    for _ in range(25):
        finder.watch()
        time.sleep(0.02)


@pytest.mark.parametrize("at_first", [None, THROWAWAY], ids=["empty", "another-session"])
def test_a_session_is_found_when_a_slow_client_rewrites_its_entry_and_soon_leaves(spawn, at_first):
    client = spawn(start_new_session=True)
    finder = ClientFinder(client.pid, time.time())
    entry = Path.home() / f".claude/sessions/{client.pid}.json"
    entry.parent.mkdir(parents=True)
    entry.write_text(entry_for(at_first) if at_first else "")
    watch_for_a_while(finder)

    entry.write_text(entry_for(CONTINUED))
    finder.watch()
    entry.unlink()
    finder.search()
    assert CONTINUED in [session.id for session in finder.found]
