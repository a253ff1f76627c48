"""`make bench`: prints the tables of docs/performance.md. ARGS picks cases by name."""

import argparse
import os
import platform
import shutil
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from pathlib import Path

from tests.bench import footprint, reading, response, waking, yardsticks
from tests.bench.fleets import Fixtures

# Each table's heading, and the cases that yield its rows.
TABLES = {
    ("From Enter to", "Median", "Against the bare app", "Target"): [footprint.start],
    ("At rest", "CPU, of a core", "Memory at 5 s", "Memory at the end", "Target"): [footprint.idle],
    ("Work", "Measured", "Target"): [
        response.latency,
        waking.wake,
        response.keys,
        response.busy,
        reading.append,
        reading.daily_report,
    ],
    ("Work", "Ours", "Yardstick", "Ratio", "Target"): [
        yardsticks.totals,
        yardsticks.triage,
        yardsticks.hooks,
        yardsticks.crowd,
    ],
    ("Another monitor", "First frame", "CPU, of a core", "Memory"): [footprint.peer],
    ("Soak, after changes", "Memory", "Threads", "Descriptors"): [footprint.soak],
}
ONLY_BY_NAME = ("peer", "soak")


def chosen_names():
    names = [case.__name__ for cases in TABLES.values() for case in cases]
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"{', '.join(names)}; by default all but {' and '.join(ONLY_BY_NAME)}")
    chosen = parser.parse_args().cases
    if unknown := [name for name in chosen if name not in names]:
        parser.error(f"there is no case called {unknown[0]}; there are: {', '.join(names)}")
    return chosen or [name for name in names if name not in ONLY_BY_NAME]


def print_row(cells):
    print(f"| {' | '.join(cells)} |".replace("|  ", "| "), flush=True)


def run_case(case, fixtures):
    """Returns whether it ran to its end. One that fails does not cost the others their figures."""
    try:
        for row in case(fixtures):
            print_row(row)
    except Exception:
        traceback.print_exc()
        return False
    return True


def main():
    chosen = chosen_names()
    if not shutil.which("tmux"):
        sys.exit("the benchmark needs tmux")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"load at the start: {os.getloadavg()[0]:.1f}")
    began, failed = time.monotonic(), []
    with tempfile.TemporaryDirectory(prefix="engram-console-bench-") as scratch, ExitStack() as cleanup:
        fixtures = Fixtures(Path(scratch), cleanup)
        for heading, cases in TABLES.items():
            if wanted := [case for case in cases if case.__name__ in chosen]:
                print()
                print_row(heading)
                print("|---" * len(heading) + "|")
                failed += [case.__name__ for case in wanted if not run_case(case, fixtures)]
    print(f"\ntook {time.monotonic() - began:.0f} s")
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
