"""Whether this user's systemd services run on while they are logged out. Each function raises Refusal."""

import os
import pwd

from console.host.programs import output


def _loginctl(*arguments: str) -> str:
    return output("loginctl", "--no-ask-password", *arguments, str(os.geteuid()), timeout=30)


def is_on() -> bool:
    """logind does not know a user who neither lingers nor is logged in."""
    return _loginctl("show-user", "--property=Linger", "--value").strip() == "yes"


def turn_on() -> None:
    _loginctl("enable-linger")


def turn_off() -> None:
    _loginctl("disable-linger")


def command_to_turn_on() -> str:
    return f"sudo loginctl enable-linger {pwd.getpwuid(os.geteuid()).pw_name}"
