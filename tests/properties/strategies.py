"""Foreign data of every shape, seeded with the words that our readers look for."""

from hypothesis import strategies as st

from tests.builders import HOSTILE

WORDS = st.sampled_from(
    [
        *(
            "user",
            "assistant",
            "system",
            "attachment",
            "tool_use",
            "tool_result",
            "text",
            "turn_duration",
            "monitor",
            "pending",
        ),
        *(
            "ScheduleWakeup",
            "session_cron_carry",
            "scheduled_task_fire",
            "task_status",
            "running",
            "RUNNING",
            "* * * * *",
        ),
        *(
            "2026-11-03T08:20:00Z",
            "0001-01-01T00:00:00+14:00",
            "9999-12-31T23:59:59-14:00",
            "<loop-wake>",
            "/",
            "/\0",
            "",
            HOSTILE,
            "\ud800",
        ),
    ]
)
SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.sampled_from([0, -1, 10**400, 1e308, 1793694000000]),
    WORDS,
    st.text(max_size=8),
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3), max_leaves=4
)


def places(value):
    """Every container in a document, with each of its keys."""
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(child)


def mutate(data, document):
    """Puts anything at all in a few places of a good document."""
    for _ in range(data.draw(st.integers(1, 4))):
        if spots := list(places(document)):
            holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
            holder[key] = data.draw(VALUES)
    return document
