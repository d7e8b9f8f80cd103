"""What was read from a device. Not knowing is kept apart from knowing that there is nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from roce_tui.model.command import Reply
from roce_tui.model.parse_log import note_parsed
from roce_tui.storage import debug_log

T = TypeVar("T", covariant=True)
U = TypeVar("U")
FactState = Literal["known", "absent", "unsupported", "unread"]


@dataclass(frozen=True, slots=True)
class Fact(Generic[T]):
    state: FactState
    value: T | None = None
    source: str = ""
    reason: str = ""

    @property
    def known(self) -> bool:
        return self.state == "known"

    def map(self, convert: Callable[[Any], U]) -> Fact[U]:
        return Fact(self.state, convert(self.value) if self.known else None, self.source, self.reason)

    def otherwise(self: Fact[U | None], default: U) -> U:
        return default if self.value is None else self.value


UNREAD: Fact[Any] = Fact("unread")


def known(value: U, source: str = "") -> Fact[U]:
    return Fact("known", value, source)


def unsupported(reason: str, source: str = "") -> Fact[Any]:
    return Fact("unsupported", None, source, reason)


def parsed(reply: Reply, parse: Callable[[str], U]) -> Fact[U]:
    """What `parse` makes of a reply. A failed command, or output of another shape, is never a value."""
    source = str(reply.command)
    if not reply.ok:
        note_parsed(reply, "failed")
        lacking = "not supported" in reply.errors + reply.output
        return Fact("unsupported" if lacking else "unread", None, source, reply.complaint)
    try:
        value = parse(reply.output)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        debug_log.note_output(source, reply.output, error)
        note_parsed(reply, "not-understood")
        return Fact("unread", None, source, f"the output of `{source}` was not understood")
    note_parsed(reply, "understood")
    return known(value, source)
