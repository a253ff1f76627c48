"""Moving times between a remote host's clock and ours. It happens here, once, so that nothing else knows of skew."""

from typing import Any, TypeVar

from msgspec import Struct, inspect
from msgspec.structs import replace

from console.model.base import TIME
from console.probe.shapes import shape_of

S = TypeVar("S", bound=Struct)


def shifted(struct: S, seconds: float) -> S:
    """A copy in which every field that is declared as a `Time` is later by this much."""
    if not seconds:
        return struct
    changes = {
        field.name: _shift(getattr(struct, field.name), field.type, seconds) for field in shape_of(type(struct)).fields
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
