"""The steps of `setup`, and of `setup --undo`. Each may be taken again."""

import shutil
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from console.alerts.trial import try_channels
from console.config.editing import set_values
from console.config.settings import settings_path
from console.host.files import Document
from console.model.base import Refusal
from console.model.settings import AlertSettings, Settings
from console.setup import hooks, watcher
from console.setup.wishes import Wishes


class Step(NamedTuple):
    plan: str  # in the imperative
    take: Callable[[], list[str]]  # returns what was done, then any remarks. Raises Refusal
    remedy: str  # if it fails


def setting_up(wishes: Wishes, present: Settings) -> list[Step]:
    """The test comes before the settings are written, so that a mistyped address is never kept."""
    plan = f"Add our hooks and status line to Claude Code, in {hooks.settings_path()}"
    steps = [Step(plan, _install_hooks, "Mend that file")]
    alerts = wishes.alerts(present.alerts)
    if alerts.notify or alerts.exec:
        steps.append(Step("Send a test alert", partial(_send_test, alerts), _remedy_for_a_channel(present.alerts)))
    if changes := wishes.changes(present):
        plan = f"Set {_in_words(changes)} in {settings_path()}"
        steps.append(Step(plan, partial(_write_settings, changes), "Mend that file"))
    service = watcher.best_service()
    verb = "Restart" if service.is_installed() else "Start"
    steps.append(Step(f"{verb} the watcher as {service.name}", partial(watcher.start, service), "Mend that"))
    return steps


def _remedy_for_a_channel(present: AlertSettings) -> str:
    if present.notify or present.exec or present.ping:
        return f"Check the address or the command (those that you had already are in {settings_path()})"
    return "Check the address or the command"


def missing_programs() -> list[str]:
    """A remark on each. Neither is needed for the set-up itself."""
    remarks = {
        "claude": "Claude Code is not on your PATH. The hooks will work once you install it.",
        "tmux": "tmux is not installed, and a crashed client cannot be resumed without it.",
    }
    return [remark for program, remark in remarks.items() if not shutil.which(program)]


def undoing() -> list[Step]:
    remedy = "Mend that (`engram-console loop hook --uninstall` removes the hooks alone)"
    steps = [Step("Stop the watcher, and remove it", each.remove, remedy) for each in watcher.installed_services()]
    plan = f"Take our hooks and status line out of {hooks.settings_path()}"
    return [*steps, Step(plan, _uninstall_hooks, "Mend that file")]


def _in_words(changes: Document) -> str:
    """An address or a command may hold a token, so only a number is shown."""
    return ", ".join(f"{key} = {value}" if isinstance(value, int) else key for key, value in changes.items())


def _remarks(change: hooks.Change) -> list[str]:
    return [f"Take care: {warning}." for warning in change.warnings]


def _install_hooks() -> list[str]:
    change = hooks.install()
    said = f"Installed the hooks in {change.path}." if change.changed else f"The hooks are already in {change.path}."
    return [said, *_remarks(change)]


def _uninstall_hooks() -> list[str]:
    change = hooks.uninstall()
    said = f"Took the hooks out of {change.path}." if change.changed else f"No hook of ours is in {change.path}."
    return [said, *_remarks(change)]


def _send_test(alerts: AlertSettings) -> list[str]:
    trial = try_channels(alerts)
    failures = [f"{name} failed: {why}" for name, why in trial.failures.items()]
    if failures:
        raise Refusal("; ".join(failures))
    said = f"Sent a test alert through {' and '.join(trial.passed)}. See that it arrived."
    return [said, f"This test was not recorded: {trial.not_recorded}."] if trial.not_recorded else [said]


def _write_settings(changes: Document) -> list[str]:
    kept = set_values(settings_path(), changes)
    said = f"Set {_in_words(changes)} in {settings_path()}."
    return [said, f"The file was written afresh, and the old one is {kept}."] if kept else [said]
