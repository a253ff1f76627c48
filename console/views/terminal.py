"""What `peek` saw, as text and as JSON."""

from typing import Any

from console.model.action import Outcome
from console.model.prompt import Option, Prompt, View

CUT = "Only the end of this prompt fits its pane. To approve it, first read it all, with peek --whole or attach."


def option_label(option: Option) -> str:
    return f"{option.label}  [grants a lasting right]" if option.lasting else option.label


def prompt_lines(prompt: Prompt) -> list[str]:
    """A prompt that was read from a pane is shown in that, so its text is left out here."""
    lines = [f"It waits for an answer (--id {prompt.identity}):"]
    if prompt.tool:
        lines += [f"  {line}".rstrip() for line in prompt.text.split("\n")]
    lines += [f"  {option.number}. {option_label(option)}" for option in prompt.options]
    if prompt.takes_several:
        lines.append("You may choose several.")
    if prompt.takes_text:
        lines.append(f"--text WORDS {'answers in your own words' if prompt.is_question else 'refuses, with a reason'}.")
    if prompt.cut:
        lines.append(CUT)
    return lines


def view_lines(view: View) -> list[str]:
    lines = view.text.split("\n")
    if view.prompt and view.prompt.options:
        lines += ["", *prompt_lines(view.prompt)]
    return lines


def prompt_document(prompt: Prompt) -> dict[str, Any]:
    return {
        "id": prompt.identity,
        "summary": prompt.summary,
        "text": prompt.text,
        "whole": not prompt.cut,
        "options": [{"number": each.number, "label": each.label, "lasting": each.lasting} for each in prompt.options],
        "tool": prompt.tool or None,
        "input": prompt.input if prompt.tool else None,
        "takes_several": prompt.takes_several,
        "takes_text": prompt.takes_text,
    }


def view_document(name: str, outcome: Outcome) -> dict[str, Any]:
    view = outcome.view or View("", why_no_pane=outcome.message)
    return {
        "name": name,
        "pane": view.pane or None,
        "why_no_pane": view.why_no_pane or None,
        "text": view.text,
        "last_words": view.last_words or None,
        "prompt": prompt_document(view.prompt) if view.prompt else None,
    }
