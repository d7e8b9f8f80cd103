"""Many names written as one, such as gpu[001-004]."""

import re
from collections import Counter
from collections.abc import Iterable

_NUMBER = re.compile("([0-9]{1,18})")


def in_natural_order(name: str) -> list[str | int]:
    """A sort key that puts gpu9 before gpu10."""
    return [int(part) if index % 2 else part for index, part in enumerate(_NUMBER.split(name))]


def fold_names(names: Iterable[str]) -> str:
    """gpu001, gpu002, gpu004 and sw1 give "gpu[001-002,004], sw1". The number that folds best is used."""
    pieces = {name: _NUMBER.split(name) for name in sorted(set(names), key=in_natural_order)}
    frames = {
        name: [("".join(parts[:at]), "".join(parts[at + 1 :])) for at in range(1, len(parts), 2)]
        for name, parts in pieces.items()
    }
    sharing = Counter(frame for choices in frames.values() for frame in choices)
    families: dict[tuple[str, str], list[str]] = {}
    for name, choices in frames.items():
        before, after = max(reversed(choices), key=sharing.__getitem__, default=(name, ""))
        families.setdefault((before, after), []).append(name[len(before) : len(name) - len(after)])
    return ", ".join(
        before + (f"[{_padded_ranges(numbers)}]" if len(numbers) > 1 else numbers[0]) + after
        for (before, after), numbers in families.items()
    )


def _padded_ranges(numbers: list[str]) -> str:
    """Each range has the width of its first number, so 1 and 01 stay apart."""
    runs: list[list[str]] = []
    for number in sorted(numbers, key=lambda number: (len(number), number)):
        if runs and number == str(int(runs[-1][-1]) + 1).zfill(len(runs[-1][0])):
            runs[-1].append(number)
        else:
            runs.append([number])
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in runs)
