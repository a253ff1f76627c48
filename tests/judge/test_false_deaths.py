"""Healthy loops that once read as dead, and dead ones that were not listed."""

import json
import os
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from console.model.cron import next_run
from console.model.session import Job
from tests.builders import state_of

LOOP = "/loop watch the build"
HOUR = 3600


def due(expression, after, zone=UTC):
    job = next_run(Job("j", expression, "", None, 0, recurring=True), after.timestamp(), zone)
    return datetime.fromtimestamp(job.due, UTC), timedelta(seconds=job.jitter)


@pytest.mark.parametrize(
    ("expression", "day"),
    [("0 9 */2 * 1", "12-31"), ("0 9 1-31 * 1", "01-04"), ("0 9 15 * 0-6", "01-15"), ("0 9 15 * 1", "01-04")],
)
def test_day_of_month_and_day_of_week_combine_as_in_the_client(expression, day):
    when, _ = due(expression, datetime(2026, 12, 29, 12, tzinfo=UTC))
    assert f"{when:%m-%d}" == day


def test_a_job_in_the_hour_that_repeats_is_not_due_in_the_past():
    second_pass = datetime(2026, 10, 25, 1, 10, tzinfo=UTC)
    when, slack = due("*/5 * * * *", second_pass, ZoneInfo("Europe/Paris"))
    assert when == second_pass + timedelta(minutes=5)
    assert when + slack >= datetime(2026, 10, 25, 2, tzinfo=UTC)


def daily_job_eight_hours_west(ada, **stated):
    ada.target = ada.client
    fired = -20 * HOUR - ada.now % 60
    there = datetime.fromtimestamp(ada.now + fired - 8 * HOUR, UTC)
    session = ada.session(began=fired - 700, in_engram=False).typed(fired - 600, "Do this daily.")
    session.cron(fired - 599, f"{there.minute} {there.hour} * * *", "triage", fired, **stated).ended(fired - 598)
    return session.fired(fired, "triage", "c1").ended(fired + 5), ada.now + fired + 24 * HOUR


@pytest.mark.parametrize("zone", ["PST8", "Etc/GMT+8"])
def test_a_job_runs_in_its_clients_zone(ada, spawn, zone):
    session, next_fire = daily_job_eight_hours_west(ada, nextFireAt=None)
    session.live(pid=spawn(env=os.environ | {"TZ": zone}).pid)
    assert state_of(ada.judged()) == "sleeping"
    assert ada.judged().wake.due == next_fire


def test_the_time_that_the_client_stated_shows_a_zone_that_its_process_does_not(ada):
    session, next_fire = daily_job_eight_hours_west(ada)
    session.live()
    assert state_of(ada.judged()) == "sleeping"
    assert ada.judged().wake.due == next_fire


def test_a_plain_loop_killed_in_mid_turn_while_nothing_watched_is_listed(ada):
    ada.target = ada.client
    session = ada.session(in_engram=False).looping(-1000, -100, LOOP).fired(-100, LOOP)
    session.call(-90, "Bash", {"command": "make"}).live("busy").kill()
    assert state_of(ada.judged()) == "dead/process-gone"


def test_a_plain_loop_whose_terminal_closed_while_nothing_watched_is_listed(ada):
    ada.target = ada.client
    ada.session(in_engram=False).looping(-1000, 500, LOOP).live().exit(-900)
    ada.session(in_engram=False).typed(-800, "Hello.").ended(-790).live().exit(-700)
    assert state_of(ada.judged()) == "dead/process-gone"


def keep_lines(session, count):
    session.path.write_bytes(b"".join(session.path.read_bytes().splitlines(keepends=True)[:count]))


@pytest.mark.parametrize("kind", ["marker", "plain"])
@pytest.mark.parametrize("lines", [3, 5, 9, 12])
def test_a_transcript_that_was_cut_since_the_last_command_is_not_believed(ada, kind, lines):
    if kind == "marker":
        ada.marker()
    else:
        ada.target = ada.client
    session = ada.session(in_engram=kind == "marker").typed(-200, "Hello.").ended(-199)
    session.looping(-190, -60, f"<loop-wake> {LOOP}").cycle(-60, prompt=f"<loop-wake> {LOOP}").live()
    assert ada.status()["verdict"]["state"] == "sleeping"
    keep_lines(session, lines)
    assert ada.status()["verdict"]["state"] == "unknown"
    session.looping(-10, 890).live()
    assert ada.status()["verdict"]["state"] == "sleeping"


def test_a_turn_with_no_end_beside_a_client_at_rest_is_no_proven_death(ada):
    ada.marker()
    session = ada.session().looping(-1000, -100).fired(-100).call(-99, "Read", {}, {}).arm(-98, 800).ended(-97).live()
    records = [json.loads(line) for line in session.path.read_bytes().splitlines()]
    keep_lines(session, len(records) - 4)
    assert state_of(ada.judged()) == "unknown/unreadable"
