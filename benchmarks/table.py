"""The rows of the table that docs/performance.md holds."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from benchmarks.usage import Usage

HEAD = "| Measure | Result | Target | Met |\n|---|---|---|---|"


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        met = {True: "yes", False: "**no**", None: ""}[self.met]
        return f"| {self.measure} | {self.result} | {self.target} | {met} |"


def at_most(measure: str, value: float, limit: float, unit: str = "", digits: int = 2) -> Row:
    return Row(measure, f"{value:.{digits}f}{unit}", f"at most {limit:g}{unit}", value <= limit)


def seconds(times: Sequence[float]) -> str:
    spread = f"median of {len(times)}, {min(times):.2f} to {max(times):.2f}" if len(times) > 1 else "one run"
    return f"{median(times):.2f} s ({spread})"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def costs(run: Usage) -> str:
    return f"{run.seconds:.1f} s; processor time {run.processor_seconds:.1f} s; {run.megabytes:.0f} MB"
