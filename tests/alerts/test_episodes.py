"""When a trouble is alerted, and how its alert gets through."""

import pytest
from msgspec.structs import replace

from console.judge import alerts as rules
from console.model.memory import Memory, Try
from console.model.settings import AlertSettings
from console.model.verdict import State
from tests.alerts.bench import Bench, Channel, HangsError, down

DEAD = "ada: dead (no-rearm)"
RECOVERED = "ada: recovered"


class Night(Bench):
    """Reviews real agents at chosen times, as a watcher that has been running all along would."""

    def __init__(self, *agents, **settings):
        super().__init__(agents[0].now, AlertSettings(**settings))
        self.agents = list(agents)
        self.channel = self.channels["alerts.exec"]
        self.began = self.now
        self.step(
            self.now, [replace(each, verdict=replace(each.verdict, state=State.OFF)) for each in self._reports(0)]
        )

    def _reports(self, after, **options):
        return [
            replace(each.report(after=after, **options), key=each.login.name, name=each.login.name)
            for each in self.agents
        ]

    def at(self, after, **options):
        """The titles that the channel accepts at that time."""
        before = len(self.channel.accepted)
        self.step(self.began + after, self._reports(after, **options))
        return self.channel.titles()[before:]


@pytest.fixture
def wren(agents):
    return agents("wren")


def test_one_alert_after_the_hold_again_at_each_repeat_and_one_on_recovery(ada):
    session = ada.forgetful()
    night = Night(ada)
    assert night.at(0) == []
    assert night.at(119) == []
    assert night.at(120) == [DEAD]
    assert night.at(1919) == []
    assert night.at(1920) == ["ada: still dead (no-rearm)"]
    session.cycle(2000)
    assert night.at(2010) == []
    assert night.at(2040) == [RECOVERED]
    assert night.at(2041) == []


def test_a_trouble_that_passes_within_the_hold_is_never_sent(ada):
    session = ada.forgetful()
    night = Night(ada)
    night.at(0)
    session.cycle(50)
    assert night.at(60) == []
    assert night.at(300) == []


def test_a_change_of_cause_does_not_start_the_hold_again(ada):
    session = ada.forgetful()
    night = Night(ada)
    night.at(0)
    session.kill()
    assert night.at(100) == []
    assert night.at(120) == ["ada: dead (process-gone)"]


def test_a_brief_well_moment_does_not_start_the_hold_again(ada):
    session = ada.forgetful()
    night = Night(ada)
    night.at(0)
    session.cycle(90)
    night.at(100)
    session.kill()
    assert night.at(120) == ["ada: dead (process-gone)"]


def test_a_turn_that_a_notice_gives_a_dead_loop_is_no_recovery(ada):
    session = ada.forgetful()
    night = Night(ada)
    night.at(0)
    night.at(120)
    session.noticed(200).live("busy")
    assert night.at(201) == []
    assert night.at(260) == []
    session.ended(270).live()
    assert night.at(400) == []


def test_a_second_death_while_no_watcher_ran_is_alerted(ada):
    session = ada.forgetful()
    night = Night(ada, hold=0, repeat=0)
    assert night.at(0) == [DEAD]
    night.restart()
    session.cycle(10, every=100).fired(110).ended(111)
    assert night.at(200) == [DEAD]


def test_a_person_and_a_mute_each_hold_it_and_each_reason_is_logged_once(ada):
    ada.forgetful()
    ada.write("last-user-activity", str(ada.now))
    night = Night(ada)
    muted = Memory(muted_until=ada.now + 900)
    assert night.at(0) == []
    assert night.at(599) == []
    assert night.at(700, memory=muted) == []
    assert night.at(701, memory=muted) == []
    assert night.said == [f"held: ada: dead/no-rearm: {why}" for why in (rules.Quiet.PERSON, rules.Quiet.MUTED)]
    assert night.at(901, memory=muted) == [DEAD]


def test_unknown_alerts_after_five_minutes(ada):
    (ada.home / "loop-mode.json").mkdir()
    night = Night(ada)
    assert night.at(0) == []
    assert night.at(299) == []
    assert night.at(300) == ["ada: unknown (unreadable)"]


def test_agents_that_fall_to_one_cause_together_make_one_alert(ada, wren):
    first, second = ada.healthy(), wren.healthy()
    night = Night(ada, wren)
    first.kill()
    night.at(0)
    second.kill()
    night.at(60)
    assert night.at(120) == ["ada, wren: dead (process-gone)"]
    assert night.at(180) == []


def test_an_agent_that_vanishes_in_trouble_is_alerted_once_even_after_a_restart(ada):
    ada.forgetful()
    night = Night(ada)
    night.at(0)
    night.restart()
    night.agents.clear()
    assert night.at(60) == []
    assert night.at(120) == ["ada: unknown (no-evidence)"]
    assert "dead/no-rearm" in night.channel.accepted[0]["text"]
    assert night.at(5000) == []


@pytest.mark.parametrize("part", ["console.judge.alerts.quiet", "console.views.alerts.last_words"])
def test_a_report_that_our_code_fails_on_is_still_alerted_and_so_are_the_others(ada, wren, monkeypatch, part):
    def fail_on_ada(report, *_):
        if report.name == "ada" and report.seen.session:
            raise RuntimeError("injected")
        return ""

    monkeypatch.setattr("console.host.background._failures", {})
    monkeypatch.setattr(part, fail_on_ada)
    ada.forgetful()
    wren.forgetful()
    assert Night(ada, wren, hold=0).at(0) == ["ada, wren: dead (no-rearm)"]


@pytest.mark.parametrize("error", [down(None), HangsError()])
def test_an_alert_that_is_rejected_or_hangs_blocks_no_later_one(ada, wren, error):
    ada.forgetful()
    session = wren.healthy()
    night = Night(ada, wren, hold=0)
    night.channel.fault = lambda alert: error if alert["title"] == DEAD else None
    night.at(0)
    session.fired(3).ended(4)
    assert night.at(5) == ["wren: dead (no-rearm)"]
    night.channel.fault = lambda _: None
    assert night.at(100) + night.at(110) == [DEAD]


def test_after_an_outage_an_alert_comes_before_its_recovery(ada):
    session = ada.forgetful()
    night = Night(ada, hold=0)
    night.channel.fault = down
    for after in (0, 10, 20, 30, 50):
        night.at(after)
    night.channel.fault = lambda _: None
    session.cycle(51)
    assert night.at(55) == [DEAD, RECOVERED]


def test_a_rejected_recovery_is_dropped_once_a_later_alert_is_through(ada):
    session = ada.forgetful()
    night = Night(ada, hold=0)
    night.channel.fault = lambda alert: down(alert) if alert["event"] == "recovered" else None
    night.at(0)
    session.cycle(10, every=100)
    night.at(20)
    session.fired(110).ended(111)
    assert night.at(120) == [DEAD]
    night.channel.fault = lambda _: None
    assert night.at(1000) == []


def test_an_unsent_alert_follows_a_change_of_channel(ada):
    ada.forgetful()
    night = Night(ada, hold=0)
    night.channel.fault = down
    night.at(0)
    night.channel = Channel()
    night.outbox.channels = {"alerts.notify[1]": night.channel}
    assert night.at(1) == [DEAD]


@pytest.mark.parametrize("restarted", [False, True])
def test_a_clock_that_is_set_back_puts_no_alert_before_an_older_recovery(ada, restarted):
    session = ada.forgetful()
    night = Night(ada, hold=0)
    night.at(0)
    night.channel.fault = down
    session.cycle(10)
    night.at(500)
    if restarted:
        night.restart()
    session.fired(110).ended(111)
    night.at(120)
    night.channel.fault = lambda _: None
    night.at(1000)
    assert night.channel.titles()[-1] == DEAD


def test_a_resume_is_a_further_cause_only_if_no_wake_follows(ada):
    session = ada.healthy().kill()
    night = Night(ada, hold=1)
    night.at(0)
    assert night.at(5) == ["ada: dead (process-gone)"]
    session.live(began=10)
    assert night.at(15) + night.at(20) == []
    assert night.at(80) == ["ada: dead (wake-lost)"]


def test_the_watchers_own_resume_is_given_time_to_wake_the_loop(ada):
    session = ada.healthy().kill()
    night = Night(ada, hold=1)
    night.at(0)
    session.live(began=1)
    trying = Memory(tries=(Try(ada.now + 1, "under way"),))
    assert night.at(5, memory=trying) == []
    assert night.at(60, memory=trying) == ["ada: dead (wake-lost)"]
