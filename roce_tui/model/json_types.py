"""JSON can hold any type in any place. A wrong one must fail in the parser, and not later in a rule."""

from typing import TypeVar

T = TypeVar("T")


def exactly(kind: type[T], value: object) -> T:
    if type(value) is not kind:
        raise TypeError(f"{kind.__name__} expected, not {type(value).__name__}")
    return value


def optional(kind: type[T], value: object) -> T | None:
    return None if value is None else exactly(kind, value)
