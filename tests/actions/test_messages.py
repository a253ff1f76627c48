"""Text that the client would take for more than text."""

import pytest

from console.actions.channels.terminal.spelling import as_message


@pytest.mark.parametrize(
    ("given", "typed"),
    [
        ("@a.txt now", r"\@a.txt now"),
        ('see @"my file" and\n@db:schema too', 'see \\@"my file" and\n\\@db:schema too'),
        ("好。@a.txt、@b.txt", r"好。\@a.txt、\@b.txt"),
        ("see \u200b@a.txt", r"see \@a.txt"),
        ("use UltraCode", r"use \UltraCode"),
    ],
)
def test_a_mention_is_disarmed_once(given, typed):
    assert as_message(given) == typed
    assert as_message(typed) == typed


@pytest.mark.parametrize("text", ["ada@example.com", "josé@example.com", "https://a.example/@ada", "3 @ 5 each"])
def test_an_at_sign_that_mentions_nothing_stays_as_it_is(text):
    assert as_message(text) == text
