"""Under nohup, or as a shell's background job, some signals are ignored, and every child would inherit that."""

import signal


def let_children_heed_signals():
    """A handler, unlike an order to ignore, is not passed on to a program that we start."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
