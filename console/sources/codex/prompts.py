"""What Codex's daemon asks of a person, as a prompt, with the reply that each option stands for."""

import json
import os
import shlex
from typing import NamedTuple

from console.host.files import Document, as_dict, as_int, as_list
from console.host.rpc import Rpc
from console.model.encoding import sha256
from console.model.prompt import Option, Prompt
from console.model.text import printable, safe_line
from console.sources.codex.calls import changed_files
from console.sources.codex.rollout import recorded_call

_REPEATED_WITHIN = 1
_SHELLS = ("bash", "sh", "zsh")
_NOT_FROM_HERE = "This cannot be answered from here. Open the thread with `codex resume`, and answer it there."


class Choice(NamedTuple):
    label: str
    result: Document
    lasting: bool = False


class Request(NamedTuple):
    """One that the daemon has sent, and to which no client has replied."""

    id: object
    asked: float | None
    prompt: Prompt
    results: tuple[Document, ...]  # by option


_Offer = tuple[Prompt, list[Choice]]


def pending_request(daemon: Rpc, thread: str, rollout: str) -> Request:
    """For a thread that waits. The daemon repeats its requests to each client that joins one. Raises Refusal."""
    daemon.call("thread/resume", threadId=thread, excludeTurns=True)
    for message in daemon.unasked(_REPEATED_WITHIN):
        if "id" in message and as_dict(message.get("params")).get("threadId") == thread:
            return _request(message, rollout)
    return _request({"method": "an answer"}, rollout)


def _request(message: Document, rollout: str) -> Request:
    params = as_dict(message.get("params"))
    prompt, choices = _offer(str(message.get("method")), params, rollout)
    identity = sha256(json.dumps([message.get("id"), params], sort_keys=True).encode())[:16]
    options = tuple(Option(number, each.label, each.lasting) for number, each in enumerate(choices, 1))
    prompt = Prompt(
        prompt.text if options else f"{prompt.text}\n\n{_NOT_FROM_HERE}",
        options,
        identity=identity,
        summary=safe_line(prompt.summary, 200),
        tool=prompt.tool,
        input=params,
        subject=prompt.subject,
        is_question=prompt.is_question,
    )
    asked = as_int(params.get("startedAtMs"))
    return Request(message.get("id"), asked / 1000 if asked else None, prompt, tuple(each.result for each in choices))


def _offer(method: str, params: Document, rollout: str) -> _Offer:
    if method == "item/commandExecution/requestApproval" and isinstance(params.get("command"), str):
        return _command(params)
    if method == "item/fileChange/requestApproval":
        return _file_change(params, rollout)
    if method == "item/tool/requestUserInput":
        return _question(params)
    shown = printable(json.dumps(params, indent=2, ensure_ascii=False))
    is_question = not method.endswith("requestApproval")
    return Prompt(f"Codex waits for {safe_line(method)}\n\n{shown}", summary=method, is_question=is_question), []


def _decisions(offered: object) -> list[Choice]:
    """One that we do not know is not offered, since we could not say what it grants."""
    return [choice for decision in as_list(offered) if (choice := _decision(decision))]


def _decision(decision: object) -> Choice | None:
    result = {"decision": decision}
    if decision == "accept":
        return Choice("Yes", result)
    if decision == "acceptForSession":
        return Choice("Yes, and do not ask again in this session", result, lasting=True)
    if decision == "decline":
        return Choice("No, and let it go on without", result)
    if decision == "cancel":
        return Choice("No, and stop its turn", result)
    amendment = as_dict(as_dict(decision).get("acceptWithExecpolicyAmendment"))
    if words := as_list(amendment.get("execpolicy_amendment")):
        prefix = safe_line(shlex.join(map(str, words)), 200)
        return Choice(f"Yes, and never ask again for commands that start with {prefix}", result, lasting=True)
    return None


def _as_the_agent_wrote_it(command: str) -> str:
    """Codex wraps a command in the system's shell, and its own dialog leaves that out."""
    try:
        program, flag, script = shlex.split(command)
    except ValueError:
        return command
    folder, name = os.path.split(program)
    is_wrapper = name in _SHELLS and folder in ("/bin", "/usr/bin") and flag in ("-c", "-lc")
    return script if is_wrapper else command


def _facts(params: Document, labels: dict[str, str]) -> list[str]:
    rows = []
    for key, label in labels.items():
        value = params.get(key)
        if value:
            rows.append(f"{label}: {safe_line(value if isinstance(value, str) else json.dumps(value), 1000)}")
    return rows


def _command(params: Document) -> _Offer:
    command = printable(_as_the_agent_wrote_it(params["command"]))
    labels = {
        "cwd": "In",
        "reason": "Its reason",
        "networkApprovalContext": "It would reach",
        "additionalPermissions": "With these further rights",
    }
    text = "\n".join(["Codex asks to run this command:", "", command, "", *_facts(params, labels)])
    choices = _decisions(params.get("availableDecisions") or ["accept", "cancel"])
    return Prompt(text.rstrip(), summary=command, tool="exec_command", subject=command), choices


def _file_change(params: Document, rollout: str) -> _Offer:
    """The request does not say what would change, so that comes from the call. Unread, it can only be refused."""
    call = recorded_call(rollout, str(params.get("itemId")))
    patch = printable(str(call.get("patch") or call.get("cmd") or ""))
    paths = " ".join(changed_files(patch))
    facts = _facts(params, {"reason": "Its reason", "grantRoot": "From now on, it could also write in"})
    text = "\n".join(["Codex asks to change files:", "", patch or "The change cannot be read from here.", "", *facts])
    choices = _decisions(["accept", "acceptForSession", "cancel"] if paths else ["cancel"])
    if params.get("grantRoot"):
        choices = [each._replace(lasting=each.label.startswith("Yes")) for each in choices]
    return Prompt(text.rstrip(), summary=f"apply_patch {paths}", tool="apply_patch", subject=paths), choices


def _question(params: Document) -> _Offer:
    """All the parts of a question go back in one reply, so only one with a single part is answered here."""
    parts = [as_dict(part) for part in as_list(params.get("questions"))]
    text = "\n\n".join(printable(str(part.get("question"))) for part in parts)
    prompt = Prompt(text, summary=text, tool="request_user_input", subject=text, is_question=True)
    if len(parts) != 1:
        return prompt, []
    choices = []
    for option in map(as_dict, as_list(parts[0].get("options"))):
        result = {"answers": {str(parts[0].get("id")): {"answers": [option.get("label")]}}}
        choices.append(Choice(safe_line(option.get("label"), 200), result))
    return prompt, choices
