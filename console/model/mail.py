"""How a message from a session's mailbox reaches its agent. The hooks import this, so it must stay light."""

import re

from console.model.text import leads_with_tag

FROM_THE_OPERATOR = "Your operator sends this through engram-console:"  # leads a person's own words

# The client wraps a hook's text as a notice. A task's notice begins with the task's id, so it cannot pass for this.
_ENVELOPE = (
    r"\s*<task-notification>\s*<summary>[^<]*</summary>\s*</task-notification>\s*"
    r'<system-reminder>[^"]*"FileChanged[^"]*": (.*?)\s*</system-reminder>\s*'
)


def unwrapped(prompt: str) -> str:
    """The message, if this prompt is one of ours from the mailbox. Otherwise the prompt as it is."""
    envelope = re.fullmatch(_ENVELOPE, prompt, re.DOTALL) if '"FileChanged' in prompt else None
    if envelope and (leads_with_tag(envelope[1]) or envelope[1].startswith(FROM_THE_OPERATOR)):
        return envelope[1]
    return prompt


def is_from_the_operator(prompt: str) -> bool:
    return not prompt.startswith(FROM_THE_OPERATOR) and unwrapped(prompt).startswith(FROM_THE_OPERATOR)
