import time

PATIENCE = 90  # seconds; it only keeps a failure from hanging
WAKE_PATIENCE = 240  # the soonest wake comes 60 to 119 s after its arm


def eventually(condition, what="the condition", seconds=PATIENCE, costly=False):
    """Waits until `condition` returns something true, and returns that. A costly one is asked less and less often."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        if waited > seconds:
            raise AssertionError(f"waited {seconds} s for {what}")
        time.sleep(min(0.3 + waited / 4, 5) if costly else min(0.1 + waited / 20, 1))
    return result
