"""A cache in Textual 8 holds on to the drawn lines of 1,024 widgets, closed toasts and dialogs among them."""

from contextlib import suppress

CLEAR_EVERY = 20


def clear() -> None:
    with suppress(ImportError, AttributeError):  # it is private, and may go
        from textual._styles_cache import StylesCache

        StylesCache.get_inner_outer.cache_clear()
