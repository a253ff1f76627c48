"""Installing our hooks in Claude Code's settings file, and taking them out again."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from console.host import writing
from console.host.files import Document, as_list, json_object, read, saved_text
from console.host.small_files import read_object
from console.model.base import Refusal, Status
from console.setup import hook_settings
from console.setup.json_text import rewritten
from console.setup.program import this_program
from console.sources.claude.folders import our_folder
from console.sources.claude.quota_file import QUOTA_FILE, client_folder


class Change(NamedTuple):
    path: str
    changed: bool
    warnings: list[str]


class _SettingsFile(NamedTuple):
    path: str  # with links followed, so that one into a dotfiles repository stays a link
    text: str | None  # None if there is no file
    encoding: str
    settings: Document

    def save(self, text: str, encoding: str = "utf-8") -> None:
        access = writing.PRIVATE if self.text is None else None
        writing.write(self.path, text.encode(encoding, errors="backslashreplace"), like=access)

    def text_with(self, settings: Document) -> str:
        json.dumps(settings, allow_nan=False)  # the client reads no NaN
        text = self.text or ""
        return rewritten(text if text.strip() else "{}\n", settings)


def _text_and_encoding(data: bytes) -> tuple[str, str]:
    return saved_text(data), json.detect_encoding(data)


def _note_path() -> str:
    """The note has what a removal could not tell from the settings alone."""
    return f"{our_folder(client_folder())}/before-install.json"


def settings_path() -> str:
    return os.path.join(client_folder(), "settings.json")


@contextmanager
def _opened() -> Iterator[_SettingsFile]:
    """Settings that cannot be read or merged become a Refusal."""
    path = os.path.realpath(settings_path())
    with writing.locked(os.path.dirname(path)):
        found = read(path, _text_and_encoding)
        try:
            if found.status not in (Status.PRESENT, Status.ABSENT):
                raise ValueError(found.why)
            text, encoding = found.value or (None, "utf-8")
            yield _SettingsFile(path, text, encoding, json_object(text) if text and text.strip() else {})
        except (ValueError, RecursionError) as error:
            raise Refusal(f"{settings_path()} was left as it is: {error}") from None


def install(home: str | None = None) -> Change:
    """Raises Refusal, with the file as it was."""
    writing.make_folder_of(os.path.realpath(settings_path()))
    program = this_program()
    with _opened() as file:
        after = hook_settings.with_tap(hook_settings.with_hooks(file.settings, program, home), program)
        if not hook_settings.has_our_hooks(file.settings):
            _note_what_was_there(file)
        if after != file.settings:
            file.save(file.text_with(after))
    return Change(settings_path(), after != file.settings, _warnings(after))


def _note_what_was_there(file: _SettingsFile) -> None:
    note: Document = {"theirs": hook_settings.look_alikes(file.settings), "encoding": file.encoding}
    if not file.settings:  # a file with settings may hold a secret, so it is not copied
        note["empty_file"] = file.text
    writing.make_folder_of(_note_path())
    writing.write(_note_path(), json.dumps(note).encode(), like=writing.PRIVATE)


def _warnings(settings: Document) -> list[str]:
    warnings = []
    if settings.get("disableAllHooks"):
        warnings.append("disableAllHooks is set there, so none of this runs until you remove it")
    if not shutil.which("engram-console"):
        warnings.append("an agent runs `engram-console loop` by that name, so put engram-console on its PATH")
    return warnings


def uninstall() -> Change:
    """Also removes what the hooks have kept in the client's folder. Raises Refusal, with the file as it was."""
    if not os.path.exists(settings_path()):
        return Change(settings_path(), False, [])
    with _opened() as file:
        before = read_object(_note_path())
        theirs = as_list(before.get("theirs"))
        if not hook_settings.has_our_hooks(file.settings):  # so the rule did not come with them
            theirs = [hook_settings.ALLOW_RULE]
        after = hook_settings.without_ours(file.settings, theirs)
        if after == file.settings:
            return Change(settings_path(), False, _leftovers(after))
        _give_back(file, after, before)
    shutil.rmtree(our_folder(client_folder()), ignore_errors=True)
    writing.remove(f"{client_folder()}/{QUOTA_FILE}")
    return Change(settings_path(), True, _leftovers(after))


def _give_back(file: _SettingsFile, settings: Document, before: Document) -> None:
    """`before` is the note of the installation."""
    encoding = str(before["encoding"]) if before.get("encoding") in ("utf-8-sig", "utf-16") else "utf-8"
    if settings or "empty_file" not in before:
        file.save(file.text_with(settings), encoding)
    elif before["empty_file"] is None:
        writing.remove(file.path)
    else:
        file.save(str(before["empty_file"]), encoding)


def _leftovers(settings: Document) -> list[str]:
    commands = json.dumps([settings.get("hooks"), settings.get("statusLine")])
    if re.search(r"console\W* loop hook", commands):
        return ["a command of your own there still runs `engram-console loop hook`; take that out by hand"]
    return []
