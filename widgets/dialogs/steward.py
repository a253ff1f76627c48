"""The steward's key: a preview of a pass, and then what the person wants done about it."""

import asyncio
import time
from functools import partial

from msgspec.structs import replace

from console.model import action
from console.model.action import Outcome
from console.model.status import AgentStatus
from console.model.steward import PassStep, Regime
from console.model.times import span
from console.views.tones import Tone, text
from widgets.context import ScreenContext
from widgets.dialogs.acting import outcome_lines, tell
from widgets.dialogs.base import Choice, Question
from widgets.tasks import off_thread

_FIRST_WORD = 0.3  # seconds
_NEXT_WORD = 3.5  # a toast lasts 4
_CLEAR: Choice[action.Request] = Choice("c", "Clear the active adjustment", action.StewardClear())


class StewardDialog:
    def __init__(self, context: ScreenContext, agent: AgentStatus) -> None:
        self._context = context
        self._agent = agent
        self._operator = context.operator

    async def _pass(self, request: action.StewardPass) -> Outcome:
        """The real program can take 15 s to sense, and far longer to mop, so we keep saying where it is."""
        shares = [0.0]
        began = time.monotonic()
        work = partial(self._operator.steward_pass, self._agent, request, shares.append)
        running = asyncio.ensure_future(off_thread(f"acting on {self._agent.name}", work, writes=request.writes))
        await asyncio.wait([running], timeout=_FIRST_WORD)
        while not running.done():
            doing = PassStep.at(shares[-1]).doing
            self._context.toast(self._agent.name, f"steward pass: {doing}… {span(time.monotonic() - began)}")
            await asyncio.wait([running], timeout=_NEXT_WORD)
        return running.result()

    async def run(self) -> None:
        preview = await self._pass(action.StewardPass(dry_run=True))
        if preview.steward is None:
            await tell(self._context, self._agent, preview)
            return
        body = outcome_lines(preview)
        too_soon = preview.steward.too_soon
        if too_soon:
            body.append(text(("The last pass was under 4 hours ago.", Tone.WARN)))
        title = f"Steward pass for {self._agent.name}"
        request = await self._context.ask(Question(title, body, self._steward_choices(preview.steward), wary=too_soon))
        if isinstance(request, action.StewardPass):
            request = await self._apply_pass(request, preview, title)
        if request:
            outcome = await self._context.call(
                "adjusting", self._agent, partial(self._operator.perform, self._agent, request)
            )
            await tell(self._context, self._agent, outcome)

    def _steward_choices(self, preview: action.PassResult) -> list[Choice[action.Request]]:
        apply = action.StewardPass(preview.debt, sensed=True, force=preview.too_soon)
        choices: list[Choice[action.Request]]
        if preview.adjustment.regime == Regime.HEALTHY:
            choices = [Choice("y", "Record the pass", apply)]
        else:
            choices = [Choice("y", "Apply it anyway" if preview.too_soon else "Apply it", apply)]
            if preview.by_program:
                check = "Apply, then check continuity (writes a probe to memory)"
                choices.append(Choice("v", check, replace(apply, continuity=True)))
                choices.append(Choice("m", "Apply, then mop (deletes memories)…", replace(apply, mop=True)))
        if self._agent.steward and self._agent.steward.active:
            choices.append(_CLEAR)
        return choices

    async def _apply_pass(self, request: action.StewardPass, preview: Outcome, title: str) -> action.Request | None:
        """Returns what the person wants done about a pass that made things worse."""
        if request.mop:
            danger = [text("A mop rejects low-value evidence whatever its age. ", ("Nothing undoes it.", Tone.BAD))]
            question = Question(f"Mop {self._agent.name}'s memory?", danger, [Choice("y", "Mop", True)], wary=True)
            if not await self._context.ask(question):
                return None
        outcome = await self._pass(request)
        if outcome.steward and outcome.steward.regressed:
            return await self._context.ask(Question(title, outcome_lines(outcome), [_CLEAR]))
        if outcome.done:
            checks = [line for line in outcome.details if line not in preview.details]
            outcome = replace(outcome, message=". ".join((outcome.message, *checks)))
        await tell(self._context, self._agent, outcome)
        return None
