"""The agent's own question. Its parts are put to a person one at a time, and the agent gets all the answers at once."""

from console.host.files import Document, as_dict, as_list
from console.model.action import Answer
from console.model.prompt import Option, Prompt
from console.model.text import excerpt, printable, safe_line
from console.sources.claude.permission.held import Greeting

_TOOL = "AskUserQuestion"


def _input(greeting: Greeting) -> Document:
    return as_dict(greeting.request.get("tool_input"))


def _parts(greeting: Greeting) -> list[Document]:
    return [as_dict(part) for part in as_list(_input(greeting).get("questions"))]


def _open_parts(greeting: Greeting) -> list[Document]:
    return [part for part in _parts(greeting) if str(part.get("question")) not in greeting.answers]


def _choices(part: Document) -> list[Document]:
    return [as_dict(choice) for choice in as_list(part.get("options"))]


def is_question(greeting: Greeting) -> bool:
    return greeting.request.get("tool_name") == _TOOL and bool(_open_parts(greeting))


def prompt_of(greeting: Greeting) -> Prompt:
    part, *later = _open_parts(greeting)
    question = str(part.get("question"))
    total = len(_parts(greeting))
    title = f"Question {total - len(later)} of {total}" if total > 1 else "Question"
    lines = [" · ".join(filter(None, [title, safe_line(part.get("header"))])), question]
    for number, choice in enumerate(_choices(part), 1):
        if preview := choice.get("preview"):
            lines += ["", f"Preview of {number}:", str(preview)]
    notes = [f"Answered: {asked} → {answer}" for asked, answer in greeting.answers.items()]
    notes += [f"Still to come: {each.get('question')}" for each in later]
    return Prompt(
        printable("\n".join([*lines, "", *notes]).strip()),
        tuple(Option(number, _label(choice)) for number, choice in enumerate(_choices(part), 1)),
        identity=greeting.id,
        summary=excerpt(question),
        tool=_TOOL,
        input=_input(greeting),
        subject=question,
        is_question=True,
        takes_several=bool(part.get("multiSelect")),
        takes_text=True,
    )


def _label(choice: Document) -> str:
    return " · ".join(filter(None, [safe_line(choice.get("label")), safe_line(choice.get("description"), 1000)]))


def message_for(greeting: Greeting, answer: Answer) -> Document:
    part, *later = _open_parts(greeting)
    said = [str(_choices(part)[number - 1].get("label")) for number in answer.numbers]
    if answer.text:
        said.append(answer.text)
    answers = greeting.answers | {str(part.get("question")): ", ".join(said)}
    if later:
        return {"answers": answers}
    return {"decision": {"behavior": "allow", "updatedInput": _input(greeting) | {"answers": answers}}}
