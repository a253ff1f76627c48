"""What the watcher and the Stop hook ask a loop that armed nothing. The hook imports this, so it must stay light."""

CHECK_IN = (
    "Automatic check, not from a person, and no answer or approval. No wake is armed."
    " If you were told to stop, have finished, or wait for a person, say so and do nothing else."
    " Otherwise arm the next wake."
)
# It wakes a goal or a Ralph loop, which arms nothing.
GOAL_WAKE = (
    "Automatic message, not from a person, and no answer or approval. Your turn ended with your task unfinished."
    " If you were told to stop, or wait for a person, say so and do nothing else. Otherwise carry on with it."
)


def is_our_own_wake(prompt: str) -> bool:
    """We wake every kind of loop with the tag, so ours is no sign that a session has taken up a marker's loop."""
    return "<loop-wake> Automatic message" in prompt or "<loop-wake> Automatic check" in prompt
