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
    """What one reading asked. Only the replies that someone may need to see are kept."""

    def __init__(self) -> None:
        self.states: dict[Command, Understanding] = {}
        self.odd: dict[Command, Reply] = {}  # those that failed or were not understood

    def watching(self, reader: Callable[[RunCommand], T]) -> Callable[[RunCommand], T]:
        """A reader is run until all is answered, and only its last run counts."""

        def watched(ask: RunCommand) -> T:
            replies: list[Reply] = []
            parsed: list[tuple[Command, Understanding]] = []

            def noting(command: Command) -> Reply:
                replies.append(reply := ask(command))
                return reply

            token = _PARSED.set(parsed)
            try:
                return reader(noting)
            finally:
                _PARSED.reset(token)
                self._judge(replies, parsed)

        return watched

    def _judge(self, replies: list[Reply], parsed: list[tuple[Command, Understanding]]) -> None:
        """Where several parsers read one reply, all of them must have understood it."""
        odd = {command: state for command, state in parsed if state != "understood"}
        states = dict(parsed) | odd
        self.states = {reply.command: states.get(reply.command, "answered") for reply in replies}
        self.odd = {reply.command: reply for reply in replies if reply.command in odd}
