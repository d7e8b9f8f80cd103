"""Which replies of one reading its parsers understood."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Literal, TypeVar

from roce_tui.model.command import Command, Reply, RunCommand

T = TypeVar("T")
# `answered` is text that is only searched, so that no shape of it is wrong. `failed` is often normal: no such tool.
Understanding = Literal["understood", "answered", "failed", "not-understood"]
_PARSED: ContextVar[list[tuple[Command, Understanding]] | None] = ContextVar("parsed", default=None)


def note_parsed(reply: Reply, state: Understanding) -> None:
    if (parsed := _PARSED.get()) is not None:
        parsed.append((reply.command, state))


class Outputs:
    def __init__(self) -> None:
        self._replies: list[Reply] = []
        self._parsed: list[tuple[Command, Understanding]] = []

    def watching(self, reader: Callable[[RunCommand], T]) -> Callable[[RunCommand], T]:
        """A reader is run until all is answered, and only its last run counts."""

        def watched(ask: RunCommand) -> T:
            def noting(command: Command) -> Reply:
                self._replies.append(reply := ask(command))
                return reply

            self._replies, self._parsed = [], []
            token = _PARSED.set(self._parsed)
            try:
                return reader(noting)
            finally:
                _PARSED.reset(token)

        return watched

    def judged(self) -> list[tuple[Reply, Understanding]]:
        """Where several parsers read one reply, all of them must have understood it."""
        states = dict(self._parsed) | {command: state for command, state in self._parsed if state != "understood"}
        replies = {reply.command: reply for reply in self._replies}
        return [(r, states.get(r.command, "answered")) for r in replies.values()]
