"""Reading a message from another version: a value that we do not know costs only the fact that it is in."""

from functools import cache

from msgspec import Struct, inspect


class _UnknownValue(Exception):
    pass


@cache
def shape_of(struct: type[Struct]) -> inspect.StructType:
    shape = inspect.type_info(struct)
    assert isinstance(shape, inspect.StructType)
    return shape
