"""The floor: a Textual app that ticks once a second."""

import time

from textual.app import App
from textual.widgets import Static


class Bare(App):
    def compose(self):
        yield Static("ticking")

    def on_mount(self):
        self.set_interval(1, lambda: self.query_one(Static).update(f"ticking {time.strftime('%X')}"))


if __name__ == "__main__":
    Bare().run()
