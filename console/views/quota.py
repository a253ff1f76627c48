"""Each account's quota, as a line and as JSON. A figure is only ever the client's own, and comes with its age."""

from typing import Any, NamedTuple

from console.model.quota import Quota, QuotaWindow
from console.model.status import AgentStatus
from console.model.times import iso, span
from console.model.verdict import Code
from console.views.tones import Line, Span, Tone, dotted, muted, text


class Account(NamedTuple):
    host: str  # empty for this one
    quota: Quota
    statuses: list[AgentStatus]


def accounts(statuses: list[AgentStatus]) -> list[Account]:
    """Those that state a quota, each with the newest reading that any of its agents has."""
    found: dict[tuple[str, str], Account] = {}
    for status in statuses:
        quota = status.seen.quota
        if quota:
            host = status.host
            known = found.setdefault((host, quota.account), Account(host, quota, []))
            known.statuses.append(status)
            if quota.read_at > known.quota.read_at:
                found[host, quota.account] = known._replace(quota=quota)
    return list(found.values())


def _window_words(window: QuotaWindow, now: float, tone: Tone) -> Span:
    if window.has_reset(now):
        return muted(f"{window.name} has reset")
    resets = f", resets in {span(window.resets - now)}" if window.resets else ""
    return f"{window.name} {window.used:.0f}%{resets}", tone


def quota_line(status: AgentStatus, now: float) -> Line:
    """`5h 42%, resets in 2h30m · 7d 10%, resets in 3d · read 2m ago`. Empty if its client states none."""
    quota = status.seen.quota
    if quota is None:
        return ()
    tone = Tone.WARN if any(finding.code is Code.QUOTA_PACE for finding in status.findings) else Tone.PLAIN
    windows = (_window_words(window, now, tone) for window in quota.windows)
    return dotted(*windows, muted(f"read {span(now - quota.read_at)} ago"))


def account_line(account: Account, now: float) -> Line:
    names = ", ".join(status.name for status in account.statuses[:3])
    if len(account.statuses) > 3:
        names += f" and {len(account.statuses) - 3} more"
    newest = next(status for status in account.statuses if status.seen.quota == account.quota)
    return text(muted(f"Quota of {names}: "), *quota_line(newest, now))


def quota_document(quota: Quota, now: float) -> dict[str, Any]:
    windows = [
        {
            "name": window.name,
            "used_percent": None if window.has_reset(now) else window.used,
            "resets_at": iso(window.resets) if window.resets else None,
        }
        for window in quota.windows
    ]
    age = max(int(now - quota.read_at), 0)
    return {"account": quota.account, "read_at": iso(quota.read_at), "age_seconds": age, "windows": windows}


def accounts_document(statuses: list[AgentStatus], now: float) -> list[dict[str, Any]]:
    return [
        quota_document(account.quota, now)
        | {"host": account.host or None, "agents": [status.name for status in account.statuses]}
        for account in accounts(statuses)
    ]
