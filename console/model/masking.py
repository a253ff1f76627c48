"""The one pass that masks what leaves an agent's side. A new field is masked unless it is named here."""

from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from console.model.text import masked

T = TypeVar("T")

# Paths and identifiers, by which things are found again. So is any field whose name ends in `_id` or `_path`.
_KEPT_FIELDS = {
    *("path", "home", "folder", "cwd", "program", "socket"),
    *("id", "member", "identity", "account", "pane", "tmux", "tmux_session"),
}
# These go back to the agent's side, to be run or written there, and are never shown.
_KEPT_WHOLE = {("Outcome", "command"), ("Outcome", "saved")}


def masked_throughout(value: T) -> T:
    """The same struct or tuple with every text in it masked. What has no secret in it is not copied."""
    result: T = _masked(value)
    return result


def _masked(value: Any) -> Any:
    if type(value) is str:  # an enum's member is a str too
        return masked(value)
    if isinstance(value, Struct):
        return _masked_struct(value)
    if isinstance(value, dict):
        return {_masked(key): _masked_under(key, item) for key, item in value.items()}
    if isinstance(value, tuple | list | frozenset):
        return _masked_items(value)
    return value


def _masked_under(key: object, value: Any) -> Any:
    """A value may be a secret only because of its key, as under `password`."""
    if type(key) is not str or type(value) is not str:
        return _masked(value)
    label = f"{key}: "
    shown = masked(label + value)
    return masked(shown.removeprefix(label) if shown.startswith(label) else value)


def _masked_items(items: Any) -> Any:
    shown = [_masked(item) for item in items]
    if shown == list(items):
        return items
    rebuild = getattr(items, "_make", type(items))
    return rebuild(shown)


def _masked_struct(struct: Struct) -> Struct:
    changes = {}
    for name in struct.__struct_fields__:
        value = getattr(struct, name)
        if not value or isinstance(value, float | int) or _is_kept(struct, name, value):
            continue
        is_command = name == "command" and isinstance(value, tuple)
        shown = masked_command(value) if is_command else _masked(value)
        if shown != value:
            changes[name] = shown
    return replace(struct, **changes) if changes else struct


def _is_kept(struct: Struct, name: str, value: object) -> bool:
    if isinstance(value, str):
        return name in _KEPT_FIELDS or name.endswith(("_id", "_path"))
    return (type(struct).__name__, name) in _KEPT_WHOLE


def masked_command(words: tuple[str, ...]) -> tuple[str, ...]:
    """A word may be a secret only because of those before it, as after `--token`."""
    shown = []
    for number, word in enumerate(words):
        before = masked(" ".join(words[:number]))
        so_far = masked(" ".join(words[: number + 1]))
        follows = number > 0 and so_far.startswith(f"{before} ")
        shown.append(masked(so_far[len(before) + 1 :] if follows else word))
    return tuple(shown)
