"""Ending a process and all that it started.

Run as `process_tree.py PID [PREFIX]`, it waits for its input to close, which happens however parity
ends. It then ends that process, and removes the folders whose paths begin with PREFIX.
"""

import contextlib
import glob
import os
import shutil
import signal
import sys


def kill(pid: int) -> None:
    """On POSIX, the process must lead a session of its own."""
    if sys.platform == "win32":
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    kill(int(sys.argv[1]))
    for prefix in sys.argv[2:]:
        for folder in glob.glob(f"{glob.escape(prefix)}*"):  # noqa: PTH207
            shutil.rmtree(folder, ignore_errors=True)
