"""Statuses as the JSON that programs rely on. A key is only ever added. Times are UTC, on our own clock."""

import json
from typing import Any

import msgspec

from console.judge.gate import gate
from console.model.activity import OtherSession
from console.model.alerts import AgentAlert
from console.model.codex import CodexGoal
from console.model.encoding import storable_values
from console.model.engram import Config, Marker
from console.model.session import Wake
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
    override = None
    if answer.override:
        override = {"mode": answer.override.mode, "expires_at": stamp(answer.override.expires)}
    return {
        "mode": answer.mode,
        "decision": answer.decision,
        "defer_seconds": answer.defer_seconds,
        "reason": answer.reason,
        "override": override,
    }


def steward_document(status: AgentStatus) -> Document | None:
    steward = status.steward
    if steward is None:
        return None
    return {
        "active": steward.active.regime if steward.active else None,
        "expires_at": stamp(steward.active.expires) if steward.active else None,
        "sensed": steward.sensed,
        "sensed_at": stamp(steward.sensed_at),
        "last_pass": stamp(steward.last.at) if steward.last else None,
    }


def _forum_document(status: AgentStatus) -> Document | None:
    standing = status.standing
    if standing is None:
        return None
    document: Document = {"state": None, "activity": None, "stale": None}
    published = standing.published
    if published:
        document = {"state": published.state, "activity": published.activity or None, "stale": published.stale}
    document["batons"] = [
        {"title": baton.title, "holder": baton.holder, "since": stamp(baton.since)} for baton in standing.batons
    ]
    return document


def _client_version(status: AgentStatus) -> str:
    if status.client and status.client.version:
        return status.client.version
    return status.seen.session.version if status.seen.session else ""


def _activity_document(status: AgentStatus, now: float) -> Document:
    session = status.seen.session
    model = session.model if session else None
    return {
        "doing": plain(doing(status, now)) or None,
        "last_words": last_words(status) or None,
        "context_tokens": session.context_tokens if session else None,
        "model": model or None,
        "client_version": _client_version(status) or None,
    }


def sessions_document(sessions: list[OtherSession]) -> list[Document]:
    return [
        {
            "id": each.id,
            "name": each.name,
            "cwd": each.cwd or None,
            "state": session_state(each),
            "since": stamp(each.since),
            "doing": session_doing(each) or None,
        }
        for each in sessions
    ]


def _marker_document(marker: Marker, now: float) -> Document:
    cadence = None
    if marker.declared:
        cadence = 0 if marker.on_call else marker.cadence
    return {
        "status": marker.status,
        "age_seconds": max(int(now - marker.written), 0) if marker.written else None,
        "cadence_seconds": cadence,
        "topic": marker.topic or None,
    }


def _codex_goal_document(goal: CodexGoal) -> Document:
    """Codex counts no rounds, and runs no check."""
    known = {"text": goal.objective, "status": goal.status, "set_at": stamp(goal.created)}
    return known | dict.fromkeys(("round", "max_rounds", "reason"))


def _goal_document(status: AgentStatus) -> Document | None:
    if status.seen.codex_goal:
        return _codex_goal_document(status.seen.codex_goal)
    goal = status.goal
    file = status.seen.ralph
    if goal is None:
        return None
    return {
        "text": goal.text,
        "status": goal.outcome,
        "set_at": stamp(goal.set_at),
        "round": goal.round,
        "max_rounds": file.most_rounds if file and file.most_rounds else None,
        "reason": goal.reason or None,
    }


def _wake_document(wake: Wake | None) -> Document:
    if wake is None:
        return {"source": "none", "due": None}
    return {"source": wake.source, "due": stamp(wake.due)}


def agent_document(status: AgentStatus, now: float) -> Document:
    seen = status.seen
    return {
        "name": status.name,
        "kind": seen.kind,
        "home": seen.home,
        "turn": status.turn,
        "verdict": verdict_document(status),
        "activity": _activity_document(status, now),
        "prompt": seen.prompt and prompt_document(seen.prompt),
        "findings": [{"code": finding.code, "summary": finding.summary} for finding in status.findings],
        "marker": _marker_document(seen.marker, now) if seen.marker else None,
        "goal": _goal_document(status),
        "wake": _wake_document(status.wake),
        "presence": presence_document(status, now),
        "tasks": [{"id": task.id, "kind": task.kind, "description": task.description} for task in status.tasks],
        "monitors": [{"name": monitor.name, "health": monitor.health} for monitor in status.monitors],
        "steward": steward_document(status),
        "forum": _forum_document(status),
        "quota": quota_document(seen.quota, now) if seen.quota else None,
    }


def _alert_document(alert: AgentAlert) -> Document:
    return {"state": alert.state, "reason": alert.reason or None, "sent_at": stamp(alert.sent_at)}


def status_document(statuses: list[AgentStatus], now: float, alerts: dict[str, AgentAlert]) -> Document:
    """`alerts` is by each agent's key."""
    agents = [agent_document(status, now) | {"alert": _alert_document(alerts[status.key])} for status in statuses]
    return {"schema": SCHEMA, "agents": agents}
