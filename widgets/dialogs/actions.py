"""What each key that acts does: to the agents that were marked when it was pressed, or else to the selected one."""

import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from textual.app import SuspendNotSupported

from console.model import action
from console.model.action import Outcome, refused
from console.model.engram import Mode
from console.model.keys import Action
from console.model.status import AgentStatus
from console.model.terminal import Plan
from console.model.text import safe_line
from console.model.times import HOUR, MINUTE
from console.views.tones import Line, Tone, muted, text
from widgets.context import ScreenContext
from widgets.dialogs import prompts
from widgets.dialogs.acting import Acting, Deed, names, roll_call, tell, whom
from widgets.dialogs.answering import Answering
from widgets.dialogs.base import Question, numbered
from widgets.dialogs.message_box import Draft, MessageBox
from widgets.dialogs.steward import StewardDialog
from widgets.tasks import contained

_FOR_EVER = -1.0
_LENGTHS = {"30 minutes": 30.0 * MINUTE, "2 hours": 2.0 * HOUR, "8 hours": 8.0 * HOUR}


class ActionDialogs:
    def __init__(self, context: ScreenContext, selected: AgentStatus, marked: list[AgentStatus]) -> None:
        self._context = context
        self._operator = context.operator
        self._agent = selected
        self._marked = bool(marked)
        self._agents = marked or [selected]
        self._acting = Acting(context, self._agents, marked=self._marked)
        self._began = time.monotonic()
        self.about = frozenset(agent.key for agent in self._agents)

    async def _tell(self, outcome: Outcome) -> None:
        await tell(self._context, self._agent, outcome)

    async def _confirm_and_do(
        self, deed: Deed, planner: Callable[[AgentStatus], Outcome] | None, title: str, label: str, *, wary: bool
    ) -> None:
        """With no planner, one agent needs no confirmation."""
        steps = await self._acting.plan(deed.action, planner)
        if not await self._acting.any_can_go(steps):
            return
        if (planner is None and not self._marked) or await self._acting.confirm(steps, title, label, wary=wary):
            await self._acting.carry_out(deed, steps)

    async def _for_a_time(
        self, deed_for: Callable[[float], Deed], title: str, body: list[Line], lengths: dict[str, float]
    ) -> None:
        steps = await self._acting.plan(deed_for(0).action)
        if not await self._acting.any_can_go(steps):
            return
        title = title.format(whom([step.agent for step in steps if step.planned.done]))
        body = [*roll_call(steps), *body] if self._marked else body
        if (seconds := await self._context.ask(Question(title, body, numbered(lengths)))) is not None:
            await self._acting.carry_out(deed_for(seconds), steps)

    def _setting(self, name: Action, mode: Mode | None, seconds: float = _FOR_EVER) -> Deed:
        request = action.SetMode(mode, None if seconds == _FOR_EVER else seconds)
        return Deed(name, "overriding", lambda agent, _: self._operator.perform(agent, request))

    async def _override(self, name: Action, mode: Mode, title: str, effect: str) -> None:
        lengths = _LENGTHS | {"For ever, until it is cleared": _FOR_EVER}
        await self._for_a_time(partial(self._setting, name, mode), title, [text(effect)], lengths)

    async def user(self) -> None:
        effect = "For that long, its wakes wait and do no work."
        await self._override(Action.USER, Mode.USER, "A person is with {} for…", effect)

    async def auto(self) -> None:
        effect = "For that long, its wakes go ahead even if someone types to it."
        await self._override(Action.AUTO, Mode.AUTO, "Nobody is with {} for…", effect)

    async def clear(self) -> None:
        deed = self._setting(Action.CLEAR, None)
        await self._confirm_and_do(deed, None, "Clear the override of {}?", "Clear it", wary=True)

    async def mute(self) -> None:
        def muting(seconds: float) -> Deed:
            return Deed(Action.MUTE, "muting", lambda agent, _: self._operator.mute(agent, seconds))

        title = "Mute the alerts of {} for…" if self._marked else "Mute {}'s alerts for…"
        await self._for_a_time(muting, title, [], _LENGTHS | {"Not at all: unmute": 0.0})

    def _end(self, agent: AgentStatus, plan: Plan) -> Outcome:
        outcome = self._operator.end(agent, plan)
        if outcome.done and not self._context.obstacle(Action.UNDO, agent):
            undo = self._context.keys.actions[Action.UNDO]
            return replace(outcome, message=f"{outcome.message}; {undo.key} undoes it")
        return outcome

    async def end(self) -> None:
        title, label = ("End {}?", "End {}") if self._marked else ("End {}'s loop?", "End the loop")
        deed = Deed(Action.END, "ending", self._end)
        await self._confirm_and_do(deed, self._operator.plan_end, title, label, wary=True)

    async def undo(self) -> None:
        deed = Deed(Action.UNDO, "restoring", lambda agent, _: self._operator.undo(agent))
        await self._confirm_and_do(deed, None, "Take back the last end of {}?", "Take it back", wary=True)

    async def revive(self) -> None:
        deed = Deed(Action.REVIVE, "reviving", self._operator.revive)
        label = "Revive {}" if self._marked else "Revive it"
        await self._confirm_and_do(deed, self._operator.plan_revive, "Revive {}?", label, wary=False)

    async def interrupt(self) -> None:
        deed = Deed(Action.INTERRUPT, "interrupting", lambda agent, _: self._operator.interrupt(agent))
        await self._confirm_and_do(deed, self._operator.plan_interrupt, "Interrupt {}?", "Press Esc", wary=True)

    async def say(self, trouble: list[Line] | None = None) -> None:
        """The box is open when this returns, so that the next key is text and no shortcut."""
        session = self._agent.seen.session
        body = [text(muted("To "), names(self._agents))] if self._marked else []
        if not self._marked and session and session.turn and session.turn.words:
            body = [text(muted(f"Its last words: “{safe_line(session.turn.words, 200)}”"))]
        box = MessageBox(f"Say to {whom(self._agents)}", trouble or body, self._context.drafts.get(self.about, ""))
        await self._context.app.push_screen(box, self._keep)

    def _keep(self, draft: Draft | None) -> None:
        self._context.drafts[self.about] = draft.text if draft else ""
        if draft and draft.finished:
            self._context.start("running say", partial(self._send, draft.text), (self.about, draft.text))

    async def _send(self, message: str) -> None:
        """A message that is not sent is not lost: the box comes back with it, or has it the next time."""
        acting = Acting(self._context, self._agents, marked=self._marked)
        steps = await acting.plan(Action.SAY, lambda agent: self._operator.plan_say(agent, message))
        if not any(step.planned.done for step in steps):
            await self.say(roll_call(steps) if self._marked else [text((steps[0].planned.message, Tone.BAD))])
        elif not await acting.confirm(steps, "Say this to {}?", "Send it", wary=True):
            await self.say()
        else:
            self._context.drafts.pop(self.about, None)
            deed = Deed(Action.SAY, "writing to", lambda agent, _: self._operator.say(agent, message))
            if not await acting.carry_out(deed, steps):
                still_marked = self.about & self._context.marks.keys
                self._context.drafts.setdefault(still_marked if self._marked else self.about, message)

    async def peek(self) -> None:
        agent = self._agent
        outcome = await self._context.call("looking at", agent, lambda: self._operator.peek(agent), writes=False)
        if outcome.view is None:
            await self._tell(outcome)
            return
        key = "" if self._context.obstacle(Action.ANSWER, agent) else self._context.keys.actions[Action.ANSWER].key
        await self._context.ask(prompts.pane_page(f"{agent.name}: {outcome.message}", outcome.view, key))

    async def answer(self) -> None:
        await Answering(self._context, self._agent, self._began).run()

    async def attach(self) -> None:
        find = partial(self._operator.terminal, self._agent)
        outcome, take_over = await self._context.call("looking at", self._agent, find, writes=False)
        if take_over:
            try:
                with self._context.app.suspend(), contained("attaching"):  # the terminal comes back whatever happens
                    outcome = take_over()
            except SuspendNotSupported:
                outcome = refused("this terminal cannot be handed over; run engram-console attach")
            self._context.app.refresh(layout=True)
        await self._tell(outcome)

    async def steward(self) -> None:
        await StewardDialog(self._context, self._agent).run()
