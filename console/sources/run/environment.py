"""What is kept of a wrapper's environment. Any variable may restrict its command, and any value may be a secret."""

import os
import re
from collections.abc import Collection, Mapping

from console.model.base import Frozen, Refusal
from console.model.encoding import sha256
from console.model.text import masked

_NAMES_A_SECRET = re.compile(r"(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|CREDENTIAL|AUTH)S?(_|$)", re.IGNORECASE)
_SHORTEST_SECRET = 8
_SWITCH = re.compile(r"true|false|yes|no|on|off|\d{0,4}", re.IGNORECASE)
_PUBLIC = re.compile(r"\w*PATH|LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|HOSTNAME|VIRTUAL_ENV_PROMPT|CONDA_DEFAULT_ENV")
# These describe a terminal, a desktop or a login, so a new wrapper has others, and they restrict nothing.
_PASSING = re.compile(
    r"""_ | SHLVL | (OLD)?PWD | PS\d | PROMPT\w* | COLUMNS | LINES | \w*TERM(INAL)?(_\w+)? | TERM\w* | TMUX\w* | STY
    | WINDOW\w* | COLOR\w* | LS_?COLORS | LESS\w* | \w*PAGER | EDITOR | VISUAL | BROWSER | HIST\w+ | MOTD_SHOWN
    | SSH_(CLIENT|CONNECTION|TTY|AGENT_PID) | \w*DISPLAY | DESKTOP_\w+ | \w*SESSION(_MANAGER|_ID|ID)? | XMODIFIERS
    | XDG_(SESSION|SEAT|VTNR|CURRENT|MENU)\w* | DBUS_\w+ | INVOCATION_ID | JOURNAL_STREAM | SYSTEMD_EXEC_PID
    | (VSCODE|ITERM|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|VTE|WT|GNOME|KDE|GTK|GDK|QT|XPC|STARSHIP|__CF)\w*""",
    re.VERBOSE,
)


class KeptEnvironment(Frozen, frozen=True):
    values: dict[str, str] = {}  # of the variables that are switches or paths
    checks: dict[str, str] = {}  # for each other one, 16 bits of a hash: enough to see a change, too few to guess from
    passing: tuple[str, ...] = ()
    salt: str = ""


def _is_a_path(value: str) -> bool:
    """A key in base64 can begin with a slash too, but it names no folder that is there."""
    folder = os.path.dirname(value)
    return value.startswith("/") and (os.path.lexists(value) or (folder != "/" and os.path.isdir(folder)))


def _may_be_stored(name: str, value: str) -> bool:
    if masked(value) != value:
        return False
    if _is_a_path(value):
        return True
    if _NAMES_A_SECRET.search(name):
        return False
    return bool(_SWITCH.fullmatch(value) or _PUBLIC.fullmatch(name))


def _check(salt: str, name: str, value: str) -> str:
    return sha256(os.fsencode(f"{salt}{name}={value}"))[:4]


def keep(environment: Mapping[str, str]) -> KeptEnvironment:
    salt = os.urandom(8).hex()
    values = {}
    checks = {}
    passing = []
    for name, value in sorted(environment.items()):
        if _PASSING.fullmatch(name):
            passing.append(name)
        elif _may_be_stored(name, value):
            values[name] = value
        else:
            checks[name] = _check(salt, name, value)
    return KeptEnvironment(values, checks, tuple(passing), salt)


def restore(kept: KeptEnvironment, offered: Mapping[str, str], may_lack: Collection[str]) -> dict[str, str]:
    """The kept environment, completed from `offered`. It gains no variable, since any could grant a right."""
    lacking = [name for name in kept.checks if name not in offered and name not in may_lack]
    if lacking:
        raise Refusal(f"its wrapper had {' and '.join(lacking)}, which the new one lacks")
    supplied = {name: offered[name] for name in kept.checks if name in offered}
    differing = [name for name, value in supplied.items() if _check(kept.salt, name, value) != kept.checks[name]]
    if differing:
        raise Refusal(f"the new wrapper was given another {' and '.join(differing)} than the last one had")
    passing = {name: offered[name] for name in kept.passing if name in offered}
    return kept.values | supplied | passing


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    """The values that their names show to be secret, whatever their shape. The longest come first."""
    named = [value for name, value in environment.items() if _NAMES_A_SECRET.search(name)]
    secrets = [value for value in named if len(value) >= _SHORTEST_SECRET and not _is_a_path(value)]
    return sorted(secrets, key=len, reverse=True)
