"""YAML is slow, so a file is parsed again only when it has changed."""

import os
from typing import Any

from console.host.files import Found, Look
from console.sources.aspirations import safe_yaml

_Version = tuple[int, int, int]


def _version_of(path: str) -> _Version | None:
    try:
        info = os.stat(path)
    except (OSError, ValueError):
        return None
    return info.st_ctime_ns, info.st_size, info.st_ino


class YamlFiles:
    def __init__(self) -> None:
        self._versions: dict[str, _Version | None] = {}
        self._parsed: dict[str, Found[Any]] = {}

    def read(self, look: Look, path: str) -> Found[Any]:
        look.watch(path)
        version = _version_of(path)
        if version is None or version != self._versions.get(path):
            self._parsed[path] = look.read(path, safe_yaml.load)
            self._versions[path] = version
        found = self._parsed[path]
        look.note(path, found.status, found.why)
        return found
