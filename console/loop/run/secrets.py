"""Keeping secrets out of the wrapper's files. Beyond their usual shapes, it knows those in its own environment."""

import os
from typing import Any

from console.model.masking import masked_command
from console.model.text import MASK, masked
from console.sources.claude.sessions.start import is_json_with_secrets
from console.sources.run.environment import secrets_in


class Secrets:
    def __init__(self) -> None:
        self._known = secrets_in(os.environ)

    def without_known(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, MASK)
        return text

    def hidden(self, text: str) -> str:
        return masked(self.without_known(text))

    def hidden_throughout(self, value: Any) -> Any:
        """For what is about to become JSON."""
        if isinstance(value, str):
            return self.hidden(value)
        if isinstance(value, dict):
            return {key: self.hidden_throughout(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.hidden_throughout(item) for item in value]
        return value

    def hidden_in_command(self, command: tuple[str, ...]) -> tuple[str, ...]:
        words = (MASK if is_json_with_secrets(word) else self.without_known(word) for word in command)
        return masked_command(tuple(words))
