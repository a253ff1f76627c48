"""What we mean to type in a client's terminal, and how its client is started again."""

from msgspec.structs import replace

from console.model.base import Frozen


class Plan(Frozen, frozen=True):
    """What an action will do, with credentials masked. Sent back with the request, it holds the action to that."""

    text: str = ""  # typed, and then sent with Enter
    escape: bool = False  # Esc is pressed first
    command: tuple[str, ...] = ()  # run first, to resume the session
    folder: str = ""  # where the command runs
    last_words: str = ""
    doubts: tuple[str, ...] = ()  # about that resume, which only a person may accept


class Launch(Frozen, frozen=True):
    """How one client was started. It is stored, so it holds no variable's value and no secret.

    Its times are by the client's own host's clock. One with no session says only where a client once ran.
    """

    program: str = ""
    options: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # the names of options that are not stored whole
    socket: str = ""  # of its tmux server
    tmux_session: str = ""
    variables: tuple[str, ...] = ()  # the names of those that logged it in, redirected it or restricted it
    background: bool = False
    session: str = ""
    pid: int = 0
    started: float = 0
    since: float = 0  # when it took up this session
    hooked_at: float = 0  # when a hook last ran in that session, for a start that the hook recorded

    def following(self, earlier: "Launch") -> "Launch":
        """A background client has no terminal, and its process does not show the variables that it was handed."""
        if not self.background:
            return self
        variables = tuple(sorted({*self.variables, *earlier.variables}))
        return replace(self, socket=earlier.socket, tmux_session=earlier.tmux_session, variables=variables)


class Resume(Frozen, frozen=True):
    """Leave to start a client that is gone, and what the console knows of how."""

    command: tuple[str, ...] = ()  # the `launch` setting
    seen: Launch | None = None  # the last that the journal has for this agent, which may be of another session
