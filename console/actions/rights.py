"""The options of a resumed client: those that it had decide its rights, and the `launch` setting decides the rest."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from console.model.terminal import Launch
from console.sources.claude.sessions.options import BYPASS, MODE, Option, parse
from console.sources.claude.sessions.start import storable_values

_BYPASSING = "bypassPermissions"
_STRICTEST_FIRST = ("plan", "dontAsk", "default", "acceptEdits", "auto", _BYPASSING)


class Arguments(NamedTuple):
    words: list[str]  # all that follow the program, but for the mode and the session
    dropped: list[str]  # the names of the `launch` setting's options that are not passed on
    missing: list[str]  # the names of its client's options that cannot be given again


def mode_given(words: Sequence[str]) -> str:
    """The permission mode that these options ask for, if any."""
    options = parse(list(words))
    if any(option.name == BYPASS for option in options):
        return _BYPASSING
    modes = [value for option in options if option.name == MODE for value in option.values]
    if not modes:
        return ""
    return "default" if modes[-1] == "manual" else modes[-1]


def stricter(mode: str, other: str) -> str:
    """The first, unless both are modes that can be compared."""
    if mode in _STRICTEST_FIRST and other in _STRICTEST_FIRST:
        return min(mode, other, key=_STRICTEST_FIRST.index)
    return mode


def _may_bypass(words: Sequence[str]) -> bool:
    flags = [option for option in parse(list(words)) if option.is_about_mode and option.name != MODE]
    return bool(flags) or mode_given(words) == _BYPASSING


def mode_for(recorded: str, had: Launch | None, launch: Sequence[str]) -> str:
    """The mode to ask for. The client restores only a mode that it has saved, which can be a turn or more behind."""
    started_with = had.options if had else launch
    mode = recorded
    # The agent can write its own transcript, so that alone never turns the permission checks off.
    if not mode or (mode == _BYPASSING and not _may_bypass(started_with)):
        mode = mode_given(started_with)
    return stricter(mode, mode_given(launch))


def _values(options: list[Option], name: str) -> list[str]:
    return [value for option in options if option.name == name for value in option.values]


def _supplied(own: list[Option], had: Launch, folder: str) -> set[str]:
    """The options that were not stored whole, and that `launch` gives with all that was stored of them."""
    supplied = set()
    for name in had.left_out:
        given = [option for option in own if option.name == name]
        stored = [value for option in given for value in storable_values(option, folder)[0]]
        if given and stored == _values(parse(had.options), name):
            supplied.add(name)
    return supplied


def _may_stay(option: Option, *, is_for_the_client: bool) -> bool:
    """Whether a word of `launch` leaves the rights as they were. A script may have arguments of its own."""
    if option.is_harmless or option.only_narrows:
        return True
    return not is_for_the_client and not (option.is_known and option.bears_on_rights)


def _words(options: list[Option]) -> list[str]:
    return [word for option in options if not option.is_about_mode for word in option.words]


def _replayed(had: Launch, supplied: set[str], *, has_launch: bool) -> list[Option]:
    """The old client's options that are given again. The harmless ones are, only where `launch` is not set."""
    stored = [option for option in parse(had.options) if option.name not in supplied]
    return [option for option in stored if option.bears_on_rights or (option.is_harmless and not has_launch)]


def _dropped(own: list[Option], kept: list[Option], replayed: list[Option]) -> list[str]:
    """The names of the options of `launch` that the new client does not get."""
    given_anyway = [option.words for option in replayed]
    left_out = [option for option in own if option not in kept and option.words not in given_anyway]
    return [option.name or "its prompt" for option in left_out if not option.is_about_mode]


def arguments_for(had: Launch | None, launch: Sequence[str], folder: str) -> Arguments:
    """`launch` is the whole setting. With no start known, it is the operator's word for what the client had."""
    client_at = next((at for at, word in enumerate(launch) if os.path.basename(word) == "claude"), None)
    split = (client_at or 0) + 1
    wrapping = list(launch[1:split])
    own = parse(list(launch[split:]))
    if had is None:
        return Arguments(wrapping + _words(own), [], [])
    supplied = _supplied(own, had, folder)
    kept = [each for each in own if each.name in supplied or _may_stay(each, is_for_the_client=client_at is not None)]
    replayed = _replayed(had, supplied, has_launch=bool(launch))
    return Arguments(
        words=wrapping + _words(kept) + _words(replayed),
        dropped=_dropped(own, kept, replayed),
        missing=[name for name in had.left_out if name not in supplied],
    )


def bears_on_rights(name: str) -> bool:
    return Option(name, [], [name]).bears_on_rights


def _grants(launch: Launch) -> set[tuple[str, str]]:
    options = [option for option in parse(launch.options) if option.bears_on_rights]
    return {(option.name, value) for option in options for value in option.values or [""]}


def differences(had: Launch, mode: str, new: Launch) -> list[str]:
    """The options by which a new client may have more rights than the old one, in `mode`. A script can add any."""
    added = {name for name, _ in _grants(new) - _grants(had)}
    added.update(filter(bears_on_rights, set(new.left_out) - set(had.left_out)))
    names = {name for name in added if not Option(name, [], [name]).only_narrows}
    names.update(name for name, _ in _grants(had) - _grants(new))
    new_mode = mode_given(new.options)
    if stricter(mode, new_mode) != new_mode or (_may_bypass(new.options) and not _may_bypass(had.options)):
        names.add("its permission mode")
    return sorted(names)
