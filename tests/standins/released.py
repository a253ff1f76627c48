"""Runs engram-console from the source tree in the folder that is named first, in place of the installed one."""

import sys

sys.path.insert(0, sys.argv.pop(1))

from console.cli import main

main()
