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
from console.setup.program import this_program
from console.sources.claude.quota_file import QUOTA_FILE, client_folder

_OUR_FOLDER = "engram-console"  # in the client's folder. The hooks keep their notes there
_BEFORE = f"{_OUR_FOLDER}/before-install.json"  # what a removal could not tell from the settings alone


class Change(NamedTuple):
    path: str
    changed: bool
    warnings: list[str]


class _SettingsFile(NamedTuple):
    path: str  # with links followed, so that one into a dotfiles repository stays a link
    text: str | None  # None if there is no file
    settings: Document

    def save(self, settings: Document) -> None:
        """Keeps the file's indent and line endings."""
        old = self.text or "\n"
        indent = re.search(r'^[ \t]+(?=")', old, re.MULTILINE)
        text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False, allow_nan=False)
        if old.endswith("\n"):
            text += "\n"
        if "\r\n" in old:
            text = text.replace("\n", "\r\n")
        access = writing.PRIVATE if self.text is None else None
        writing.write(self.path, text.encode(errors="backslashreplace"), like=access)


def settings_path() -> str:
    return os.path.join(client_folder(), "settings.json")


def _make_folder_of(path: str) -> None:
    folder = os.path.dirname(path)
    with writing.explained(f"make {folder}"):
        os.makedirs(folder, 0o700, exist_ok=True)


@contextmanager
def _opened() -> Iterator[_SettingsFile]:
    """Settings that cannot be read or merged become a Refusal."""
    path = os.path.realpath(settings_path())
    with writing.locked(os.path.dirname(path)):
        found = read(path, saved_text)
        try:
            if found.status not in (Status.PRESENT, Status.ABSENT):
                raise ValueError(found.why)
            is_blank = not (found.value or "").strip()
            yield _SettingsFile(path, found.value, {} if is_blank else json_object(found.value or ""))
        except (ValueError, RecursionError) as error:
            raise Refusal(f"{settings_path()} was left as it is: {error}") from None


def install(home: str | None = None) -> Change:
    """Raises Refusal, with the file as it was."""
    _make_folder_of(os.path.realpath(settings_path()))
    program = this_program()
    with _opened() as file:
        after = hook_settings.with_tap(hook_settings.with_hooks(file.settings, program, home), program)
        if not hook_settings.has_our_hooks(file.settings):
            _note_what_was_there(file)
        if after != file.settings:
            file.save(after)
    return Change(settings_path(), after != file.settings, _warnings(after))


def _note_what_was_there(file: _SettingsFile) -> None:
    path = f"{client_folder()}/{_BEFORE}"
    theirs = hook_settings.look_alikes(file.settings)
    if file.text is not None and not theirs:
        writing.remove(path)
        return
    _make_folder_of(path)
    writing.write(path, json.dumps({"no_file": file.text is None, "theirs": theirs}).encode(), like=writing.PRIVATE)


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
        before = read_object(f"{client_folder()}/{_BEFORE}")
        theirs = as_list(before.get("theirs"))
        if not hook_settings.has_our_hooks(file.settings):  # so the rule did not come with them
            theirs = [hook_settings.ALLOW_RULE]
        after = hook_settings.without_ours(file.settings, theirs)
        if after == file.settings:
            return Change(settings_path(), False, _leftovers(after))
        if before.get("no_file") and not after:
            writing.remove(file.path)
        else:
            file.save(after)
    shutil.rmtree(f"{client_folder()}/{_OUR_FOLDER}", ignore_errors=True)
    writing.remove(f"{client_folder()}/{QUOTA_FILE}")
    return Change(settings_path(), True, _leftovers(after))


def _leftovers(settings: Document) -> list[str]:
    commands = json.dumps([settings.get("hooks"), settings.get("statusLine")])
    if re.search(r"console\W* loop hook", commands):
        return ["a command of your own there still runs `engram-console loop hook`; take that out by hand"]
    return []
