"""Why a Codex turn failed."""

import re
from contextlib import suppress
from datetime import datetime

from console.host.files import Document, as_dict
from console.model.session import ApiError, Fault
from console.model.text import safe_line
from console.model.times import as_time

_BY_CODE = {
    "unauthorized": Fault.AUTH,
    "context_window_exceeded": Fault.TOO_LONG,
    "usage_limit_exceeded": Fault.QUOTA,
}
_REFUSALS = ("bad_request", "cyber_policy")  # sending the same again cannot mend these
_BY_STATUS = {"401": Fault.AUTH, "402": Fault.BILLING, "403": Fault.AUTH}
# Codex gives a spent balance and a plan without Codex the same code as a quota. Only its words tell them apart.
_NO_CREDIT = re.compile(r"billing details|To use Codex with your ChatGPT plan")
_RETRY_AT = re.compile(r"try again at (?:(\w{3} \d\d?)\w\w, (\d{4}) )?(\d\d?:\d\d [AP]M)", re.IGNORECASE)


def _fault(info: object) -> Fault:
    """`info` is a code, or an object that holds the HTTP status under the name of the step that failed."""
    if isinstance(info, str):
        return _BY_CODE.get(info, Fault.OTHER)
    step = as_dict(next(iter(as_dict(info).values()), None))
    return _BY_STATUS.get(str(step.get("http_status_code")), Fault.OTHER)


def _reset_of_full_window(limits: Document) -> float | None:
    windows = [as_dict(limits.get(name)) for name in ("primary", "secondary")]
    full = [window for window in windows if (as_time(window.get("used_percent")) or 0) >= 100]
    return max(filter(None, (as_time(window.get("resets_at")) for window in full)), default=None)


def _reset_in_words(message: str, at: float) -> float | None:
    """Codex writes local time, and leaves out the date if it is today's."""
    found = _RETRY_AT.search(message)
    if found is None:
        return None
    day, year, time = found.groups()
    with suppress(ValueError, OverflowError, OSError):
        date = datetime.strptime(f"{day} {year}", "%b %d %Y") if day else datetime.fromtimestamp(at)
        return as_time(datetime.combine(date, datetime.strptime(time, "%I:%M %p").time()).timestamp())
    return None


def api_error(error: Document, limits: Document, at: float) -> ApiError:
    """From the `error` of a turn that ended at `at`, and the newest `rate_limits` in that turn."""
    message = safe_line(error.get("message"))
    fault = _fault(error.get("codex_error_info"))
    if fault is not Fault.QUOTA:
        return ApiError(fault, message, needs_person=error.get("codex_error_info") in _REFUSALS)
    if _NO_CREDIT.search(message):
        return ApiError(Fault.BILLING, message)
    return ApiError(fault, message, _reset_of_full_window(limits) or _reset_in_words(message, at))
