"""Changing a JSON document that a person has laid out. Whatever keeps its value keeps its text."""

import json
import re
from typing import Any, NamedTuple

_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_COLON = re.compile(r"\s*:\s*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    """A member of an object, or an element of a list."""

    gap: str  # the comma and the white space before it
    label: str  # a member's name and colon, as written
    key: str | None
    text: str  # of its value


def rewritten(text: str, value: object) -> str:
    """`text` must be valid JSON. What is new is laid out like its neighbours."""
    indent = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
    newline = "\r\n" if "\r\n" in text else "\n"
    body = text.strip()
    before, _, after = text.partition(body)
    return before + _Writer(indent[0] if indent else "  ").changed(body, value, newline) + after


def _items_of(text: str) -> tuple[list[_Item], str]:
    """Those of an object or a list, and what follows the last of them."""
    items = []
    end = 1
    while (start := _end_of(_BETWEEN_ITEMS, text, end)) < len(text) - 1:
        key = None
        value_start = start
        if text.startswith("{"):
            key, key_end = _DECODER.raw_decode(text, start)
            value_start = _end_of(_COLON, text, key_end)
        _, value_end = _DECODER.raw_decode(text, value_start)
        items.append(_Item(text[end:start], text[start:value_start], key, text[value_start:value_end]))
        end = value_end
    return items, text[end:]


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _margin(gap: str) -> str:
    """The line break and the indent that end a gap. Empty within a line."""
    match = re.search(r"\r?\n[ \t]*\Z", gap)
    return match[0] if match else ""


class _Writer:
    def __init__(self, indent: str) -> None:
        self._indent = indent

    def changed(self, text: str, value: Any, margin: str) -> str:
        old = json.loads(text)
        if old == value:
            return text
        if not (old and value and isinstance(old, dict | list) and isinstance(value, type(old))):
            return self._new(value, margin)
        items, closing = _items_of(text)
        gap = items[-1].gap if len(items) > 1 else "," + (items[0].gap or " ")
        if isinstance(value, dict):
            first, *others = self._members(items, value, gap)
        else:
            first, *others = self._elements(items, value, gap)
        later = [(item.gap if "," in item.gap else gap) + item.label + item.text for item in others]
        return "".join([text[0], items[0].gap, first.label, first.text, *later, closing])

    def _members(self, items: list[_Item], value: dict[str, Any], gap: str) -> list[_Item]:
        in_force = {item.key: item for item in items}  # of two with one name, the last
        members = []
        for item in items:
            if item.key in value:
                is_in_force = item is in_force[item.key]
                members.append(self._with_value(item, value[item.key]) if is_in_force else item)
        for key, new in value.items():
            if key not in in_force:
                members.append(_Item(gap, f"{self._new(key, '')}: ", key, self._new(new, _margin(gap))))
        return members

    def _elements(self, items: list[_Item], values: list[Any], gap: str) -> list[_Item]:
        if len(items) == len(values):
            return list(map(self._with_value, items, values))
        elements = []
        for value in values:
            new = _Item(gap, "", None, self._new(value, _margin(gap)))
            elements.append(next((item for item in items if json.loads(item.text) == value), new))
        return elements

    def _with_value(self, item: _Item, value: object) -> _Item:
        return item._replace(text=self.changed(item.text, value, _margin(item.gap)))

    def _new(self, value: object, margin: str) -> str:
        return json.dumps(value, indent=self._indent if margin else None, ensure_ascii=False).replace("\n", margin)
