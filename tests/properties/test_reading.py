"""A transcript read in any chunking, or from its end, gives what one pass from its start gives."""

import itertools
import os
from unittest.mock import patch

from hypothesis import example, given
from hypothesis import strategies as st

from console.demo.scribe import Scribe
from console.host import lines
from console.host.files import Look, opened
from console.judge.timeline.state import as_session, new_state
from console.judge.timeline.step import step
from console.kinds.registry import judge
from console.model.base import Status
from console.model.engram import Marker, Pacer
from console.model.memory import Memory
from console.model.observation import Observation
from console.model.session import Activity, Client, Life
from console.model.settings import AgentSettings, Limits
from console.sources.claude.transcript.following import Needs, Transcript
from console.sources.claude.transcript.reader import TranscriptReader

OPENERS = ["typed", "fired", "fired", "noticed", "cron-fired"]
DEEDS = ["arm", "arm", "arm", "stop", "fairy", "finish", "shell", "cron", "uncron", "list", "compact", "junk"]
ENDINGS = ["ended", "ended", "ended", "failed", "esc", "open"]
TURNS = st.lists(
    st.tuples(
        st.sampled_from([5, 200, 900]),
        st.sampled_from(OPENERS),
        st.lists(st.sampled_from(DEEDS), max_size=3),
        st.sampled_from(ENDINGS),
    ),
    max_size=14,
)
AN_OLD_JOB_AND_AN_OPEN_TURN = [
    (5, "typed", ["arm", "cron"], "ended"),
    (5, "fired", [], "ended"),
    (5, "cron-fired", [], "ended"),
    (900, "cron-fired", ["arm"], "ended"),
    (5, "fired", [], "open"),
]
A_FAIRY_FROM_BEFORE_A_COMPACTION = [
    (5, "typed", ["arm", "fairy", "cron"], "ended"),
    (5, "fired", ["arm"], "ended"),
    (5, "fired", [], "ended"),
    (5, "cron-fired", ["list"], "ended"),
    (900, "typed", ["arm", "compact"], "ended"),
    (900, "fired", ["uncron"], "ended"),
]
NAMES = itertools.count()


class Writer:
    """Writes a session as the real client would: what it lists and carries is what it holds."""

    def __init__(self, path):
        self.now, self.due, self.jobs, self.tasks = 1_793_600_000.0, None, [], {}
        self.scribe = Scribe(path, lambda: self.now)

    def turn(self, gap, opener, dialogs, ending):
        self.now += gap
        if opener == "fired" and self.due:
            self.due = self.scribe.fired("<loop-wake>")
        elif opener == "cron-fired" and self.jobs:
            self.scribe.fired("<loop-wake>", self.jobs[0]["id"])
        else:
            self.scribe.noticed() if opener == "noticed" else self.scribe.typed("Go\u2028on.")
        for deed in dialogs:
            self.now += 1
            self.do(deed, self.scribe.fresh("t"))
        if ending == "esc":
            self.scribe.carried()
            self.scribe.user("[Request interrupted by user]")
            self.due = None
        elif ending != "open":
            self.scribe.ended() if ending == "ended" else self.scribe.failed("server_error", "529")

    def do(self, deed, name):
        scribe = self.scribe
        if deed == "arm":
            self.due = self.now + 900
            scribe.armed(self.due, "<loop-wake>", 900)
        elif deed == "stop":
            self.due = scribe.call("ScheduleWakeup", {"stop": True}, {"scheduledFor": 0, "stopped": True})
        elif deed in ("fairy", "shell"):
            self.tasks[name] = "local_agent" if deed == "fairy" else "local_bash"
            scribe.fairy(name, name) if deed == "fairy" else scribe.call(
                "Bash", {"description": name}, {"backgroundTaskId": name}
            )
        elif deed == "finish" and self.tasks:
            scribe.notified(self.tasks.popitem()[0], "completed")
        elif deed == "cron":
            self.jobs.append(
                {"id": name, "cron": "7 9 1 1 *", "prompt": "<loop-wake>", "recurring": True, "durable": False}
            )
            scribe.call("CronCreate", self.jobs[-1], {"id": name, "recurring": True})
        elif deed == "uncron" and self.jobs:
            scribe.call("CronDelete", {}, {"id": self.jobs.pop()["id"]})
        elif deed == "list":
            wake = (
                [{"id": "w", "cron": "", "prompt": "<loop-wake>", "durable": False, "nextFireAt": self.due * 1000}]
                if self.due
                else []
            )
            scribe.call("CronList", {}, {"jobs": self.jobs + wake})
        elif deed == "compact":
            scribe.add("system", subtype="compact_boundary")
            for task, kind in self.tasks.items():
                scribe.add(
                    "attachment",
                    attachment={
                        "type": "task_status",
                        "taskId": task,
                        "taskType": kind,
                        "description": task,
                        "status": "running",
                    },
                )
            scribe.carried(
                tasks=self.jobs,
                **({"wakeup": {"prompt": "<loop-wake>", "scheduledFor": self.due * 1000}} if self.due else {}),
            )
        elif deed == "junk":
            scribe.add("api-request-blob", text="x" * 700)


def written(folder, turns):
    client = Writer(str(folder / f"{next(NAMES)}.jsonl"))
    open(client.scribe.path, "w").close()
    for turn in turns:
        client.turn(*turn)
    return client.scribe.path, client.now


def one_pass(path):
    state = new_state()
    reader = TranscriptReader(lambda event: step(state, event))
    with opened(path) as (descriptor, info):
        for offset, _, data in lines.forwards(descriptor, 0, info.st_size):
            reader.read(data, offset)
    return as_session(state, os.path.basename(path)[:-6], path)


def answer(session, now):
    client, marker = (
        Client(1, "", session.id, Life.ALIVE, 0, Activity.BUSY),
        Marker("", Status.PRESENT, written=now, pacer=Pacer.WAKEUP),
    )
    seen = Observation("ada", "engram", "", marker=marker, session=session, registry=Status.PRESENT, clients=(client,))
    status = judge(seen, Memory(), AgentSettings(), Limits(), now + 10)
    verdict, wake = status.verdict, status.wake
    return (
        verdict.state,
        verdict.cause,
        verdict.since,
        status.turn,
        wake and (wake.source, wake.due),
        {(t.id, t.kind, t.description) for t in status.tasks},
    )


@given(TURNS, st.sampled_from([1024, 128 * 1024]))
@example(AN_OLD_JOB_AND_AN_OPEN_TURN, 1024)
@example(A_FAIRY_FROM_BEFORE_A_COMPACTION, 1024)
def test_from_its_end(tmp_path, turns, chunk):
    path, now = written(tmp_path, turns)
    with patch.object(lines, "CHUNK", chunk):
        assert answer(Transcript(path).read(Look(now), Needs(tasks_since=0)), now) == answer(one_pass(path), now)
    os.unlink(path)


@given(TURNS, st.lists(st.integers(1, 3000), max_size=20))
def test_in_any_chunking(tmp_path, turns, sizes):
    path, now = written(tmp_path, turns)
    with open(path, "r+b", buffering=0) as file:
        rest, follower = file.read(), Transcript(path)
        file.seek(file.truncate(0))
        for size in (0, *sizes, len(rest)):
            file.write(rest[:size])
            rest, followed = rest[size:], follower.read(Look(now))
    assert followed == one_pass(path)
    os.unlink(path)


@given(
    st.lists(st.binary(max_size=200).map(lambda data: data.replace(b"\n", b"a")), max_size=12),
    st.binary(max_size=1),
    st.sampled_from([b"", b"a"]),
)
def test_lines_come_out_the_same_forwards_and_backwards(tmp_path, rows, unfinished, needle):
    (path := tmp_path / "lines").write_bytes(data := b"".join(row + b"\n" for row in rows) + unfinished.strip())
    wanted = list(zip(itertools.accumulate((len(row) + 1 for row in rows), initial=0), rows, strict=False))
    with patch.object(lines, "CHUNK", 64), opened(str(path)) as (descriptor, _):
        assert [(offset, row) for offset, _, row in lines.forwards(descriptor, 0, len(data))] == wanted
        assert list(lines.backwards(descriptor, len(data), needle=needle))[::-1] == [
            each for each in wanted if needle in each[1]
        ]
