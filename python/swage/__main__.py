"""The `swage` command, which hands over to the native program."""

import os
import signal
import sys

from swage._paths import prefix


def main() -> None:
    # Python ignores SIGPIPE, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(prefix() / "bin" / "swage", ["swage", *sys.argv[1:]])


if __name__ == "__main__":
    main()
