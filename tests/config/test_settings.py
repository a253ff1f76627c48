import json
import re
from pathlib import Path

import pytest

from console.config.discovery import declared_home
from console.config.settings import load_settings
from console.model.base import Refusal
from tests.builders import configure, run

(EXAMPLE,) = re.findall(r"```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/settings.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_documented_example_reads_the_same_however_it_was_saved(encoding, newline):
    configure(EXAMPLE.replace("\n", newline).encode(encoding))
    settings = load_settings()
    assert settings.limits.grace == 300
    assert settings.alerts.repeat == 1800
    assert settings.agents[0].silence == ("cadence-too-slow",)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Theme = 'x'", "Theme is not a setting; did you mean theme?"),
        ("[alerts]\nauto_revive = 3", "move auto_revive to the top of the file"),
        ("[limits]\ngrase = 5", "limits.grase is not a setting; did you mean grace?"),
        ("[limits]\ngrace = 'soon'", "limits.grace: expected a duration such as"),
        ("[[agents]]\n[[agents]]\nmax_wakes = 0", "agents[2].max_wakes must be a whole number above 0"),
        ("[[agents]]\nhost = '-oProxyCommand=x'", "agents[1].host must be a host name"),
        ("[[agents]]\nexpect = '8am-5pm'", 'agents[1].expect must be hours such as "08:30-23:00"'),
        ("[[agents]]\ntimezone = 'Mars/Base'", "agents[1].timezone must be a zone"),
        ("[[agents]]\nsilence = ['marker-stail']", "did you mean marker-stale?"),
        ("discover = 'no'", "discover must be true or false"),
        ("auto_revive = true", "auto_revive must be a number of tries a day"),
        ("[alerts]\nping = 'ftp://s3cret'", "alerts.ping must be an http:// or https:// address"),
        ("[alerts]\nexec = 'page s3cret'", "alerts.exec must be a command as a list of words"),
        ("[forum]\ntoken_file = 's3cret'", "forum.url is missing"),
        ("keys = { end = 't' }", "keys.end is already the key for triage"),
        ("keys = { open = 't' }", "keys.attach is already the key for triage"),
        ("keys = { log = 'x', events = 'y' }", "keys.log and keys.events are the same action"),
        ("keys = { ned = 'x' }", "keys.ned is not an action; did you mean end?"),
        ("ping = 's3cret", "not valid TOML: Expected"),
        ('[[agents]]\nname = "s3cret\\u001b[2J"', "agents[1].name must be a line of text"),
    ],
)
def test_a_wrong_setting_names_the_file_the_key_and_what_is_allowed_but_never_the_value(text, said):
    path = configure(text)
    with pytest.raises(Refusal) as refusal:
        load_settings()
    assert str(refusal.value).startswith(str(path))
    assert said in str(refusal.value)
    assert "s3cret" not in str(refusal.value)


def test_a_name_may_hold_any_text_that_can_be_shown():
    name = "夜間\N{NO-BREAK SPACE}👩\N{ZERO WIDTH JOINER}💻"
    configure(f'[[agents]]\nname = "{name}"')
    assert load_settings().agents[0].name == name


def test_wrong_settings_are_wrong_usage_and_not_an_agent_in_need(ada):
    configure("nonsense = 1")
    assert ada.run("status").returncode == 2


def test_adding_and_removing_an_agent_loses_none_of_the_users_values(ada):
    path = configure(EXAMPLE)
    assert run("agents", "add", "wren", "--home", ada.home).returncode == 0
    assert run("agents", "add", "again", "--home", ada.home).returncode == 1
    assert [each["name"] for each in json.loads(run("agents", "list", "--json").stdout)["agents"]] == ["ada", "wren"]
    assert run("agents", "remove", "wren").returncode == 0
    assert run("agents", "remove", "wren").returncode == 1
    assert path.read_text() == EXAMPLE


def test_a_declared_home_is_trusted_only_as_engram_would(ada):
    (other := ada.login / "elsewhere").mkdir()

    def declared(**fields):
        ada.write(ada.login / ".engram-home.json", {"schema": 1, "engram_home": str(other)} | fields)
        return Path(declared_home(str(ada.login)))

    assert declared() == other
    assert {
        declared(schema=True),
        declared(engram_home=f"{other}/../elsewhere"),
        declared(engram_home="elsewhere"),
    } == {ada.home}
