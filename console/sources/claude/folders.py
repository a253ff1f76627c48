"""The client's own folder, its root, and what our hooks keep in it. The hooks import this, so it must stay light."""


def root_of_transcript(path: str) -> str:
    """Empty if no client keeps a transcript in such a place."""
    return path.rpartition("/projects/")[0]


def root_of_entry(path: str) -> str:
    """For a client's entry in the registry."""
    return path.rpartition("/sessions/")[0]


def our_folder(root: str) -> str:
    """An agent that may write here could as well change the client's settings."""
    return f"{root}/engram-console"


def record_path(root: str, session: str) -> str:
    """The record of how the session's client was started."""
    return f"{our_folder(root)}/starts/{session}.json"


def mailbox_path(root: str, session: str, token: str) -> str:
    """A file is there only while a message waits. The token is one client's own, so no later client takes it."""
    return f"{our_folder(root)}/mailboxes/{session}.{token}"


def socket_folder(root: str) -> str:
    """The name of each socket there begins with its client's pid and a dash."""
    return f"{our_folder(root)}/prompts"
