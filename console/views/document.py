"""Statuses as the JSON that programs rely on. A key is only ever added. Times are UTC, on our own clock."""

import json
from typing import Any

import msgspec

from console.judge.gate import gate
from console.model.activity import OtherSession
from console.model.alerts import AgentAlert
from console.model.encoding import storable_values
from console.model.engram import Config
from console.model.status import AgentStatus
from console.model.times import iso
from console.views.doing import doing, last_words, session_doing, session_state
from console.views.quota import quota_document
from console.views.terminal import prompt_document
from console.views.tones import plain

SCHEMA = 1
Document = dict[str, Any]


def dumps(document: object) -> str:
    """ASCII only, so that nothing in it can act on a terminal."""
    return msgspec.json.format(json.dumps(storable_values(document)), indent=2)


def stamp(at: float | None) -> str | None:
    return iso(at) if at else None


def verdict_document(status: AgentStatus) -> Document:
    verdict = status.verdict
    return {
        "state": verdict.state,
        "cause": verdict.cause,
        "since": stamp(verdict.since),
        "confidence": verdict.confidence,
        "summary": verdict.summary,
        "advice": verdict.advice,
        "remedy": verdict.remedy,
        "key": status.remedy_key or None,
        "doubt": verdict.doubt or None,
    }


def presence_document(status: AgentStatus, now: float) -> Document | None:
    if status.seen.presence is None:
        return None
    answer = gate(status.seen.presence, status.seen.engram.config if status.seen.engram else Config(), now)
    override = answer.override and {"mode": answer.override.mode, "expires_at": stamp(answer.override.expires)}
    keys = ("mode", "decision", "defer_seconds", "reason")
    return {key: getattr(answer, key) for key in keys} | {"override": override}


def steward_document(status: AgentStatus) -> Document | None:
    if (steward := status.steward) is None:
        return None
    return {
        "active": steward.active and steward.active.regime,
        "expires_at": steward.active and stamp(steward.active.expires),
        "sensed": steward.sensed,
        "sensed_at": stamp(steward.sensed_at),
        "last_pass": steward.last and stamp(steward.last.at),
    }


def _forum_document(status: AgentStatus) -> Document | None:
    if (standing := status.standing) is None:
        return None
    published = standing.published
    return {
        "state": published and published.state,
        "activity": (published and published.activity) or None,
        "stale": published and published.stale,
        "batons": [{"title": b.title, "holder": b.holder, "since": b.since and iso(b.since)} for b in standing.batons],
    }


def _activity_document(status: AgentStatus, now: float) -> Document:
    session = status.seen.session
    client = status.client
    return {
        "doing": plain(doing(status, now)) or None,
        "last_words": last_words(status) or None,
        "context_tokens": session and session.context_tokens,
        "model": (session and session.model) or None,
        "client_version": (client and client.version) or (session and session.version) or None,
    }


def sessions_document(sessions: list[OtherSession]) -> list[Document]:
    return [
        {
            "id": each.id,
            "name": each.name,
            "cwd": each.cwd or None,
            "state": session_state(each),
            "since": iso(each.since) if each.since else None,
            "doing": session_doing(each) or None,
        }
        for each in sessions
    ]


def agent_document(status: AgentStatus, now: float) -> Document:
    seen = status.seen
    wake = status.wake
    marker = seen.marker and {
        "status": seen.marker.status,
        "age_seconds": seen.marker.written and max(int(now - seen.marker.written), 0),
        "cadence_seconds": (0 if seen.marker.on_call else seen.marker.cadence) if seen.marker.declared else None,
        "topic": seen.marker.topic or None,
    }
    return {
        "name": status.name,
        "kind": seen.kind,
        "home": seen.home,
        "turn": status.turn,
        "verdict": verdict_document(status),
        "activity": _activity_document(status, now),
        "prompt": seen.prompt and prompt_document(seen.prompt),
        "findings": [{"code": finding.code, "summary": finding.summary} for finding in status.findings],
        "marker": marker,
        "wake": {"source": wake.source if wake else "none", "due": wake and stamp(wake.due)},
        "presence": presence_document(status, now),
        "tasks": [{"id": task.id, "kind": task.kind, "description": task.description} for task in status.tasks],
        "monitors": [{"name": monitor.name, "health": monitor.health} for monitor in status.monitors],
        "steward": steward_document(status),
        "forum": _forum_document(status),
        "quota": seen.quota and quota_document(seen.quota, now),
    }


def _alert_document(alert: AgentAlert) -> Document:
    return {"state": alert.state, "reason": alert.reason or None, "sent_at": alert.sent_at and iso(alert.sent_at)}


def status_document(statuses: list[AgentStatus], now: float, alerts: dict[str, AgentAlert]) -> Document:
    """`alerts` is by each agent's key."""
    agents = [agent_document(status, now) | {"alert": _alert_document(alerts[status.key])} for status in statuses]
    return {"schema": SCHEMA, "agents": agents}
