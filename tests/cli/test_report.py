"""`report`, from the agents' own files and the journal."""

import json
import time

import pytest

from console.fleet.operating.operator import Operator
from console.fleet.report import gather
from console.host import lines
from console.model.action import ReadRecord
from tests.builders import HOSTILE, PROMPT, Aspirations, configure, fleet_of, run

REPLY = 21_249  # tokens in each of the scribe's replies
HOUR = 3600


def document(agent, *arguments):
    done = agent.run("report", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def figures(agent, since=-24 * HOUR):
    (only,) = document(agent, "--since", agent.iso(since))["agents"]
    return only


def when(agent, at):
    return agent.iso(at)[:19] + "Z"


def deaths(agent, **options):
    return [(each["cause"], each["seconds"], each["mended_by"]) for each in figures(agent, **options)["deaths"]]


def revived(session, at, due):
    return session.typed(at, PROMPT).arm(at + 2, due).ended(at + 2)


def asleep_until_now(session, first):
    for at in range(first, 0, 900):
        session.cycle(at)
    return session.live()


def test_deaths_are_dated_named_and_agree_with_triage(ada):
    ada.marker()
    session = ada.session(began=-20000).looping(-18000, due=-17100).fired(-17100).ended(-17090)
    session.looping(-13485, due=-12600).fired(-12600).ended(-12590)
    asleep_until_now(revived(session, -12000, -11100), -11100)
    night, story = figures(ada), json.loads(ada.run("triage", "--json").stdout)
    assert [(each["at"], each["cause"], each["ended"], each["mended_by"]) for each in night["deaths"]] == [
        (when(ada, -17090), "no-rearm", when(ada, -13490), "person"),
        (when(ada, -12590), "no-rearm", when(ada, -12000), "revive"),
    ]
    assert night["dark_seconds"] == 3600 + 590 == story["track_record"]["dark_seconds"]
    assert night["wakes"] == 15 == story["track_record"]["wakes_fired"]
    assert 18000 - 4190 <= night["alive_seconds"] < 18000 - 4190 + 60
    assert night["complete"]


def answered_without_arming(agent, at):
    agent.marker(at=-3000)
    session = agent.session().looping(-2900, due=-2000).fired(-2000)
    return session.reply(at, {"type": "text", "text": "Done."}, "end_turn")


def test_a_slow_stop_hook_that_sends_the_turn_on_is_no_death(ada):
    session = answered_without_arming(ada, -1990).add(-1700, "system", subtype="informational", content="Still at it.")
    session.user(-300, "Stop hook feedback:\nTwo tests fail.", isMeta=True).arm(-290, due=600).ended(-289).live()
    assert deaths(ada) == []


@pytest.mark.parametrize("hooks_take", [0.5, 3, 300])
def test_a_death_is_dated_when_the_stop_hooks_have_ended_as_in_status(agents, hooks_take):
    ada = agents("ada", now=int(time.time()))
    answered_without_arming(ada, -1990.1).add(-1990.1 + hooks_take, "system", subtype="turn_duration").live()
    assert [each["at"] for each in figures(ada)["deaths"]] == [ada.status()["verdict"]["since"]]


def test_esc_in_a_slow_stop_hook_dates_the_death(ada):
    answered_without_arming(ada, -1990).user(-1000, [{"type": "text", "text": "[Request interrupted by user]"}]).live()
    assert [(each["at"], each["cause"]) for each in figures(ada)["deaths"]] == [(when(ada, -1000), "wake-cancelled")]


@pytest.mark.parametrize("has_summary", [False, True])
def test_a_turn_that_no_record_closes_is_a_death_until_the_next_one(ada, has_summary):
    session = answered_without_arming(ada, -1990)
    if has_summary:
        session.add(-1990, "system", subtype="stop_hook_summary", hookErrors=[])
    revived(session, -300, due=600).live()
    assert deaths(ada) == [("no-rearm", 1690, "revive")]


def test_a_death_that_lasts_counts_from_the_periods_start_until_now(ada):
    ada.forgetful(at=-5000)
    report = document(ada, "--since", "1h")
    (night,) = report["agents"]
    assert [(each["at"], each["ended"]) for each in night["deaths"]] == [(when(ada, -5000), None)]
    assert HOUR <= night["dark_seconds"] < HOUR + 60
    assert night["wakes"] == 0
    assert report["suggestions"][0]["evidence"] == "dead now (no-rearm)"


def test_a_death_across_the_periods_start_is_found_without_reading_the_old_history(ada, monkeypatch):
    ada.marker()
    session = ada.session(began=-400_000)
    for at in range(-300_000, -100_000, 900):
        session.fired(at).call(at + 1, "Read", {}, {"text": "x" * 40_000}).arm(at + 2, at + 900).ended(at + 2)
    session.fired(at + 900).ended(at + 905)
    for chat in range(-95_000, -94_000, 100):
        session.typed(chat, "x" * 40_000).ended(chat + 1)
    asleep_until_now(session.looping(-80_000, due=-79_100), -79_100)
    read, forwards = [], lines.forwards

    def counted(*arguments):
        for line in forwards(*arguments):
            read.append(len(line[2]))
            yield line

    with fleet_of(ada, follow=False) as fleet:
        monkeypatch.setattr(lines, "forwards", counted)
        (night,) = gather(fleet, fleet.statuses(), ada.now - 86_400).agents
    assert night.dark == 86_400 - 80_005
    assert night.usage.wakes == 88
    assert sum(read) < session.path.stat().st_size / 5


def test_only_a_wake_that_just_looked_around_did_nothing(ada):
    ada.marker()
    session = ada.session().looping(-5000, due=-4500)
    calls = [("Bash", {"command": "cat inbox"}), ("Bash", {"command": "make test"}), ("Edit", {}), ("CronList", {})]
    for at, (tool, given) in zip(range(-4500, -900, 900), calls, strict=True):
        session.fired(at).call(at + 1, tool, given, {}).arm(at + 2, at + 900).ended(at + 2)
    session.fired(-900).call(-899, "Bash", {"command": "gh pr list"}, {}).arm(-898, 900, noop=True).ended(-898).live()
    night = figures(ada)
    assert night["wakes"] == 5
    assert night["empty_wakes"] == 3
    assert night["tokens"]["empty_wakes"] == 9 * REPLY


def test_each_reply_counts_once_with_every_subagents(ada):
    ada.marker()
    session = ada.session().typed(-100, "Go.").call(-99, "Read", {}, {}, "m1").call(-98, "Read", {}, {}, "m1")
    session.arm(-97, 800).ended(-96).live()
    session.subagent(-50, "a1").subagent(-40, "a2", "workflows/wf_1").subagent(-30 * HOUR, "old")
    tokens = figures(ada)["tokens"]
    assert tokens["subagents"] == 2 * REPLY
    assert tokens["total"] == 5 * REPLY


@pytest.mark.parametrize("how", ["clear", "branch", "background"])
def test_the_past_spans_a_change_of_session_and_counts_no_copy(ada, how):
    ada.marker()
    old = ada.session().looping(-5000, due=-4100).fired(-4100).ended(-4090).looping(-2000, due=-1100)
    copies = [json.loads(line) for line in old.path.read_text().splitlines()]
    new = ada.session()
    if how == "clear":
        new.carried(-1998, wakeup={"scheduledFor": (ada.now - 1100) * 1000, "prompt": PROMPT})
        new.user(-1998, "<command-name>/clear</command-name>")
    else:
        mark = {"forkedFrom": {"sessionId": old.id}} if how == "branch" else {"sessionKind": "bg"}
        new.path.write_text("".join(json.dumps(each | mark) + "\n" for each in copies))
    if how == "background":
        old.add(-1998, "continued-in", continuedInSessionId=new.id)
    new.cycle(-1100).cycle(-200).live(**({"kind": "bg", "began": -1998} if how == "background" else {}))
    night, story = figures(ada), json.loads(ada.run("triage", "--json").stdout)
    assert [each["cause"] for each in night["deaths"]] == ["no-rearm"]
    assert night["wakes"] == 3 == story["track_record"]["wakes_fired"]
    assert night["tokens"]["total"] == 9 * REPLY
    with fleet_of(ada, follow=False) as fleet:
        assert Operator(fleet).ask(fleet.statuses()[0], ReadRecord(str(old.path), 0)).done


def test_a_client_that_was_resumed_had_died_with_its_wake(ada):
    ada.marker()
    session = ada.session().looping(-3000, due=-2100)
    revived(session, -500, 400).live(began=-510)
    assert deaths(ada) == [("process-gone", 2500, "revive")]


def test_an_engram_loop_taken_up_by_a_new_session_keeps_its_past(ada):
    ada.marker()
    ada.session().looping(-5000, due=-4100).cycle(-4100)
    ada.session(began=-1010).looping(-995, due=-100).cycle(-100).live()
    assert deaths(ada) == [("process-gone", 3098, "person")]
    assert figures(ada)["wakes"] == 2


def test_an_error_that_the_client_retries_holds_it_up_and_a_second_kills_it(ada):
    ada.marker()
    session = ada.session(began=-9000).looping(-8000, due=-7200).fired(-7200).failed(-7190, "server_error", "529")
    session.cycle(-5990).fired(-5090).failed(-5080, "server_error", "529")
    session.fired(-3880).failed(-3870, "server_error", "529").looping(-65, due=800).live()
    night = figures(ada)
    assert [(each["seconds"], each["mended_by"]) for each in night["holdups"]] == [
        (1200, "fallback"),
        (1210, "unknown"),
    ]
    assert deaths(ada) == [("api-error", 3800, "person")]
    assert night["failed_wakes"] == 3


def test_a_plain_cron_loop_is_alive_between_ticks_and_not_dead_once_it_ends(ada):
    ada.target = ada.client
    session = ada.session(in_engram=False).typed(-3001, "/loop 10m poll").cron(-3000, "*/10 * * * *", "poll", -2400)
    session.ended(-3000).fired(-2400, "poll", "c1").call(-2399, "CronDelete", {}, {"id": "c1"}).ended(-2398)
    session.typed(-101, "/loop 10m poll").cron(-100, "*/10 * * * *", "poll", 500, "c2").ended(-100).live()
    night = figures(ada)
    assert night["deaths"] == []
    assert 700 <= night["alive_seconds"] < 760


def test_the_journal_dates_a_crash_and_tells_auto_revive_from_revive(ada):
    ada.marker()
    session, clock = ada.session().looping(-3000, due=-2100).live(), [-2900]
    with fleet_of(ada, follow=False, now=lambda: ada.now + clock[0]) as fleet:
        session.kill()
        clock[0] = -2500
        fleet.step()
        fleet.journal.log(fleet.statuses()[0].key, "ada", ada.now - 520, "auto_revive: trying")
        revived(session, -500, 400).live(began=-510)
        clock[0] = -490
        fleet.step()
    assert deaths(ada) == [("process-gone", 2000, "auto_revive")]


def test_a_death_is_over_when_its_loop_is_ended(ada):
    ada.forgetful(at=-2000)
    assert ada.run("end", "--yes").returncode == 0
    (death,) = figures(ada)["deaths"]
    assert death["mended_by"] == "end"
    assert death["ended"] is not None


def test_a_loop_that_removes_its_own_marker_did_not_die(ada):
    ada.marker()
    session = ada.session().looping(-5000, due=-4100).fired(-4100)
    session.call(-4099, "Bash", {"command": "engram-console loop end"}, {}).ended(-4098).looping(-60, due=840).live()
    assert deaths(ada) == []


def test_it_begins_with_the_changes_that_would_help_most(ada):
    ada.marker()
    session = ada.session(began=-30000).looping(-20000, due=-19100).fired(-19100).ended(-19090)
    session.looping(-15000, due=-14100).fired(-14100).ended(-14090).looping(-12000, due=-11100)
    asleep_until_now(session, -11100)
    assert ada.run("report").stdout.partition("What would help most\n")[2].splitlines()[:3] == [
        "1. ada: died twice of no-rearm, dark for 1h42m; install the hooks, with engram-console setup.",
        "2. ada: 2 deaths waited 1h42m for a person; set auto_revive, with engram-console setup --auto-revive 3.",
        "3. ada: 15 of 15 wakes did nothing; try 30m between wakes, not 15m.",
    ]


def test_an_agent_that_cannot_be_seen_is_not_reported_as_fine(tmp_path):
    (night,) = json.loads(run("report", "--json", "--home", tmp_path / "gone").stdout)["agents"]
    assert not night["complete"]
    assert night["wakes"] is None
    said = run("report", "--home", tmp_path / "gone").stdout
    assert "cannot be seen" in said
    assert "no deaths" not in said


def test_an_aspirations_agent_says_what_its_files_cannot_tell(ada):
    Aspirations(ada).active(-9000, -9000)
    night = figures(ada)
    assert [each["cause"] for each in night["deaths"]] == ["silent"]
    assert night["tokens"]["total"] is None
    assert night["caveats"]


def test_a_death_that_only_the_journal_saw_is_counted(ada):
    aspirations = Aspirations(ada).active(-9000, -9000)
    ada.run("status")
    aspirations.active(0, 0)
    (death,) = figures(ada)["deaths"]
    assert death["cause"] == "silent"
    assert death["ended"] is not None


def test_money_is_shown_only_as_the_client_stated_it(ada):
    session = ada.healthy()
    assert "$" not in ada.run("report").stdout
    session.add(-30, "cost-state", totalCostUSD=1.5)
    assert "$1.50 for one whole session · read " in ada.run("report").stdout


def test_markdown_keeps_a_name_as_text(agents):
    agent = agents("ada", name=f"```{HOSTILE}")
    agent.forgetful()
    report = agent.run("report", "--markdown").stdout
    assert report.startswith("# Report")
    assert "````text" in report
    assert "\x1b" not in report


@pytest.mark.parametrize("since", ["yesterday-ish", "2999-01-01", "25:00", "0"])
def test_a_bad_since_is_wrong_usage(ada, since):
    done = ada.run("report", "--since", since)
    assert done.returncode == 2
    assert "--since" in done.stderr


def test_a_time_of_day_is_its_latest(ada):
    ada.healthy()
    soon = ada.now + 600
    since = document(ada, "--since", time.strftime("%H:%M:%S", time.gmtime(soon)))["since"]
    assert since == when(ada, 600 - 24 * HOUR)


def test_a_bad_daily_time_is_refused(ada):
    configure('[alerts]\ndaily_report = "8am"\n')
    assert '"08:00"' in ada.run("status").stderr


def test_a_plain_loop_that_only_a_monitor_paces_is_alive_while_on_call(ada):
    ada.target = ada.client
    session = ada.session(in_engram=False).typed(-610, "/loop watch").monitor(-605, "m1", "bell", "tail -f log")
    session.ended(-600).live("shell")
    assert figures(ada)["alive_seconds"] >= 600
