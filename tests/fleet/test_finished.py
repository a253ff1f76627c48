"""A finished loop is not read again, and leaves the list a week after its client."""

import pytest
from msgspec.structs import replace

from console.host.host import this_host
from console.model.settings import Target
from console.model.times import DAY
from console.probe.reader import HomeReader
from console.sources import shelf
from tests.builders import fleet_of, rulings


@pytest.fixture
def login(ada, monkeypatch):
    monkeypatch.setattr(shelf, "SETTLED", -1)
    ada.target = ada.client
    return ada


@pytest.fixture
def loop(login):
    return login.session(in_engram=False).looping(-600, due=600).live()


def finish(session, at):
    return session.call(at, "ScheduleWakeup", {"stop": True}, {"stopped": True}).ended(at)


def states(fleet):
    fleet.step()
    return list(rulings(fleet).values())


def test_it_is_read_again_only_when_its_transcript_changes(login, loop):
    reader = HomeReader(Target(str(login.target)), this_host())
    reader.look()
    finish(loop, -300).exit(-200)
    reader.look()
    (first,) = reader.agents
    reader.look()
    assert reader.agents[0].session is first.session
    assert not any("subagents" in folder for folder in reader.last_look.watched)
    loop.typed(-100, "One more thing.").ended(-90)
    (changed,) = reader.look()
    assert changed.session.last_at > first.session.last_at


def test_a_client_that_takes_it_up_is_seen_before_it_writes(login, loop):
    with fleet_of(login, follow=False) as fleet:
        finish(loop, -300).exit(-200)
        assert states(fleet) == ["off"]
        loop.live(began=-100)
        fleet.step()
        assert fleet.statuses()[0].client.pid == loop.process.pid
        loop.looping(-50, due=600).live()
        assert states(fleet) == ["sleeping"]


@pytest.mark.parametrize("goes", ["exits", "crashes"])
@pytest.mark.parametrize("ended_by", ["itself", "the operator"])
def test_it_leaves_a_week_after_its_client(login, loop, ended_by, goes):
    day = 0
    with fleet_of(login, follow=False, now=lambda: login.now + day * DAY) as fleet:
        if ended_by == "itself":
            finish(loop, -300).live()
        else:
            loop.fired(-250).ended(-240).live()
            fleet.store(fleet.statuses()[0].key, lambda memory: replace(memory, stopped_at=login.now - 200))
        day = 10
        assert states(fleet) == ["off"]
        if goes == "exits":
            loop.exit(day * DAY)
        else:
            loop.kill()
        assert states(fleet) == ["off"]
        day = 16.9
        assert states(fleet) == ["off"]
        day = 17.1
        assert states(fleet) == []


def test_a_dead_loop_never_leaves_by_itself(login, loop):
    day = 0
    with fleet_of(login, follow=False, now=lambda: login.now + day * DAY) as fleet:
        loop.kill()
        fleet.step()
        day = 30
        assert states(fleet) == ["dead/process-gone"]
