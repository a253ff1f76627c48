"""A shell in a terminal that is no tmux pane, as in a terminal window or an editor."""

import os
import re
import termios
import threading
import time
from contextlib import suppress

import pyte

from tests.live.harness.accounts import SHELL, Pane

_KEYS = {"Enter": "\r", "Escape": "\x1b", "Tab": "\t", "BTab": "\x1b[Z", "Space": " ", "BSpace": "\x7f"}
_KEYS |= {"Up": "\x1b[A", "Down": "\x1b[B", "Right": "\x1b[C", "Left": "\x1b[D"}
_KEYBOARD_MODES = re.compile(rb"\x1b\[[<>=][\d;]*[a-z]")  # pyte would draw them as text


class PlainTerminal(Pane):
    """It has the methods of a pane."""

    def __init__(self, account, cwd, env, size=(120, 40)):
        super().__init__(account, "of a plain terminal")
        self._screen = pyte.Screen(*size)
        self._drawing = threading.Lock()
        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, size[::-1])
        os.chown(os.ttyname(theirs), account.uid, account.uid)
        account.start("setsid", "--ctty", "env", "-C", cwd, *SHELL, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        threading.Thread(target=self._draw, daemon=True).start()
        self.wait_for("$")

    def _draw(self):
        stream = pyte.ByteStream(self._screen)
        with suppress(OSError):  # its shell has ended
            while data := os.read(self._ours, 65536):
                with self._drawing:
                    stream.feed(_KEYBOARD_MODES.sub(b"", data))

    def text(self):
        with self._drawing:
            return "".join(f"{row.rstrip(' ')}\n" for row in self._screen.display)

    def press(self, *keys):
        for key in keys:
            if key.startswith("C-"):
                self.type(chr(ord(key[2].upper()) - ord("@")))
            else:
                self.type(_KEYS.get(key, key))
            time.sleep(0.1)

    def type(self, text):
        os.write(self._ours, text.encode())
