"""Ways of writing that several platforms share."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence


def numbers_in(text: str) -> set[int]:
    """Of a list such as 1-3,7, or `none`."""
    spans = re.findall(r"(\d+)(?:-(\d+))?", text)
    return {number for first, last in spans for number in range(int(first), int(last or first) + 1)}


def listed(numbers: Iterable[int]) -> str:
    """As 1-3,7."""
    held = set(numbers)
    firsts, lasts = (sorted(n for n in held if n + step not in held) for step in (-1, 1))
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))


def dotted(mac: str) -> str:
    """As 0200.0000.0001. What is no MAC address stays as it is."""
    digits = mac.replace(":", "")
    return f"{digits[:4]}.{digits[4:8]}.{digits[8:]}" if mac.count(":") == 5 else mac


def total(counters: Counter[str], name: str) -> int:
    """Over all queues or priorities."""
    return sum(counters[f"{name}{queue}"] for queue in range(8))


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "<", padding: int = 0) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max([len(title) + padding, *(len(row[n]) for row in cells)]) for n, title in enumerate(header)]
    row_format = "  ".join(f"{{:{align}{width}}}" for width in widths)
    return "\n".join(row_format.format(*row).rstrip() for row in [header, ["-" * width for width in widths], *cells])
