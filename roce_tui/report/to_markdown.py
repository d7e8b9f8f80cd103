"""CommonMark with GitHub's tables. Pictures give way to the figures behind them."""

import re
from collections.abc import Sequence

from roce_tui.report.document import Block, Bullets, Cell, Code, Document, Heading, Paragraph, Picture, Strong, Table

# Markup anywhere; an underscore outside a word; and what would make a link of a bare address.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$@]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])|:(?=//)|(?<=www)\.|\.(?=[^\W\d_]{2})")
_LIST_MARKER = re.compile(r"^([0-9]*)([-+=.)])(?![0-9])")


def to_markdown(document: Document) -> str:
    mark = " (SIMULATED)" if document.simulated else ""  # it has no pages, so each chapter says it
    parts = [f"# {_text(document.title)}{mark}", document.simulated and f"> {_text(document.simulated)}"]
    parts += map(_block, document.opening)
    for number, section in enumerate(document.sections, 1):
        parts += [f"## {number} {_text(section.title)}{mark}", *map(_block, section.blocks)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text.strip()).replace("\n", "<br>")


def _line(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _text(text))


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"### {_text(block.text)}"
        case Paragraph():
            if "chart" in block.style:
                return ""
            return f"**{_text(block.text)}**" if block.style.startswith(("verdict", "warning")) else _line(block.text)
        case Bullets():
            return "\n".join(f"- {_line(item)}" for item in block.items)
        case Code():
            fence = "`" * max(3, *(len(ticks) + 1 for ticks in re.findall("`*", block.text)))
            return f"{_line(block.caption)}\n\n{fence}\n{block.text}\n{fence}"
        case Picture():
            return _line(block.text)
        case Table():
            columns = block.columns or ["", ""]
            return "\n".join([_row(columns), "|" + "---|" * len(columns), *map(_row, block.rows)])


def _row(cells: Sequence[Cell]) -> str:
    return f"| {' | '.join(map(_cell, cells))} |"


def _cell(cell: Cell) -> str:
    if isinstance(cell, Strong):
        return f"**{_text(cell.text)}**"
    return _text(cell.text if isinstance(cell, Picture) else cell)
