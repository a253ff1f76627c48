"""An agent's pane, and the prompt that is open in it, as dialogs."""

import re

from console.model.prompt import Option, Prompt, View
from console.model.text import printable
from console.views.tones import Line, Tone, muted, text
from widgets.dialogs.base import Choice, Question, Reader

_RULE = re.compile(r"([─╌▔])\1{40,}")
# Below the options, without spaces: how much is out of sight, the client's own keys, and the session's name.
_FOOT = re.compile(r"([↑↓]\d+morelines?)?([\w/↑↓←→+]{0,80}(esctocancel|entertoselect)[\w/↑↓←→+]{0,80})?(─.*─)?", re.I)
_CUT = "Only the end of this prompt fits its pane, so it can only be refused here. Attach to read it all."


def _pane_lines(rows: list[str]) -> list[Line]:
    """A rule is as wide as the agent's pane, and would wrap in ours."""
    return [text((_RULE.sub(r"\1" * 40, row), Tone.FAINT if _RULE.fullmatch(row) else Tone.PLAIN)) for row in rows]


def _without_spaces(words: str) -> str:
    return re.sub(r"[\s·]", "", words)


def _above_the_options(prompt: Prompt) -> list[str]:
    """The options become our choices. Their rows are left out only if they hold nothing else."""
    rows = prompt.text.split("\n")
    options = "".join(_without_spaces(f"{each.number}.{each.label}") for each in prompt.options)
    for at in (at for at, row in enumerate(rows) if re.match(r"[ ❯]*1\. ", row)):
        below = _without_spaces("".join(rows[at:])).replace("❯", "", 1)
        if below.startswith(options) and _FOOT.fullmatch(below, len(options)):
            return rows[:at]
    return rows


def _choice(option: Option) -> Choice[int]:
    warning = ""
    if option.lasting:
        warning = "grants a lasting right"
    elif option.needs_typing:
        warning = "attach to type it"
    return Choice(str(option.number), option.label, option.number, warning, option.declines)


class PromptDialog(Question[int]):
    """Dismisses with an option's number, `OWN_WORDS` or None. Where several may be chosen, a number only ticks one."""

    OWN_WORDS = 0
    SEND = -1

    def __init__(self, name: str, prompt: Prompt) -> None:
        self._prompt = prompt
        self.ticked: set[int] = set()
        choices = [self._choice_for(option) for option in prompt.options]
        if prompt.takes_several:
            choices.append(Choice("s", "Send those that are ticked", self.SEND))
        if prompt.takes_text:
            label = "Answer in your own words…" if prompt.is_question else "No, and tell it why…"
            choices.append(Choice("t", label, self.OWN_WORDS, declines=True))
        super().__init__(f"{name} asks", _prompt_lines(prompt), choices, wary=True, wide=True, must_read=True)

    def _choice_for(self, option: Option) -> Choice[int]:
        choice = _choice(option)
        if not self._prompt.takes_several:
            return choice
        return choice._replace(label=f"[{'x' if option.number in self.ticked else ' '}] {option.label}")

    def _answer(self, value: int | None) -> None:
        if value == self.SEND and not self.ticked:
            return
        if value is None or value in (self.SEND, self.OWN_WORDS) or not self._prompt.takes_several:
            super()._answer(value)
            return
        self.ticked ^= {value}
        self.relabel(value - 1, self._choice_for(self._prompt.options[value - 1]))


def _prompt_lines(prompt: Prompt) -> list[Line]:
    if prompt.tool:
        title, *rest = prompt.text.split("\n")
        return [text((title, Tone.STRONG)), *map(text, rest)]
    lines = _pane_lines(_above_the_options(prompt))
    if prompt.cut:
        lines.append(text((_CUT, Tone.WARN)))
    return lines


def own_words_question(name: str, prompt: Prompt, ticked: tuple[int, ...], words: str) -> Question[bool]:
    body = [text(muted(prompt.summary)), ()]
    body += [text(option.label) for option in prompt.chosen(ticked)]
    body += [text(line) for line in printable(words).strip().split("\n")]
    title = f"Answer {name} with this?" if prompt.is_question else f"Refuse {name}'s call, with this reason?"
    return Question(title, body, [Choice("y", "Send it", True)], wary=True)


def lasting_right_question(name: str, option: Option) -> Question[bool]:
    body = [text(option.label), text(("This also allows later calls, and nobody will be asked about them.", Tone.WARN))]
    return Question(f"Grant {name} a lasting right?", body, [Choice("y", "Grant it", True)], wary=True)


def pane_page(title: str, view: View, answer_key: str) -> Reader:
    lines = _pane_lines(view.text.split("\n"))
    if view.prompt and view.prompt.tool and not view.pane:
        lines += [(), *_prompt_lines(view.prompt)]
    if view.prompt and view.prompt.options and answer_key:
        lines += [(), text(muted(f"It waits for an answer. Close this, and press {answer_key}."))]
    return Reader(title, lines, from_the_end=True)
