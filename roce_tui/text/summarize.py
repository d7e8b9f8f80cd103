"""Lines, errors and findings that many devices share, said once. Those of a few devices stay as they are."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from roce_tui.findings.finding import Finding
from roce_tui.findings.fix import Fix
from roce_tui.i18n import _
from roce_tui.text.hostlist import fold_names, in_natural_order
from roce_tui.text.phrases import counted, port_title

T = TypeVar("T")
DevicePort = tuple[str | None, str | None]  # device and port

FEW = 3
FEW_PORTS = FEW * 8
ADDRESS = r"(?<![\w.-])(?:[0-9a-f]*:){2,}[0-9a-f.]*[0-9a-f]|(?<![\w.-])\d+(?:\.\d+){3}(?::\d+)?"  # also MAC, GID, PCI
_NAME = r"\b[^\W\d][\w./-]*\d(?:[\w./-]*\w)?"  # as gpu001 or ens1np0
_VALUE = re.compile(rf"({ADDRESS}|{_NAME}|\d+(?:\.\d+)*)")
_SUBJECT = re.compile(r"(\s*)([^\s:,]*)(.*)", re.DOTALL)
_LIST = re.compile(rf"{_NAME}(?:, {_NAME}){{{FEW},}}")


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def wording(text: str) -> tuple[str, ...]:
    """What is left without names, addresses and numbers."""
    return tuple(_VALUE.split(text)[::2])


def fold_places(places: Iterable[DevicePort]) -> str:
    """As in "gpu[001-006] ens[1-8]np0; gpu007 ens3np0"."""
    ports: dict[str, set[str]] = {}
    for device, port in places:
        ports.setdefault(device or "", set()).update(filter(None, [port]))
    sharing = grouped(ports, lambda device: frozenset(ports[device]))
    return "; ".join(f"{fold_names(own)} {port_title(fold_names(ports[own[0]]))}".strip() for own in sharing)


def short_names(names: Collection[str]) -> str:
    """For a headline, where a long list would push the rest out of sight."""
    return folded if len(folded := fold_names(names)) <= 24 else counted(len(names), "device")


def fold_lists(text: str) -> str:
    return _LIST.sub(lambda found: fold_names(found[0].split(", ")), text)


def fold_lines(lines: Iterable[str]) -> list[str]:
    """For lines that each begin with a device's name."""
    parts = [match.groups() for line in lines if (match := _SUBJECT.match(fold_lists(line)))]
    folded: dict[int, str] = {}
    for alike in _alike(range(len(parts)), lambda at: parts[at][2]):
        if len(alike) <= FEW:
            folded |= {at: "".join(parts[at]) for at in alike}
        else:
            indents, subjects, rests = zip(*(parts[at] for at in alike), strict=True)
            folded[min(alike)] = indents[0] + fold_names(subjects) + _blend(rests)
    return [folded[at] for at in sorted(folded)]


@dataclass(frozen=True)
class SharedFinding:
    finding: Finding
    places: list[DevicePort]

    @property
    def devices(self) -> list[str]:
        return list(dict.fromkeys(device for device, _ in self.places if device))


def fold_findings(findings: Sequence[Finding]) -> list[SharedFinding]:
    folded: dict[int, SharedFinding] = {}
    for kind in grouped(range(len(findings)), lambda at: (findings[at].id, findings[at].severity)):
        for alike in _alike(kind, lambda at: f"{findings[at].summary}\n{findings[at].fix}"):
            own = [findings[at] for at in alike]
            places = [(found.device, found.port) for found in own]
            if len({found.device for found in own}) > FEW or len(set(places)) > FEW_PORTS:
                folded[min(alike)] = SharedFinding(_blend_findings(own), places)
            else:
                folded |= {at: SharedFinding(findings[at], [place]) for at, place in zip(alike, places, strict=True)}
    return [folded[at] for at in sorted(folded)]


def _blend_findings(own: list[Finding]) -> Finding:
    """A fix can hold a command, so it is one device's own, and never a blend."""
    first = own[0]
    example = f"for {fold_places([(first.device, first.port)])}"
    evidence, fix = first.evidence, first.fix
    if any(found.evidence != evidence for found in own):
        evidence = tuple(f"{example}: {line}" for line in evidence)
    if any(found.fix != fix for found in own):
        likewise = _("({example}; the others likewise)", example=example)
        if isinstance(fix, Fix) and fix.commands:
            fix = Fix.of(fix.advice, likewise, commands=fix.commands)
        else:
            fix = Fix.of(fix, likewise)
    return replace(first, summary=_blend([found.summary for found in own]), evidence=evidence, fix=fix)


def one_for_all(values: Iterable[str]) -> str:
    """For values that are meant to differ: the first, and a sign that there are others."""
    rest = iter(values)
    first = next(rest)
    return f"{first}, …" if any(value != first for value in rest) else first


def _blend(texts: Sequence[str]) -> str:
    """Texts of one wording as one, with the values that they have where they differ."""
    columns = zip(*(_VALUE.split(text) for text in dict.fromkeys(texts)), strict=False)
    return "".join(_values(sorted(set(column), key=in_natural_order)) for column in columns)


def _values(values: list[str]) -> str:
    if len(values) > 1 and values[0][0].isalpha() and "," not in (names := fold_names(values)).partition("[")[0]:
        return names
    return "|".join(values) if len(values) <= FEW else f"{values[0]}…{values[-1]}"


def _alike(items: Iterable[T], text: Callable[[T], str]) -> list[list[T]]:
    """Numbers tell texts apart, so that an odd value stands out, unless there are many, as of counters or pids."""

    def numbers(item: T) -> tuple[str, ...]:
        return tuple(v for v in _VALUE.findall(text(item)) if v[0].isdecimal() and not re.fullmatch(ADDRESS, v))

    found = []
    for worded in grouped(items, lambda item: wording(text(item))):
        variants = grouped(worded, numbers)
        rare = [variant for variant in variants if len(variant) <= FEW or len(variants) > 16]
        if len(rare) > FEW:
            common = [variant for variant in variants if len(variant) > FEW and len(variants) <= 16]
            variants = [*common, [item for variant in rare for item in variant]]
        found += variants
    return found
