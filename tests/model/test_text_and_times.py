import pytest

from console.model.text import leads_with_tag, safe_line
from console.model.times import parse_duration, span
from tests.builders import HOSTILE


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("90s", 90), ("15m", 900), ("2H", 7200), ("1h 30m", 5400), ("1.5", 1.5)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "m", "-5", "30m1h", "1 0", "nan", "1e9", "９０", "999999999d", "1.5h"])
def test_anything_else_is_not_a_duration(text):
    with pytest.raises(ValueError, match="expected a duration"):
        parse_duration(text)


def test_spans_read_at_a_glance():
    assert [span(each) for each in (-3, 59, 60, 3600, 3900, 40000, 200000)] == [
        "0s",
        "59s",
        "1m",
        "1h",
        "1h05m",
        "11h",
        "2d",
    ]


def test_escapes_go_and_markup_stays_as_text():
    assert safe_line(HOSTILE) == "[/] [bold red]x[@click=app.quit]"


@pytest.mark.parametrize(
    ("prompt", "leads"), [("\n <loop-wake> go", True), ("&lt;loop-wake&gt;", True), ("go <loop-wake>", False)]
)
def test_the_tag_must_come_first(prompt, leads):
    assert leads_with_tag(prompt) is leads
