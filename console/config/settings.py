"""Reading the settings file. A value never appears in an error: it may be a secret."""

import os
import re
from typing import Any

import msgspec

from console.host.files import MEGABYTE, Document, read, saved_text
from console.model.base import Refusal, Status
from console.model.keys import KEYED_ACTIONS, OTHER_NAMES
from console.model.settings import Settings
from console.model.text import printable, safe_line
from console.model.times import parse_duration

_KEY = re.compile(r"[!-+\--~]|(?:(?:ctrl|alt|shift)\+)*(?:[a-z0-9]|f\d\d?|enter|space|delete|insert|backspace)")
_FIRST_KEYS = {*"trouacezsml/?q", "enter"}  # any default key added since gives way to the settings
_FIXED_KEYS = dict.fromkeys(("j", "k"), "moving the selection") | {"ctrl+p": "the command palette"}

UNIT = "engram-console.service"


def _xdg(variable: str, default: str) -> str:
    value = os.environ.get(variable, "")
    return f"{value if value.startswith('/') else os.path.expanduser(default)}/engram-console"


def settings_path() -> str:
    return f"{_xdg('XDG_CONFIG_HOME', '~/.config')}/config.toml"


def unit_path() -> str:
    """Of the watcher, as a systemd user service."""
    return f"{os.path.dirname(_xdg('XDG_CONFIG_HOME', '~/.config'))}/systemd/user/{UNIT}"


def state_folder() -> str:
    return _xdg("XDG_STATE_HOME", "~/.local/state")


def journal_path() -> str:
    return f"{state_folder()}/journal.db"


def runs_folder() -> str:
    """Where the wrappers of `run` keep their files."""
    return f"{state_folder()}/runs"


def nearest(word: str, known: list[str]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(word.lower(), known, 1)
    return f"did you mean {near[0]}?" if near else f"the known ones are {', '.join(known)}"


def parse_toml(text: str) -> Document:
    import tomllib

    try:
        return tomllib.loads(re.sub("\r\n?", "\n", text))
    except tomllib.TOMLDecodeError as error:  # its message quotes a key or one character at most
        raise ValueError(f"not valid TOML: {error}") from None


def read_document(path: str) -> Document:
    found = read(path, lambda data: parse_toml(saved_text(data)), MEGABYTE)
    if found.status not in (Status.PRESENT, Status.ABSENT):
        raise Refusal(f"{path}: {found.why}")
    return found.value or {}


def load_settings() -> Settings:
    """Raises Refusal, with the file, the key and what is allowed."""
    path = settings_path()
    document = read_document(path)
    if not document:
        return Settings()
    return checked(document, path)


def checked(document: Document, path: str) -> Settings:
    from msgspec import inspect

    try:
        settings: Settings = msgspec.convert(_normal(document, inspect.type_info(Settings), ""), Settings)
        _check_keys(settings.keys)
    except ValueError as error:
        raise Refusal(f"{path}: {error}") from None
    return settings


def _check_keys(setting: dict[str, str]) -> None:
    names = [action.value for action in KEYED_ACTIONS]
    keys = {OTHER_NAMES.get(name, name): key for name, key in setting.items()}
    if len(keys) < len(setting):
        twice = next(name for name, action in OTHER_NAMES.items() if name in setting and action in setting)
        raise ValueError(f"keys.{twice} and keys.{OTHER_NAMES[twice]} are the same action; keep one")
    in_use = {action.value: action.key for action in KEYED_ACTIONS if action.key in _FIRST_KEYS} | keys
    for name, key in keys.items():
        if name not in names:
            raise ValueError(f"keys.{safe_line(name, 40)} is not an action; {nearest(name, names)}")
        if not _KEY.fullmatch(key):
            raise ValueError(f'keys.{name} must be one key, such as "x", "f2" or "ctrl+e"')
        holders = {held: other for other, held in in_use.items() if other != name} | _FIXED_KEYS
        if key in holders:
            raise ValueError(f"keys.{name} is already the key for {holders[key]}; choose another, or move that one")


def _normal(value: Any, shape: Any, key: str, hints: Document | None = None) -> Any:
    """The value with its durations in seconds. Raises ValueError for the first thing that does not fit the shape."""
    from msgspec import inspect

    match shape, value:
        case inspect.Metadata(), _:
            return _normal(value, shape.type, key, shape.extra_json_schema)
        case inspect.UnionType(), _:  # TOML has no null, so only the first branch can be meant
            return _normal(value, shape.types[0], key, hints)
        case inspect.StructType(), dict():
            return _normal_table(value, shape, key)
        case inspect.VarTupleType(), list():
            return [_normal(item, shape.item_type, f"{key}[{number}]") for number, item in enumerate(value, 1)]
        case inspect.DictType(), dict():
            return {
                name: _normal(item, shape.value_type, f"{key}.{safe_line(name, 40)}") for name, item in value.items()
            }
        case inspect.EnumType(), _:
            return _finding_code(value, shape, key)
        case inspect.FloatType(), _:
            return _seconds(value, key)
    _check_plain_value(value, shape, key, hints or {})
    return value


def _instead_of(name: str, known: list[str]) -> str:
    """A line that is added to the end of the file lands in its last table."""
    if name in Settings.__struct_fields__:
        return f"move {name} to the top of the file, above the first [table]"
    return nearest(name, known)


def _normal_table(table: Document, shape: Any, key: str) -> Document:
    fields = {field.name: field for field in shape.fields}
    prefix = f"{key}." if key else ""
    for name in table:
        if name not in fields:
            raise ValueError(f"{prefix}{safe_line(name, 40)} is not a setting; {_instead_of(name, list(fields))}")
    for name, field in fields.items():
        if field.required and name not in table:
            raise ValueError(f"{prefix}{name} is missing")
    return {name: _normal(item, fields[name].type, prefix + name) for name, item in table.items()}


def _finding_code(value: Any, shape: Any, key: str) -> Any:
    known = [member.value for member in shape.cls]
    if value not in known:
        raise ValueError(f"{key} is not a finding's code; {nearest(str(value), known)}")
    return value


def _seconds(value: Any, key: str) -> float:
    try:
        return parse_duration(str(value))
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def _check_plain_value(value: Any, shape: Any, key: str, hints: Document) -> None:
    from msgspec import inspect

    expected = "a line of text in quotes"
    match shape:
        case inspect.IntType() if type(value) is int and value >= (shape.ge or 0) and value != shape.gt:
            return
        case inspect.BoolType() if isinstance(value, bool):
            return
        case inspect.StrType() if isinstance(value, str) and _is_fitting_line(value, shape.pattern, hints):
            return
        case inspect.StructType() | inspect.DictType():
            expected = "a table"
        case inspect.VarTupleType():
            expected = "a list"
    raise ValueError(f"{key} must be {hints.get('description') or expected}")


def _is_fitting_line(text: str, pattern: str | None, hints: Document) -> bool:
    if printable(text) != text or "\n" in text:
        return False
    if pattern and not re.search(pattern, text):
        return False
    return hints.get("title") != "timezone" or _is_zone(text)


def _is_zone(name: str) -> bool:
    from zoneinfo import ZoneInfo

    try:
        return bool(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False
