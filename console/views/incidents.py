"""Deaths and hold-ups in words and JSON, the same for triage and the report."""

from console.model.history import Incident, MendedBy
from console.model.times import iso, span
from console.model.verdict import State
from console.views.document import Document
from console.views.tones import LOOKS, Span

MENDERS: dict[MendedBy, str] = {
    MendedBy.PERSON: "mended by a person",
    MendedBy.REVIVE: "mended by revive",
    MendedBy.AUTO_REVIVE: "mended by auto_revive",
    MendedBy.FALLBACK: "mended by its fallback wake",
    MendedBy.WAKE: "mended by a later wake",
    MendedBy.NOTICE: "mended by a task's notice",
    MendedBy.END: "until its loop was ended",
}


def look_of(incident: Incident) -> Span:
    return LOOKS[incident.state]


def length_words(incident: Incident, seconds: float) -> str:
    return f"{'dark' if incident.state == State.DEAD else incident.state} for {span(seconds)}"


def ending_words(incident: Incident) -> str:
    return f"still {incident.state}" if incident.lasting else MENDERS.get(incident.mended_by, "")


def incident_document(incident: Incident, since: float) -> Document:
    return {
        "at": iso(incident.began),
        "state": incident.state,
        "cause": incident.cause or None,
        "ended": None if incident.lasting else iso(incident.ended),
        "seconds": round(incident.seconds_after(since)),
        "mended_by": None if incident.lasting else incident.mended_by,
    }
