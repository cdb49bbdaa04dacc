"""A child process that can hang, crash or flood its output without harming the run."""

import contextlib
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence

from parity.candidates.answer import CandidateError, CandidateTimeout

_CHUNK = 1 << 16
_TAIL = 1500


class Child:
    """Talks over stdin and stdout under a deadline, and keeps the last of stderr for messages."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=env,
            bufsize=0,
            start_new_session=True,
        )
        # The guard's stdin closes when we end, even by SIGKILL. It then kills the child's group.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _; kill -9 "-$0"', str(self._process.pid)],
            stdin=pipe,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._pipes = (self._process.stdin, self._process.stdout, self._process.stderr)
        self._in, self._out, self._err = (stream.fileno() for stream in self._pipes)
        os.set_blocking(self._in, False)
        self._selector = selectors.PollSelector()
        self._selector.register(self._out, selectors.EVENT_READ)
        self._selector.register(self._err, selectors.EVENT_READ)
        self._received = bytearray()
        self._unsent = memoryview(b"")
        self._tail = b""
        self._limit = self._deadline = 0.0

    def send(self, data: bytes, timeout: float) -> None:
        """Queue `data`, and start the clock for the reads that follow."""
        self._limit, self._deadline = timeout, time.monotonic() + timeout
        self._tail = b""
        if data:
            if not self._unsent:
                self._selector.register(self._in, selectors.EVENT_WRITE)
            self._unsent = memoryview(bytes(self._unsent) + data)

    def read(self, count: int) -> bytes:
        while len(self._received) < count:
            self._pump()
        data = bytes(self._received[:count])
        del self._received[:count]
        return data

    def read_line(self) -> bytes:
        """One line of stdout. A very long one comes in pieces, so memory stays bounded."""
        while (end := self._received.find(b"\n")) < 0 and len(self._received) < _CHUNK:
            self._pump()
        return self.read(end + 1 if end >= 0 else _CHUNK)

    def kill(self) -> None:
        """End the child and all that it started. Safe from any thread."""
        if self._guard.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._guard.kill()
        self._guard.communicate()
        self._process.wait()
        for stream in self._pipes:
            stream.close()

    def _pump(self) -> None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise CandidateTimeout(f"no answer within {self._limit:g} s")
        ready = self._selector.select(min(left, 0.5))
        if not ready and self._process.poll() is not None:  # its own children hold the pipes open
            raise self._ended()
        for key, _ in sorted(ready, key=lambda event: event[0].fd != self._err):
            if key.fd == self._in:
                self._write()
            elif key.fd == self._err:
                self._keep_tail()
            elif data := os.read(self._out, _CHUNK):
                self._received += data
            else:
                raise self._ended()

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._in, self._unsent[:_CHUNK]) :]
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._selector.unregister(self._in)

    def _keep_tail(self) -> None:
        if data := os.read(self._err, _CHUNK):
            self._tail = (self._tail + data)[-_TAIL:]
        else:
            self._selector.unregister(self._err)

    def _ended(self) -> CandidateError:
        try:
            status = self._process.wait(1)
            how = f"exited with status {status}"
            if status < 0:
                how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        except subprocess.TimeoutExpired:
            how = "closed its output"
        last = self._tail.decode(errors="replace").strip()
        return CandidateError(f"the process {how}" + (f"; its last output: {last}" if last else ""))
