"""Adding and removing an agent in the settings file, with the rest of its text left as the user saved it."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import count

import tomli_w

from console.config.settings import checked, parse_toml, read_document
from console.host import writing
from console.host.files import Document, encoding_of
from console.model.base import Refusal

_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\\r\n])*"|'[^'\r\n]*'|(#[^\r\n]*)""")
_ENTRY_HEADER = re.compile(r"""[ \t]*\[\[\s*["']?agents["']?\s*]]""")
# Any table's header, except that of a table inside an entry, such as [agents.steward].
_NEXT_HEADER = re.compile(r"""(?<=[\r\n])[ \t]*\[(?!\[?\s*["']?agents["']?\s*\.)|\Z""")


def add_agent(path: str, entry: Document) -> str | None:
    """Returns where the old file was kept, in the rare case that it had to be written afresh."""
    folder = os.path.dirname(os.path.realpath(path))
    with writing.explained(f"make {folder}"):
        os.makedirs(folder, exist_ok=True)
    with writing.locked(folder):
        file = _SettingsFile(path)
        return file.save([*file.entries, entry], file.texts_with(entry))


def remove_agent(path: str, entry: Document) -> str | None:
    """As `add_agent`. The entry's comments stay."""
    with writing.locked(os.path.dirname(os.path.realpath(path))):
        file = _SettingsFile(path)
        if entry not in file.entries:
            raise Refusal(f"{path} has just changed, so nothing was removed; try again")
        return file.save([each for each in file.entries if each != entry], file.texts_without_an_entry())


class _SettingsFile:
    """tomllib tells no positions, so we propose edits to the text, and keep the first that parses as intended."""

    def __init__(self, path: str) -> None:
        self._document = read_document(path)
        self.entries: list[Document] = self._document.get("agents", [])
        self._path = os.path.realpath(path)
        self._old = writing.copy_of(*os.path.split(self._path))
        data = self._old.data if self._old else b""
        self._encoding = encoding_of(data)
        self._text = data.decode(self._encoding)
        self._mark = "\ufeff" if self._text.startswith("\ufeff") else ""
        self._text = self._text.removeprefix("\ufeff")
        self._newline = next(iter(re.findall("\r\n?|\n", self._text)), "\n")

    def texts_with(self, entry: Document) -> Iterator[str]:
        text, newline = self._text, self._newline
        gap = "" if not text else newline if text.endswith(("\r", "\n")) else newline * 2
        yield text + gap + f"[[agents]]\n{tomli_w.dumps(entry)}".replace("\n", newline)
        # `agents = [{ … }]` cannot be followed by [[agents]], so the entry goes inside its brackets.
        pairs = (" ".join(map(str.strip, tomli_w.dumps({key: value}).splitlines())) for key, value in entry.items())
        inline = f"{{ {', '.join(pairs)} }}"
        for bracket in re.finditer("]", text):
            before, after = text[: bracket.start()], text[bracket.start() :]
            addition = f"    {inline},{newline}" if before.endswith(newline) else inline
            yield before + addition + after
            yield f"{before}, {addition.lstrip()}{after}"

    def texts_without_an_entry(self) -> Iterator[str]:
        text = self._text
        for header in _ENTRY_HEADER.finditer(text):
            following = _NEXT_HEADER.search(text, header.end())
            yield self._without(header.start(), following.start() if following else len(text))
        for opening in re.finditer(r"[ \t]*\{", text):
            for closing in re.compile(r"}[ \t]*,?").finditer(text, opening.end()):
                yield self._without(opening.start(), closing.end())

    def _without(self, start: int, end: int) -> str:
        comments = filter(None, _STRING_OR_COMMENT.findall(self._text[start:end]))
        before, after = self._text[:start], "".join(each + self._newline for each in comments) + self._text[end:]
        if not after and before.endswith(self._newline * 2):
            return before.removesuffix(self._newline)
        return before + after

    def save(self, entries: list[Document], texts: Iterable[str]) -> str | None:
        wanted = self._document | {"agents": entries}
        checked(wanted, self._path)
        text, kept = next((text for text in texts if _parses_as(text, wanted)), None), None
        if text is None:
            text = tomli_w.dumps(wanted)
            kept = next(path for number in count(1) if not os.path.lexists(path := f"{self._path}.{number}.bak"))
            writing.write(kept, self._old.data if self._old else b"", like=self._old or writing.PRIVATE)
        writing.write(self._path, (self._mark + text).encode(self._encoding), like=self._old or writing.PRIVATE)
        return kept


def _parses_as(text: str, wanted: Document) -> bool:
    try:
        return {"agents": []} | parse_toml(text) == wanted
    except ValueError:
        return False
