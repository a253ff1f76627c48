"""The client's command line, from `claude --help`. The SessionStart hook imports this, so it imports nothing."""

MODE = "--permission-mode"
BYPASS = "--dangerously-skip-permissions"

# Where an option ends must be known, or the opening prompt would be sent again as its value.
_NO_VALUE = """--allow-dangerously-skip-permissions --dangerously-skip-permissions --ax-screen-reader --bare --brief
    --chrome --no-chrome --disable-slash-commands --exclude-dynamic-system-prompt-sections --ide --restricted
    --safe-mode --strict-mcp-config --verbose --continue --fork-session --tmux --background"""
_OPTIONAL_VALUE = "--debug --prompt-suggestions --remote-control --resume --from-pr --teleport --worktree"
_ONE_VALUE = """--agent --agents --append-system-prompt --append-system-prompt-file --autocompact --debug-file --effort
    --fallback-model --model --name --permission-mode --plugin-dir --plugin-url --remote-control-session-name-prefix
    --session-id --setting-sources --settings --system-prompt --system-prompt-file --system-prompt-snapshot"""
_MANY_VALUES = "--add-dir --allowedTools --betas --disallowedTools --file --mcp-config --tools"
_ALIASES = {
    "--allowed-tools": "--allowedTools",
    "--disallowed-tools": "--disallowedTools",
    "--bg": "--background",
    "-c": "--continue",
    "-d": "--debug",
    "-n": "--name",
    "-r": "--resume",
    "-w": "--worktree",
}

# These choose or make the session, which `--resume` does for a resumed client.
_SPENT = "--continue --resume --session-id --fork-session --from-pr --teleport --worktree --tmux --file --background"
_ABOUT_MODE = f"{MODE} {BYPASS} --allow-dangerously-skip-permissions"
# Any option that is not listed as spent or harmless, an unknown one too, may bear on what the agent can do.
_HARMLESS = """--autocompact --ax-screen-reader --betas --brief --debug --debug-file --effort --fallback-model --model
    --name --prompt-suggestions --remote-control-session-name-prefix --system-prompt-snapshot --verbose
    --exclude-dynamic-system-prompt-sections"""
_ONLY_NARROWING = "--disallowedTools --disable-slash-commands --no-chrome --strict-mcp-config"
_NAMING_FILES = "--add-dir --append-system-prompt-file --mcp-config --plugin-dir --settings --system-prompt-file"


class Option:
    """An option with its values. One with no name is a word that belongs to no option, such as a prompt."""

    def __init__(self, name: str, values: list[str], words: list[str]) -> None:
        self.name = name
        self.values = values
        self.words = words  # as they were written
        self.is_known = name in f"{_NO_VALUE} {_OPTIONAL_VALUE} {_ONE_VALUE} {_MANY_VALUES}".split()
        self.is_spent = name in _SPENT.split()
        self.is_about_mode = name in _ABOUT_MODE.split()
        self.is_harmless = name in _HARMLESS.split()
        self.only_narrows = name in _ONLY_NARROWING.split()
        self.names_files = name in _NAMING_FILES.split()

    @property
    def bears_on_rights(self) -> bool:
        """Apart from the permission mode, which can change while the client runs."""
        return bool(self.name) and not (self.is_spent or self.is_harmless or self.is_about_mode)

    @property
    def may_hold_a_prompt(self) -> bool:
        """The words after an unknown option may be its values, or the opening prompt."""
        return not self.is_known and len(self.words) > 1

    def with_values(self, values: list[str]) -> list[str]:
        """The words that give it these values in place of its own."""
        if values == self.values:
            return self.words
        if "=" in self.words[0]:
            return [f"{self.name}={values[0]}"]
        return [self.words[0], *values]


def is_inline(value: str) -> bool:
    """Some options take either a file's path or its JSON."""
    return value.lstrip().startswith("{")


def _value_count(name: str, following: list[str]) -> int:
    """A value that is required is taken even if it begins with a dash."""
    if name in _NO_VALUE.split():
        return 0
    if name in _ONE_VALUE.split():
        return 1
    count = 1 if name in _MANY_VALUES.split() else 0
    while count < len(following) and not following[count].startswith("-"):
        count += 1
    return min(count, 1) if name in _OPTIONAL_VALUE.split() else count


def _first_option(words: list[str]) -> Option:
    word = words[0]
    if word == "--":
        return Option("", [], words)
    if not word.startswith("-"):
        return Option("", [], [word])
    spelling, equals, value = word.partition("=")
    name = _ALIASES.get(spelling, spelling)
    if equals:
        return Option(name, [value], [word])
    values = words[1 : 1 + _value_count(name, words[1:])]
    return Option(name, values, [word, *values])


def parse(arguments: list[str] | tuple[str, ...]) -> list[Option]:
    """Every word is in exactly one of the results."""
    words = list(arguments)
    options = []
    while words:
        option = _first_option(words)
        options.append(option)
        words = words[len(option.words) :]
    return options
