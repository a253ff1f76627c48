"""The key that answers an agent's open prompt."""

import time
from functools import partial

from console.model.action import Outcome, refused
from console.model.prompt import Prompt
from console.model.status import AgentStatus
from console.views.tones import muted, text
from widgets.context import ScreenContext
from widgets.dialogs import prompts
from widgets.dialogs.acting import tell
from widgets.dialogs.message_box import MessageBox


class Answering:
    def __init__(self, context: ScreenContext, agent: AgentStatus, asked_for_at: float) -> None:
        self._context = context
        self._agent = agent
        self._asked_for_at = asked_for_at
        self._draft_key = frozenset({agent.key, "answer"})  # apart from the draft of a message

    async def run(self) -> None:
        look = partial(self._context.operator.peek, self._agent, whole=True)
        seen = await self._context.call("looking at", self._agent, look)
        if outcome := await self._answer_each_part(seen):
            await tell(self._context, self._agent, outcome)

    async def _answer_each_part(self, seen: Outcome) -> Outcome | None:
        """None if the person cancels."""
        if seen.view is None:
            return refused(seen.message)
        prompt = seen.view.prompt
        if prompt is None:
            return refused(seen.view.why_no_pane or "no prompt is open")
        if not prompt.options:
            return refused("this prompt has no numbers; attach and answer it", *prompt.text.split("\n"))
        outcome = await self._ask(prompt)
        while outcome and outcome.view and outcome.view.prompt:
            self._asked_for_at = time.monotonic()
            outcome = await self._ask(outcome.view.prompt)
        return outcome

    async def _ask(self, prompt: Prompt) -> Outcome | None:
        dialog = prompts.PromptDialog(self._agent.name, prompt)
        chosen = await self._context.confirm(dialog, self._asked_for_at)
        if chosen is None:
            return None
        if chosen == dialog.OWN_WORDS:
            return await self._in_own_words(prompt, tuple(dialog.ticked))
        if chosen == dialog.SEND:
            return await self._send(prompt, tuple(dialog.ticked))
        option = prompt.options[chosen - 1]
        if option.lasting:
            question = prompts.lasting_right_question(self._agent.name, option)
            if not await self._context.confirm(question, time.monotonic()):
                return None
        return await self._send(prompt, (chosen,), may_last=option.lasting)

    async def _in_own_words(self, prompt: Prompt, ticked: tuple[int, ...]) -> Outcome | None:
        """Words that are not sent are not lost: the box has them the next time."""
        name = self._agent.name
        drafts = self._context.drafts
        title = f"Answer {name}" if prompt.is_question else f"Tell {name} why not"
        while True:
            box = MessageBox(title, [text(muted(prompt.summary))], drafts.get(self._draft_key, ""))
            draft = await self._context.app.push_screen_wait(box)
            drafts[self._draft_key] = draft.text if draft else ""
            if draft is None or not draft.finished:
                return None
            question = prompts.own_words_question(name, prompt, ticked, draft.text)
            if await self._context.confirm(question, time.monotonic()):
                break
        outcome = await self._send(prompt, ticked, words=draft.text)
        if outcome.done:
            drafts.pop(self._draft_key, None)
        return outcome

    async def _send(
        self, prompt: Prompt, numbers: tuple[int, ...], *, words: str = "", may_last: bool = False
    ) -> Outcome:
        operator = self._context.operator
        send = partial(operator.answer, self._agent, *numbers, text=words, identity=prompt.identity, may_last=may_last)
        return await self._context.call("answering", self._agent, send)
