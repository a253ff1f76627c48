import json
import threading

import pytest

from console.host.files import Look
from console.judge.findings.steward import propose
from console.model.settings import StewardSettings
from console.model.steward import Debt
from console.sources import steward
from tests.builders import configure, eventually, install, tree

pytestmark = pytest.mark.slow

DEBT = "/api/hygiene/debt"
HEAVY = {"debt": {"deferred_evidence": 12000}, "pressure": {"should_trigger_mop": True}}


@pytest.mark.parametrize(
    ("debt", "regime", "drain", "cues"),
    [
        (Debt(99, 199, 799), "healthy", None, None),
        (Debt(100), "debt_heavy", 1000, 500),
        (Debt(0, 499), "debt_heavy", 1000, 500),
        (Debt(open_work=800), "debt_heavy", 1000, 500),
        (Debt(should_trigger_mop=True), "debt_heavy", 1000, 500),
        (Debt(1250, 500), "intake_heavy", 800, 500),
        (Debt(1251, 500), "debt_heavy", 1000, 500),
        (Debt(1999, 9000), "intake_heavy", 800, 2000),
        (Debt(99_000, 9000), "debt_heavy", 5000, 500),
    ],
)
def test_regimes_and_budgets_at_their_boundaries(debt, regime, drain, cues):
    proposal = propose(debt)
    assert proposal.regime == regime
    assert proposal.budgets.get("evidence_drain") == drain
    assert proposal.budgets.get("cue_hygiene") == cues


def once(ada, *more, report=None):
    return ada.run("steward", "once", "--json", *more, *(("--debt", "-") if report else ()), stdin=json.dumps(report))


def test_a_pass_stores_and_audits_and_the_next_needs_force(ada):
    assert once(ada, "--dry-run", report=HEAVY).returncode == 0
    assert list(ada.home.glob("loop-*")) == []
    assert json.loads(once(ada, report=HEAVY).stdout)["applied"] is True
    assert (
        ada.read("loop-adjustment.json")["budgets"]["evidence_drain"]
        == ada.read("loop-adjustments.jsonl")["budgets"]["evidence_drain"]
        == 3000
    )
    assert once(ada, report=HEAVY).returncode == 1
    assert once(ada, "--force", report=HEAVY).returncode == 0


def test_a_healthy_pass_leaves_no_file_yet_counts_as_a_pass(ada):
    assert once(ada, report={"deferred_evidence": 1}).returncode == 0
    assert list(ada.home.glob("loop-*")) == []
    assert ada.status()["steward"]["last_pass"] is not None
    assert once(ada, report=HEAVY).returncode == 1


@pytest.mark.parametrize(
    "report",
    [
        {"status": "error", "error": "x"},
        {"detail": "Not Found"},
        {"deferred_evidence": "12,000"},
        {"Deferred_Evidence": 900, "open_work": 0},
        [1],
    ],
)
def test_what_is_not_a_debt_report_is_refused_and_never_healthy(ada, report):
    done = once(ada, report=report)
    assert done.returncode == 1
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_debt_file_reads_the_same_however_it_was_saved(ada, tmp_path, encoding):
    (path := tmp_path / "debt.json").write_bytes(json.dumps(HEAVY, indent=1).replace("\n", "\r\n").encode(encoding))
    assert json.loads(once(ada, "--dry-run", "--debt", path).stdout)["debt_before"]["deferred_evidence"] == 12000


def test_a_failed_audit_line_takes_the_adjustment_back(ada):
    (ada.home / "loop-adjustments.jsonl").mkdir()
    before = tree(ada.home)
    assert once(ada, report=HEAVY).returncode == 1
    assert tree(ada.home) == before


def test_debt_over_http_is_sensed_applied_and_read_again(ada, server, tmp_path):
    (tmp_path / "token").write_text("t0ken\n")
    steward = f'url = "{server.url}", token_file = "{tmp_path}/token", dir = "~/other"'
    configure(f'[[agents]]\nhome = "{ada.home}"\nsteward = {{ {steward} }}')
    server.replies[DEBT] = (500, "Internal Server Error")
    refusal = once(ada)
    assert refusal.returncode == 1
    assert "token" in refusal.stderr
    assert server.url not in refusal.stderr
    server.replies[DEBT] = (200, HEAVY)
    assert json.loads(once(ada).stdout)["debt_after"]["deferred_evidence"] == 12000
    assert {(each["path"], each["token"]) for each in server.heard} == {(DEBT, "Bearer t0ken")}
    assert (ada.login / "other/loop-adjustment.json").exists()
    assert ada.status()["steward"]["active"] == "debt_heavy"


def test_apply_keeps_to_the_limits_and_clear_leaves_another_groups_alone(ada):
    def apply(**fields):
        return ada.run(
            "steward", "apply", "-", stdin=json.dumps({"regime": "debt_heavy", "reason": "backlog"} | fields)
        )

    assert [apply(**bad).returncode for bad in ({"reason": " "}, {"max_risk": "high"}, {"regime": "panic"})] == [
        1,
        1,
        1,
    ]
    assert apply(ttl_hours=500, budgets={"evidence_drain": 99999}, phase_boost=["prune", "nap"]).returncode == 0
    stored = ada.read("loop-adjustment.json")
    assert stored["ttl_hours"] == 48
    assert stored["budgets"] == {"evidence_drain": 5000}
    assert stored["phase_boost"] == ["prune"]
    assert ada.run("steward", "clear").returncode == 0
    assert not (ada.home / "loop-adjustment.json").exists()
    ada.write("loop-adjustment.json", stored | {"group_id": "work"})
    assert ada.run("steward", "clear").returncode == 0
    assert ada.read("loop-adjustment.json")["group_id"] == "work"


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Sets how the stand-in behaves, and returns a function that lists its calls."""
    install("engram.py", "engram")
    monkeypatch.setenv("STANDIN", str(tmp_path))

    def behave(**setup):
        (tmp_path / "setup.json").write_text(json.dumps({"debt": {"deferred_evidence": 900}} | setup))
        return lambda: [json.loads(row) for row in (tmp_path / "calls.jsonl").read_text().splitlines()]

    return behave


def test_the_real_program_is_fed_the_debt_with_no_stdin_and_no_stray_dotenv(ada, program):
    calls = program()
    ada.write(".env", "ENGRAM_MODE=lite\n")
    answer = json.loads(once(ada).stdout)
    assert answer["through"] == "engram"
    assert answer["applied"]
    assert ada.read("loop-adjustment.json")["regime"] == "debt_heavy"
    assert {(call["null_stdin"], call["cwd"], call["mode"]) for call in calls()} == {(True, "/", "lite")}
    assert all({"--help", "--dry-run", "--json"} & set(call["argv"]) for call in calls())


@pytest.mark.parametrize(
    ("setup", "said"), [({"debt": None}, "could not sense"), ({"crash": True}, "database is locked")]
)
def test_a_program_that_cannot_sense_never_stores_offline(ada, program, setup, said):
    program(**setup)
    ada.write("loop-adjustment.json", {"regime": "intake_heavy"})
    done = once(ada)
    assert done.returncode == 1
    assert said in done.stderr
    assert ada.read("loop-adjustment.json") == {"regime": "intake_heavy"}


def test_an_unrelated_program_of_that_name_is_not_used(ada, program):
    calls = program(unrelated=True)
    assert json.loads(once(ada, report=HEAVY).stdout)["through"] == "engram-console"
    assert len(calls()) == 1
    assert once(ada, "--mop", "--force", report=HEAVY).returncode == 1


def test_a_mops_real_outcome_is_read_from_the_reply(ada, program):
    program()
    assert json.loads(once(ada, "--mop").stdout)["mop"] == {"ran": True, "removed": 900}
    program(server_up=True)
    done = once(ada, "--mop", "--force")
    assert done.returncode == 1
    assert "the mop did not run" in done.stderr
    assert json.loads(done.stdout)["applied"]


def test_continuity_is_checked_only_when_asked_for_and_a_regression_offers_clear(ada, program):
    calls = program(recalls=False, keeps=True)
    once(ada)
    ada.run("steward", "apply", "-", stdin='{"regime": "debt_heavy", "reason": "x"}')
    assert [
        "--skip-continuity-check" in call["argv"] for call in calls() if {"apply", "continuity"} & set(call["argv"])
    ] == [True]
    assert "steward clear" in once(ada, "--force", "--continuity").stderr
    assert "left the adjustment in place" in ada.run("steward", "clear").stderr


@pytest.mark.parametrize(
    ("report", "debt"),
    [
        ({"deferred": 120, "cue_only": 7}, Debt(120, 7)),
        ({"debt": {"deferred_evidence": 0, "deferred": 120}}, Debt(120)),
        ({"cue_only_episodes": 3, "cue_only": 900}, Debt(0, 3)),
        ({"should_mop": True, "pressure": {"should_trigger_mop": False}}, Debt(should_trigger_mop=True)),
    ],
)
def test_a_short_name_counts_where_the_long_one_is_missing_or_zero(report, debt):
    assert steward.debt_in(report) == debt


def test_with_the_server_down_the_program_senses_and_mops(ada, program, server):
    program()
    configure(f'[[agents]]\nhome = "{ada.home}"\nsteward = {{ url = "{server.url}" }}')
    server.__exit__()
    assert json.loads(once(ada, "--mop").stdout)["mop"] == {"ran": True, "removed": 900}


def test_what_a_preview_sensed_is_kept(ada, program):
    program()
    once(ada, "--dry-run")
    kept = ada.status()["steward"]
    assert kept["sensed"] == "debt_heavy"
    assert kept["sensed_at"] is not None
    assert kept["last_pass"] is None


@pytest.mark.parametrize(("fault", "said"), [("hangs", "has not come back"), ("raises", "RuntimeError")])
def test_a_sensor_in_trouble_drops_its_last_good_reading(monkeypatch, fault, said):
    released, answers = threading.Event(), [json.dumps(HEAVY).encode()]

    def get(*_):
        if answers:
            return answers.pop()
        if fault == "hangs":
            released.wait()
        raise RuntimeError("broken")

    monkeypatch.setattr(steward.background, "note_failure", lambda *_: None)
    sensor = steward.Sensor(StewardSettings(url="http://steward.invalid"), get)
    eventually(lambda: sensor.read(Look(0))[0])
    monkeypatch.setattr(steward, "WEDGED_AFTER", 0)
    eventually(lambda: said in sensor.read(Look(100))[1])
    assert sensor.read(Look(100))[0] is None
    released.set()
