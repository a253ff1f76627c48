"""What each key that acts on an agent does. The agent is the one that was selected when the key was pressed."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from msgspec.structs import replace
from textual.app import SuspendNotSupported

from console.model import action
from console.model.action import Outcome, refused
from console.model.engram import Mode
from console.model.keys import Action
from console.model.report import Report
from console.model.steward import PassStep, Regime
from console.model.terminal import Plan
from console.model.times import HOUR, MINUTE, span
from console.views.terminal import CUT, option_label, view_lines
from console.views.tones import Line, Tone, muted, text
from widgets.context import ScreenContext
from widgets.dialogs import Choice, Question, TextQuestion, numbered
from widgets.tasks import contained, off_thread

T = TypeVar("T")

_FOR_EVER = -1.0
_LENGTHS = {"30 minutes": 30.0 * MINUTE, "2 hours": 2.0 * HOUR, "8 hours": 8.0 * HOUR}
_FIRST_WORD, _NEXT_WORD = 0.3, 3.5  # seconds; a toast lasts 4
_CLEAR: Choice[action.Request] = Choice("c", "Clear the active adjustment", action.StewardClear())


def _body(outcome: Outcome) -> list[Line]:
    message = outcome.message
    if " " in message.partition(":")[0]:  # a sentence, and not a name that a colon follows
        message = message[:1].upper() + message[1:]
    return [text((message, Tone.STRONG)), *(text(muted("· "), detail) for detail in outcome.details)]


class ActionDialogs:
    def __init__(self, context: ScreenContext, agent: Report) -> None:
        self._context = context
        self._agent = agent
        self._operator = context.operator

    async def _tell(self, outcome: Outcome) -> None:
        """A refusal that says what to do by hand stays on the screen until it is closed."""
        if outcome.details and not outcome.done:
            await self._context.show_page(self._agent.name, _body(outcome))
        else:
            self._context.toast(self._agent.name, outcome.message, "information" if outcome.done else "error")

    async def _call(self, work: Callable[[], T], *, writes: bool = True) -> T:
        return await off_thread(f"acting on {self._agent.name}", work, writes=writes)

    async def _perform(self, request: action.Request) -> Outcome:
        return await self._call(lambda: self._operator.perform(self._agent, request), writes=request.writes)

    async def _confirmed(
        self, planner: Callable[[Report], Outcome], title: str, label: str, *, wary: bool
    ) -> Plan | None:
        """What the person agreed to. That is an empty plan for an action that types nothing."""
        outcome = await self._call(lambda: planner(self._agent), writes=False)
        if not outcome.done:
            await self._tell(outcome)
            return None
        choice = Choice("y", label, outcome.plan or Plan())
        return await self._context.ask(Question(title, _body(outcome), [choice], wary=wary))

    async def _override(self, mode: Mode, title: str, effect: str) -> None:
        choices = numbered(_LENGTHS | {"For ever, until it is cleared": _FOR_EVER})
        if seconds := await self._context.ask(Question(title, [text(effect)], choices)):
            await self._tell(await self._perform(action.SetMode(mode, None if seconds == _FOR_EVER else seconds)))

    async def user(self) -> None:
        title = f"A person is with {self._agent.name} for…"
        await self._override(Mode.USER, title, "For that long, its wakes wait and do no work.")

    async def auto(self) -> None:
        title = f"Nobody is with {self._agent.name} for…"
        await self._override(Mode.AUTO, title, "For that long, its wakes go ahead even if someone types to it.")

    async def clear(self) -> None:
        await self._tell(await self._perform(action.SetMode(None)))

    async def end(self) -> None:
        title = f"End {self._agent.name}'s loop?"
        if plan := await self._confirmed(self._operator.plan_end, title, "End the loop", wary=True):
            outcome = await self._call(lambda: self._operator.end(self._agent, plan))
            if outcome.done and not self._context.obstacle(Action.UNDO, self._agent):
                undo = self._context.keys.actions[Action.UNDO]
                outcome = replace(outcome, message=f"{outcome.message}; {undo.key} undoes it")
            await self._tell(outcome)

    async def undo(self) -> None:
        await self._tell(await self._call(lambda: self._operator.undo(self._agent)))

    async def revive(self) -> None:
        title = f"Revive {self._agent.name}?"
        if plan := await self._confirmed(self._operator.plan_revive, title, "Revive it", wary=False):
            await self._tell(await self._call(lambda: self._operator.revive(self._agent, plan)))

    async def peek(self) -> None:
        outcome = await self._call(lambda: self._operator.peek(self._agent), writes=False)
        if outcome.view is None:
            await self._tell(outcome)
            return
        lines = [text(line) for line in view_lines(outcome.view)]
        await self._context.show_page(f"{self._agent.name}: {outcome.message}", lines)

    async def answer(self) -> None:
        outcome = await self._call(lambda: self._operator.peek(self._agent, whole=True))
        if outcome.view is None or (prompt := outcome.view.prompt) is None:
            why = outcome.view.why_no_pane if outcome.view else outcome.message
            await self._tell(refused(why or "no prompt is open"))
            return
        body = [text(line) for line in prompt.text.split("\n")]
        if prompt.cut:
            body.append(text((CUT, Tone.WARN)))
        choices = [Choice(str(option.number), option_label(option), option.number) for option in prompt.options]
        if number := await self._context.ask(Question(f"{self._agent.name} asks", body, choices, wary=True)):
            await self._tell(
                await self._call(lambda: self._operator.answer(self._agent, number, identity=prompt.identity))
            )

    async def say(self) -> None:
        title = f"Say to {self._agent.name}"
        if not (message := await self._context.ask(TextQuestion(title, []))):
            return
        if await self._confirmed(lambda agent: self._operator.plan_say(agent, message), title, "Send it", wary=False):
            await self._tell(await self._call(lambda: self._operator.say(self._agent, message)))

    async def interrupt(self) -> None:
        title = f"Interrupt {self._agent.name}?"
        if await self._confirmed(self._operator.plan_interrupt, title, "Press Esc", wary=True):
            await self._tell(await self._call(lambda: self._operator.interrupt(self._agent)))

    async def mute(self) -> None:
        choices = numbered(_LENGTHS | {"Not at all: unmute": 0.0})
        seconds = await self._context.ask(Question(f"Mute {self._agent.name}'s alerts for…", [], choices))
        if seconds is not None:
            await self._tell(await self._call(lambda: self._operator.mute(self._agent, seconds)))

    async def attach(self) -> None:
        outcome, take_over = await self._call(lambda: self._operator.terminal(self._agent), writes=False)
        if take_over:
            try:
                with self._context.app.suspend(), contained("attaching"):  # the terminal comes back whatever happens
                    outcome = take_over()
            except SuspendNotSupported:
                outcome = refused("this terminal cannot be handed over; run engram-console attach")
            self._context.app.refresh(layout=True)
        await self._tell(outcome)

    async def _pass(self, request: action.StewardPass) -> Outcome:
        """The real program can take 15 s to sense, and far longer to mop, so we keep saying where it is."""
        shares, began = [0.0], time.monotonic()
        work = partial(self._operator.steward_pass, self._agent, request, shares.append)
        running = asyncio.ensure_future(self._call(work, writes=request.writes))
        await asyncio.wait([running], timeout=_FIRST_WORD)
        while not running.done():
            doing = PassStep.at(shares[-1]).doing
            self._context.toast(self._agent.name, f"steward pass: {doing}… {span(time.monotonic() - began)}")
            await asyncio.wait([running], timeout=_NEXT_WORD)
        return running.result()

    async def steward(self) -> None:
        preview = await self._pass(action.StewardPass(dry_run=True))
        if preview.steward is None:
            await self._tell(preview)
            return
        body, too_soon = _body(preview), preview.steward.too_soon
        if too_soon:
            body.append(text(("The last pass was under 4 hours ago.", Tone.WARN)))
        title = f"Steward pass for {self._agent.name}"
        request = await self._context.ask(Question(title, body, self._steward_choices(preview.steward), wary=too_soon))
        if isinstance(request, action.StewardPass):
            request = await self._apply_pass(request, preview, title)
        if request:
            await self._tell(await self._perform(request))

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
            return await self._context.ask(Question(title, _body(outcome), [_CLEAR]))
        if outcome.done:
            checks = [line for line in outcome.details if line not in preview.details]
            outcome = replace(outcome, message=". ".join((outcome.message, *checks)))
        await self._tell(outcome)
        return None
