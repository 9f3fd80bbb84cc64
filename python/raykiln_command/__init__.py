"""Starts the `raykiln` program that a wheel puts in this folder. It stands apart so as not to wait for NumPy."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "raykiln")
    if not os.path.exists(program):
        sys.exit("raykiln: this package was built without the command")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, ["raykiln", *sys.argv[1:]])
