"""A wrapper in the place of one that is gone. `revive` runs this, with the run's folder as the first argument.

Any further arguments name the variables that a person has agreed it may lack. Only the new process can see what it
was really given, so it is the one that refuses to run with more rights than the last one had.
"""

import os
import sys
from contextlib import suppress

from msgspec.structs import replace

from console.host import confinement, writing
from console.host.files import Look
from console.loop.run.logbook import Logbook
from console.loop.run.starting import describe
from console.loop.run.wrapper import Wrapper
from console.model.base import Refusal
from console.sources.run.environment import restore
from console.sources.run.folder import LOG_FILE, REFUSAL_FILE, Ask
from console.sources.run.log import RunLog
from console.sources.run.start import restartable


def _successor(folder: str, may_lack: list[str]) -> Wrapper:
    logbook = Logbook(folder)
    if logbook.is_asked(Ask.END):
        raise Refusal("it has been ended")
    last = restartable(folder)
    environment = restore(last.environment, os.environ, may_lack)
    os.environ.clear()
    os.environ.update(environment, PWD=last.plan.folder)
    confinement.take_on(last.confinement)
    log = RunLog(f"{folder}/{LOG_FILE}")
    log.read(Look(0), last.name)
    start = replace(describe(last.name, last.plan, last.engram_home), began=last.began)
    return Wrapper(logbook, start, last.plan, log.progress.rounds_done)


def main(folder: str, *may_lack: str) -> int:
    try:
        return _successor(folder, list(may_lack)).run()
    except Refusal as error:
        with suppress(Refusal):
            writing.write(f"{folder}/{REFUSAL_FILE}", str(error).encode(errors="replace"))
        print(f"engram-console: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    from console.host import streams

    streams.guard()
    sys.exit(main(*sys.argv[1:]))
