"""How each client's records are read: for an agent's recent turns, and for its account's quota."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from console.host.files import Look
from console.model.quota import Quota
from console.sources.claude.quota import TappedQuota
from console.sources.claude.transcript.reader import TRANSCRIPT
from console.sources.codex.quota import NoQuota, RolloutQuota
from console.sources.codex.reader import GOAL_ROLLOUT, ROLLOUT
from console.sources.turn_log import RecordFormat


class QuotaReader(Protocol):
    def read(self, look: Look, transcript: str) -> Quota | None:
        """What the client states of the account that this transcript is written under."""


class ClientRecords(NamedTuple):
    format: RecordFormat
    new_quota_reader: Callable[[], QuotaReader]


CLAUDE_CODE_RECORDS = ClientRecords(TRANSCRIPT, TappedQuota)
CODEX_RECORDS = ClientRecords(ROLLOUT, RolloutQuota)
CODEX_GOAL_RECORDS = ClientRecords(GOAL_ROLLOUT, RolloutQuota)
FINISHED_CODEX_GOAL_RECORDS = ClientRecords(GOAL_ROLLOUT, NoQuota)
