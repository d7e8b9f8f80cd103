"""Text tables whose layout is not known in advance, read by their headers."""

import re
from collections.abc import Mapping

TableRow = dict[str, str]


def read_table(text: str, columns: Mapping[str, str], required: tuple[str, ...], only: bool = False) -> list[TableRow]:
    """Rows keyed by the names in `columns`, whose values are patterns for a lower-case header.

    A name that fits two headers is left out, since either could be meant. Raises ValueError if there is no
    header with the required names, or if a line below it is not a row; with `only`, also if it has other columns.
    """
    lines = [line.replace("|", " ").expandtabs() for line in text.splitlines()]
    lines = [line for line in lines if re.search(r"\w", line)]
    for position, line in enumerate(lines):
        for cell in (r"\S+(?: \S+)*", r"\S+"):
            header = list(re.finditer(cell, line))
            places = _places(header, columns)
            if set(required) <= places.keys() and len({places[name] for name in required}) == len(required):
                if only and len(header) > len(required):
                    raise ValueError("another column could change what these mean")
                below = [row for row in lines[position + 1 :] if row.split() != line.split()]
                return _rows(below, header, places)
    raise ValueError("no such header")


def _places(header: list[re.Match[str]], columns: Mapping[str, str]) -> dict[str, int]:
    fitting = {
        name: [index for index, title in enumerate(header) if re.search(pattern, title[0].lower())]
        for name, pattern in columns.items()
    }
    return {name: found[0] for name, found in fitting.items() if len(found) == 1}


def _rows(lines: list[str], header: list[re.Match[str]], places: Mapping[str, int]) -> list[TableRow]:
    rows = [_cells(line, header) for line in lines]
    if _cut_short(rows):
        raise ValueError("the last row is cut short")
    return [{name: cells[index] for name, index in places.items()} for cells in rows]


def _cut_short(rows: list[list[str]]) -> bool:
    """The last row stops at a number, which may be half of one, where the row above has more numbers."""
    if len(rows) < 2 or rows[-1][-1] or number(rows[-2][-1]) is None:
        return False
    return re.fullmatch(r"[0-9,]+", next(filter(None, reversed(rows[-1])))) is not None


def _cells(line: str, header: list[re.Match[str]]) -> list[str]:
    words, phrases = line.split(), re.split(r"\s{2,}", line.strip())
    if len(phrases) == len(header):
        return phrases
    aligned = _aligned(line, header)
    if len(words) == len(header):
        # An empty cell and a cell of two words also give the right count, with words in the wrong columns.
        if aligned and len(phrases) > 1:
            raise ValueError(f"a row that reads in two ways: {line}")
        return words
    if not aligned:
        raise ValueError(f"not a row: {line}")
    return aligned


def _aligned(line: str, header: list[re.Match[str]]) -> list[str] | None:
    """For a row with empty cells: each phrase belongs to the one header that it stands under."""
    cells = [""] * len(header)
    for word in re.finditer(r"\S+(?: \S+)*", line):
        under = [i for i, title in enumerate(header) if word.start() < title.end() and title.start() < word.end()]
        if len(under) != 1 or cells[under[0]]:
            return None
        cells[under[0]] = word[0]
    return cells


def number(cell: str) -> int | None:
    """None for a cell such as N/A, which is not zero."""
    return int(cell.replace(",", "")) if re.fullmatch(r"[0-9]+|[0-9]{1,3}(,[0-9]{3})+", cell) else None
