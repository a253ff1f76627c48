"""A tool call's input in a few words, for any client."""

from console.host.files import Document
from console.model.text import excerpt

# The inputs that tell most about a call, whatever its tool.
_TELLING = ("command", "cmd", "pattern", "file_path", "notebook_path", "path", "url", "query", "skill", "description")


def argument_of(given: Document, cwd: str = "") -> str:
    """A call's input as one short line, with paths as seen from the agent's folder."""
    values = (*(given.get(name) for name in (*_TELLING, "reason")), *given.values())
    for value in values:
        if isinstance(value, list) and all(isinstance(word, str) for word in value):
            value = " ".join(value)
        if isinstance(value, str) and value.strip():
            return excerpt(value.removeprefix(f"{cwd}/") if cwd else value)
    return ""
