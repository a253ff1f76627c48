"""The forum's board, fetched in the background."""

import threading
from collections.abc import Callable

from console.model.forum import Board
from console.model.masking import masked_throughout
from console.model.settings import ForumSettings

EVERY = 30


class ForumFeed:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.board = Board()
        self.heard = threading.Event()
        self._changed = changed

    def post(self, board: Board) -> None:
        self.board = board
        self.heard.set()
        self._changed()

    def follow(self, settings: Callable[[], ForumSettings | None], closed: threading.Event) -> None:
        while not closed.is_set():
            if forum := settings():
                from console.sources.engram.forum import read_board

                self.post(masked_throughout(read_board(forum)))
            elif self.board != Board():
                self.post(Board())
            closed.wait(EVERY)
