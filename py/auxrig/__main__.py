"""The `auxrig` command of a wheel, and `python -m auxrig`."""

import os
import signal
import sys
from typing import NoReturn

from .program import PROGRAM


def main() -> NoReturn:
    # Python ignores these, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])


if __name__ == "__main__":
    main()
