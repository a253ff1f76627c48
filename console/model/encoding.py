"""JSON of values that may hold a file name that is not UTF-8."""

from typing import Any

import msgspec

from console.model.text import storable


def storable_values(value: Any) -> Any:
    """The same lists and dicts, with `storable` applied to all of their text."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {storable_values(name): storable_values(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable_values(item) for item in value]
    return value


def as_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(storable_values(msgspec.to_builtins(value)))


def sha256(data: bytes) -> str:
    import hashlib  # here, since most runs never need it, and it takes a megabyte

    return hashlib.sha256(data).hexdigest()
