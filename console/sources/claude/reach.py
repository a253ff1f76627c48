"""Which channels lead to a client of Claude Code."""

from console.host.files import Look, as_dict, as_list
from console.host.panes import Panes
from console.model.observation import Reach
from console.model.session import Client
from console.sources.claude.configuration import settings_in_force
from console.sources.claude.sessions.options import parse
from console.sources.claude.sessions.paths import SESSION_ID
from console.sources.claude.sessions.start import record_path

_MAILBOX_EVENTS = {"FileChanged", "CwdChanged"}


def root_of_client(client: Client) -> str:
    return client.path.rpartition("/sessions/")[0]


def _watches_its_mailbox(client: Client) -> bool:
    """Whether our hook has recorded that it asked this very process to, in this session."""
    if not SESSION_ID.fullmatch(client.session):
        return False
    start = Look(0).json(record_path(root_of_client(client), client.session)).value or {}
    started = start.get("started")
    is_its_own = start.get("pid") == client.pid and isinstance(started, float) and abs(started - client.started) < 1
    return is_its_own and start.get("has_mailbox") is True


def _runs_our_hooks(client: Client) -> bool:
    """A client follows its settings as they change, and an earlier release installed fewer hooks."""
    options = parse(client.launch.options) if client.launch else []
    events: set[str] = set()
    is_disabled = False
    for settings in settings_in_force(root_of_client(client), client.cwd, options):
        is_disabled = bool(settings.get("disableAllHooks", is_disabled))
        hooks = as_dict(settings.get("hooks"))
        events |= {event for event in _MAILBOX_EVENTS if " loop hook" in str(as_list(hooks.get(event)))}
    return events == _MAILBOX_EVENTS and not is_disabled


def reach_of(clients: tuple[Client, ...], panes: Panes) -> Reach:
    """`clients` are those of one session."""
    running = [client for client in clients if client.alive]
    if not running:
        return Reach(pane=panes.can_open())
    client = max(running, key=lambda each: (not each.headless, each.started))
    if client.headless:
        return Reach()
    has_pane = panes.can_open() if client.background else panes.holds(client.pid)
    return Reach(pane=has_pane, mailbox=_watches_its_mailbox(client) and _runs_our_hooks(client))
