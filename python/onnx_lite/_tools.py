"""Finds the command-line tools that come with the package."""

import os
import signal
import sys
from pathlib import Path

FOLDER = Path(__file__).parent / "bin"


def main() -> None:
    """Becomes the tool whose name this script was called by."""
    # Python ignores this signal, which the tool would inherit.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(FOLDER / Path(sys.argv[0]).name, sys.argv)
