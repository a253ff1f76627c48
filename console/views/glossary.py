"""The product's words, for `?` and for docs/glossary.md. A test holds the two together."""

GLOSSARY = {
    "loop": "an agent that keeps itself going, by ending each turn with a request to be woken again",
    "wake": "the timer that starts a loop's next turn",
    "arm": "to set that timer. A loop that ends a turn without arming one is dead",
    "client": "the program that the agent runs in: Claude Code or Codex",
    "plain loop": "one that runs on Claude Code alone, such as /loop or a cron job",
    "ENGRAM": "an open-source long-term memory for agents, with conventions for running them as loops",
    "home": "the folder that holds an agent's files, such as ~/.engram or ~/.claude",
    "marker": "a file in the home that says that a loop is meant to be running, and what it is working on",
    "gate": "the check that a woken ENGRAM agent makes first: if a person is with it, the wake does no work",
    "override": "your own answer to the gate, for a time: user (a person is here) or auto (nobody is)",
    "fairy": "a subagent that works in the background, and wakes its agent when it is done",
    "monitor": "a background command that wakes the agent when something happens",
    "drowsiness": "how full the agent's context is, against the size at which ENGRAM wants it compacted",
    "baton": "a shared task on ENGRAM's forum. Whoever holds it is next to act",
    "steward": "an optional tool that tunes the upkeep of an agent's memory store to its backlog",
    "regime": "the steward's word for the state of that backlog, such as healthy or debt_heavy",
    "mop": "one run of that upkeep, which works some of the backlog off",
    "watcher": 'engram-console watch, which sends alerts. "No watcher" means that only this screen tells of a death',
    "probe": "engram-console itself, run as another user or on another host to see the agents there",
}
