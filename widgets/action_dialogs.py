"""What each key that acts on an agent does. The agent is the one that was selected when the key was pressed."""

from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual.app import SuspendNotSupported

from console.model import action
from console.model.action import Outcome, refused
from console.model.engram import Mode
from console.model.report import Report
from console.model.steward import Regime
from console.model.times import HOUR, MINUTE
from console.views.tones import Line, Tone, muted, text
from widgets.dialogs import Choice, Question, Reader, numbered
from widgets.threads import off_thread

if TYPE_CHECKING:
    from widgets.app import ConsoleApp

_FOR_EVER = -1.0
_TTLS = {"30 minutes": 30.0 * MINUTE, "2 hours": 2.0 * HOUR, "8 hours": 8.0 * HOUR}


def _body(outcome: Outcome) -> list[Line]:
    first = (
        outcome.message[:1].upper() + outcome.message[1:]
        if " " in outcome.message.partition(":")[0]
        else outcome.message
    )
    return [text((first, Tone.STRONG)), *(text(muted("· "), detail) for detail in outcome.details)]


class ActionDialogs:
    def __init__(self, app: "ConsoleApp", agent: Report) -> None:
        self._app, self._agent, self._operator = app, agent, app.operator

    def _tell(self, outcome: Outcome) -> None:
        """A refusal that says what to do by hand stays on the screen until it is closed."""
        if outcome.details and not outcome.done:
            self._app.push_screen(Reader(self._agent.name, _body(outcome)))
        else:
            self._app.toast(self._agent.name, outcome.message, "information" if outcome.done else "error")

    async def _perform(self, request: action.Request) -> Outcome:
        return await off_thread(lambda: self._operator.perform(self._agent, request), finish=request.writes)

    async def _confirmed(self, plan: action.Request, title: str, label: str, *, wary: bool) -> bool:
        if not (outcome := await self._perform(plan)).done:
            self._tell(outcome)
            return False
        return bool(
            await self._app.push_screen_wait(Question(title, _body(outcome), [Choice("y", label, True)], wary=wary))
        )

    async def user(self) -> None:
        body = [text("While the override lasts, its wakes defer and do no work.")]
        choices = numbered(_TTLS | {"For ever, until it is cleared": _FOR_EVER})
        if ttl := await self._app.push_screen_wait(
            Question(f"A person is with {self._agent.name} for…", body, choices)
        ):
            self._tell(await self._perform(action.SetMode(Mode.USER, None if ttl == _FOR_EVER else ttl)))

    async def auto(self) -> None:
        self._tell(await self._perform(action.SetMode(Mode.AUTO)))

    async def clear(self) -> None:
        self._tell(await self._perform(action.SetMode(None)))

    async def end(self) -> None:
        if await self._confirmed(action.PlanEnd(), f"End {self._agent.name}'s loop?", "End the loop", wary=True):
            outcome = await off_thread(lambda: self._operator.end(self._agent), finish=True)
            undo = self._app.usable(self._agent).get("undo")
            self._tell(
                replace(outcome, message=f"{outcome.message}; {undo.key} undoes it")
                if outcome.done and undo
                else outcome
            )

    async def undo(self) -> None:
        self._tell(await off_thread(lambda: self._operator.undo(self._agent), finish=True))

    async def revive(self) -> None:
        if await self._confirmed(action.PlanRevive(), f"Revive {self._agent.name}?", "Type it", wary=False):
            self._tell(await self._perform(action.Revive()))

    async def mute(self) -> None:
        choices = numbered(_TTLS | {"Not at all: unmute": 0.0})
        seconds = await self._app.push_screen_wait(Question(f"Mute {self._agent.name}'s alerts for…", [], choices))
        if seconds is not None:
            self._tell(await off_thread(lambda: self._operator.mute(self._agent, seconds), finish=True))

    async def attach(self) -> None:
        outcome, take_over = await off_thread(lambda: self._operator.terminal(self._agent))
        if take_over:
            try:
                with self._app.suspend():
                    outcome = take_over()
            except SuspendNotSupported:
                outcome = refused("this terminal cannot be handed over; run engram-console attach")
            self._app.refresh(layout=True)
        self._tell(outcome)

    async def _pass(self, request: action.StewardPass) -> Outcome:
        return await off_thread(lambda: self._operator.steward_pass(self._agent, request), finish=request.writes)

    async def steward(self) -> None:
        name, ask = self._agent.name, self._app.push_screen_wait
        preview = await self._pass(action.StewardPass(dry_run=True))
        if not (result := preview.steward):
            return self._tell(preview)
        plain = action.StewardPass(result.debt, sensed=True, force=result.too_soon)
        healthy = result.adjustment.regime == Regime.HEALTHY
        label = "Record the pass" if healthy else "Apply it anyway" if result.too_soon else "Apply it"
        choices: list[Choice[action.Request]] = [Choice("y", label, plain)]
        if result.by_program and not healthy:
            choices.append(
                Choice("v", "Apply, then check continuity (writes a probe to memory)", replace(plain, continuity=True))
            )
            choices.append(Choice("m", "Apply, then mop (deletes memories)…", replace(plain, mop=True)))
        clear: Choice[action.Request] = Choice("c", "Clear the active adjustment", action.StewardClear())
        choices += [clear] if self._agent.steward and self._agent.steward.active else []
        warning = [text(("The last pass was under 4 hours ago.", Tone.WARN))] * result.too_soon
        request = await ask(
            Question(f"Steward pass for {name}", _body(preview) + warning, choices, wary=result.too_soon)
        )
        if isinstance(request, action.StewardPass):
            danger = [text("A mop rejects low-value evidence whatever its age. ", ("Nothing undoes it.", Tone.BAD))]
            if request.mop and not await ask(
                Question(f"Mop {name}'s memory?", danger, [Choice("y", "Mop", True)], wary=True)
            ):
                return None
            outcome = await self._pass(request)
            if not (outcome.steward and outcome.steward.regressed):
                checks = [line for line in outcome.details if line not in preview.details]
                return self._tell(
                    replace(outcome, message=". ".join((outcome.message, *checks))) if outcome.done else outcome
                )
            request = await ask(Question(f"Steward pass for {name}", _body(outcome), [clear]))
        return self._tell(await self._perform(request)) if request else None
