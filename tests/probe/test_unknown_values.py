"""A value that only a newer probe knows never makes an agent in trouble look well."""

import json

import pytest
from msgspec import inspect

from console.judge import judge
from console.model.memory import Memory
from console.model.observation import Observation
from console.model.settings import AgentSettings, Limits
from console.probe import protocol
from console.probe.shapes import shape_of
from tests.builders import ruling


def in_a_turn(ada):
    ada.marker()
    return ada.session().looping(-960, due=-60).fired(-60)


TROUBLES = {
    "killed": lambda ada: ada.healthy().kill(),
    "forgot": lambda ada: ada.forgetful(),
    "asks": lambda ada: (
        in_a_turn(ada).call(-59, "Bash", {"command": "x"}).live("waiting", waitingFor="permission prompt")
    ),
    "bad key": lambda ada: in_a_turn(ada).arm(-59, 800).failed(-58, "authentication_failed", "Invalid API key").live(),
    "only a command": lambda ada: (
        in_a_turn(ada).call(-59, "Bash", {}, {"backgroundTaskId": "b1"}).ended(-58).live("busy")
    ),
}


def enum_fields(value, shape):
    """Each object in the JSON, with each of its keys that may hold an enum."""
    match shape, value:
        case inspect.StructType(fields=fields), dict():
            for field in fields:
                if isinstance(field.type, inspect.EnumType) or field.name == "ending":
                    yield value, field.encode_name
                else:
                    yield from enum_fields(value.get(field.encode_name), field.type)
        case inspect.UnionType(types=(first, *_)), _:
            yield from enum_fields(value, first)
        case inspect.VarTupleType(item_type=item_shape), list():
            for item in value:
                yield from enum_fields(item, item_shape)


def with_each_value_unknown(ada):
    message = json.loads(protocol.encode(protocol.Seen("home", (ada.report().seen,))))
    for holder, key in enum_fields(message["agents"][0], shape_of(Observation)):
        known = dict(holder)
        holder[key] = "novel"
        (seen,) = protocol.decode(json.dumps(message).encode()).agents
        yield key, judge(seen, Memory(), AgentSettings(), Limits(), ada.now)
        holder.clear()
        holder.update(known)


@pytest.mark.parametrize("trouble", TROUBLES)
def test_trouble_stays_trouble(ada, trouble):
    TROUBLES[trouble](ada)
    reports = list(with_each_value_unknown(ada))
    assert len(reports) > 5
    assert [(key, ruling(report)) for key, report in reports if not report.verdict.state.troubled] == []


@pytest.mark.parametrize("key", ["origin", "activity", "pacer", "source"])
def test_a_value_that_decides_nothing_costs_only_the_proof(ada, key):
    ada.healthy()
    report = dict(with_each_value_unknown(ada))[key]
    assert ruling(report) == "sleeping"
    assert report.verdict.confidence == "likely"
