"""Changing the settings file, with the rest of its text left as the user saved it."""

import copy
import json
import os
import re
from collections import Counter
from collections.abc import MutableMapping
from itertools import count
from typing import Any

import tomli_w

from console.config.settings import checked, parse_toml, read_document
from console.host import writing
from console.host.files import Document, saved_text
from console.model.base import Refusal

# tomlkit gathers all entries at the first one, and moves no comment with them. So it is given one entry at a time.
_BEFORE_AN_ENTRY = re.compile(r"""^(?=[ \t]*\[\[\s*["']?agents["']?\s*]])""", re.MULTILINE)
_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\\n])*"|'[^'\n]*'|(#[^\n]*)""")


def _made_folder(path: str) -> str:
    folder = os.path.dirname(os.path.realpath(path))
    with writing.explained(f"make {folder}"):
        os.makedirs(folder, exist_ok=True)
    return folder


def add_agent(path: str, entry: Document) -> str | None:
    """Returns where the old file was kept, in the rare case that it had to be written afresh."""
    with writing.locked(_made_folder(path)):
        file = _SettingsFile(path)
        return file.save(file.document | {"agents": [*file.entries, entry]}, _with_entry(file.text, entry))


def set_values(path: str, values: Document) -> str | None:
    """As `add_agent`. A key is a top-level one, or `table.key`."""
    import tomlkit

    with writing.locked(_made_folder(path)):
        file = _SettingsFile(path)
        wanted = copy.deepcopy(file.document)
        styled = tomlkit.parse(file.text)
        for key, value in values.items():
            _set(wanted, key, value)
            _set(styled, key, value)
        return file.save(wanted, styled.as_string())


def _set(document: MutableMapping[str, Any], dotted_key: str, value: object) -> None:
    table, _, key = dotted_key.rpartition(".")
    if table and table not in document:
        document[table] = {}
    (document[table] if table else document)[key] = value


def remove_agent(path: str, entry: Document) -> str | None:
    """As `add_agent`. The entry's comments stay."""
    with writing.locked(os.path.dirname(os.path.realpath(path))):
        file = _SettingsFile(path)
        if entry not in file.entries:
            raise Refusal(f"{path} has just changed, so nothing was removed; try again")
        number = file.entries.index(entry)
        others = file.entries[:number] + file.entries[number + 1 :]
        return file.save(file.document | {"agents": others}, _without_entry(file.text, number))


def _with_entry(text: str, entry: Document) -> str:
    import tomlkit

    if "agents" in parse_toml(text) and not _BEFORE_AN_ENTRY.search(text):  # written as `agents = [{ … }]`
        document = tomlkit.parse(text)
        document["agents"].append(entry)
        return document.as_string()
    if text:
        text = text.removesuffix("\n") + "\n\n"
    return f"{text}[[agents]]\n{tomli_w.dumps(entry)}"


def _without_entry(text: str, number: int) -> str:
    import tomlkit

    head, *parts = _BEFORE_AN_ENTRY.split(text)
    if not parts:
        document = tomlkit.parse(text)
        del document["agents"][number]
        for comment in _comments_lost(text, document.as_string()):
            document["agents"].add_line(comment=comment.removeprefix("#").strip())
            document["agents"].add_line(indent="")
        return document.as_string()
    document = tomlkit.parse(parts[number])
    del document["agents"]
    rest = document.as_string()
    parts[number] = "".join(f"{comment}\n" for comment in _comments_lost(parts[number], rest)) + rest
    edited = "".join([head, *parts])
    if not parts[-1] and edited.endswith("\n\n"):  # the empty line that came with the entry
        return edited.removesuffix("\n")
    return edited


def _comments_lost(before: str, after: str) -> list[str]:
    """tomlkit removes an entry's comments with it, and even those that head the next table."""
    lost = Counter(_STRING_OR_COMMENT.findall(before)) - Counter(_STRING_OR_COMMENT.findall(after))
    return [comment for comment in lost.elements() if comment]


class _SettingsFile:
    """Its text is edited with plain line breaks, and saved with the encoding and the line breaks that it had."""

    def __init__(self, path: str) -> None:
        self.document = read_document(path)
        self.entries: list[Document] = self.document.get("agents", [])
        self._path = os.path.realpath(path)
        self._old = writing.copy_of(*os.path.split(self._path))
        self._data = self._old.data if self._old else b""
        text = saved_text(self._data)
        first_break = re.search("\r\n?|\n", text)
        self._newline = first_break[0] if first_break else "\n"
        self.text = re.sub("\r\n?", "\n", text)

    def save(self, wanted: Document, text: str) -> str | None:
        """If the text does not say just what was meant, the file is written afresh, and the old one is kept."""
        checked(wanted, self._path)
        kept = None
        if not _parses_as(text, wanted):
            text = tomli_w.dumps(wanted)
            kept = self._keep_a_copy()
        data = text.replace("\n", self._newline).encode(json.detect_encoding(self._data))
        writing.write(self._path, data, like=self._old or writing.PRIVATE)
        return kept

    def _keep_a_copy(self) -> str:
        paths = (f"{self._path}.{number}.bak" for number in count(1))
        path = next(path for path in paths if not os.path.lexists(path))
        writing.write(path, self._data, like=self._old or writing.PRIVATE)
        return path


def _parses_as(text: str, wanted: Document) -> bool:
    try:
        return {"agents": []} | parse_toml(text) == {"agents": []} | wanted
    except ValueError:
        return False
