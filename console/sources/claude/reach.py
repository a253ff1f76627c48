"""Which channels lead to a client of Claude Code."""

from console.host.files import Look
from console.host.panes import Panes
from console.model.observation import Reach
from console.model.session import Client
from console.sources.claude.configuration import hook_commands
from console.sources.claude.folders import mailbox_path, record_path, root_of_entry
from console.sources.claude.sessions.paths import SESSION_ID


def mailbox_of(client: Client) -> str:
    """The path that our hook has asked this very process to watch, in this session. Empty if there is none."""
    if not SESSION_ID.fullmatch(client.session):
        return ""
    root = root_of_entry(client.path)
    start = Look(0).json(record_path(root, client.session)).value or {}
    started = start.get("started")
    token = start.get("mailbox")
    is_its_own = start.get("pid") == client.pid and isinstance(started, float) and abs(started - client.started) < 1
    if not (is_its_own and isinstance(token, str) and token.isalnum()):
        return ""
    return mailbox_path(root, client.session, token)


def runs_our_hooks(client: Client, *events: str) -> bool:
    """A client follows its settings as they change, and an earlier release installed fewer hooks."""
    commands = hook_commands(root_of_entry(client.path), client.cwd, client.launch)
    return all(" loop hook" in commands.get(event, "") for event in events)


def reach_of(clients: tuple[Client, ...], panes: Panes) -> Reach:
    """`clients` are those of one session."""
    running = [client for client in clients if client.alive]
    if not running:
        return Reach(pane=panes.can_open())
    client = max(running, key=lambda each: (not each.headless, each.started))
    if client.headless:
        return Reach()
    has_pane = panes.can_open() if client.background else panes.holds(client.pid)
    has_mailbox = bool(mailbox_of(client)) and runs_our_hooks(client, "FileChanged", "CwdChanged")
    return Reach(pane=has_pane, mailbox=has_mailbox)
