"""An alert as the document that every channel is given."""

from console.model.report import Report
from console.model.text import masked
from console.model.times import iso
from console.views.document import SCHEMA, Document, agent_document
from console.views.fleet import headline


def alert_document(event: str, agents: list[Report], now: float, *, repeat: bool = False) -> Document:
    names = ", ".join(report.name for report in agents[:5]) + (
        f" and {len(agents) - 5} more" if len(agents) > 5 else ""
    )
    verdict = agents[0].verdict
    if event == "recovered":
        title, lines = f"{names}: recovered", [headline(report, now) for report in agents]
    else:
        title = f"{names}: {'still ' * repeat}{verdict.state} ({verdict.cause})"
        lines = [*(f"{headline(report, now)} {report.verdict.summary}" for report in agents[:20]), verdict.advice]
    return {
        "schema": SCHEMA,
        "event": event,
        "at": iso(now),
        "repeat": repeat,
        "test": False,
        "title": masked(title),
        "text": masked("\n".join(lines)),
        "agents": [agent_document(report, now) for report in agents],
    }


def test_document(now: float) -> Document:
    words = {"title": "engram-console: a test alert", "text": "If you can read this, alerts reach you."}
    return {"schema": SCHEMA, "event": "alert", "at": iso(now), "repeat": False, "test": True, **words, "agents": []}
