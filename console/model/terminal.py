"""What we mean to type in a client's terminal, and how its client is started again."""

from console.model.base import Frozen


class Plan(Frozen, frozen=True):
    """What an action will do, with credentials masked. Sent back with the request, it holds the action to that."""

    text: str = ""  # typed, and then sent with Enter
    escape: bool = False  # Esc is pressed first
    command: tuple[str, ...] = ()  # run first, to resume the session
    folder: str = ""  # where the command runs
    last_words: str = ""


class Launch(Frozen, frozen=True):
    """How a client was seen to run. Kept in the journal, so it holds no environment and no secret."""

    program: str = ""
    options: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # the names of options whose values we would not store
    socket: str = ""  # of its tmux server
    tmux_session: str = ""


class Resume(Frozen, frozen=True):
    """Leave to start a client that is gone, and what the console knows of how."""

    command: tuple[str, ...] = ()  # the `launch` setting
    seen: Launch | None = None
