"""The scenarios. A test plays each one, and holds every caption to its promise."""

from console.demo.goals import GoalAgent
from console.demo.loops import Chat, EngramAgent, PlainLoop
from console.demo.others import AspirationsAgent, CodexAgent
from console.demo.runs import BROKEN_OPTION, RunAgent
from console.demo.script import Beat, Scenario, Stage
from console.fleet.operating.operator import Operator
from console.model.action import StewardPass
from console.model.forum import Baton
from console.model.status import AgentStatus

WELL = "sleeping|working"
ANYWAY = "If you have not pressed it, we just did."


def _revive(operator: Operator, agent: AgentStatus) -> object:
    return agent.verdict.state.needs_person and operator.revive(agent)


def _end(operator: Operator, agent: AgentStatus) -> object:
    running = agent.verdict.state in ("working", "sleeping", "runaway")
    return running and operator.end(agent, operator.plan_end(agent).plan)


def _ada(stage: Stage, wakes_at: float, pace: int = 900) -> EngramAgent:
    return stage.cast(EngramAgent(stage.world, "ada", "Review the queue", pace), wakes_at)


def fleet(stage: Stage) -> list[Beat]:
    world = stage.world
    ada = _ada(stage, 17, 600)
    wren = stage.cast(EngramAgent(world, "wren", "Keep CI green"), 5)
    moss = stage.cast(EngramAgent(world, "moss", "Write the release notes", 600), 2)
    iris = stage.cast(EngramAgent(world, "iris", "Answer the forum"), 40)
    stage.cast(CodexAgent(world, "finch", "Survey the literature"))
    alpha = stage.cast(AspirationsAgent(world, "alpha"))
    build = stage.cast(PlainLoop(world, "release-bot", 480))
    notes = Chat(world, "notes", build)
    migration = Chat(world, "db-migration", build)
    stage.earlier(41, notes.launch)
    stage.earlier(12, migration.launch)
    stage.earlier(-7, lambda: migration.type("Apply the migration."))
    stage.earlier(-10, migration.approve)
    world.debt["wren"] = 40
    stage.earlier(50, lambda: ada.next_wake("forget"))
    stage.earlier((2 * ada.period - 170) / 60, lambda: ada.type(ada.prompt))
    stage.earlier(28, lambda: setattr(moss, "errand", ("link checker", 300, True)))
    stage.earlier(20, alpha.ask)
    stage.earlier(2, lambda: iris.type("How is it going?"))
    stage.earlier(0, lambda: setattr(moss, "errand", ("reviewer", 900, True)))
    stage.earlier(0, lambda: wren.next_wake("ask"))
    stage.earlier(0, lambda: ada.next_wake("forget"))
    return [
        Beat(
            0, "Seven loops of four kinds, an hour into their day. ↑ ↓ select one; ? explains the rest.", {"ada": WELL}
        ),
        Beat(
            6,
            "wren has stopped at a permission prompt. Press y to read the prompt, and answer it here.",
            {"wren": "blocked"},
        ),
        Beat(15, "Now watch ada. Its wake is about to fire, and this turn will go wrong.", {"ada": WELL}),
        Beat(
            22,
            "ada is dead, ten minutes before anyone would miss it. Press t for why, and r to revive it.",
            {"ada": "dead/no-rearm"},
        ),
    ]


def healthy(stage: Stage) -> list[Beat]:
    _ada(stage, 15, 600)
    return [
        Beat(
            0,
            "A loop is an agent that ends each turn by arming its next wake. Watch the countdown.",
            {"ada": "sleeping"},
        ),
        Beat(
            15, "The wake fired and is spent. Until this turn arms another, nothing is scheduled.", {"ada": "working"}
        ),
        Beat(20, "It wrote its handoff into the marker, and armed again. That is all a loop is.", {"ada": "sleeping"}),
        Beat(
            35,
            "The marker is only a claim. The countdown is read from what the client really armed.",
            {"ada": "sleeping"},
        ),
        Beat(49, "And again. Press v to watch it, w to write to it, i to interrupt, f to break it.", {"ada": WELL}),
    ]


def forgotten_rearm(stage: Stage) -> list[Beat]:
    ada = _ada(stage, 8)
    return [
        Beat(0, "ada is asleep, and its next wake is close.", {"ada": "sleeping"}, lambda: ada.next_wake("forget")),
        Beat(8, "It wakes and works. It will forget just one thing.", {"ada": "working"}),
        Beat(
            13,
            "The turn ended with no wake armed. Marker, process and monitors all still look fine.",
            {"ada": "dead/no-rearm"},
        ),
        Beat(25, "Press t for triage: the gap, its last words, and the record that proves it.", {"ada": "dead"}),
        Beat(45, "Press r to revive it: one fixed line, typed at its idle prompt.", {"ada": "dead"}),
        Beat(65, f"{ANYWAY} A turn began, and this one arms a wake.", {"ada": WELL}, press=_revive),
    ]


def crash(stage: Stage) -> list[Beat]:
    ada = _ada(stage, 55)
    return [
        Beat(0, "ada is asleep, with a wake armed. That wake lives only in its client's memory.", {"ada": "sleeping"}),
        Beat(
            10,
            "Its client is killed. Its monitors run on as orphans, and wake nobody.",
            {"ada": "dead/process-gone +monitor-orphan"},
            ada.kill,
        ),
        Beat(
            28,
            "Resuming it by hand would not be enough: a wake does not survive a restart.",
            {"ada": "dead/process-gone"},
        ),
        Beat(40, "Press r. One key resumes the session in its tmux, and wakes the loop.", {"ada": "dead/process-gone"}),
        Beat(60, f"{ANYWAY} It has a new client, and its loop goes on.", {"ada": WELL}, press=_revive),
    ]


def presence(stage: Stage) -> list[Beat]:
    ada = _ada(stage, 22)
    return [
        Beat(0, "Nobody is with ada, so the gate would let its next wake proceed.", {"ada": "sleeping"}),
        Beat(
            10,
            "A person types to it. For ten minutes its wakes will stand aside.",
            {"ada": "suspended"},
            lambda: ada.type("How is it going?"),
        ),
        Beat(
            23,
            "The wake fired, asked the gate, armed again and did no work. Suspended is not dead.",
            {"ada": "suspended"},
        ),
        Beat(43, "The person has gone quiet, so the loop carries on by itself.", {"ada": WELL}),
        Beat(58, "Press u to hold it back yourself, a to make it go on regardless, and c to clear either.", {}),
    ]


def fairy_wait(stage: Stage) -> list[Beat]:
    ada = _ada(stage, 6)
    send = lambda: setattr(ada, "errand", ("reviewer", 700, False))  # noqa: E731
    return [
        Beat(
            0, "ada is about to hand a review to a fairy: a subagent that runs in the background.", {"ada": WELL}, send
        ),
        Beat(
            11,
            "It armed no wake, yet it is not dead: the fairy's return will wake it.",
            {"ada": "on-call +no-heartbeat"},
        ),
        Beat(
            28, "It is still a risk, hence the finding. The Fairies panel shows its last activity.", {"ada": "on-call"}
        ),
        Beat(46, "The fairy is back, and its notice opens a turn.", {"ada": "working"}),
        Beat(51, "It has its heartbeat again. Press t to see the wait on the timeline.", {"ada": "sleeping"}),
    ]


def monitor_dies(stage: Stage) -> list[Beat]:
    ada = _ada(stage, 32)
    iris = stage.cast(EngramAgent(stage.world, "iris", "Answer the forum", on_call=True))
    return [
        Beat(
            0,
            "One of ada's monitors has just wedged. Its process still runs; watch its last poll.",
            {"ada": "sleeping"},
            lambda: ada.wedged.add("mention"),
        ),
        Beat(
            12,
            "It has stopped polling. It has a heartbeat, so this is a finding and not a death.",
            {"ada": "sleeping +monitor-stale"},
        ),
        Beat(26, "iris has no timer at all. By design, only its monitors wake it.", {"iris": "on-call"}),
        Beat(
            38,
            "Its monitors die, and leave no record. For it that is fatal. Press r.",
            {"iris": "dead/monitor-down"},
            iris.lose_monitors,
        ),
        Beat(60, f"{ANYWAY} It starts its monitors again.", {"iris": "working|on-call"}, press=_revive),
    ]


def mutual_wait(stage: Stage) -> list[Beat]:
    ada = _ada(stage, 10)
    wren = stage.cast(EngramAgent(stage.world, "wren", "Keep CI green"), 22)
    stage.batons.append(Baton("the 2.0 release", "ada", stage.curtain - 1500, ("ada", "wren")))
    return [
        Beat(0, "ada and wren pass a baton between them on the forum. ada holds it.", {"ada": WELL}),
        Beat(
            10,
            "ada thinks that wren is next, so it slows to a wake every 55 minutes.",
            {"ada": WELL},
            lambda: ada.slow_down(3300),
        ),
        Beat(22, "wren sees it go quiet, and slows down too.", {"wren": WELL}, lambda: wren.slow_down(3300)),
        Beat(
            30,
            "Each is healthy alone, and each waits for the other. That is a mutual wait.",
            {"ada": "sleeping +mutual-wait", "wren": "sleeping +mutual-wait"},
        ),
        Beat(55, "One agent with a real heartbeat is enough to break it.", {"ada": WELL}, lambda: ada.slow_down(900)),
    ]


def quota_wall(stage: Stage) -> list[Beat]:
    world = stage.world
    ada = _ada(stage, 6)
    wren = stage.cast(EngramAgent(world, "wren", "Keep CI green"), 8)
    iris = stage.cast(EngramAgent(world, "iris", "Answer the forum"), 10)
    stage.cast(EngramAgent(world, "moss", "Write the release notes"), 12)
    for older in (ada, wren, iris):
        older.resumes_after_quota = older.uses_monitors = False
    felled = ("ada", "wren", "iris")
    return [
        Beat(
            0,
            "Four agents share one subscription, and it has just run out.",
            {},
            lambda: setattr(world, "quota_resets", stage.curtain + 1150),
        ),
        Beat(
            13,
            "Each wake hits the wall. They are late, not dead: the reset is known, and is near.",
            dict.fromkeys((*felled, "moss"), "late/usage-limit"),
        ),
        Beat(
            39,
            "The quota resets, and moss carries on. The three older clients do not.",
            dict.fromkeys(felled, "late|dead") | {"moss": WELL},
        ),
        Beat(
            63,
            "Now all three are dead. Press * to mark all that this felled, and r to revive them at once.",
            dict.fromkeys(felled, "dead/usage-limit"),
        ),
        Beat(90, f"{ANYWAY} One confirmation, and one result for each.", dict.fromkeys(felled, WELL), press=_revive),
    ]


def runaway(stage: Stage) -> list[Beat]:
    build = stage.cast(PlainLoop(stage.world, "build", 240), 3)
    return [
        Beat(
            0,
            "A plain /loop is about to set up a job that fires far too often.",
            {"build": WELL},
            lambda: build.next_wake("storm"),
        ),
        Beat(10, "Every fire is a paid turn, and each one looks healthy by itself.", {"build": WELL}),
        Beat(
            23,
            "More than 20 fires in ten minutes: a runaway. Press t to see them, and e to end it.",
            {"build": "runaway/wake-storm"},
        ),
        Beat(46, f"{ANYWAY} Esc cancelled its wake, and it deleted its job.", {"build": "off"}, press=_end),
        Beat(60, "max_wakes and max_tokens in the settings catch slower runaways.", {"build": "off"}),
    ]


def steward(stage: Stage) -> list[Beat]:
    _ada(stage, 40)
    debt = stage.world.debt
    return [
        Beat(
            0,
            "ada's memory piles up evidence that nobody has sorted. Watch the Steward panel.",
            {"ada": WELL},
            lambda: debt.update(ada=60),
        ),
        Beat(
            12,
            "The debt has built up, and the sensed regime has changed.",
            {"ada": f"{WELL} +steward-due"},
            lambda: debt.update(ada=12_000),
        ),
        Beat(
            26, "Press s for a pass. It shows its proposal before it stores anything.", {"ada": f"{WELL} +steward-due"}
        ),
        Beat(
            48,
            f"{ANYWAY} The adjustment gives mops larger budgets for 12 hours.",
            {"ada": f"{WELL} =debt_heavy"},
            press=lambda operator, ada: operator.steward_pass(ada, StewardPass()),
        ),
        Beat(
            62,
            "The debt has drained. Sensed and active now differ, and that is normal.",
            {"ada": f"{WELL} =debt_heavy"},
            lambda: debt.update(ada=20),
        ),
    ]


def graceful_stop(stage: Stage) -> list[Beat]:
    _ada(stage, 32)
    stage.cast(AspirationsAgent(stage.world, "alpha"))
    return [
        Beat(0, "Ending a loop kills nothing. Press e to end ada's; z undoes it.", {"ada": "sleeping"}),
        Beat(15, f"{ANYWAY} Its marker has gone, and one wake is still to fire.", {"ada": "stopping"}, press=_end),
        Beat(33, "That wake found no marker and armed nothing, so it is off.", {"ada": "off"}),
        Beat(41, "alpha is an aspirations agent. Press e to ask it to stop.", {"alpha": "working"}),
        Beat(
            50,
            f"{ANYWAY} It finishes its goal, then consolidates. IDLE is not yet the end.",
            {"alpha": "stopping|off"},
            press=_end,
        ),
        Beat(93, "Its last stop file has gone, so it is off.", {"alpha": "off"}),
    ]


def adaptive(stage: Stage) -> list[Beat]:
    build = stage.cast(PlainLoop(stage.world, "build", 120), 2)
    return [
        Beat(0, "A plain /loop watches a build that changes every two minutes, so it stays alert.", {"build": WELL}),
        Beat(
            10,
            "The build goes quiet. After every second quiet tick, the loop doubles its wait.",
            {"build": WELL},
            lambda: setattr(build, "changing", False),
        ),
        Beat(
            36,
            "It jumped the 5 to 10 minute dead zone, where a wake just misses the prompt cache.",
            {"build": "sleeping @drowsy"},
        ),
        Beat(
            50,
            "The build moves again, and the loop will find out on its next wake.",
            {"build": WELL},
            lambda: setattr(build, "changing", True),
        ),
        Beat(76, "Alert again. engram-console loop cadence gives any loop these same rules.", {"build": WELL}),
    ]


def failing_run(stage: Stage) -> list[Beat]:
    tests = stage.cast(RunAgent(stage.world, "tests", every=60))
    failing = {"tests": "stuck/round-failed"}
    return [
        Beat(0, "engram-console run repeats claude -p, with a minute between rounds. Each is a row.", {"tests": WELL}),
        Beat(
            10,
            "Someone deletes a file that its command needs. Each failed round doubles the wait.",
            {"tests": f"{WELL}|late"},
            lambda: setattr(tests, "error", BROKEN_OPTION),
        ),
        Beat(34, "Three rounds in a row have failed. Press v for its output, and t for its story.", failing),
        Beat(48, "The file is back. Press r for a round at once, or let the wait run out.", {}, tests.mend),
        Beat(64, "A round has succeeded, so it is back at its own pace.", {"tests": WELL}),
        Beat(
            72,
            "Its wrapper is killed, and that is called at once. Press r to start it again.",
            {"tests": "dead/process-gone"},
            tests.kill,
        ),
        Beat(88, f"{ANYWAY} It has the same command, and no more rights.", {"tests": WELL}, press=_revive),
    ]


def dying_goal(stage: Stage) -> list[Beat]:
    shards = stage.cast(GoalAgent(stage.world, "shards", 20))
    return [
        Beat(0, "This session has a /goal. Each time it tries to stop, a check sends it on.", {"shards": "working"}),
        Beat(
            8,
            "The panels show its round and the last check's reason. The next check will fail.",
            {"shards": "working|dead"},
            shards.after_this_round(shards.miss_a_check),
        ),
        Beat(21, "Its turn has simply ended, and the goal is still set. Press r.", {"shards": "dead/no-rearm"}),
        Beat(
            38,
            f"{ANYWAY} It goes on, but its API key is about to expire.",
            {"shards": "working|blocked"},
            shards.after_this_round(shards.lose_key),
            press=_revive,
        ),
        Beat(
            52,
            "The client cleared the goal, with a record that looks like success. With a new key, press r.",
            {"shards": "blocked/auth"},
        ),
        Beat(72, f"{ANYWAY} That set the same goal again.", {"shards": "working|off"}, press=_revive),
        Beat(110, "The goal is reached, so the loop is over. Press R to see it in the report.", {"shards": "off"}),
    ]


SCENARIOS = {
    "fleet": Scenario("A mixed fleet on an ordinary day, until one dies (the default)", 10, fleet),
    "healthy": Scenario("A healthy loop: sleep, wake, work, arm", 20, healthy),
    "forgotten-rearm": Scenario("The commonest death, its triage and its revival", 10, forgotten_rearm),
    "crash": Scenario("A crash, and the one key that mends it", 10, crash),
    "dying-goal": Scenario("A /goal dies twice, and is reached in the end", 20, dying_goal),
    "failing-run": Scenario("A command that `run` repeats begins to fail", 20, failing_run),
    "presence": Scenario("A person steps in, and the loop defers", 20, presence),
    "fairy-wait": Scenario("No wake is armed, and a fairy will bring it back", 20, fairy_wait),
    "monitor-dies": Scenario("A monitor dies in silence", 20, monitor_dies),
    "mutual-wait": Scenario("Two healthy agents each wait for the other", 20, mutual_wait),
    "quota-wall": Scenario("A usage limit stops the whole fleet", 30, quota_wall),
    "runaway": Scenario("A wake storm", 20, runaway),
    "steward": Scenario("Debt builds until a steward pass", 20, steward),
    "graceful-stop": Scenario("Two ways in which a loop ends well", 15, graceful_stop),
    "adaptive": Scenario("A cadence that adapts to what it watches", 30, adaptive),
}
