"""One agent's story, as `triage --json` prints it."""

from console.model.history import History, Incident, TrackRecord
from console.model.status import AgentStatus
from console.model.times import iso
from console.views.document import SCHEMA, Document, stamp, verdict_document
from console.views.incidents import ending_words, incident_document
from console.views.timeline import timeline
from console.views.triage import hours_covered, last_words, next_command, prevention, recurrence, ruled_out, unread


def _incident_document(incident: Incident) -> Document:
    told = {"began": iso(incident.began), "why": incident.why, "ended_by": ending_words(incident)}
    return told | incident_document(incident, 0)


def triage_document(status: AgentStatus, history: History) -> Document:
    marker = status.seen.marker
    handoff = marker.state if marker else None
    return {
        "schema": SCHEMA,
        "name": status.name,
        "verdict": verdict_document(status),
        "timeline": [
            {"at": stamp(e.at), "event": e.what, "text": e.text, "path": e.path or None, "line": e.line}
            for e in timeline(status, history)
        ],
        "evidence": [
            {"path": e.path, "line": e.line, "text": e.text} for e in history.evidence or status.verdict.evidence
        ],
        "findings": [{"code": finding.code, "summary": finding.summary} for finding in status.findings],
        "last_words": last_words(status) or None,
        "handoff": handoff or None,
        "ruled_out": list(ruled_out(status)),
        "unreadable": unread(status),
        "next_command": next_command(status),
        "prevention": prevention(status, history),
        "incidents": [_incident_document(each) for each in history.deaths if not each.lasting],
        "holdups": [_incident_document(each) for each in history.holdups if not each.lasting],
        "recurrence": recurrence(status, history, history.record.ended or 0) or None,
        "track_record": _track_record_document(history.record),
    }


def _track_record_document(record: TrackRecord) -> Document:
    hours = hours_covered(record)
    return {
        "wakes_armed": record.armed,
        "wakes_fired": record.fired,
        "median_lateness_seconds": record.median_lateness,
        "worst_lateness_seconds": record.worst_lateness,
        "dark_seconds": round(record.dark),
        "wakes_per_hour": round(record.fired / hours, 2) if hours else None,
        "tokens_per_hour": round(record.tokens / hours) if hours else None,
    }
