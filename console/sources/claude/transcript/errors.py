"""What an API error's record means: its sort, and when a quota comes back."""

import re
from datetime import datetime, timedelta

from console.host.files import as_dict, as_int
from console.model.session import ApiError, Fault
from console.model.text import excerpt, safe_line
from console.model.times import HOUR, as_time
from console.sources.claude.transcript.records import Record, unpack

_FAULTS = {
    "authentication_failed": Fault.AUTH,
    "oauth_org_not_allowed": Fault.AUTH,
    "cloud_credential_error": Fault.AUTH,
    "verification_required": Fault.AUTH,
    "account_on_hold": Fault.AUTH,
    "billing_error": Fault.BILLING,
}
_REJECTIONS = ("invalid_request", "model_not_found")
_PASSING_STATUSES = (408, 409, 425, 429, 499)  # a time-out, a conflict, too early, a rate limit, a closed connection
_QUOTA = re.compile(r"hit your|out of extra usage|limit reached", re.IGNORECASE)
_RESET = re.compile(r"resets (?:(\w{3} \d{1,2})(?:,| at) )?(\d{1,2})(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?")
_SESSION_WINDOW = 5 * HOUR


def _stated_reset(text: str, at: float) -> float | None:
    """From `resets 3:45pm`, or `resets Jan 5, 3pm (Europe/Paris)`. With no zone, the client's is taken to be ours."""
    if not (found := _RESET.search(text)):
        return None
    from zoneinfo import ZoneInfo

    day, hour, minute, half, zone = found.groups()
    try:
        said = datetime.fromtimestamp(at, ZoneInfo(zone) if zone else None)
        hours = int(hour) % 12 + (12 if half == "pm" else 0)
        reset = said.replace(hour=hours, minute=int(minute or 0), second=0, microsecond=0)
        if day:
            date = datetime.strptime(f"{day} 2000", "%b %d %Y").astimezone()  # a leap year, so that any day is valid
            year = said.year + 1 if date.month < said.month else said.year
            reset = reset.replace(year=year, month=date.month, day=date.day)
        elif reset < said - timedelta(minutes=1):
            reset += timedelta(days=1)
    except (ValueError, KeyError, OSError):
        return None
    # With no zone named, a short window that seems to reset much later was stated in another zone than ours.
    is_plausible = zone or day or "week" in text or reset.timestamp() - at <= _SESSION_WINDOW
    return reset.timestamp() if is_plausible else None


def api_error(record: Record, at: float) -> ApiError:
    text = safe_line(record.text)
    limits = as_dict(record.quota_limits) or as_dict(as_dict(record.api_error_params).get("rate_limit_info"))
    resets = as_time(limits.get("resetsAt"))
    if fault := _FAULTS.get(str(record.error)):
        return ApiError(fault, text)
    if record.api_error == "prompt_too_long" or text.startswith(("Prompt is too long", "Autocompact is thrashing")):
        return ApiError(Fault.TOO_LONG, text)
    if record.error == "rate_limit" and "spend limit" in text.lower():
        return ApiError(Fault.BILLING, text)
    is_quota = record.error == "rate_limit" and (resets or (_QUOTA.search(text) and not text.startswith("API Error")))
    if is_quota or record.api_error == "usage_limit_reached":
        return ApiError(Fault.QUOTA, text, resets or _stated_reset(text, at))
    return ApiError(Fault.OTHER, text, needs_person=_is_rejection(record))


def _is_rejection(record: Record) -> bool:
    """Whether the API objects to the request itself, so that sending it again cannot help."""
    if record.error in _REJECTIONS or (record.message and record.message.stop_reason == "refusal"):
        return True
    status = as_int(record.api_error_status) or 0
    return 400 <= status < 500 and status not in _PASSING_STATUSES


def hook_refusal(record: Record) -> ApiError:
    """A hook that blocks a scheduled prompt fails that turn, as the API might."""
    return ApiError(Fault.OTHER, excerpt(str(unpack(record.content)), 300))
