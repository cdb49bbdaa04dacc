"""A child process that can hang, crash or flood its output without harming the run.

Each pipe has a thread of its own, which is the one way to wait on pipes that every system has.
"""

import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import IO

from parity.candidates import process_tree
from parity.candidates.answer import CandidateError, CandidateTimeout
from parity.candidates.wire import END_OF_OUTPUT

_CHUNK = 1 << 16
_TAIL = 1500
#: Seconds for a process that has ended, or answered, to have the last of its output read.
_GRACE = 1.0


class Child:
    """Talks over stdin and stdout under a deadline, and keeps the last of what it printed."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        merged: bool = False,
        scratch: Sequence[str] = (),
    ) -> None:
        """`merged` reads stderr with stdout. Folders whose paths begin with one of `scratch` are
        removed even if parity is killed."""
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        self._process = process = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.STDOUT if merged else pipe,
            env=env,
            start_new_session=True,
        )
        self._guard = subprocess.Popen(
            [sys.executable, "-I", "-S", process_tree.__file__, str(process.pid), *scratch],
            stdin=pipe,
            stdout=nowhere,
            stderr=nowhere,
            start_new_session=True,
        )
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._unread: queue.Queue[bytes] = queue.Queue(64)  # empty bytes end it
        self._received, self._tail = bytearray(), b""
        self._merged, self._closed = merged, False
        self._marks, self._sent, self._printing = 0, -1, threading.Condition()
        self._limit = self._deadline = 0.0
        _start(self._write, process.stdin)
        _start(self._read_replies, process.stdout)
        self._printer = _start(self._read_printed, process.stderr) if not merged else None

    def send(self, data: bytes, timeout: float) -> None:
        """Queue `data`, and start the clock for the reads that follow."""
        self._limit, self._deadline = timeout, time.monotonic() + timeout
        self._sent += 1
        self._tail = b"" if self._merged else self._tail
        self._unsent.put(data)

    def read(self, count: int) -> bytes:
        while len(self._received) < count:
            self._receive()
        data = bytes(self._received[:count])
        del self._received[:count]
        return data

    def read_line(self) -> bytes:
        """One line of stdout. A very long one comes in pieces, so memory stays bounded."""
        while (end := self._received.find(b"\n")) < 0 and len(self._received) < _CHUNK:
            self._receive()
        return self.read(end + 1 if end >= 0 else _CHUNK)

    def printed(self, answered: bool = False) -> str:
        """The end of what it printed for this request. A worker marks where that ends."""
        with self._printing:
            marked = answered and not self._merged
            if marked and self._printing.wait_for(lambda: self._marks > self._sent, _GRACE):
                self._tail = self._tail.rpartition(END_OF_OUTPUT)[0]
            last, self._tail = self._tail.rpartition(END_OF_OUTPUT)[2], b""
        return last.decode(errors="replace").strip()

    def kill(self) -> None:
        """End the child and all that it started. Safe from any thread."""
        if not self._closed:
            process_tree.kill(self._process.pid)

    def close(self) -> None:
        self.kill()
        self._closed = True
        self._unsent.put(None)
        self._guard.kill()
        self._guard.communicate()
        self._process.wait()
        with suppress(queue.Empty):  # a full queue would hold its thread for ever
            while True:
                self._unread.get_nowait()

    def _receive(self) -> None:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise CandidateTimeout(f"no answer within {self._limit:g} s", output=self.printed())
        try:
            data = self._unread.get(timeout=min(left, 0.5))
        except queue.Empty:
            if self._process.poll() is None:
                return
            data = b""  # its own children hold the pipes open
        if not data:
            raise self._ended()
        self._received += data
        if self._merged:
            self._tail = (self._tail + data)[-_TAIL:]

    def _write(self, stream: IO[bytes]) -> None:
        for data in iter(self._unsent.get, None):
            stream.write(data)
            stream.flush()

    def _read_replies(self, stream: IO[bytes]) -> None:
        for data in _chunks(stream):
            if self._closed:
                return
            self._unread.put(data)
        self._unread.put(b"")

    def _read_printed(self, stream: IO[bytes]) -> None:
        for data in _chunks(stream):
            with self._printing:
                self._tail = (self._tail + data)[-_TAIL:]
                self._marks += data.count(END_OF_OUTPUT)
                self._printing.notify()

    def _ended(self) -> CandidateError:
        try:
            status = self._process.wait(_GRACE)
            how = f"exited with status {status}"
            if status < 0:
                how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        except subprocess.TimeoutExpired:
            how = "closed its output"
        if self._printer:
            self._printer.join(_GRACE)
        last = self.printed()
        message = f"the process {how}" + (f"; its last output: {last}" if last else "")
        return CandidateError(message, output=last)


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.raw.read, _CHUNK), b"")  # type: ignore[attr-defined]


def _start(serve: Callable[[IO[bytes]], None], stream: IO[bytes] | None) -> threading.Thread:
    def run() -> None:
        assert stream
        with suppress(OSError), stream:  # a broken pipe shows as the end of the replies
            serve(stream)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread
