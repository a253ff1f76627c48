"""What it costs to read a long history, and one more record after it."""

import json
from statistics import median

import psutil

from console.host.host import this_host
from console.model.settings import Target
from console.model.times import DAY
from console.probe.reader import HomeReader
from tests.bench.fleets import MB, OUTPUT, WAKE_EVERY, append_reply, write_history
from tests.bench.programs import Command
from tests.builders import PROGRAM, Aspirations

MONTH = 30 * DAY
WAKES = range(-MONTH, -WAKE_EVERY, WAKE_EVERY)
THREAD = "0199aaaa-0000-7000-8000-000000000001"


def _month_of_claude(agent, **options):
    """A session in a turn. It has started a subagent each day, and the first has never reported back."""
    session = agent.session(began=-MONTH - 60, **options).typed(-MONTH - 9, "Go.").fairy(-MONTH - 8, "a0", "reviewer")
    write_history(session, len(WAKES), last=WAKES[-1])
    for day in range(30):
        session.subagent(-MONTH + day * DAY, f"a{day}")
    return session.fired(-60).live("busy")


def _append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


# Each kind fills a home with a month of history, and returns what appends one more record, given its time.


def engram_loop(agent):
    agent.marker(activated=agent.iso(-MONTH - 60))
    session = _month_of_claude(agent)
    return lambda _: append_reply(session)


def plain_loop(agent):
    agent.target = agent.client
    session = _month_of_claude(agent, in_engram=False)
    return lambda _: append_reply(session)


def codex_loop(agent):
    agent.marker(activated=agent.iso(-MONTH - 60), pacer="codex-systemd-umwelt-self-wake")
    agent.write("marketplace/plugins/engram/platform.json", {"platform": "codex"})
    agent.write("codex-wake/status.json", {"thread_id": THREAD})
    rollout = agent.login / f".codex/sessions/2026/11/03/rollout-t-{THREAD}.jsonl"

    def record(at, kind, **payload):
        return {"timestamp": agent.iso(at), "type": kind, "payload": payload}

    for at in WAKES:
        outputs = [record(at, "response_item", type="function_call_output", output=OUTPUT * 2)] * 8
        ended = record(at, "event_msg", type="task_complete", last_agent_message="Done.")
        _append(rollout, record(at, "event_msg", type="task_started"), *outputs, ended)
    return lambda at: _append(rollout, record(at, "event_msg", type="task_started"))


def aspirations_loop(agent):
    aspirations = Aspirations(agent).active(heartbeat=-60, diary=-MONTH).hook_said("BLOCK", *WAKES)
    diary = aspirations.folder / "execution-diary.jsonl"

    def entry(at):
        return {
            "entry_type": "phase_end",
            "phase": "phase-4-execute",
            "timestamp": aspirations.stamp(at),
            "content": OUTPUT,
        }

    _append(diary, *map(entry, WAKES))
    return lambda at: _append(diary, entry(at))


KINDS = {"ENGRAM": engram_loop, "plain": plain_loop, "Codex": codex_loop, "aspirations": aspirations_loop}


def append(fixtures):
    """Counts every byte that the kernel hands to a look, which is therefore made in this process."""
    ourselves = psutil.Process()
    for kind, build in KINDS.items():
        agent = fixtures.agent(f"append/{kind}")
        add_record = build(agent)
        reader = HomeReader(Target(str(agent.target), metered=True), this_host())
        (last,) = reader.look()
        amounts = []
        for at in range(-5, 0):
            add_record(at)
            before = ourselves.io_counters().read_chars
            (seen,) = reader.look()
            amounts.append(ourselves.io_counters().read_chars - before)
            assert seen != last, f"the record appended to the {kind} loop was not seen"
            last = seen
        yield f"one appended record after a month, with budgets: {kind}", f"{max(amounts) / 1000:.0f} kB read", "100 kB"


def daily_report(fixtures):
    fleets = {"560 MB": (fixtures.medium, "2 s"), "5.6 GB": (fixtures.fleet("report", [560 * MB] * 10), "no slower")}
    for size, (fleet, target) in fleets.items():
        took = median(Command([PROGRAM, "report", "--json"], fleet.environment).seconds() for _ in range(3))
        yield f"`report` over 24 hours, 10 agents, {size} of history", f"{took:.2f} s", target
