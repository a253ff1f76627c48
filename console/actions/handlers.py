"""The handler of each request, in groups from which a kind of loop puts its own together."""

from console.actions import (
    aspirations,
    aspirations_restart,
    attach,
    end,
    goal,
    plain,
    presence,
    prompt,
    ralph,
    resume,
    revive,
    steward,
    stop_hook,
    talk,
)
from console.actions.channels.terminal.viewer import with_viewer
from console.actions.codex import goal as codex_goal
from console.actions.codex import host_state
from console.actions.codex import revive as codex_revive
from console.actions.codex import talk as codex_talk
from console.actions.context import on, try_writing
from console.model import action as requests

READING = on(requests.TryWriting, try_writing) | on(requests.Peek, prompt.peek)
TALKING_TO_CLAUDE_CODE = (
    on(requests.FindPane, attach.find_pane)
    | on(requests.PeekWhole, with_viewer(prompt.peek_whole))
    | on(requests.Answer, with_viewer(prompt.answer))
    | on(requests.PlanSay, talk.plan_say)
    | on(requests.Say, with_viewer(talk.say))
    | on(requests.PlanInterrupt, talk.plan_interrupt)
    | on(requests.Interrupt, with_viewer(talk.interrupt))
)
REVIVING_CLAUDE_CODE = (
    on(requests.PlanRevive, revive.plan_revive)
    | on(requests.Revive, with_viewer(revive.revive))
    | on(requests.TryTyping, revive.try_typing)
    | on(requests.TryResuming, resume.try_resuming)
)
STEWARDING = (
    on(requests.StewardPass, steward.run_pass)
    | on(requests.StewardApply, steward.apply)
    | on(requests.StewardClear, steward.clear)
)
GUARDING = on(requests.FindStopHook, stop_hook.find_stop_hook)
ENGRAM_ON_CLAUDE_CODE = (
    GUARDING
    | on(requests.SetMode, presence.set_mode)
    | on(requests.PlanEnd, end.plan_end)
    | on(requests.EndLoop, end.end_loop)
    | on(requests.UndoEnd, end.undo_end)
)
TALKING_TO_CODEX = (
    on(requests.FindPane, codex_talk.find_pane)
    | on(requests.Peek, codex_talk.peek)
    | on(requests.PeekWhole, codex_talk.peek)
    | on(requests.Answer, codex_talk.answer)
    | on(requests.PlanSay, codex_talk.plan_say)
    | on(requests.Say, codex_talk.say)
    | on(requests.PlanInterrupt, codex_talk.plan_interrupt)
    | on(requests.Interrupt, codex_talk.interrupt)
    | on(requests.PlanRevive, codex_revive.plan_revive)
    | on(requests.Revive, codex_revive.revive)
    | on(requests.TryTyping, codex_revive.try_reaching)
    | on(requests.TryResuming, codex_revive.try_starting)
)
ENGRAM_ON_CODEX = (
    on(requests.PlanEnd, host_state.plan_end)
    | on(requests.EndLoop, host_state.end_loop)
    | on(requests.UndoEnd, host_state.undo_end)
)
CODEX_GOAL = (
    on(requests.PlanEnd, codex_goal.plan_end)
    | on(requests.StopLoop, codex_goal.clear)
    | on(requests.EndLoop, codex_goal.dismiss)
)
ASPIRATIONS = (
    on(requests.TryWriting, aspirations.try_writing)
    | on(requests.PlanEnd, aspirations.plan_stop)
    | on(requests.EndLoop, aspirations.stop)
    | on(requests.PlanRevive, aspirations_restart.plan_restart)
    | on(requests.Revive, with_viewer(aspirations_restart.restart))
    | on(requests.TryTyping, aspirations_restart.try_typing)
    | on(requests.TryResuming, resume.try_resuming)
)
ENDING_A_PLAIN_LOOP = (
    on(requests.PlanEnd, plain.plan_end)
    | on(requests.StopLoop, with_viewer(plain.stop_loop))
    | on(requests.EndLoop, plain.dismiss)
)
ENDING_A_GOAL = (
    on(requests.PlanEnd, goal.plan_end)
    | on(requests.StopLoop, with_viewer(goal.clear_goal))
    | on(requests.EndLoop, goal.dismiss)
)
RALPH = (
    on(requests.PlanRevive, ralph.plan_revive)
    | on(requests.Revive, with_viewer(ralph.revive))
    | on(requests.PlanEnd, ralph.plan_end)
    | on(requests.EndLoop, ralph.end_loop)
    | on(requests.UndoEnd, ralph.undo_end)
)
