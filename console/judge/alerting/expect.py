"""The hours in which an agent is expected to loop."""

import re
from datetime import datetime, timedelta

from console.judge.moment import Moment
from console.model.settings import AgentSettings


def window_opened(agent: AgentSettings, moment: Moment) -> float | None:
    """When the window that we are now in began, or None outside one. A window may run past midnight."""
    if not agent.expect:
        return None
    from zoneinfo import ZoneInfo

    start_hour, start_minute, end_hour, end_minute = map(int, re.findall(r"\d+", agent.expect))
    today = datetime.fromtimestamp(moment.now, ZoneInfo(agent.timezone) if agent.timezone else None)
    midnight = today.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    for days in (-1, 0, 1):
        start = midnight + timedelta(days, hours=start_hour, minutes=start_minute)
        end = midnight + timedelta(days, hours=end_hour, minutes=end_minute)
        if end <= start:
            end += timedelta(days=1)
        if moment.passed(start.timestamp()) and not moment.passed(end.timestamp()):
            return start.timestamp()
    return None
