"""Text that stands for many: gpu[001-256], 10.1.0.[1-4,9], Eth1/[1-63/2]."""

import re
import unicodedata
from itertools import product
from math import prod
from typing import Any

MAX_NAMES = 4096
# Brackets around a word or a single number are part of a name.
_OPENING = re.compile(r"\[\s*[0-9]+(?![0-9]|\])")
_RANGE = re.compile(r"\[(\s*[0-9]+(?![0-9]|\])[^\[\]]*)\]")
_PART = re.compile(r"([0-9]{1,9})(?:[-–:]([0-9]{1,9})(?:/([1-9][0-9]{0,3}))?)?")


def as_text(value: Any) -> Any:
    """YAML reads a bare [1-32] as a list, and a bare {name} as a section."""
    if isinstance(value, list) and value and all(isinstance(part, str | int) for part in value):
        text = f"[{','.join(map(str, value))}]"
        if is_range(text):
            return text
        return str(value[0]) if len(value) == 1 else value
    return "{name}" if value == {"name": None} else value


def is_range(value: Any) -> bool:
    return isinstance(value, str) and bool(_OPENING.search(value))


def expand(text: str) -> list[str]:
    """In the order written. Of several ranges, the last counts fastest."""
    pieces = _RANGE.split(text.strip())
    if any(map(is_range, pieces[::2])):
        raise ValueError(f"{text[:80]!r} has a [ that is not closed; write a range as in gpu[001-256]")
    choices: list[list[str]] = []
    for index, piece in enumerate(pieces):
        choices.append(_numbers(piece) if index % 2 else [piece])
        _check_size(prod(map(len, choices)))
    return list(map("".join, product(*choices)))


def _numbers(listed: str) -> list[str]:
    numbers: list[str] = []
    for part in re.split("[,;、]", re.sub(r"\s", "", unicodedata.normalize("NFKC", listed))):
        if not (match := _PART.fullmatch(part)):
            raise ValueError(f"[{listed[:60]}] is not a range such as [001-256], [01-04,09] or [1-63/2]")
        first, last = match[1], match[2] or match[1]
        if int(last) < int(first):
            raise ValueError(f"{part} counts down; write the lower number first")
        if last != str(int(last)).zfill(len(first)):
            raise ValueError(f"{part} pads only its last number with zeros; pad both or neither")
        span = range(int(first), int(last) + 1, int(match[3] or 1))
        _check_size(len(numbers) + len(span))
        numbers += [str(number).zfill(len(first)) for number in span]
    return numbers


def _check_size(count: int) -> None:
    if count > MAX_NAMES:
        raise ValueError(f"stands for more than {MAX_NAMES} values; check its numbers")
