"""A held request as a prompt for a person, and the person's answer as a decision for the client."""

import json

from console.host.files import Document, as_dict, as_list
from console.model.action import Answer
from console.model.prompt import Option, Prompt
from console.model.text import excerpt, safe_line, spelled_out
from console.sources.arguments import argument_of
from console.sources.claude.permission import questions
from console.sources.claude.permission.held import Greeting

_SUBJECTS = ("command", "file_path", "notebook_path", "url", "query", "skill", "pattern", "path")
_LASTS = {
    "session": "for this session",
    "localSettings": "always, in this project",
    "projectSettings": "always, in this project's shared settings",
    "userSettings": "always, in every project",
}


def prompt_of(greeting: Greeting) -> Prompt:
    if questions.is_question(greeting):
        return questions.prompt_of(greeting)
    request = greeting.request
    tool = safe_line(request.get("tool_name"))
    given = as_dict(request.get("tool_input"))
    cwd = safe_line(request.get("cwd"), 1000)
    whose = f" (from the {safe_line(request.get('agent_type'))} agent)" if request.get("agent_type") else ""
    subject = next((given[name] for name in _SUBJECTS if isinstance(given.get(name), str)), "")
    return Prompt(
        "\n".join([tool + whose, *(_field(name, value) for name, value in given.items())]),
        _options(request),
        identity=greeting.id,
        summary=excerpt(f"{tool} {argument_of(given, cwd)}") + whose,
        tool=tool,
        input=given,
        subject=subject,
        other_names=() if "command" in given else (tool, subject.removeprefix(f"{cwd}/")),
        takes_text=True,
    )


def _field(name: str, value: object) -> str:
    """A value's further lines are marked, so that they cannot pass for another field."""
    text = spelled_out(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    if "\n" not in text:
        return f"  {safe_line(name)}: {text}"
    return "\n  │ ".join([f"  {safe_line(name)}:", *text.split("\n")])


def _options(request: Document) -> tuple[Option, ...]:
    rights = [Option(number, label, lasting=True) for number, (label, _) in enumerate(_rights(request), 2)]
    return (Option(1, "Yes, allow once"), *rights, Option(len(rights) + 2, "No, and end its turn"))


def _rights(request: Document) -> list[tuple[str, Document]]:
    """The lasting rights that the client suggests, each with its label. One that we cannot put in words is left out."""
    rights = []
    for suggestion in map(as_dict, as_list(request.get("permission_suggestions"))):
        right = _right_in_words(suggestion)
        lasts = _LASTS.get(str(suggestion.get("destination")))
        if right and lasts:
            rights.append((" ".join(spelled_out(f"Yes, and {right} {lasts}").split()), suggestion))
    return rights


def _right_in_words(suggestion: Document) -> str:
    match suggestion:
        case {"type": "addRules", "behavior": "allow", "rules": [_, *_] as rules}:
            return f"allow {', '.join(_rule(as_dict(rule)) for rule in rules)}"
        case {"type": "addDirectories", "directories": [_, *_] as folders}:
            return f"allow access to {', '.join(map(str, folders))}"
        case {"type": "setMode", "mode": str(mode)}:
            return f"switch to {mode} mode"
    return ""


def _rule(rule: Document) -> str:
    content = rule.get("ruleContent")
    return f"{rule.get('toolName')}({content})" if content else f"every call of {rule.get('toolName')}"


def message_for(greeting: Greeting, answer: Answer) -> Document:
    """What to send the hook, for an answer that has been checked against `prompt_of`."""
    if questions.is_question(greeting):
        return questions.message_for(greeting, answer)
    return {"decision": _decision(greeting.request, answer)}


def _decision(request: Document, answer: Answer) -> Document:
    if answer.text:
        return {"behavior": "deny", "message": f"The user refused this call, and said: {answer.text}"}
    rights = _rights(request)
    if answer.number == len(rights) + 2:
        return {"behavior": "deny", "message": "The user refused this call.", "interrupt": True}
    # Without its input, the client ignores a yes to a tool that always needs a person, as leaving plan mode does.
    decision: Document = {"behavior": "allow", "updatedInput": request.get("tool_input")}
    if answer.number > 1:
        decision["updatedPermissions"] = [rights[answer.number - 2][1]]
    return decision
