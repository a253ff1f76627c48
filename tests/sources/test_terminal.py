"""Reading a client's pane. The screens are drawn as client 2.1.358 draws them."""

import pytest

from console.sources.claude.screen.pane import Box, Screen

RULE = "─" * 40
CARET = "❯\u00a0"
DIALOG = f"""❯ 1. an earlier prompt

{RULE}
 Bash command
{"╌" * 40}
 ❯ 1. touch a
{"╌" * 40}

 Do you want to proceed?
 ❯ 1. Yes
   2. Yes, and don't ask again for touch
      commands in /srv
   3. No
"""


def boxed(inside, top=RULE, below="  ? for shortcuts"):
    return Screen(f"❯ an earlier prompt\n\n{top}\n{inside}\n{RULE}\n{below}\n")


@pytest.mark.parametrize(
    ("screen", "box"),
    [
        (boxed(f"{CARET}\x1b[7m \x1b[0m"), Box("")),
        (boxed(f"{CARET}\x1b[7mr\x1b[0;2mun the tests\x1b[0m"), Box("")),
        (boxed(CARET, top="──────── billing-bot ─"), Box("")),
        (boxed(f"{CARET}\x1b[7mx\x1b[0m"), Box("x")),
        (boxed(f"{CARET}\x1b[38;2;2;2;2mcoloured, not dim\x1b[0m"), Box("coloured, not dim")),
        (boxed(f"{CARET}one\n  {RULE}\n  two"), Box(f"one\n{RULE}\ntwo")),
        (boxed("  the end", top="─── ↑ 9 more ───────"), Box("the end", scrolled=True)),
        (boxed("!\u00a0ls"), None),
        (boxed(f"{CARET}\x1b[7md\x1b[0;2mescribe a task for a new session\x1b[0m"), None),
        (boxed(f"{CARET}describe a task for a new session"), Box("describe a task for a new session")),
        (boxed(f"{CARET}Message @general-purpose…", below="  ◯ main"), None),
        (boxed(f"{CARET}Message @wren"), Box("Message @wren")),
        (boxed(f"{CARET}\x1b[2mMessage @general-purpose…\x1b[0m"), None),
        (boxed(CARET, below="❯ ● main"), None),
        (Screen(DIALOG), None),
        (Screen("$ "), None),
        (Screen(""), None),
    ],
)
def test_only_the_sessions_own_box_is_recognised(screen, box):
    assert screen.box == box


def test_a_dialogs_options_are_not_confused_with_the_agents_own_text():
    prompt = Screen(DIALOG).prompt
    labels = ["Yes", "Yes, and don't ask again for touch commands in /srv", "No"]
    assert [option.label for option in prompt.options] == labels
    assert [option.lasting for option in prompt.options] == [False, True, False]
    assert prompt.text.startswith(" Bash command")
    assert not prompt.cut


def test_an_answer_to_a_question_grants_nothing_and_is_set_apart_from_its_description():
    drawn = "  ❯ 1. Yes, migrate\n       Run it now\n    2. Keep the session table as it\n       stands\n       Wait"
    options = Screen(f"{RULE}\n  Ask · Database\n  Migrate?\n{drawn}").prompt.options
    assert [each.label for each in options] == [
        "Yes, migrate · Run it now",
        "Keep the session table as it stands · Wait",
    ]
    assert not any(each.lasting for each in options)


def test_a_dialog_with_lines_out_of_sight_is_cut():
    assert Screen(f"{DIALOG} ↑ 36 more lines\n").prompt.cut
    assert Screen(DIALOG.partition("Bash command")[2]).prompt.cut
