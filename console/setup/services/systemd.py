"""The watcher as a systemd user service."""

import os
from contextlib import suppress

from console.config.settings import UNIT, unit_path
from console.host import lingering, writing
from console.host.small_files import read_end
from console.host.units import Units
from console.model.base import Refusal
from console.setup.services.service import STOP_WAIT, carried_over, watch_command

_OURS = "# Written by `engram-console setup`, which replaces it. Make changes with `systemctl --user edit`."
_TURNED_LINGERING_ON = "# It also turned lingering on, so `setup --undo` turns that off."
_TEXT = """{heading}
[Unit]
Description=Watch agent loops
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{environment}
Restart=always
RestartSec=10
TimeoutStopSec={stop_wait}
# A client that the watcher resumed must outlive it.
KillMode=process

[Install]
WantedBy=default.target
"""


def _systemctl(*arguments: str) -> str:
    return Units().run(os.geteuid(), *arguments, timeout=STOP_WAIT + 10)


def _quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%"}
    return f'"{word.translate(str.maketrans(escapes))}"'


class Systemd:
    name = "a systemd user service"

    def __init__(self) -> None:
        self._path = unit_path()

    @staticmethod
    def is_available() -> bool:
        """A manager that serves another HOME than ours would not find our unit."""
        try:
            variables = _systemctl("show-environment").splitlines()
        except Refusal:
            return False
        homes = [line.removeprefix("HOME=") for line in variables if line.startswith("HOME=/")]
        return all(os.path.realpath(home) == os.path.realpath(os.path.expanduser("~")) for home in homes)

    def is_installed(self) -> bool:
        return os.path.lexists(self._path)

    def where_to_read(self) -> str:
        return "`journalctl --user -u engram-console`"

    def _says(self, line: str) -> bool:
        return line.encode() in read_end(self._path, 1 << 20)

    def _is_the_users_own(self) -> bool:
        return self.is_installed() and not self._says(_OURS)

    def start(self) -> list[str]:
        if self._is_the_users_own():
            said = [f"Restarted your own service, {self._path}, which was not changed."]
        else:
            self._write(turned_lingering_on=self._says(_TURNED_LINGERING_ON))
            said = [f"Started the watcher as {self.name}, {self._path}."]
        _systemctl("enable", self._path)  # by its path, as the manager may not share our XDG_CONFIG_HOME
        _systemctl("restart", UNIT)
        return said + self._linger()

    def _write(self, *, turned_lingering_on: bool) -> None:
        variables = [f"{name}={value}" for name, value in carried_over().items()]
        text = _TEXT.format(
            heading=f"{_OURS}\n{_TURNED_LINGERING_ON}" if turned_lingering_on else _OURS,
            command=" ".join(map(_quoted, watch_command())),
            environment="\n".join(f"Environment={_quoted(variable)}" for variable in variables),
            stop_wait=STOP_WAIT,
        )
        writing.make_folder_of(self._path)
        writing.write(self._path, os.fsencode(text), like=writing.PRIVATE)  # a proxy's address may hold a password

    def _linger(self) -> list[str]:
        """Without it, the user's manager runs only while they are logged in."""
        with suppress(Refusal):
            if lingering.is_on():
                return []
        try:
            lingering.turn_on()
        except Refusal as error:
            return [
                f"Lingering could not be turned on ({error}).",
                f"The watcher will stop when you log out, until you run: {lingering.command_to_turn_on()}",
            ]
        if not self._is_the_users_own():
            self._write(turned_lingering_on=True)
            _systemctl("daemon-reload")
        return ["Turned lingering on, so that it runs while you are logged out and after a restart of the host."]

    def remove(self) -> list[str]:
        if self._is_the_users_own():
            return [f"Left your own service, {self._path}. To stop it: systemctl --user disable --now {UNIT}"]
        turned_lingering_on = self._says(_TURNED_LINGERING_ON)
        has_a_manager = self.is_available()
        if has_a_manager:
            _systemctl("stop", UNIT)
            _systemctl("disable", UNIT)
        writing.remove(f"{os.path.dirname(self._path)}/default.target.wants/{UNIT}")
        writing.remove(self._path)
        if has_a_manager:
            _systemctl("daemon-reload")
        said = [f"Removed the watcher's service, {self._path}."]
        return [*said, self._stop_lingering()] if turned_lingering_on else said

    def _stop_lingering(self) -> str:
        try:
            lingering.turn_off()
        except Refusal as error:
            return f"Lingering is still on ({error}). To turn it off: loginctl disable-linger"
        return "Turned lingering off again."
