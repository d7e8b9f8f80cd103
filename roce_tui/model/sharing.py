"""One copy of equal values, since the ports of a large site are sent much the same."""

from typing import Any, TypeVar

T = TypeVar("T")
_MOST = 8192
_first: dict[int, Any] = {}


def shared(value: T) -> T:
    """For texts, JSON data and lists of commands. What is returned must never be changed in place."""
    if not isinstance(value, str | list | dict):
        return value
    if len(_first) > _MOST:
        _first.clear()
    # Equality alone would take 1 for True, and a pattern for a plain word, which is quoted differently.
    spelled = tuple(map(str, value)) if isinstance(value, list) else str(value)
    first: T = _first.setdefault(hash((type(value), spelled)), value)
    return first if first == value else value
