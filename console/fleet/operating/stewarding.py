"""The console's side of a steward pass: it remembers what the steward's own files do not."""

from msgspec.structs import replace

from console.fleet.operating.dispatcher import Dispatcher
from console.model.action import Outcome, StewardPass
from console.model.status import AgentStatus
from console.model.steward import Pass, Sensed
from console.probe.interface import Progress


def run_pass(dispatcher: Dispatcher, agent: AgentStatus, request: StewardPass, progress: Progress) -> Outcome:
    fleet = dispatcher.fleet
    fleet.catch_up()
    last = dispatcher.memory_of(agent).steward_pass
    outcome = dispatcher.perform(agent, replace(request, last_pass=last.at if last else None), progress)
    result = outcome.steward
    if result is None or fleet.read_only:
        return outcome
    if request.sensed or request.debt is None:  # a report from a file may be of anything
        sensed = Sensed(outcome.at, result.debt_after or result.debt)
        fleet.amend(agent.key, lambda memory: replace(memory, sensed=sensed))
    if not request.dry_run:  # a healthy pass leaves no trace in the steward's own files
        done = Pass(outcome.at, result.adjustment.regime)
        fleet.amend(agent.key, lambda memory: replace(memory, steward_pass=done))
    return outcome
