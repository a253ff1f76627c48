"""Taking one agent, or all that are marked, through an action: the plans, one confirmation, and a result for each."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import NamedTuple

from console.model.action import Outcome, Result, refused
from console.model.base import Refusal
from console.model.keys import Action
from console.model.status import AgentStatus
from console.model.terminal import Plan
from console.model.text import count
from console.views.tones import Line, Span, Tone, muted, text
from widgets.context import ScreenContext
from widgets.dialogs.base import Choice, Question, Reader

_SIGNS: dict[Result, Span] = {
    Result.DONE: ("✓ ", Tone.GOOD),
    Result.REFUSED: ("✖ ", Tone.BAD),
    Result.UNKNOWN: ("? ", Tone.WARN),
}
_WORTH_SHORTENING = 60  # characters


class Deed(NamedTuple):
    action: Action
    doing: str  # such as "reviving"
    do: Callable[[AgentStatus, Plan], Outcome]


class Step(NamedTuple):
    """What was planned for an agent."""

    agent: AgentStatus
    planned: Outcome


def _sentence(message: str) -> str:
    is_a_name = " " not in message.partition(":")[0]  # which a colon follows
    return message if is_a_name else message[:1].upper() + message[1:]


def _bullet(outcome: Outcome, detail: str) -> Span:
    """What will be typed is quoted, to set it apart from what we say about it."""
    is_typed = outcome.plan is not None and detail in outcome.plan.text.split("\n")
    return ("> ", Tone.KEY) if is_typed else muted("· ")


def outcome_lines(outcome: Outcome) -> list[Line]:
    details = (text(_bullet(outcome, detail), detail) for detail in outcome.details)
    return [text((_sentence(outcome.message), Tone.STRONG)), *details]


def names(agents: list[AgentStatus]) -> str:
    return ", ".join(agent.name for agent in agents)


def whom(agents: list[AgentStatus]) -> str:
    return agents[0].name if len(agents) == 1 else count(len(agents), "agent")


def roll_call(steps: list[Step]) -> list[Line]:
    """Who is in, and who is out."""
    going = names([step.agent for step in steps if step.planned.done])
    lines = [text(_SIGNS[Result.DONE], (going, Tone.STRONG))] if going else []
    for agent, planned in (step for step in steps if not step.planned.done):
        lines.append(text(_SIGNS[Result.REFUSED], (f"{agent.name} is left out: ", Tone.WARN), planned.message))
    return lines


def _plans_lines(steps: list[Step]) -> list[Line]:
    """The roll call comes first, so that it shows without scrolling. Long words that repeat are given once."""
    lines = roll_call(steps)
    first_for: dict[str, str] = {}
    for agent, planned in (step for step in steps if step.planned.done and step.planned.message):
        lines += [(), text((agent.name, Tone.KEY), f"  {_sentence(planned.message)}")]
        for detail in planned.details:
            first = first_for.setdefault(detail, agent.name)
            repeats = first != agent.name and len(detail) > _WORTH_SHORTENING
            words = muted(f"{detail[:30]}… (as for {first})") if repeats else detail
            lines.append(text(_bullet(planned, detail), words))
    return lines


def _result_lines(agent: AgentStatus, outcome: Outcome | None, waiting: str) -> list[Line]:
    name = (f"{agent.name}  ", Tone.STRONG)
    if outcome is None:
        return [text(("… ", Tone.BUSY), name, muted(waiting))]
    lines = [text(_SIGNS[outcome.result], name, outcome.message)]
    if not outcome.done:
        lines += [text(muted("  · "), detail) for detail in outcome.details]
    return lines


async def tell(context: ScreenContext, agent: AgentStatus, outcome: Outcome) -> None:
    """A refusal that says what to do by hand stays on the screen until it is closed."""
    if outcome.details and not outcome.done:
        await context.ask(Reader(agent.name, outcome_lines(outcome)))
    else:
        context.toast(agent.name, outcome.message, "information" if outcome.done else "error")


class Acting:
    """The agents are fixed here, so none is acted on that the dialog did not list."""

    def __init__(self, context: ScreenContext, agents: list[AgentStatus], *, marked: bool) -> None:
        self._context = context
        self._agents = agents
        self._marked = marked
        self._began = time.monotonic()

    async def plan(self, action: Action, planner: Callable[[AgentStatus], Outcome] | None = None) -> list[Step]:
        """With no planner, an agent is in unless the action cannot even be tried on it."""

        async def step(agent: AgentStatus) -> Step:
            if obstacle := self._context.obstacle(action, agent):
                return Step(agent, refused(obstacle))
            if planner is None:
                return Step(agent, Outcome(""))
            async with self._context.few_at_once:
                return Step(agent, await self._context.call("looking at", agent, lambda: planner(agent), writes=False))

        return list(await asyncio.gather(*map(step, self._agents)))

    def explain(self, steps: list[Step]) -> list[Line]:
        return _plans_lines(steps) if self._marked else outcome_lines(steps[0].planned)

    async def any_can_go(self, steps: list[Step]) -> bool:
        """If none can, it says why."""
        if any(step.planned.done for step in steps):
            return True
        if self._marked:
            await self._context.ask(Reader("Nothing was done", _plans_lines(steps)))
        else:
            await tell(self._context, *steps[0])
        return False

    async def confirm(self, steps: list[Step], title: str, label: str, *, wary: bool) -> bool:
        """`title` and `label` may have {} for those that it will be done to."""
        them = whom([step.agent for step in steps if step.planned.done])
        choices = [Choice("y", label.format(them), True)]
        question = Question(title.format(them), self.explain(steps), choices, wary=wary, wide=self._marked)
        return bool(await self._context.confirm(question, asked_for_at=self._began))

    async def carry_out(self, deed: Deed, steps: list[Step]) -> bool:
        """Whether it was done to every agent."""
        if self._marked:
            return await self._carry_out_on_all(deed, steps)
        outcome = await self._do(deed, steps[0])
        await tell(self._context, steps[0].agent, outcome)
        return outcome.done

    async def _do(self, deed: Deed, step: Step, begun: Callable[[], None] = lambda: None) -> Outcome:
        """Agents of one home share a lock on it, and clients that start together would swamp their host."""
        context = self._context
        agent = step.agent
        plan = step.planned.plan or Plan()
        async with AsyncExitStack() as turns:
            if plan.command:
                await turns.enter_async_context(context.resuming)
            await turns.enter_async_context(context.home_locks[agent.home_key])
            await turns.enter_async_context(context.few_at_once)
            begun()
            try:
                return await context.call(deed.doing, agent, lambda: deed.do(agent, plan))
            except Refusal as error:
                return refused(str(error))
            except Exception:  # the others go on, and the banner has the fault
                return Outcome("we failed", Result.UNKNOWN)

    async def _carry_out_on_all(self, deed: Deed, steps: list[Step]) -> bool:
        """Those that it was not done to keep their marks."""
        results = {step.agent.key: step.planned for step in steps if not step.planned.done}
        begun: set[str] = set()

        def lines() -> list[Line]:
            found: list[Line] = []
            for agent, _ in steps:
                waiting = f"{deed.doing}…" if agent.key in begun else "waits its turn"
                found += _result_lines(agent, results.get(agent.key), waiting)
            return found

        def title() -> str:
            return f"{deed.action.capitalize()}: {sum(each.done for each in results.values())} of {len(steps)} done"

        async def one(step: Step) -> None:
            def begin() -> None:
                begun.add(step.agent.key)
                page.show(title(), lines())

            outcome = await self._do(deed, step, begin)
            results[step.agent.key] = outcome
            if outcome.done:
                self._context.marks.remove(step.agent)
            page.show(title(), lines())

        page = Reader(title(), lines())
        await self._context.app.push_screen(page)
        await asyncio.gather(*(one(step) for step in steps if step.planned.done))
        all_done = all(outcome.done for outcome in results.values())
        if page not in self._context.app.screen_stack:
            if all_done:
                self._context.toast(title(), names(self._agents))
            else:
                await self._context.ask(Reader(title(), lines()))
        return all_done
