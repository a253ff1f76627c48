"""What an action is given."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from console.host.host import Host
from console.host.panes import Pane
from console.judge.case import RuleSet
from console.model.action import BaseRequest, Outcome, TryWriting, refused
from console.model.observation import Observation
from console.model.settings import AgentSettings, Limits, Target
from console.model.status import AgentStatus
from console.sources.past import PastSource


class ActionContext(NamedTuple):
    """One agent, on its own host."""

    target: Target
    host: Host
    status: AgentStatus  # from a look taken after the agent was locked
    look_again: Callable[[], AgentStatus]
    progress: Callable[[float], None]
    agent: AgentSettings  # with `limits`, what the console judges by
    limits: Limits
    rules: RuleSet  # of its kind
    past: PastSource
    viewer: Callable[[], Pane] | None = None  # shows a client that is in the background, for a request that may

    @property
    def seen(self) -> Observation:
        return self.status.seen

    @property
    def home(self) -> str:
        return self.target.home


Handler = Callable[[ActionContext, Any], Outcome]
Handlers = dict[type[BaseRequest], Handler]


def may_write_in(folder: str) -> Outcome:
    if os.access(folder, os.W_OK):
        return Outcome("we may write in its home")
    return refused(f"we may not write in {folder}")


def try_writing(context: ActionContext, _: TryWriting) -> Outcome:
    return may_write_in(context.home)


R = TypeVar("R", bound=BaseRequest)


def on(request: type[R], handler: Callable[[ActionContext, R], Outcome]) -> Handlers:
    return {request: handler}
