"""The settings file, as types. Its keys are a public contract."""

from functools import cached_property
from typing import Annotated

from msgspec import Meta, Struct

from console.model.verdict import Code

Duration = Annotated[float, Meta(ge=0, title="duration")]
Positive = Annotated[int, Meta(gt=0, description="a whole number above 0")]
Tries = Annotated[int, Meta(ge=0, description="a number of tries a day")]
Address = Annotated[str, Meta(pattern=r"^https?://[^\s/]+\S*\Z", description="an http:// or https:// address")]
Command = Annotated[tuple[str, ...], Meta(description='a command as a list of words, such as ["/bin/prog", "-x"]')]
_TIME = r"(?:(?:[01]?\d|2[0-3]):[0-5]\d|24:00)"
Hours = Annotated[str, Meta(pattern=rf"^{_TIME} *[-–] *{_TIME}\Z", description='hours such as "08:30-23:00"')]
TimeOfDay = Annotated[str, Meta(pattern=r"^(?:[01]?\d|2[0-3]):[0-5]\d\Z", description='a time such as "08:00"')]
User = Annotated[str, Meta(pattern=r"^\w[\w.@$-]*\Z", description="a Unix user name")]
HostName = Annotated[str, Meta(pattern=r"^\w[\w.@:%-]*\Z", description="a host name that ssh knows")]

USUAL_HOME = "~/.engram"


class Table(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class Limits(Table, frozen=True):
    grace: Duration = 300
    quiet_turn: Duration = 1800


class StewardSettings(Table, frozen=True):
    url: Address | None = None
    token_file: str | None = None
    dir: str | None = None
    program: Command | None = None  # empty: never use the real program


class ForumSettings(Table, frozen=True):
    url: Address
    token_file: str | None = None


class AlertSettings(Table, frozen=True):
    notify: tuple[str, ...] = ()
    exec: Command = ()
    ping: Address | None = None
    hold: Duration = 120
    repeat: Duration = 1800
    daily_report: TimeOfDay | None = None


class AgentSettings(Table, frozen=True):
    name: str | None = None
    home: str = ""  # USUAL_HOME, or the one that its user declares
    user: User | None = None
    host: HostName | None = None
    probe: Command = ("engram-console",)
    expect: Hours | None = None
    timezone: Annotated[str, Meta(title="timezone", description='a zone such as "Europe/Paris"')] | None = None
    max_wakes: Positive | None = None
    max_tokens: Positive | None = None
    auto_revive: Tries | None = None
    silence: tuple[Code, ...] = ()
    steward: StewardSettings = StewardSettings()
    launch: Command = ()  # starts its client; `--resume ID` is added

    @property
    def goes_by_name(self) -> bool:
        """Whether this entry has a name, and does not say where the agent, its probe or its steward is."""
        if not self.name or self.home or self.user or self.host:
            return False
        return AgentSettings(probe=self.probe, steward=self.steward) == AgentSettings()

    @property
    def has_budget(self) -> bool:
        return bool(self.max_wakes or self.max_tokens)

    def for_judging(self) -> "AgentSettings":
        """Only what bears on a verdict, which a probe is sent with each action."""
        return AgentSettings(
            expect=self.expect, timezone=self.timezone, max_wakes=self.max_wakes, max_tokens=self.max_tokens
        )


class Settings(Table, frozen=True, dict=True):
    theme: str = "textual-dark"
    keys: dict[str, str] = {}
    discover: Annotated[bool, Meta(description="true or false")] = True
    auto_revive: Tries | None = None
    max_wakes: Positive | None = None
    max_tokens: Positive | None = None
    limits: Limits = Limits()
    forum: ForumSettings | None = None
    alerts: AlertSettings = AlertSettings()
    agents: tuple[AgentSettings, ...] = ()

    @cached_property
    def entries_by_name(self) -> list[AgentSettings]:
        """Kept, since it is asked for each agent, and a large fleet has an entry for each."""
        return [entry for entry in self.agents if entry.goes_by_name]


class Target(Struct, frozen=True, omit_defaults=True):
    """What a probe is told of a home."""

    home: str
    metered: bool = False  # count wakes and tokens
    steward: StewardSettings = StewardSettings()
    remembered: tuple[str, ...] = ()  # members seen before
