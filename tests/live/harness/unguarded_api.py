"""The API of a scenario that holds with and without our hooks, and so has scripted no answer to the guard."""

from tests.live.harness.messages_api import MessagesApi
from tests.live.harness.replies import say


class UnguardedApi(MessagesApi):
    """Asked by the guard, the model says its last words again. That uses up no reply, and counts as no prompt."""

    def _side_reply(self, request):
        if request.prompt.startswith("Stop hook feedback") and "Automatic check" in request.prompt:
            return say("".join(block.get("text", "") for block in self.requests[-1].reply.blocks) or "Done.")
        return super()._side_reply(request)
