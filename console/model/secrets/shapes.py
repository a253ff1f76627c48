"""Secrets that are known by their own shape, by their place in an address, or by the program that is given them."""

import binascii
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from console.model.secrets.values import Span, is_random, looks_made_up, value_at


class Shape(NamedTuple):
    cues: tuple[str, ...]  # a text without any of these, in small letters, has no match
    pattern: str  # its first group is the secret
    is_secret: Callable[[str], object] = bool


def _is_no_name(key: str) -> bool:
    """Tells a key from a name with the same beginning, such as `hf_hub_download`."""
    return looks_made_up(key) or bool(re.search("[A-Za-z0-9]{20}", key))


def _is_bare_key(word: str) -> bool:
    """A commit's hash and a SHA-256 are hexadecimal, and longer than most keys that are."""
    if re.fullmatch("[0-9a-fA-F]+", word):
        return len(word) == 32 and not word.isdigit()
    return is_random(word) or (word.isalnum() and len(re.findall(r"\d+", word)) > 3)


def _is_login(word: str) -> bool:
    """Whether it is `user:password` in base 64."""
    try:
        login = binascii.a2b_base64(f"{word}==").decode()
    except ValueError:
        return looks_made_up(word)
    return ":" in login or looks_made_up(word)


_START = r"(?<![A-Za-z0-9_-])"
_IN_ADDRESS = r"""[^\s"'`<>\\)\]\[|;]"""
_REST_OF_ADDRESS = rf"({_IN_ADDRESS}{{3,2000}}(?<![.,?:]))"
_LINE_OF_KEY = r"[\s│]*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): \S++)"
_END_OF_KEY = r"[\s│]*+-----END [A-Z0-9 ]{0,40}-----"
_APPRISE_SCHEMES = "slack|discord|tgram|msteams|pover|pbul|gotifys?|ntfys?|pagerduty|gchat"
_SURE_PREFIXES = """sk-ant- sk-proj- sk-or- sk_live_ sk_test_ rk_live_ rk_test_ whsec_ ghp_ gho_ ghs_ ghu_ ghr_
    github_pat_ glpat- glrt- gldt- glptt- glsa_ glc_ xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp- gsk_ GOCSPX-
    dop_v1_ doo_v1_ dckr_pat_ shpat_ shpss_ shpca_ sq0atp- sq0csp- lin_api_ sntrys_ sntryu_ tskey- pplx- nvapi- tvly-
    AGE-SECRET-KEY- ATATT PMAK- NRAK- xkeysib- sb_secret_ pscale_ lsv2_ figd_ AIza"""
_LIKELY_PREFIXES = (
    "sk- sk_ pk_ rk_ hf_ npm_ pypi- xai- r8_ sbp_ ntn_ secret_ key- dapi hvs. hvb. ya29. SG. dp.st. dp.pt. pul-"
)


def _prefixed(prefixes: str, is_secret: Callable[[str], object] = bool) -> Shape:
    choices = "|".join(prefixes.replace(".", r"\.").split())
    pattern = rf"(?a)(?<![A-Za-z0-9])((?:{choices})[\w-]{{10,}}+(?:\.[\w-]{{16,}}+)*+)"
    return Shape(tuple(prefixes.lower().split()), pattern, is_secret)


_SHAPES = (
    _prefixed(_SURE_PREFIXES),
    _prefixed(_LIKELY_PREFIXES, _is_no_name),
    Shape(("akia", "asia"), r"\b((?:AKIA|ASIA)[A-Z0-9]{12,})"),
    Shape(("eyj",), rf"(?a){_START}(eyJ[\w-]{{6,}}+(?:\.[\w-]++){{1,4}})"),
    Shape((":aa",), r"(?a)(?<!\d)(\d{6,12}:AA[\w-]{10,})"),  # a Telegram bot's
    Shape(("",), r"(?a)(?<![\w/.+-])([A-Za-z0-9+][\w+/-]{31,}+={0,2})(?!\.[a-z]{1,5}\b)", _is_bare_key),
    Shape(
        ("private key",),
        r"(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        rf"(?:{_LINE_OF_KEY})*+(?:(?:[\s│]*+[\w+/=]++){{0,3}}{_END_OF_KEY}|[\s│]*+[\w+/=]++)?)",
    ),
    # In an address: a password, which may itself have `@` or `/` in it; a token in place of a user; a signature.
    Shape(("@",), r"""://[^\s/:@"']{0,200}+:(?!\d{1,5}[/?])(?!\$[{A-Z])([^\s"'`<>]{1,300})@(?=[\w\[])"""),
    Shape(("@",), r"""://([^\s/:@"'$]{8,300}+)(?::[^\s/@]{0,300}+)?@""", looks_made_up),
    Shape(
        ("sig", "code=", "key=", "jwt=", "hmac=", "auth="),
        rf"(?i)[?&;](?:sig|(?:[\w-]{{1,20}}[_-])?signature|code|key|jwt|hmac|auth)=((?:(?!&){_IN_ADDRESS}){{8,}}+(?<![.,?]))",
    ),
    Shape(("@tcp(", "@unix("), r"\w:([^\s:/]{1,200}?)@(?:tcp|unix)\("),  # MySQL, from Go
    Shape(("sqlplus", "oracle:"), r"(?:sqlplus (?:-\w )?|oracle:thin:)\w{1,100}/([^\s@]{1,200})@"),
    # Whoever knows a webhook's address can post to it.
    Shape(
        ("hook", "hc-ping", "ntfy.sh", "telegram", "ifttt", "pagerduty"),
        r"(?:hooks\.slack\.com/\w{1,20}/|discord(?:app)?\.com/api/(?:v\d{1,2}/)?webhooks/|\.office(?:365)?\.com/webhook\w{0,2}/"
        r"|hooks\.zapier\.com/hooks/|hc-ping\.com/|//ntfy\.sh/|api\.telegram\.org/(?:file/)?bot|ifttt\.com/\S{1,100}?/key/"
        r"|events\.pagerduty\.com/integration/)" + _REST_OF_ADDRESS,
    ),
    Shape(
        ("hook",),
        rf"https?://(?:(?:web)?hooks?\.[\w.-]{{1,100}}+|{_IN_ADDRESS}{{1,150}}?/(?:web)?hooks?)/{_REST_OF_ADDRESS}",
        lambda path: looks_made_up(path) or re.search("[0-9a-f]{12}", path),
    ),
    Shape(("://",), rf"\b(?:{_APPRISE_SCHEMES})://{_REST_OF_ADDRESS}"),
    # In a header, a cookie, or a program's own language.
    Shape(("basic ",), r"(?i)\bbasic ([A-Za-z0-9+/]{8,}+={0,2})", _is_login),
    Shape(
        ("cookie", " -b "),
        r"""(?i)(?:cookie\\?["']?:|--cookie|\bcurl\s[^\n|;]{0,300}?(?<=\s)-b)[ =]?\\?["']?"""
        r"""([\w.-]{1,100}+=[^\s;"'\\`]*+(?:; ?[\w.-]{1,100}+=[^\s;"'\\`]*+)*+)""",
    ),
    Shape(("identified",), r"(?i)\bidentified (?:with \w{1,40} )?by \\?['\"]([^'\"\n\\]{1,200})"),
    Shape(("auth",), r"""[Aa]uth ?=? ?\(\\?["'][^"'\n]{0,100}["'], ?\\?["']([^"'\n\\]{1,200})"""),
    Shape(
        ("sudo -s", "-stdin", "chpasswd", "--with-token"),
        r"""\b(?:echo|printf) (?:-n )?\\?["']?([^\s"'$|\\]{1,300}+)\\?["']? ?\|"""
        r"[^\n|;]{0,200}?(?:sudo -S|-stdin|chpasswd|--with-token)",
    ),
)

_USER = r"""[ =]?(?:\\?["'])?[^\s:"'%]{0,100}+"""
# The options that take a password, by program. Others use the same letters for a port or a user.
_PASSWORD_OPTIONS = {
    ("mysql", "mariadb", "7z", "unrar"): "-p",
    ("twine",): "-p ?",
    ("lftp",): r"-u [^\s,]{1,100},",
    ("vault login",): r"(?<=login )(?=[^\s=]{8})",
    ("doctl",): "-t ",
    ("sshpass",): r"(?<=sshpass )-p ?",
    (" login", "mongo"): r"-p[ =]",
    ("redis-cli", "valkey-cli"): "(?:-a|AUTH) ",
    ("sqlcmd", "bcp ", "zip ", "ipmitool", "mosquitto_"): "-P ?",
    ("ldap",): "-w ?",
    ("ssh-keygen",): "-[NP] ",
    ("openssl",): r"(?:-k |-pass(?:in|out|word)? pass:)",
    ("curl",): rf"(?:-[a-zA-Z]{{0,5}}u|-U|--user|--proxy-user){_USER}:",
    ("http ", "https "): rf"-a{_USER}:",
    ("smbclient", "rpcclient"): rf"-U{_USER}%",
    ("htpasswd",): r"-\w{0,4}b\w{0,4} (?:[^\s|;]{1,200} ){1,2}(?=[^\s|;]{1,200}(?:\s|$))",
    ("secret set",): r"(?:-b|--body)[ =]",
}


def shaped_secrets(text: str, lowered: str) -> Iterator[Span]:
    for shape in _SHAPES:
        if not any(cue in lowered for cue in shape.cues):
            continue
        for match in re.finditer(shape.pattern, text):
            if "$(" not in match[1] and shape.is_secret(match[1]):
                yield match.span(1)
    yield from _passwords_of_programs(text, lowered)


def _passwords_of_programs(text: str, lowered: str) -> Iterator[Span]:
    for programs, option in _PASSWORD_OPTIONS.items():
        if not any(program in lowered for program in programs):
            continue
        same_command = r"(?:[^\n|;&]|(?<=\\)\n|&(?=\w)){0,400}?"
        for match in re.finditer(rf"(?:{'|'.join(programs)}){same_command}(?<=\s){option}", text):
            value = value_at(text, match.end())
            if value and not value.text.startswith("-") and not re.fullmatch(r"\d+:\d+", value.text):
                yield value.span
