"""A configuration, held as it is printed. What is at its default is not held."""

from __future__ import annotations

import re
from dataclasses import dataclass, field


@dataclass
class Section:
    values: dict[str, str] = field(default_factory=dict)  # by keyword, the rest of its line
    children: dict[str, Section] = field(default_factory=dict)  # by the line that opens each

    def copy(self) -> Section:
        return Section(dict(self.values), {header: child.copy() for header, child in self.children.items()})

    def open(self, header: str) -> Section:
        return self.children.setdefault(header, Section())

    def peek(self, *path: str) -> Section:
        """Creates nothing."""
        return self.children.get(path[0], Section()).peek(*path[1:]) if path else self

    def put(self, keyword: str, value: object, default: object = None) -> None:
        """None and the default remove the line."""
        if value is None or value == default:
            self.values.pop(keyword, None)
        else:
            self.values[keyword] = str(value)

    def flag(self, line: str, default: bool = False) -> bool:
        return line in self.values or (default and f"no {line}" not in self.values)

    def set_flag(self, line: str, on: bool, default: bool = False) -> None:
        self.put(line, "" if on and not default else None)
        self.put(f"no {line}", "" if default and not on else None)

    def render(self, indent: str) -> list[str]:
        lines = [f"{keyword} {self.values[keyword]}".rstrip() for keyword in sorted(self.values, key=natural)]
        for header in sorted(self.children, key=natural):
            lines += [header, *(indent + line for line in self.children[header].render(indent))]
        return lines


def natural(text: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), text)
