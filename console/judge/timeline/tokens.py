"""The one place where tokens are counted, for budgets and the report alike."""

from collections import OrderedDict

from console.model.events import Tokens, TokensUsed

MOST_REPLIES = 20_000  # whose ids we remember
_NO_TOKENS = Tokens()


class TokenCount:
    """A reply is told once for each of its parts, and again in a subagent's file. It counts once, at its fullest."""

    def __init__(self, since: float) -> None:
        self.since = since
        self.total = 0
        self.output = 0
        self.cache_read = 0
        self.by_subagents = 0
        self._replies: OrderedDict[str, Tokens] = OrderedDict()

    def add(self, event: TokensUsed) -> int:
        """Returns how many of its tokens were new."""
        tokens = event.tokens or _NO_TOKENS
        before = self._replies.get(event.reply, _NO_TOKENS)
        more = tokens.total - before.total
        if more <= 0:
            return 0
        if event.reply:
            self._replies[event.reply] = tokens
            if len(self._replies) > MOST_REPLIES:
                self._replies.popitem(last=False)
        if event.at < self.since:
            return 0
        self.total += more
        self.output += tokens.output - before.output
        self.cache_read += tokens.cache_read - before.cache_read
        return more

    def add_from_a_subagent(self, event: TokensUsed) -> int:
        more = self.add(event)
        self.by_subagents += more
        return more
