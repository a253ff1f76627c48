"""The real `engram` steward program, and the ways around its traps."""

import os
import re
import shutil
import subprocess
from typing import NamedTuple

import msgspec

from console.host.files import Document, as_dict, as_int, read, reason, saved_text, strict_json
from console.model.base import Refusal
from console.model.settings import StewardSettings
from console.model.steward import ADJUSTMENT_FILE, AUDIT_FILE, Adjustment, Debt
from console.model.text import last_paragraphs, safe_line
from console.sources.steward import debt_in

_QUICK = 20  # seconds that each kind of run may take
_PASS = 120
_MOP = 3600
_LABEL = ("--created-by", "engram-console")
# For each stage of a mop, the key under which it counts what it removed.
_REMOVED = {
    "evidence_drain": "rejected",
    "already_exists": "rejected",
    "stale": "rejected",
    "cue_hygiene": "demoted",
    "prune": "items_affected",
}


class PassAnswer(NamedTuple):
    adjustment: Adjustment
    applied: bool = False
    mopped: int | None = None  # rows, if a mop ran
    said: str = ""  # on stderr


class Program:
    def __init__(self, command: tuple[str, ...], folder: str, login: str) -> None:
        self._command = command
        self._environment = os.environ | {
            "HOME": login,
            "ENGRAM_LOOP_ADJUSTMENT_FILE": f"{folder}/{ADJUSTMENT_FILE}",
            "ENGRAM_LOOP_ADJUSTMENT_AUDIT_FILE": f"{folder}/{AUDIT_FILE}",
        }
        # A pass ignores ENGRAM_MODE in its own .env, and may then open another store.
        dotenv = read(f"{folder}/.env", saved_text).value or ""
        mode = re.search(r"""^(?:export +)?ENGRAM_MODE *= *["']?(\w+)""", dotenv, re.MULTILINE)
        if mode:
            self._environment.setdefault("ENGRAM_MODE", mode[1])

    @classmethod
    def find(cls, settings: StewardSettings, folder: str, login: str) -> "Program | None":
        """Unrelated programs are also called `engram`, so it must really offer `loop steward-once`."""
        command = settings.program
        if command is None:
            path = shutil.which("engram") or shutil.which("engram", path=f"{login}/.local/bin")
            command = (path,) if path else ()
        if not command:
            return None
        program = cls(command, folder, login)
        try:
            if b"steward-once" in program._run("loop", "--help", timeout=_QUICK).stdout:
                return program
        except Refusal:
            if settings.program:
                raise
        if settings.program:
            raise Refusal("steward.program in the settings does not offer `loop steward-once`")
        return None

    def _run(self, *arguments: str, timeout: float) -> subprocess.CompletedProcess[bytes]:
        """It would wait on an open stdin, and obey a .env in the working directory."""
        try:
            return subprocess.run(
                (*self._command, *arguments),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd="/",
                env=self._environment,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Refusal(f"engram gave no answer in {timeout} s and was stopped; check `steward status`") from None
        except OSError as error:
            raise Refusal(f"engram could not be run: {reason(error)}") from None

    def _ask(self, *arguments: str, timeout: float = _PASS) -> tuple[Document, str]:
        """Its JSON answer, and what it said on stderr."""
        done = self._run(*arguments, timeout=timeout)
        said = last_paragraphs(done.stderr.decode(errors="replace"), 20_000).splitlines() or [""]
        try:
            return strict_json(done.stdout), safe_line(said[0])
        except (ValueError, RecursionError):
            raise Refusal(
                f"engram exited {done.returncode} with no answer: {safe_line(said[-1]) or 'it said nothing'}"
            ) from None

    def sense(self) -> Debt:
        """Only ever a dry run: a real pass that cannot sense stores `offline` over whatever is active."""
        answer, said = self._ask("loop", "steward-once", "--dry-run", "--format", "json")
        if answer.get("regime") == "offline" or not answer.get("debt_before"):
            why = said or "its server may use another port or a token; set steward.url"
            raise Refusal(f"engram could not sense the debt: {why}")
        try:
            return debt_in(as_dict(answer["debt_before"]))
        except ValueError as error:
            raise Refusal(f"what engram sensed is {error}") from None

    def run_pass(self, debt: Debt, *, dry_run: bool, mop: bool) -> PassAnswer:
        flags = []
        if dry_run:
            flags.append("--dry-run")
        elif mop:
            flags.append("--mop")
        counts = msgspec.json.encode(msgspec.structs.asdict(debt)).decode()
        arguments = ("loop", "steward-once", "--json", counts, *flags, *_LABEL, "--format", "json")
        answer, said = self._ask(*arguments, timeout=_MOP if mop else _PASS)
        if answer.get("regime") == "offline":
            raise Refusal("engram answered `offline`, which means that it could not sense; check `steward status`")
        try:
            adjustment = msgspec.convert(answer.get("adjustment"), Adjustment)
        except msgspec.ValidationError as error:
            raise Refusal(f"engram's answer holds no adjustment that we know: {safe_line(str(error))}") from None
        return PassAnswer(adjustment, answer.get("applied") is True, _mopped(answer), said)

    def apply(self, adjustment: Adjustment) -> None:
        """Left to itself, apply runs the continuity check, which writes to memory."""
        document = msgspec.json.encode(adjustment).decode()
        answer, said = self._ask(
            "loop", "apply", "--json", document, "--skip-continuity-check", *_LABEL, "--format", "json"
        )
        if answer.get("applied") is not True:
            raise Refusal(f"engram did not apply it: {said or 'it gave no reason'}")

    def clear(self) -> None:
        self._ask("loop", "clear", *_LABEL, "--format", "json")

    def continuity(self) -> tuple[bool | None, str]:
        """Whether recall still works, or None if the check could not reach the server."""
        answer, _ = self._ask("continuity", "--against-live", "--json")
        if answer.get("error") and "recall_ms" not in answer:
            return None, safe_line(answer["error"])
        return answer.get("passed") is True, ""


def _mopped(answer: Document) -> int | None:
    """How many rows a mop really removed, or None if it did not run: a refused one still exits 0."""
    stages = as_dict(as_dict(answer.get("mop")).get("mop"))
    if not stages:
        return None
    return sum(as_int(as_dict(stages.get(stage)).get(key)) or 0 for stage, key in _REMOVED.items())
