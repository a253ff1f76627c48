"""What the screen does about garbage collection and caches."""

import gc
from contextlib import suppress

from textual.message_pump import MessagePump


def begin_collecting(app: MessagePump) -> None:
    """The command holds collection back until the first frame is drawn."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
        app.set_timer(10, _settle_heap)
    app.set_interval(20, _release_closed_widgets)


def _settle_heap() -> None:
    """Leaves what start-up made out of later collections: going over a thousand agents holds a key up for 100 ms."""
    gc.collect()
    gc.freeze()


def _release_closed_widgets() -> None:
    """A cache in Textual 8 holds on to the drawn lines of 1,024 widgets, closed toasts and dialogs among them."""
    with suppress(ImportError, AttributeError):  # it is private, and may go
        from textual._styles_cache import StylesCache

        StylesCache.get_inner_outer.cache_clear()
