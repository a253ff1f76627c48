"""An open prompt, as an alert quotes it. The command's --id stands for having read it, so any gap is pointed out."""

from console.model.prompt import Prompt
from console.model.text import paragraphs, safe_line
from console.views.terminal import option_label

LONGEST_REQUEST = 1500
_RULES = " ╌─"  # what a pane draws between a dialog's parts


def option_lines(prompt: Prompt) -> list[str]:
    return [f"{option.number}. {safe_line(option_label(option), 1000)}" for option in prompt.options]


def _summary_says_it_all(prompt: Prompt) -> bool:
    if prompt.is_question:
        return prompt.text.partition("\n")[2] == prompt.summary  # below its title
    told = [str(value) for name, value in prompt.input.items() if name != "description"]
    return bool(prompt.tool) and all(value in prompt.summary for value in told)


def _whole_text(prompt: Prompt) -> str:
    if prompt.tool:
        return prompt.text
    above_the_cursor = prompt.text.rpartition("❯")[0] or prompt.text
    return "\n".join(line.rstrip() for line in above_the_cursor.split("\n") if line.strip(_RULES))


def request_lines(prompt: Prompt) -> list[str]:
    """What its summary leaves out. Each line is marked, so that none can pass for the watcher's own."""
    if _summary_says_it_all(prompt):
        return []
    whole = _whole_text(prompt)
    lines = [f"> {line}".rstrip() for line in paragraphs(whole, LONGEST_REQUEST).splitlines()]
    if prompt.cut or len(whole) > LONGEST_REQUEST:
        lines.append("That is only a part of it. Read it all with peek before you allow it.")
    return lines


def how_to_answer(prompt: Prompt) -> str:
    if not prompt.options or prompt.cut:
        return "Read the prompt, and answer it."
    other = "other numbers" if prompt.takes_several else "another number"
    if prompt.takes_text:
        other += ", or --text 'YOUR WORDS',"
    return f"The command chooses option 1. For anything else, put {other} in place of the 1."
