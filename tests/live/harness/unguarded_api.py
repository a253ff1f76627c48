"""The API of a scenario that holds with and without our hooks, and so has scripted no answer to the guard."""

from itertools import takewhile

from tests.live.harness.messages_api import MessagesApi
from tests.live.harness.replies import say


def _is_the_guards_question(request):
    unanswered = takewhile(lambda message: message["role"] != "assistant", reversed(request.body["messages"]))
    return "To end the loop for good" in str(list(unanswered))


class UnguardedApi(MessagesApi):
    """Asked by the guard, the model says its last words again. That uses up no reply, and counts as no prompt."""

    def _side_reply(self, request):
        if side_reply := super()._side_reply(request):
            return side_reply
        if not _is_the_guards_question(request):
            return None
        return say("".join(block.get("text", "") for block in self.requests[-1].reply.blocks) or "Done.")
