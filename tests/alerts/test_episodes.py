"""When a trouble is alerted, and how its alert gets through."""

import pytest
from msgspec.structs import replace

from console.alerts.alerter import Mending
from console.model.check_in import CHECK_IN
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
            replace(each.judged(after=after, **options), key=each.login.name, name=each.login.name)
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
    night.restart()
    assert night.at(300) == []


def test_a_second_death_between_two_looks_is_alerted(ada):
    session = ada.forgetful()
    night = Night(ada, hold=0, repeat=0)
    night.at(0)
    session.cycle(10, every=100).fired(110).ended(111)
    assert night.at(200) == [DEAD]
    assert night.at(300) == []


def test_a_second_prompt_during_a_pause_is_alerted_though_nothing_was_armed(ada):
    session = ada.healthy().fired(-20).live("waiting", waitingFor="permission prompt")
    night = Night(ada, hold=0, repeat=0)
    assert night.at(0) == ["ada: blocked (permission)"]
    night.alerter.lose_track(["ada"])
    session.reply(100, {"type": "text", "text": "Next."}, "tool_use").live("waiting", waitingFor="permission prompt")
    assert night.at(200) == ["ada: blocked (permission)"]


def test_a_recovery_follows_even_if_a_second_death_passes_within_its_hold(ada):
    session = ada.forgetful()
    night = Night(ada)
    night.at(0)
    night.at(120)
    night.restart()
    session.cycle(130, every=100).fired(230).ended(231)
    assert night.at(250) == []
    session.cycle(260)
    assert night.at(270) + night.at(300) == [RECOVERED]


def test_a_held_alert_says_when_auto_revive_will_try(ada):
    ada.forgetful()
    night = Night(ada, hold=120)
    night.mending = Mending(["auto_revive tries at 02:00"], will_try=True)
    assert night.at(0) == []
    assert "auto_revive tries at 02:00" in night.said[-1]


def test_it_is_news_when_auto_revive_stops_trying(ada):
    ada.forgetful()
    night = Night(ada, hold=0, repeat=0)
    night.mending = Mending(["auto_revive is about to try"], will_try=True)
    assert night.at(0) + night.at(10) == [DEAD]
    night.mending = Mending(["auto_revive leaves it to you"])
    assert night.at(20) + night.at(30) + night.at(40) == [DEAD]
    assert "leaves it to you" in night.channel.accepted[-1]["text"]


def alert_after(agent):
    night = Night(agent, hold=0)
    night.at(0)
    night.at(5)
    (alert,) = night.channel.accepted
    return alert


def test_an_alert_has_the_question_that_a_long_list_followed(ada):
    ada.marker(at=-720)
    words = "Done. Shall I go on to prod?\n" + "- a table that it would touch\n" * 50
    ada.session().looping(-1630, due=-730).fired(-730).ended(-720, words).live()
    alert = alert_after(ada)
    assert "Shall I go on to prod?" in alert["text"]
    assert alert["agents"][0]["question"] == "Shall I go on to prod?"


def test_an_alert_has_the_end_of_long_last_words(ada):
    ada.marker(at=-720)
    words = "Here is the summary. " * 100 + "Antworte mit Ja."
    ada.session().looping(-1630, due=-730).fired(-730).ended(-720, words).live()
    assert "Antworte mit Ja." in alert_after(ada)["text"]


def test_an_alert_has_what_the_agent_said_to_the_check_in_and_before_it(ada):
    ada.forgetful().typed(-100, CHECK_IN).ended(-90, "I wait for the release manager.").live()
    text = alert_after(ada)["text"]
    assert "Back soon." in text
    assert "I wait for the release manager." in text


def test_an_alert_has_the_words_before_a_turn_that_said_nothing(ada):
    ada.marker()
    ada.session().typed(-1000, "Go.").arm(-999, -100).ended(-998, "PR 41 is next.").fired(-100).live("busy").kill()
    assert "PR 41 is next." in alert_after(ada)["text"]


def test_a_persons_message_only_starts_the_hold_again(ada):
    session = ada.forgetful()
    night = Night(ada)
    night.at(0)
    session.typed(60, "Good night.").ended(61).live()
    assert night.at(179) == []
    assert night.said[-1] == "held: ada: dead/no-rearm: a person has just typed to it"
    assert night.at(180) == [DEAD]


def test_a_message_to_another_session_of_its_home_holds_nothing(ada):
    ada.forgetful()
    night = Night(ada)
    night.at(0)
    ada.write("last-user-activity", str(ada.now + 100))
    assert night.at(120) == [DEAD]


def test_a_mute_holds_it_and_the_reason_is_logged_once(ada):
    ada.forgetful()
    night = Night(ada)
    muted = Memory(muted_until=ada.now + 900)
    assert night.at(0, memory=muted) + night.at(701, memory=muted) == []
    assert night.said == ["held: ada: dead/no-rearm: its alerts are muted"]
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


@pytest.mark.parametrize("part", ["console.judge.alerting.alerts.is_muted", "console.views.alerts.last_words"])
def test_a_report_that_our_code_fails_on_is_still_alerted_and_so_are_the_others(ada, wren, monkeypatch, part):
    def fail_on_ada(status, *_):
        if status.name == "ada" and status.seen.session:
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


def test_a_recovery_that_hangs_is_stopped_by_the_next_death_which_is_then_told_once_more(ada):
    session = ada.forgetful()
    night = Night(ada, hold=0)
    night.at(0)
    night.channel.fault = lambda alert: HangsError() if alert["event"] == "recovered" else None
    session.cycle(10, every=10)
    night.at(15)
    session.fired(20).ended(21)
    assert night.at(30) == [DEAD]
    night.channel.fault = lambda _: None
    assert night.at(100) + night.at(1000) == [DEAD]
    assert night.channel.accepted[-1]["repeat"]


def test_a_recovery_waits_for_an_alert_that_hangs(ada):
    session = ada.forgetful()
    night = Night(ada, hold=0)
    night.channel.fault = lambda _: HangsError()
    night.at(0)
    night.channel.fault = lambda _: None
    session.cycle(10)
    assert night.at(20) == []
    assert night.at(70) + night.at(80) == [DEAD, RECOVERED]


def test_one_agents_new_death_does_not_cost_another_its_recovery(ada, wren):
    first, second = ada.forgetful(), wren.forgetful()
    night = Night(ada, wren, hold=0)
    night.at(0)
    night.channel.fault = lambda alert: down(alert) if alert["event"] == "recovered" else None
    first.cycle(10, every=100)
    second.cycle(10)
    night.at(20)
    first.fired(110).ended(111)
    assert night.at(120) == [DEAD]
    night.channel.fault = lambda _: None
    assert night.at(500) == ["wren: recovered"]
    assert night.channel.accepted[-1]["text"] == "wren is sleeping."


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
