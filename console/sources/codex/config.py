"""The little that we need of Codex's config.toml."""

import os
import tomllib

from console.host.files import Document, as_dict, read, saved_text


def _config(home: str) -> Document:
    """Codex itself reports a file that it cannot read."""
    return read(f"{home}/config.toml", lambda data: tomllib.loads(saved_text(data))).value or {}


def is_our_own(home: str) -> bool:
    """Whether a `codex` run from here would use this home."""
    return os.path.realpath(os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")) == home


def database_folder(home: str) -> str:
    folder = _config(home).get("sqlite_home")
    if not folder and is_our_own(home):
        folder = os.environ.get("CODEX_SQLITE_HOME")
    if not folder or not isinstance(folder, str):
        return home
    return os.path.join(home, os.path.expanduser(folder))


def key_variable(home: str, provider: str) -> str:
    """The environment variable from which that provider's key is read. Empty if it needs none."""
    name = as_dict(as_dict(_config(home).get("model_providers")).get(provider)).get("env_key")
    return name if isinstance(name, str) else ""
