"""What any answer must satisfy before it is sent, for a prompt that its client gave as data."""

from console.model.action import Answer, Outcome, Result
from console.model.base import Refusal
from console.model.prompt import Prompt
from console.model.text import masked, printable, safe_line

LONGEST_TEXT = 8000


def check_answer(prompt: Prompt, answer: Answer) -> Outcome | None:
    """None if it may be sent. An outcome says that a person must confirm it first. Otherwise it raises Refusal."""
    try:
        _check_is_meant(prompt, answer)
        _check_options(prompt, answer)
        _check_text(prompt, answer)
    except Refusal as error:
        raise Refusal(f"nothing was sent: {error}") from None
    if why := _why_a_person_must_confirm(prompt, answer):
        return Outcome(f"nothing was sent: {why}", Result.REFUSED, to_confirm=prompt)
    return None


def answered(prompt: Prompt, answer: Answer) -> str:
    """What was done, for the result and the journal."""
    said = []
    for option in prompt.chosen(answer.numbers):
        lasting = " (a lasting right)" if option.lasting else ""
        said.append(f"{option.number}, “{safe_line(option.label, 200)}”{lasting}")
    if answer.text:
        words = f"“{safe_line(answer.text, 200)}”"
        said = [*said, words] if prompt.is_question else [f"no, because {words}"]
    return f"answered {' and '.join(said)}, to: {prompt.summary}"


def _check_is_meant(prompt: Prompt, answer: Answer) -> None:
    if not (answer.showing.strip() or answer.identity):
        raise Refusal("say what the prompt must show")
    if answer.identity and answer.identity != prompt.identity:
        raise Refusal("the prompt has changed since it was shown; read it again")
    # A question's text also quotes its other parts, and an answer to one of those must not land on this one.
    shown = [prompt.subject if prompt.is_question else prompt.text, prompt.subject]
    shown += [option.label for option in prompt.options if prompt.is_question]
    wanted = _one_line(answer.showing)
    if not any(wanted in _one_line(text) or wanted in _one_line(masked(text)) for text in shown):
        raise Refusal(f"the open prompt does not show “{safe_line(answer.showing)}”; peek at it")


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _check_options(prompt: Prompt, answer: Answer) -> None:
    if not (answer.numbers or answer.text):
        raise Refusal("choose an option, or give your own words")
    if not all(1 <= number <= len(prompt.options) for number in answer.numbers):
        raise Refusal(f"the prompt has options 1 to {len(prompt.options)}")
    if len(answer.numbers) > 1 and not prompt.takes_several:
        raise Refusal("the prompt takes one option; the parts of a question are answered one at a time")


def _check_text(prompt: Prompt, answer: Answer) -> None:
    if not answer.text:
        return
    if not prompt.takes_text:
        raise Refusal("this prompt takes only an option; choose one, then send your words with say")
    if len(answer.text) > LONGEST_TEXT:
        raise Refusal(f"the text is over {LONGEST_TEXT:,} characters; put it in a file, and name the file")
    if prompt.is_question and answer.numbers and not prompt.takes_several:
        raise Refusal("this question takes an option or your own words, and not both")
    if not prompt.is_question and not all(option.declines for option in prompt.chosen(answer.numbers)):
        raise Refusal("your own words refuse the call, so they cannot go with an option that allows it")


def _why_a_person_must_confirm(prompt: Prompt, answer: Answer) -> str:
    chosen = prompt.chosen(answer.numbers)
    if prompt.is_question or all(option.declines for option in chosen):
        return ""
    if not (answer.identity or _names_the_call(prompt, answer.showing)):
        lack = "only a part of the request" if prompt.other_names else "not the whole command"
        return f"that text is {lack}; read the prompt with peek, and pass its --id"
    if chosen[0].lasting and not answer.may_last:
        return f"option {chosen[0].number} grants a lasting right; pass --yes if you mean that"
    return ""


def _names_the_call(prompt: Prompt, text: str) -> bool:
    """The original counts, and not what is shown in place of a secret. A tab reaches us as two spaces."""
    return text.strip() in (name.replace("\t", "  ").strip() for name in (prompt.subject, *prompt.other_names))
