"""ENGRAM's presence gate: whether a wake should work now, or defer to a person."""

from console.model.engram import Config, Gate, Mode, Presence


def _clamp(seconds: float, cap: int) -> int:
    return int(max(min(seconds + 30, cap), 60))


def gate(presence: Presence, config: Config, now: float) -> Gate:
    override = presence.override
    if override and (override.expires is None or override.expires > now):
        if override.mode is Mode.AUTO:
            return Gate(Mode.AUTO, 0, "presence-override-auto", override)
        seconds = config.cooldown if override.expires is None else _clamp(override.expires - now, config.cooldown)
        return Gate(Mode.USER, seconds, "presence-override-user", override)
    if presence.activity is not None and (age := now - presence.activity) >= 0:
        if age <= config.cooldown:
            return Gate(Mode.USER, _clamp(config.cooldown - age, config.cooldown), "presence-derived-user")
        if age < config.engaged_window:
            return Gate(Mode.AUTO, _clamp(config.engaged_window - age, config.engaged_window), "user-engaged")
    return Gate(Mode.AUTO, 0, "not-engaged")


def turning_points(presence: Presence, config: Config) -> list[float]:
    """The times at which the gate's answer can change with no file changing."""
    times = [presence.override.expires] if presence.override and presence.override.expires else []
    if presence.activity:
        times += [presence.activity + wait for wait in (0, config.cooldown + 0.001, config.engaged_window)]
    return times
