"""Reading a later version's observations: a value that we do not know costs only the fact that it is in."""

from enum import Enum
from functools import cache
from typing import Any

from msgspec import Struct, inspect

from console.model.action import Result
from console.model.base import Status
from console.model.engram import Pacer
from console.model.session import Activity, Ending, Fault, Life, Origin, TaskKind, WakeSource

# What an unknown value of each enum is taken for: the member that claims the least.
_LEAST_CLAIM: dict[type, Enum] = {
    type(member): member
    for member in (
        Activity.STARTING,
        Ending.CLOSED,
        Fault.OTHER,
        Life.FOREIGN,
        Origin.UNKNOWN,
        Pacer.OTHER,
        Result.UNKNOWN,
        Status.UNREADABLE,
        TaskKind.FAIRY,
        WakeSource.RECORDED,
    )
}


class UnknownValue(ValueError):
    """One that nothing can stand in for."""


@cache
def shape_of(struct: type[Struct]) -> inspect.StructType:
    shape = inspect.type_info(struct)
    assert isinstance(shape, inspect.StructType)
    return shape


def with_known_values(value: Any, shape: inspect.Type, unknown: list[str]) -> Any:
    """Decoded JSON in which each unknown enum value is replaced, or its item left out of a list.

    Those values are added to `unknown`. Raises UnknownValue if neither can be done.
    """
    match shape, value:
        case inspect.EnumType(cls=enum), str() if value not in {member.value for member in enum}:
            unknown.append(value)
            if enum not in _LEAST_CLAIM:
                raise UnknownValue(value)
            return _LEAST_CLAIM[enum].value
        case inspect.StructType(fields=fields), dict():
            shapes = {field.encode_name: field.type for field in fields}
            return {key: with_known_values(value[key], shapes[key], unknown) for key in value if key in shapes}
        case inspect.UnionType(types=(first, *_)), _:
            return with_known_values(value, first, unknown)
        case inspect.VarTupleType(item_type=item_shape), list():
            return _known_items(value, item_shape, unknown)
    return value


def _known_items(items: list[Any], shape: inspect.Type, unknown: list[str]) -> list[Any]:
    kept = []
    for item in items:
        try:
            kept.append(with_known_values(item, shape, unknown))
        except UnknownValue:
            continue
    return kept
