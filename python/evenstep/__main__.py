"""The `evenstep` command."""

import signal
import sys

from ._export import offer_zig
from ._native import command


def main() -> int:
    # The command answers Ctrl-C itself, and Python's handler would add a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    offer_zig()
    return command(["evenstep", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
