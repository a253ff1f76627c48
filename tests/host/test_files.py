import json
import os

import pytest

from tests.builders import codes, not_root, state_of


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "empty"),
        (b"[]", "not a JSON object"),
        (b'{"topic": "x",}', "line 1"),
        (b'\xef\xbb\xbf{"topic": "x"}', "byte-order mark"),
        ('{"topic": "x"}'.encode("utf-16"), "UTF-16"),
        (b'{"topic": "caf\xe9"}', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * 5_000_000, "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_marker_that_engram_cannot_parse_still_declares_a_loop_and_the_cause_is_named(ada, content, why):
    ada.healthy()
    ada.write("loop-mode.json", content)
    status = ada.judged()
    assert state_of(status) == "sleeping"
    assert codes(status) == {"marker-invalid"}
    assert why in status.findings[0].summary


def test_crlf_and_other_spellings_of_a_date_read_the_same(ada):
    for spelling in ("2026-11-03T08:20:00Z", "2026-11-03 08:20:00", "2026-11-03T09:20+01:00", "20261103T082000Z"):
        ada.write("loop-mode.json", json.dumps({"activated": spelling}, indent=1).replace("\n", "\r\n"))
        assert ada.judged().seen.marker.activated == 1_793_694_000


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"end_at": "03/11/2026"}, "end_at"),
        ({"Cadence_Seconds": 60}, "Cadence_Seconds"),
        ({"pacer": "Monitor"}, "Monitor"),
        ({"waiting_on": "Bob"}, "waiting_on"),
    ],
)
def test_a_field_that_engram_would_ignore_is_named(ada, fields, why):
    ada.healthy()
    ada.marker(**fields)
    assert [why in finding.summary for finding in ada.judged().findings] == [True]


def test_an_override_that_engram_would_ignore_is_shown_as_ignored(ada):
    ada.write("presence-mode.json", {"mode": "User"})
    assert ada.judged().gate.mode == "auto"
    assert "exactly" in ada.judged().seen.presence.trouble


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink(path, path)])
def test_anything_but_a_file_in_the_markers_place_is_unknown(ada, make):
    make(ada.home / "loop-mode.json")
    assert state_of(ada.judged()) == "unknown/unreadable"


@not_root
def test_a_home_that_we_may_not_enter_is_unknown(ada):
    ada.home.chmod(0)
    assert state_of(ada.judged()) == "unknown/unreadable"
    ada.home.chmod(0o700)


def test_a_mistyped_home_is_unknown_and_not_off(ada):
    ada.target = ada.login
    assert state_of(ada.judged()) == "unknown/unreadable"
