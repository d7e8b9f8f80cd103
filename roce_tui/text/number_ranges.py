"""Lists of numbers written as ranges, such as 0-2,4."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import groupby
from typing import TypeVar

T = TypeVar("T")


def spans(numbers: Iterable[int]) -> list[str]:
    """[0, 1, 2, 4] gives ["0-2", "4"]."""
    found = []
    for _, group in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in group]
        found.append(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]))
    return found


def format_ranges(numbers: Iterable[int]) -> str:
    return ",".join(spans(numbers))


def parse_ranges(text: str, highest: int = 9999) -> list[int]:
    return list(_parse_ranges(text, highest))


@lru_cache(maxsize=256)
def _parse_ranges(text: str, highest: int) -> tuple[int, ...]:
    numbers: set[int] = set()
    for part in re.split(r"[,;，、\s]+", re.sub(r"\s*[-–]\s*", "-", text.strip())):
        match = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise ValueError(f"{text!r} is not a list of numbers such as 1-4,7")
        if int(match[2] or match[1]) > highest:
            raise ValueError(f"{part} is out of range; the highest is {highest}")
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(sorted(numbers))


def by_range(values: Mapping[int, T]) -> dict[str, T]:
    """{1: "a", 2: "a", 3: "b"} gives {"1-2": "a", "3": "b"}."""
    groups: list[tuple[T, list[int]]] = []
    for number, value in sorted(values.items()):
        numbers = next((numbers for other, numbers in groups if other == value), None)
        if numbers is None:
            groups.append((value, [number]))
        else:
            numbers.append(number)
    return {format_ranges(numbers): value for value, numbers in groups}


def by_number(values: Mapping[str, T]) -> dict[int, T]:
    return {number: value for ranges, value in values.items() for number in parse_ranges(ranges)}
