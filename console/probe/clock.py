"""Moving times between a remote host's clock and ours. It happens here, once, so that nothing else knows of skew."""

import time
from functools import cache
from typing import Any, TypeVar

from msgspec import Struct, inspect
from msgspec.structs import replace

from console.model.base import TIME

S = TypeVar("S", bound=Struct)
SKEW_STEP = 2  # smaller differences are the network's delay


class RemoteClock:
    def __init__(self) -> None:
        self.skew = 0.0  # its clock minus ours
        self._last_reading = 0.0
        self._last_at = 0.0

    def set(self, clock: float) -> None:
        skew = clock - time.time()
        if abs(skew - self.skew) > SKEW_STEP:
            self.skew = round(skew) if abs(skew) > SKEW_STEP else 0

    def follow(self, clock: float) -> bool:
        """Returns whether the skew changed. A heartbeat that was held up on its way looks like a clock that is behind,
        so it takes two that agree, and that did not come in one burst."""
        reading = clock - time.time()
        at = time.monotonic()
        before = self.skew
        if abs(reading - self._last_reading) <= SKEW_STEP < at - self._last_at:
            self.set(clock)
        self._last_reading = reading
        self._last_at = at
        return self.skew != before


@cache
def _fields_of(struct: type[Struct]) -> tuple[inspect.Field, ...]:
    shape = inspect.type_info(struct)
    assert isinstance(shape, inspect.StructType)
    return shape.fields


def shifted(struct: S, seconds: float) -> S:
    """A copy in which every field that is declared as a `Time` is later by this much."""
    if not seconds:
        return struct
    changes = {
        field.name: _shift(getattr(struct, field.name), field.type, seconds) for field in _fields_of(type(struct))
    }
    return replace(struct, **changes)


def _shift(value: Any, shape: inspect.Type, seconds: float) -> Any:
    if isinstance(value, Struct):
        return shifted(value, seconds)
    if not value:  # zero is not a time
        return value
    match shape:
        case inspect.Metadata(extra=extra) if extra == TIME:
            return value + seconds
        case inspect.UnionType(types=(first, *_)):
            return _shift(value, first, seconds)
        case inspect.VarTupleType(item_type=item_shape):
            return tuple(_shift(item, item_shape, seconds) for item in value)
        case inspect.TupleType(item_types=shapes):
            return tuple(_shift(item, each, seconds) for item, each in zip(value, shapes, strict=True))
    return value
