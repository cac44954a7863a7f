"""Starts the `skipstone` command.

It lies outside the package so that it runs before the slow import of pyarrow, in which Ctrl-C would
otherwise end in a traceback.
"""

import os
import signal
import sys
import threading


def main() -> int:
    # Held back rather than caught: extension modules turn it into an ImportError, or lose it.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    from skipstone import cli

    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        code = cli.main()
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    if code == 128 + signal.SIGINT:
        # An orderly exit waits for the requests in flight, and a store may have stalled.
        timer = threading.Timer(1, os._exit, [code])
        timer.daemon = True
        timer.start()
    return code


if __name__ == "__main__":
    sys.exit(main())
