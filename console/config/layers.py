"""The settings of one agent: those for every agent, then its home's entry, then an entry that only has its name."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from console.model.settings import AgentSettings, Settings

_UNSET = asdict(AgentSettings())


def is_for(entry: AgentSettings, names: Iterable[str]) -> bool:
    """Names match as they do in --agent, whatever their case."""
    return any(name.casefold() == (entry.name or "").casefold() for name in names)


def settings_for(home: AgentSettings, names: tuple[str, ...], settings: Settings) -> AgentSettings:
    """`home` is from the roster, and `names` are all that the agent is called."""
    agent = _overlaid(_for_everyone(settings), home)
    for entry in settings.entries_by_name:
        if is_for(entry, names):
            agent = _overlaid(agent, replace(entry, name=None))
    return agent


def has_budget_for_any_home(settings: Settings) -> bool:
    """Who is in a home is known only after a look, so such a budget makes every home count its tokens."""
    return any(layer.has_budget for layer in (_for_everyone(settings), *settings.entries_by_name))


def _for_everyone(settings: Settings) -> AgentSettings:
    return AgentSettings(auto_revive=settings.auto_revive, max_wakes=settings.max_wakes, max_tokens=settings.max_tokens)


def _overlaid(below: AgentSettings, above: AgentSettings) -> AgentSettings:
    given = {key: value for key, value in asdict(above).items() if value != _UNSET[key]}
    return replace(below, **given)
