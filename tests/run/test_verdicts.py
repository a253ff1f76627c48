"""The present and the past of runs whose files are written by hand."""

import codecs
import json
import time
from pathlib import Path

import pytest

from console.config.settings import runs_folder
from console.demo.run_scribe import RunScribe
from console.fleet.operating.operator import Operator
from console.host.processes import Processes
from console.loop.run import logbook
from console.model.run import Leaving, RunPlan, command_failure
from console.model.session import ApiError, Fault
from console.sources import shelf
from console.sources.run import records
from console.sources.run.folder import Ask
from tests.builders import HOSTILE, PROGRAM, codes, configure, fleet_of, install, rulings, run, state_of

FAILURE = command_failure("it exited with status 2: no rule to make target")
OUTAGE = ApiError(Fault.OTHER, "API Error: 529 Overloaded")


class Story:
    """Each step takes its time in seconds from now, and returns the story."""

    def __init__(self, folder, spawn, every=600, **plan):
        self.now = time.time()
        self.folder = Path(runs_folder(), "tests")
        self._spawn = spawn
        self._at = 0
        self.scribe = RunScribe(str(self.folder), RunPlan(("make",), str(folder), every, **plan), self._clock)

    def _clock(self):
        return self.now + self._at

    def at(self, at):
        self._at = at
        return self.scribe

    def started(self, at):
        self.wrapper = self._spawn()
        self.at(at).started(self.wrapper.pid, Processes().start(self.wrapper.pid))
        return self

    def round(self, at, error=None):
        self.at(at).began()
        if error is None:
            self.at(at + 10).replied("Fixed one.", tokens=1000)
        self.at(at + 20).ended(error)
        return self

    def killed(self):
        self.wrapper.kill()
        self.wrapper.wait()
        return self

    def judged(self, now=time.time):
        with fleet_of(follow=False, now=now) as fleet:
            (only,) = fleet.statuses()
            return only

    def history(self):
        with fleet_of(follow=False) as fleet:
            return Operator(fleet).recall(fleet.statuses()[0]).history


@pytest.fixture
def story(tmp_path, spawn):
    return Story(tmp_path, spawn)


@pytest.mark.parametrize(
    ("error", "once", "three_times"),
    [
        (FAILURE, "late/round-failed", "stuck/round-failed"),
        (OUTAGE, "late/api-error", "stuck/api-error"),
        (ApiError(Fault.QUOTA, "You've hit your limit"), "late/usage-limit", "stuck/usage-limit"),
        (ApiError(Fault.AUTH, "Invalid API key"), "blocked/auth", "blocked/auth"),
        (ApiError(Fault.BILLING, "Credit balance is too low"), "blocked/billing", "blocked/billing"),
    ],
)
def test_failed_rounds_have_their_clients_own_cause(story, error, once, three_times):
    story.started(-300).round(-300, error)
    assert state_of(story.judged()) == once
    story.round(-200, error).round(-100, error)
    assert state_of(story.judged()) == three_times
    assert error.text in story.judged().verdict.summary


@pytest.mark.parametrize(("error", "state"), [(OUTAGE, "working"), (FAILURE, "stuck/round-failed")])
def test_an_answer_from_the_api_ends_an_outage_but_not_a_commands_failures(story, error, state):
    story.started(-400).round(-400, error).round(-300, error).round(-200, error)
    story.at(-100).began()
    assert story.judged().verdict.state == "stuck"
    story.at(-90).replied("Let me see.")
    assert state_of(story.judged()) == state


def test_a_silent_round_is_hung_unless_its_timeout_allows_it_so_long(story, tmp_path, spawn):
    story.started(-3000).at(-3000).began()
    assert state_of(story.judged()) == "stuck/hung-turn"
    Story(tmp_path, spawn, timeout=7200).started(-2900).at(-2900).began()
    assert state_of(story.judged()) == "working"


@pytest.mark.parametrize(("every", "state"), [(1, "runaway/spinning"), (2, "sleeping")])
def test_rounds_that_do_nothing_spin_only_where_no_pace_was_chosen(tmp_path, spawn, every, state):
    story = Story(tmp_path, spawn, every=every).started(-100)
    for at in range(-75, 1, 3):
        story.at(at - 1).began()
        story.at(at).replied("Nothing to do.")
        story.at(at).ended()
    assert state_of(story.judged(now=lambda: story.now)) == state


def test_a_wrapper_that_runs_and_begins_no_round_is_not_well(story):
    story.started(-2000).round(-2000)
    assert state_of(story.judged()) == "dead/wake-missed"


def test_a_run_whose_rounds_are_used_up_says_that_they_failed(story):
    story.started(-100).round(-100, FAILURE).at(-80).left(Leaving.RAN_OUT, "It has run its 1 round.")
    verdict = story.killed().judged().verdict
    assert verdict.state == "off"
    assert "Its last round failed" in verdict.summary


def test_a_run_in_trouble_does_not_get_well_by_running_out_of_time(story):
    story.started(-300).round(-300, FAILURE).round(-200, FAILURE).round(-100, FAILURE)
    story.at(-50).left(Leaving.RAN_OUT, "It has reached its end time.")
    assert state_of(story.killed().judged()) == "stuck/round-failed"
    assert "its run is over" in run("revive", "--yes").stderr
    assert "it is now off" in run("end", "--yes").stdout


def test_a_budget_counts_the_rounds_of_every_wrapper_of_the_run(story):
    story.started(-900).round(-900).round(-600).killed().started(-100).round(-100)
    configure("max_tokens = 3000\n")
    assert state_of(story.judged()) == "sleeping"
    configure("max_tokens = 2999\n")
    assert state_of(story.judged()) == "runaway/over-budget"
    configure("max_wakes = 2\n")
    assert state_of(story.judged()) == "runaway/over-budget"


def test_its_past_has_each_crash_and_each_spell_of_failures(story):
    story.started(-9000).round(-9000, FAILURE).round(-7780, FAILURE).round(-5360, FAILURE).round(-5000)
    story.killed().started(-3000).round(-3000).round(-2380).killed().started(-100).round(-100)
    history = story.history()
    deaths = [(round(each.began - story.now), round(each.ended - story.now)) for each in history.deaths]
    assert deaths == [(-4980, -3000), (-2360, -100)]
    assert {(each.cause, each.mended_by) for each in history.deaths} == {("process-gone", "revive")}
    assert [each.cause for each in history.holdups] == ["round-failed"]
    assert history.usage.wakes == 7
    assert history.usage.failed_wakes == 3
    assert history.usage.tokens.total == 4000


def test_the_time_between_two_runs_of_one_name_is_no_death(story):
    story.started(-9000).round(-9000).at(-8980).left(Leaving.RAN_OUT, "It has run its 1 round.")
    story.killed().started(-100).round(-100)
    assert story.history().troubles == []


def test_an_end_stands_though_the_wrapper_is_killed_before_it_can_obey(story):
    story.started(-100).at(-100).began()
    run("end", "--yes")
    assert state_of(story.killed().judged()) == "off"
    assert "its run is over" in run("revive", "--yes").stderr


def test_a_finished_run_is_not_read_again_until_it_is_started_again(story, monkeypatch):
    monkeypatch.setattr(shelf, "SETTLED", -1)
    story.started(-100).round(-100)
    run("end", "--yes")
    story.killed()
    with fleet_of(follow=False) as fleet:
        (finished,) = fleet.statuses()
        fleet.step()
        assert fleet.statuses()[0] is finished
        (story.folder / Ask.END).unlink()
        story.started(-5).at(-5).began()
        fleet.step()
        assert rulings(fleet) == {"tests": "working"}


def test_it_is_seen_and_ended_through_a_probe(story):
    story.started(-100).round(-100, FAILURE)
    install("ssh.py", "ssh")
    configure(f'discover = false\n[[agents]]\nhome = "{story.folder.parent}"\nhost = "build"\nprobe = ["{PROGRAM}"]')
    assert state_of(story.judged()) == "late/round-failed"
    story.killed()
    assert "it is now off" in run("end", "--yes").stdout


def test_doctor_says_when_it_stops_before_morning(tmp_path, spawn):
    Story(tmp_path, spawn, until=time.time() + 600).started(-100).round(-100)
    assert "as its --until says" in run("doctor", "--until", "8h").stdout


def test_its_activity_has_a_row_for_each_round(story):
    story.started(-900).round(-900, FAILURE).round(-100)
    with fleet_of(follow=False) as fleet:
        turns = Operator(fleet).recent_turns(fleet.statuses()[0], 10, 80).turns
    assert [(turn.words, turn.tokens) for turn in turns] == [(FAILURE.text, 0), ("Fixed one.", 1000)]


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("start.json", "", "empty"),
        ("start.json", '{"name": ', "not valid JSON"),
        ("start.json", '{"name": 7}', "Expected `str`"),
        ("log.jsonl", HOSTILE + "\n", "it holds no record of a run"),
    ],
)
def test_a_bad_file_is_named_and_costs_only_its_own_run(story, name, content, why):
    story.started(-100).round(-100)
    (story.folder.parent / "notes.txt").write_text("not a run")
    (story.folder / name).write_text(content)
    verdict = story.judged().verdict
    assert verdict.state == "unknown"
    assert f"{name} cannot be used: {why}" in verdict.summary
    assert run("triage").returncode != 2


def test_a_damaged_line_is_a_finding_and_the_rest_is_read(story):
    story.started(-100).round(-100)
    with (story.folder / "log.jsonl").open("a") as log:
        log.write('{"record": "planned", "at": "soon"}\n')
    assert state_of(story.judged()) == "sleeping"
    assert codes(story.judged()) == {"unreadable"}


def test_files_that_an_editor_has_saved_read_like_clean_ones(story):
    story.started(-100).round(-100, FAILURE)
    for path in story.folder.iterdir():
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert state_of(story.judged()) == "late/round-failed"
    assert codes(story.judged()) == set()


def test_a_run_that_is_deleted_while_dead_is_not_forgotten(story):
    story.started(-100).round(-100).killed().judged()
    story.folder.parent.rename(story.folder.parent.with_name("elsewhere"))
    with fleet_of(follow=False) as fleet:
        assert rulings(fleet) == {"tests": "unknown/unreadable"}


def test_a_log_that_has_grown_too_large_loses_its_older_half(story, monkeypatch):
    story.started(-6000)
    for at in range(-6000, 0, 100):
        story.round(at)
    story.killed()
    monkeypatch.setattr(logbook, "LARGEST_LOG", 1000)
    logbook.Logbook(str(story.folder)).trim()
    first, *_, last = map(records.decode, (story.folder / "log.jsonl").read_bytes().splitlines())
    assert 25 < first.round < 35
    assert last.at == story.now - 80
    assert json.loads(run("status", "--json").stdout)["agents"][0]["verdict"]["cause"] == "process-gone"
