"""Standard output and error that cannot stop the work: they may be full, closed, not UTF-8, or read by nobody."""

import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TextIO, cast

STALL_SECONDS = 2.0
MAX_WAITING = 100_000  # writes
_NOWHERE = Path(os.devnull)


class SafeOutput:
    """Notes its first failure, and drops what follows."""

    def __init__(self, stream: TextIO) -> None:
        self.failure: Exception | None = None
        self._stream = stream
        if isinstance(stream, io.TextIOWrapper) and stream.errors != "backslashreplace":
            self._attempt(lambda: stream.reconfigure(errors="backslashreplace"))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            if not self.failure:
                action()
        except (OSError, ValueError) as error:
            self.failure = error
            with suppress(OSError, ValueError), _NOWHERE.open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())  # or Python's last flush fails too


class _Messages(SafeOutput):
    """Written by a thread of its own, so that a pager or Ctrl-S does not hold up the work on a device."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._waiting: SimpleQueue[tuple[str, threading.Event] | None] = SimpleQueue()
        self._stalled = False
        self._writer = threading.Thread(target=self._write_all, daemon=True)
        self._writer.start()

    def write(self, text: str) -> int:
        if text and self._waiting.qsize() < MAX_WAITING:
            self._waiting.put((text, written := threading.Event()))
            if not self._stalled and not written.wait(STALL_SECONDS):
                self._stalled = True
        return len(text)

    def flush(self) -> None:
        """Each write is flushed."""

    def finish(self) -> None:
        self._waiting.put(None)
        self._writer.join()

    def _write_all(self) -> None:
        while item := self._waiting.get():
            super().write(item[0])
            super().flush()
            if self._waiting.empty():
                self._stalled = False
            item[1].set()


@contextmanager
def guarded() -> Iterator[SafeOutput]:
    """Yields standard output. Python has None for a stream that was closed when it started."""
    with ExitStack() as stack:
        sys.stdin = sys.stdin or _NOWHERE.open(encoding="utf-8")
        nowhere = stack.enter_context(_NOWHERE.open("w", encoding="utf-8"))
        output, messages = SafeOutput(sys.stdout or nowhere), _Messages(sys.stderr or nowhere)
        stack.callback(messages.finish)
        stack.callback(output.flush)
        stack.enter_context(redirect_stdout(cast(TextIO, output)))
        stack.enter_context(redirect_stderr(cast(TextIO, messages)))
        yield output


def output_is_lost() -> bool:
    return isinstance(sys.stdout, SafeOutput) and sys.stdout.failure is not None


def use_utf8() -> None:
    """For a profile on standard output, which is UTF-8 whatever the locale."""
    with suppress(AttributeError, OSError, ValueError):
        cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
