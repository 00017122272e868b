"""The `ruleout` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command line of this process."""
    # Python's handler would only record SIGINT, and raise after the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
