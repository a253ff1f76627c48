"""Whenever a history is cut, what `status` would have said then is what the report says of that time."""

import itertools
import shutil
from typing import NamedTuple

from hypothesis import given
from hypothesis import strategies as st

from console.host.host import this_host
from console.judge.timeline import history
from console.model.action import Recount
from console.model.settings import Limits, Target
from console.probe.interface import JudgeInputs, Order
from console.probe.reader import HomeReader
from tests.builders import PROMPT, Agent

LOOP = "/loop watch the build"
BEGIN = -400_000
SETTLED = 15  # seconds after a record, by when no rule waits for another
NAMES = itertools.count()


class Turn(NamedTuple):
    gap: int
    opener: str
    deeds: list[str]
    length: int
    ending: str


TURNS = st.lists(
    st.builds(
        Turn,
        gap=st.sampled_from([60, 400, 900, 2500, 9000]),
        opener=st.sampled_from(["due", "due", "due", "person", "revive", "notice"]),
        deeds=st.lists(
            st.sampled_from(["arm", "arm", "arm", "stop", "fairy", "monitor", "command", "job"]), max_size=2
        ),
        length=st.sampled_from([1, 1, 100, 2500]),
        ending=st.sampled_from(["ended"] * 6 + ["outage", "key", "esc", "crash", "exit"]),
    ),
    min_size=1,
    max_size=7,
)


class Night:
    """Plays turns as a client would, and asks for the verdict between its records."""

    def __init__(self, agent, kind, limits, shares):
        self.agent, self.limits, self.shares = agent, limits, itertools.cycle(shares)
        self.prompt = PROMPT if kind == "marker" else LOOP
        self.at, self.due, self.job_due, self.tasks, self.runs = BEGIN, None, None, {}, True
        self.said = []  # each cut's time, and the verdict there
        if kind == "marker":
            agent.marker(at=BEGIN)
        else:
            agent.target = agent.client
        self.session = agent.session(began=BEGIN - 60, in_engram=kind == "marker").typed(BEGIN, self.prompt)
        self.arm()
        self.session.ended(BEGIN).live()
        self.reader = HomeReader(Target(str(agent.target)), this_host()._replace(now=lambda: agent.now + self.at))
        (seen,) = self.reader.look()
        self.member = seen.member

    def wait(self, seconds):
        until = self.at + seconds
        if seconds > 2 * SETTLED:
            self.at += SETTLED + int((seconds - 2 * SETTLED) * next(self.shares)) + 0.5
            verdict = self.reader.status(self.member, JudgeInputs(limits=self.limits)).verdict
            self.said.append((self.agent.now + self.at, verdict.state, verdict.cause))
        self.at = until

    def arm(self):
        self.due = self.at + 900
        self.session.arm(self.at, self.due, self.prompt)

    def begin(self, turn):
        session = self.session
        if turn.opener == "due" and self.due:
            self.wait(max(self.due - self.at, 1))
            self.due = None
            return session.fired(self.at, self.prompt)
        if turn.opener == "due" and self.job_due:
            self.wait(300 - (self.agent.now + self.at) % 300)
            return session.fired(self.at, PROMPT, "c1")
        self.wait(turn.gap)
        if not self.runs:
            self.runs = True
            session.live(began=self.at - 1)
        if turn.opener == "notice" and self.tasks:
            return session.notified(self.at, self.tasks.popitem()[0], "completed").noticed(self.at)
        return session.typed(self.at, PROMPT if turn.opener == "revive" else "How is it going?")

    def do(self, deed):
        session, name = self.session, self.session.scribe.fresh("t")
        if deed == "arm":
            self.arm()
        elif deed == "stop":
            self.due = None
            session.call(self.at, "ScheduleWakeup", {"stop": True}, {"scheduledFor": 0, "stopped": True})
        elif deed == "job":
            self.job_due = self.at + 300 - (self.agent.now + self.at) % 300
            session.cron(self.at, "*/5 * * * *", PROMPT, self.job_due)
        elif deed == "fairy":
            self.tasks[name] = session.fairy(self.at, name, name) and deed
        elif deed == "monitor":
            self.tasks[name] = session.monitor(self.at, name, name, "./bell") and deed
        else:
            self.tasks[name] = session.call(self.at, "Bash", {"description": name}, {"backgroundTaskId": name}) and deed

    def end(self, ending):
        session = self.session
        if ending == "outage":
            session.failed(self.at, "server_error", "529")
        elif ending == "key":
            session.failed(self.at, "authentication_failed", "Invalid API key")
        elif ending == "esc":
            self.due = None
            session.carried(self.at).user(self.at, "[Request interrupted by user]")
        elif ending != "crash":
            session.ended(self.at)
        session.live("busy" if "fairy" in self.tasks.values() else "shell" if self.tasks else "idle")
        if ending in ("crash", "exit"):
            session.kill() if ending == "crash" else session.exit(self.at + 1)
            self.due, self.job_due, self.tasks, self.runs = None, None, {}, False
            self.at += 60

    def play(self, turn):
        self.begin(turn).live("busy").call(self.at, "Bash", {"command": "make"})
        self.wait(turn.length)
        self.session.answered(self.at, {})
        for deed in turn.deeds:
            self.do(deed)
        self.end(turn.ending)

    def spans(self):
        self.play(Turn(900, "person", ["arm"], 1, "ended"))
        order = Order(self.member, Recount(0), JudgeInputs(limits=self.limits))
        return self.reader.perform(order, lambda _: None).history.recent


@given(
    TURNS,
    st.sampled_from(["marker", "plain"]),
    st.sampled_from([Limits(), Limits(grace=30, quiet_turn=300), Limits(grace=1200, quiet_turn=7200)]),
    st.lists(st.floats(0, 1), min_size=1, max_size=4),
)
def test_status_at_a_cut_is_the_reports_span_there(tmp_path, spawn, monkeypatch, turns, kind, limits, shares):
    monkeypatch.setattr(history, "RECENT", -2 * BEGIN)
    agent = Agent(tmp_path / str(next(NAMES)), spawn, now=1_800_000_000)
    night = Night(agent, kind, limits, shares)
    for turn in turns:
        night.play(turn)
    spans = night.spans()
    night.session.kill()
    shutil.rmtree(agent.login)
    for at, state, cause in night.said:
        (span,) = [each for each in spans if each.began <= at < each.ended]
        assert (span.state, span.cause) == (state, cause), f"{at - agent.now - BEGIN} s in"
