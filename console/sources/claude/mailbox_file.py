"""Where a session's mailbox is. The hooks import this, so it must stay light."""


def mailbox_path(root: str, session: str, pid: int) -> str:
    """A file is there only while a message waits. Each client has its own, so that no later one takes it."""
    return f"{root}/engram-console/mailboxes/{session}.{pid}"
