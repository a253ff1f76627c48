"""A small process beside each round, which stops the round if its wrapper is killed.

It is told the command's pid on a pipe. Only the wrapper holds the other end, so that closes when the wrapper dies.
"""

import sys


def main() -> None:
    told = sys.stdin.read()
    if told:
        from console.host.family import Family

        Family(int(told)).stop()


if __name__ == "__main__":
    main()
