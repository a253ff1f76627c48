"""Against recordings of the real programs, where they lie beside the checkout. CI has them."""

import json
from pathlib import Path

import pytest

from tests.builders import install

RECORDINGS = Path(__file__).parents[2] / "shared/recordings"
pytestmark = pytest.mark.skipif(not RECORDINGS.is_dir(), reason="the recordings are not beside this checkout")


@pytest.mark.parametrize(
    ("dry", "real", "flags", "code", "said", "stored"),
    [
        ("once-dry-run-debt-up", "once-debt-heavy-up", [], 0, "debt_heavy applied for 12h", True),
        ("once-dry-run-debt-down", "once-debt-heavy-down", ["--dry-run"], 0, "would be applied", False),
        ("once-dry-run-healthy-down", "once-healthy-down", [], 0, "healthy", False),
        ("once-dry-run-debt-down", "once-mop-down", ["--mop"], 0, "removed 900 rows", True),
        ("once-dry-run-debt-up", "once-mop-up", ["--mop"], 1, "the mop did not run", True),
        ("once-fed-error-body", "once-fed-error-body", [], 1, "an error, not a debt report", False),
        *(
            (name, name, [], 1, "could not sense", False)
            for name in ("once-lock-held", "once-server-auth-on", "once-server-other-port", "once-store-corrupt")
        ),
    ],
)
def test_a_pass_through_the_recorded_steward(ada, monkeypatch, dry, real, flags, code, said, stored):
    install("playback.py", "engram")
    monkeypatch.setenv("DRY", f"{RECORDINGS}/steward/{dry}.json")
    monkeypatch.setenv("REAL", f"{RECORDINGS}/steward/{real}.json")
    done = ada.run("steward", "once", *flags)
    assert done.returncode == code
    assert said in done.stdout + done.stderr
    assert (ada.home / "loop-adjustment.json").exists() == stored


def test_the_hook_on_the_recorded_payloads(ada):
    ada.marker()
    stamps, blocks = [], []
    for row in (RECORDINGS / "claude-code/hook-payloads/hook-inputs.jsonl").read_text().splitlines():
        done = ada.run("loop", "hook", stdin=row.replace("/home/agent-ada", str(ada.login)))
        assert done.returncode == 0
        assert done.stderr == ""
        blocks.append(json.loads(done.stdout or "{}").get("decision") == "block")
        stamps.append((stamp := ada.home / "last-user-activity").exists())
        stamp.unlink(missing_ok=True)
    # A start; a person, and a turn that arms; a wake, and a turn that forgets; a person; an API error; the end.
    assert stamps == [n in (1, 5) for n in range(8)]
    assert blocks == [n == 4 for n in range(8)]
    assert len(list(ada.home.glob("sessions/*.json"))) == 1
