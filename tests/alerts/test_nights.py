"""A thousand random nights through the real alerter and outbox."""

import random
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import pytest
from msgspec.structs import replace

from console.judge.alerting import alerts as rules
from console.model.settings import AlertSettings
from console.model.times import parse_iso
from console.model.verdict import Cause, State
from tests.alerts.bench import Bench, HangsError, down

pytestmark = pytest.mark.slow

NIGHTS = 1000
LOOKS = 28
NAMES = ("ada", "wren")
WELL = [(State.SLEEPING, None), (State.WORKING, None), (State.LATE, Cause.WAKE_OVERDUE)]
LOST_LINK = (State.UNKNOWN, Cause.UNREACHABLE)
TROUBLES = [
    (State.DEAD, Cause.NO_REARM),
    (State.DEAD, Cause.PROCESS_GONE),
    (State.BLOCKED, Cause.PERMISSION),
    (State.STUCK, Cause.API_ERROR),
    LOST_LINK,
]
FAULTS = [
    lambda _: None,
    lambda _: None,
    down,
    lambda _: HangsError(),
    lambda alert: down(alert) if alert["event"] == "recovered" else None,
    lambda alert: down(alert) if alert["title"].startswith("ada") else None,
]


class Look(NamedTuple):
    at: int
    states: dict[str, State]


def next_condition(dice, condition):
    """Mostly it stays; a trouble is as likely to change its cause as to end."""
    roll = dice.random()
    if condition in WELL:
        return dice.choice(TROUBLES) if roll < 0.08 else dice.choice(WELL)
    if roll < 0.12:
        return dice.choice(WELL)
    return dice.choice(TROUBLES) if roll < 0.3 and condition != LOST_LINK else condition


def play(seed, sample):
    """Returns the bench after the night and a morning with working channels, and what was true at each look."""
    dice = random.Random(seed)
    settings = AlertSettings(hold=dice.choice([0, 30, 120, 120, 600]), repeat=dice.choice([0, 1800]))
    now = 1_800_000_000
    bench = Bench(now, settings, ["alerts.exec", "alerts.notify[1]"][: dice.randint(1, 2)])
    conditions = dict.fromkeys(NAMES, WELL[0])
    statuses = {}
    looks = []
    for _ in range(LOOKS):
        now += dice.choice([1, 5, 20, 60, 150])
        if dice.random() < 0.05:
            bench.restart()
        if dice.random() < 0.12:
            dice.choice(list(bench.channels.values())).fault = dice.choice(FAULTS)
        for name in NAMES:
            condition = next_condition(dice, conditions[name])
            if name not in statuses or condition != conditions[name]:
                verdict = replace(sample.verdict, state=condition[0], cause=condition[1], since=now)
                statuses[name] = replace(sample, key=name, name=name, verdict=verdict)
            conditions[name] = condition
        looks.append(Look(now, {name: state for name, (state, _) in conditions.items()}))
        bench.step(now, list(statuses.values()))
    for channel in bench.channels.values():
        channel.fault = FAULTS[0]
    for _ in range(3):
        now += 400
        bench.deliver(now)
    return bench, looks


def must_be_told(looks, name, hold):
    """For each unbroken trouble that outlasts its hold: when the agent was last soundly well, and when it outlasted."""
    began = well_since = None
    sound = 0
    needs_person = found = False
    for look in looks:
        state = look.states[name]
        if not state.troubled:
            began, needs_person, found = None, False, False
            well_since = (well_since or look.at) if state is State.SLEEPING else None
            if well_since and look.at - well_since >= 30:
                sound = look.at
            continue
        began = began or look.at
        well_since = None
        needs_person = needs_person or state.needs_person
        if not found and look.at - began >= max(hold if needs_person else max(hold, 300), 2):
            found = True
            yield sound, look.at


def check_order(news):
    """Of one agent, as it arrived. An alert that is still owed for another agent may repeat an earlier trouble."""
    for (one, one_at), (later, later_at) in combinations(news, 2):
        assert one_at <= later_at or one == later == "alert", "news came out of order"


def check(bench, looks):
    """Returns how many troubles had to be alerted."""
    truth = {look.at: look.states for look in looks}
    troubles = [(name, *span) for name in NAMES for span in must_be_told(looks, name, bench.settings.hold)]
    for channel in bench.channels.values():
        heard = [
            (each["event"], agent["name"], parse_iso(each["at"]))
            for each in channel.accepted
            for agent in each["agents"]
        ]
        firsts = [(each["title"], each["at"]) for each in channel.accepted if not each["repeat"]]
        assert max(Counter(firsts).values(), default=1) == 1, "an alert was sent twice"
        for name in NAMES:
            check_order([(event, at) for event, who, at in heard if who == name])
        for event, name, at in heard:
            assert truth[at][name].troubled or event == "recovered", "a well agent was alerted"
            assert not truth[at][name].troubled or event == "alert", "an agent in trouble was called recovered"
        for name, sound, outlasted in troubles:
            alerts = [at for event, who, at in heard if event == "alert" and who == name and sound < at]
            if channel.has_failed:  # a later alert may then have taken its place
                assert alerts, "a trouble was not alerted"
                continue
            alerts = [at for at in alerts if at <= outlasted]
            assert alerts, "a trouble was not alerted"
            recoveries = [at for event, who, at in heard if event == "recovered" and who == name]
            assert not any(max(alerts) < at <= outlasted for at in recoveries), "a trouble was not alerted again"
    return len(troubles)


def play_and_check(sample):
    troubles = 0
    for seed in range(NIGHTS):
        try:
            troubles += check(*play(seed, sample))
        except AssertionError as error:
            raise AssertionError(f"night {seed}: {error}") from None
    return troubles


@pytest.fixture
def sample(ada):
    ada.healthy()
    return ada.judged()


def test_every_trouble_that_outlasts_the_hold_is_alerted_and_no_well_agent_is(sample):
    assert play_and_check(sample) > NIGHTS / 2


def start_the_hold_at_each_cause(monkeypatch):
    follow = rules.follow

    def broken(*arguments, **options):
        episode = follow(*arguments, **options)
        return episode and replace(episode, noticed=max(episode.noticed, episode.changed))

    monkeypatch.setattr(rules, "follow", broken)


def never_retry(monkeypatch):
    monkeypatch.setattr("console.alerts.outbox.Outbox._failed", lambda self, each, _: self._deliveries.remove(each))


def lose_the_outbox_at_a_restart(monkeypatch):
    monkeypatch.setattr(
        "console.alerts.alerter.Alerter.adopt", lambda self, state: self.episodes.update(state.episodes)
    )


@pytest.mark.parametrize("break_rule", [start_the_hold_at_each_cause, never_retry, lose_the_outbox_at_a_restart])
def test_the_nights_notice_a_lost_alert(sample, monkeypatch, break_rule):
    break_rule(monkeypatch)
    with pytest.raises(AssertionError, match="a trouble was not alerted"):
        play_and_check(sample)


def test_the_nights_notice_a_false_alarm(sample, monkeypatch):
    monkeypatch.setattr("console.alerts.alerter.Alert", lambda _, agents: rules.Alert("alert", agents))
    with pytest.raises(AssertionError, match="a well agent was alerted"):
        play_and_check(sample)
