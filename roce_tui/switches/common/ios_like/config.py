"""An indented running configuration as a tree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from sys import intern

from roce_tui.text.number_ranges import parse_ranges

ALL_VLANS = frozenset(range(1, 4095))
TERMINAL_WIDTH = 511  # the most that NX-OS takes
_LONG_BLOCK = 32  # lines, from which a search is worth remembering
_BANNER = re.compile(r"banner \w+(?: +(\S)(.*))?")
_SECTION = re.compile(r"(interface|vlan|class-map|policy-map|system|qos|vrf|router|line|end)( .*)?|!.*")


@dataclass(slots=True)
class ConfigBlock:
    """The lines under one line, in order, each with those under it."""

    lines: dict[str, ConfigBlock] = field(default_factory=dict)
    _found: dict[tuple[str, int], list[str]] | None = field(default=None, compare=False, repr=False)

    def __contains__(self, line: str) -> bool:
        return line in self.lines

    def __iter__(self) -> Iterator[str]:
        return iter(self.lines)

    def under(self, *path: str) -> ConfigBlock:
        """Empty where there is no such line."""
        block = self
        for line in path:
            block = block.lines.get(line) or ConfigBlock()
        return block

    def values(self, keyword: str) -> list[str]:
        """The rest of each line that begins with these words."""
        if len(self.lines) < _LONG_BLOCK:
            return self._search(keyword)
        key, self._found = (keyword, len(self.lines)), self._found or {}  # lines are only ever added
        if key not in self._found:
            self._found[key] = self._search(keyword)
        return list(self._found[key])

    def _search(self, keyword: str) -> list[str]:
        start = f"{keyword} "
        return [line[len(start) :] for line in self.lines if line.startswith(start)]

    def value(self, keyword: str) -> str | None:
        return next(iter(self.values(keyword)), None)

    def flag(self, line: str, default: bool) -> bool:
        return line in self or (default and f"no {line}" not in self)


def parse_config(text: str) -> ConfigBlock:
    """Without comments and banners. Raises ValueError for text that configures no interface."""
    root = ConfigBlock()
    path = [(-1, root)]
    for raw in _without_banners(text):
        line = intern(" ".join(raw.split()))  # most ports have the same lines
        if not line or line.startswith("!"):
            continue
        depth = len(raw) - len(raw.lstrip())
        while path[-1][0] >= depth:
            path.pop()
        path.append((depth, path[-1][1].lines.setdefault(line, ConfigBlock())))
    if not root.values("interface"):
        raise ValueError("not a configuration")
    return root


def without_comments(text: str) -> str:
    """The comments hold the time of the reading."""
    return "\n".join(line for line in text.splitlines() if line.strip() and not line.startswith("!"))


def _without_banners(text: str) -> Iterator[str]:
    """A banner is free text, which may look like configuration. EOS ends it with EOF, NX-OS with its first sign."""
    lines = _unwrapped(text.splitlines())
    for line in lines:
        banner = _BANNER.fullmatch(line.rstrip())
        if not banner:
            yield line
        elif not banner[1]:
            next((line for line in lines if line.strip() == "EOF"), None)
        elif banner[1] not in banner[2]:
            next((line for line in lines if banner[1] in line), None)


def _unwrapped(lines: list[str]) -> Iterator[str]:
    """A switch may break a line at the terminal's width. A line can also be just that long."""
    whole: list[str] = []
    for line in lines:
        if whole and not (len(whole[-1]) == TERMINAL_WIDTH and _continues(whole[0], line)):
            yield "".join(whole)
            whole = []
        whole.append(line)
    yield "".join(whole)


def _continues(first: str, line: str) -> bool:
    """The rest of a list of numbers; or, inside a block, text at the margin that opens no other block."""
    if re.fullmatch(r"[\d,-]+ *", line):
        return True
    return first.startswith(" ") and bool(re.match(r" ?\S", line)) and not _SECTION.fullmatch(line)


def vlans_in(text: str) -> frozenset[int]:
    if text == "all":
        return ALL_VLANS
    return frozenset() if text == "none" else frozenset(parse_ranges(text, 4094))


def allowed_vlans(interface: ConfigBlock) -> frozenset[int]:
    """A long list goes on in lines with `add`."""
    parts = interface.values("switchport trunk allowed vlan") or ["all"]
    return frozenset().union(*(vlans_in(part.removeprefix("add ")) for part in parts))
