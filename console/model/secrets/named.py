"""Secrets that follow a name which says so: in an assignment, an option, a header, JSON, YAML or a sentence."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from console.model.secrets.values import Span, Value, is_random, is_word, looks_made_up, value_at

_CUES = "pass|pw|secret|token|key|cred|auth|bearer|jwt|webhook|psk|salt|sessi|_pat|_pin"
_NAME_AND_SIGN = rf"""(?xia)
    (?<![\w.-])
    (?P<name> (?:api|access|secret|license)[ ]key\b
      | (?P<option>-)? (?=[\w.-]{{0,80}}?(?:{_CUES})) [\w.-]{{2,120}}+
    )
    (?: [\\"'`*\]]{{0,4}}+ [ \t]{{0,40}}+ (?P<sign>:=|=>|=(?!=)|:(?!:|//)) (?:\*\*)?
        (?P<gap>[ \t]{{0,40}}+ (?:[|>]?-?[ ]?\n[ \t]{{1,40}}+(?![\w-]{{1,80}}:))?)
      | \\?["']? ,? \s{{1,40}}+ (?P<yaml>\\?"?value\\?"?:[ ]?)  # name: X, then value: Y
      | (?P<listed>\\?["'],\s{{0,40}}+)(?=\\?["'])  # the next string of a list
      | (?P<tag>>)(?=[^<\n]{{1,300}}</)  # XML
      | (?:\*\*|`)? (?:[\s│]|\\{{1,2}}(?=\s)){{1,40}}+  # the next word
        (?(option) (?:<<<[ ]?)? | (?: (?:is|was|to)(?:[ ]now)?:?[ ] | for[ ]\S{{1,80}}:[ ] | [|→—–-][ ] )? )
    )
    (?:(?P<scheme>\\?["']?(?:bearer|basic|token|bot|apikey|negotiate|ntlm))[ ]++(?=[^\s=:]))?
"""
_NAME_PARTS = "[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "passwort")
_SECRETS = ("secret", "token", "apikey", "accesskey", "secretkey", "privatekey", "authkey", "credential", "credentials")
# These say that the value is a secret only as a part of a longer name, as in `DB_PASS`.
_SHORT_FORMS = ("pass", "pw", "pat", "salt", "pin", "auth", "creds")
_ENDING_IN_PASS = ("bypass", "compass", "encompass", "surpass", "askpass", "lowpass", "highpass")
_KINDS_OF_KEY = """api access secret private signing encryption master license account auth app client shared
    subscription admin service session deploy write functions"""
# A name that ends so is of something about a secret, as in `--token-file`.
_ABOUT_A_SECRET = """file path dir name id ids type count limit length len size env var stdin url uri endpoint ttl
    expiry expires at timeout usage budget policy mode method provider helper command cmd store user username header
    prefix sock arn ref enabled required reset rate py js ts md go rs json yaml yml txt sh"""
_PROSE = """a an the and or but to of in on at for from with by as if is are was were it its this that not now still i
    we you please see use none empty unset set ok okay valid invalid wrong incorrect correct bad good fine absent
    present unknown done same new old flag option argument parameter value instead here there failure error success"""


class Says(Enum):
    """What a name says of its value."""

    PASSWORD = auto()  # which may be any word
    SECRET = auto()
    PERHAPS = auto()  # as `key` does
    NOTHING = auto()


def named_secrets(text: str, lowered: str) -> Iterator[Span]:
    if not any(cue in lowered for cue in _CUES.split("|")):
        return
    pattern = re.compile(_NAME_AND_SIGN)
    position = 0
    while match := pattern.search(text, position):
        position = match.end("name")
        says = _what_it_says(match["name"])
        if says is Says.NOTHING:
            continue
        value = value_at(text, match.end())
        if value is None:
            continue
        if _is_secret(value, says, match):
            yield value.span
            position = value.span[1]
        elif len(value.text) > 200:  # so that a long word full of names is not read again for each of them
            position = value.span[1] - 200


def _what_it_says(name: str) -> Says:
    parts = [part.lower() for part in re.findall(_NAME_PARTS, name)]
    if name.isupper() and "webhook" in parts and parts[-1] in ("webhook", "url"):
        return Says.SECRET
    if name.endswith(".") or parts[-1] in _ABOUT_A_SECRET.split() or name.startswith("--no-"):
        return Says.NOTHING
    if any(part.endswith(_PASSWORDS) for part in parts):
        return Says.PASSWORD
    if any(part.endswith(_SECRETS) or part in ("authorization", "bearer") for part in parts):
        return Says.SECRET
    return _what_a_short_form_says(name, parts)


def _what_a_short_form_says(name: str, parts: list[str]) -> Says:
    last = parts[-1]
    if last in _SHORT_FORMS:
        is_no_prose = name.startswith("-") or (len(parts) > 1 and "-" not in name)  # unlike "a first-pass: done"
        return Says.SECRET if is_no_prose else Says.PERHAPS
    if last.endswith(("pass", "pwd", "psk", "jwt", "sessionid", "phpsessid")) and last not in _ENDING_IN_PASS:
        return Says.SECRET
    if "key" not in parts:
        return Says.NOTHING
    before_key = parts[parts.index("key") - 1]
    if len(parts) > 1 and (name.isupper() or before_key in _KINDS_OF_KEY.split()):
        return Says.SECRET
    return Says.PERHAPS


def _is_secret(value: Value, says: Says, match: re.Match[str]) -> bool:
    is_option = bool(match["option"])
    is_assigned = bool(match["sign"] or match["yaml"] or match["tag"])
    if says is Says.PERHAPS:
        return _is_plainly_secret(value.text, is_assigned=is_assigned or is_option)
    if is_option and not is_assigned:
        return not value.text.startswith("-") and value.text not in _PROSE.split()
    if not is_assigned:
        return _is_secret_in_a_sentence(value, says, match)
    return _is_assigned_secret(value, says, match)


def _is_assigned_secret(value: Value, says: Says, match: re.Match[str]) -> bool:
    if match["sign"] == "=" and match["gap"] and not match.string[match.start("sign") - 1].isspace():
        return looks_made_up(value.text)  # `TOKEN= make` sets it to nothing
    if value.quoted or match["sign"] != ":":
        return True
    return not _reads_as_prose(value.text, says, match)


def _is_plainly_secret(text: str, *, is_assigned: bool) -> bool:
    if not is_assigned:
        return is_random(text)
    return looks_made_up(text) and not re.search(r"/.*\.\w+$|^test|^Test", text)


def _is_secret_in_a_sentence(value: Value, says: Says, match: re.Match[str]) -> bool:
    """As in "the password is hunter2", `Bearer x` and `aws configure set aws_secret_access_key x`."""
    if match["listed"]:
        return looks_made_up(value.text)
    if says is Says.PASSWORD:
        is_mixed = re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[^/.]{6,}", value.text)
        return bool(value.quoted or is_mixed or looks_made_up(value.text))
    if match["name"].lower() == "bearer":
        return len(value.text) >= 8 and not is_word(value.text)
    return looks_made_up(value.text)


def _reads_as_prose(text: str, says: Says, match: re.Match[str]) -> bool:
    """After a colon, as in "the token: expired"."""
    if re.fullmatch(r"[\d,./]+[kM%]?", text):
        return says is not Says.PASSWORD and len(text) < 8
    if not is_word(text):
        return False
    if text.lower() in _PROSE.split() or text.endswith(("ed", "ing", "ly")):
        return True
    if says is Says.PASSWORD or match["scheme"] or not match["name"].isalpha():
        return False
    begins_a_line = not match.string[max(match.start() - 2, 0) : match.start()].rpartition("\n")[2].strip()
    return not begins_a_line
