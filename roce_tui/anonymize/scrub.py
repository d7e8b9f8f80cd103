"""Replaces everything in one pass, so that no pseudonym is taken for an original."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from secrets import token_bytes

from roce_tui.anonymize import find_names
from roce_tui.anonymize.addresses import ADDRESS, Addresses
from roce_tui.anonymize.checksums import restamped
from roce_tui.anonymize.names import Names
from roce_tui.text.redaction import without_secrets

_WORD = re.compile(r"\w[\w.-]*")
_FOLDED = re.compile(r"(?<![\w.-])([\w.-]*)\[(\d+(?:[,-]\d+)+)\]((?:[\w.-]*\w)?)")


@dataclass(frozen=True)
class Scrubbed:
    text: str
    counts: dict[str, int]  # of different originals, by kind
    left: list[str]  # names that are also ordinary words


def scrub(text: str, known: Iterable[tuple[str, str]] = ()) -> Scrubbed:
    """`known` gives the kinds of names that the text alone may not show to be names."""
    found_names = [*known, *find_names.in_text(text)]
    unfolded, members = _unfolded(without_secrets(text), found_names)
    names = Names([*found_names, *members])
    hidden = names.in_phrases(names.without_free_text(unfolded))
    addresses = Addresses(hidden, key=token_bytes(32))  # kept nowhere

    @cache
    def scrubbed(line: str) -> str:
        edits, position = [], 0
        for found in [*ADDRESS.finditer(line), None]:
            words = _WORD.finditer(line, position, found.start() if found else len(line))
            edits += [(*word.span(), names.in_word(word[0])) for word in words]
            if found:
                edits.append((*found.span(), addresses.pseudonym(found)))
                position = found.end()
        return _edited(line, edits)

    result = restamped(text, "\n".join(map(scrubbed, hidden.split("\n"))))
    counts = names.counts + Counter(kind for kind, _ in addresses.replaced)
    counts["secret"] += sum("<hidden>" in line for line in set(hidden.split("\n")))
    return Scrubbed(result, dict(+counts), sorted(names.left))


def _unfolded(text: str, names: list[tuple[str, str]]) -> tuple[str, list[tuple[str, str]]]:
    """`gpu[01-04]` holds no whole name, so it becomes `gpu01…gpu04`. Also gives those ends, which are names too."""
    kinds = {form.lower(): kind for kind, name in names for form in (name, name.partition(".")[0])}
    members: list[tuple[str, str]] = []

    def spelled_out(found: re.Match[str]) -> str:
        before, ranges, after = found.groups()
        ends = [before + number + after for number in re.findall(r"\d+", ranges)]
        kind = next(filter(None, (kinds.get(end.lower()) or kinds.get(end.lower().split(".")[0]) for end in ends)), "")
        if found[0].lower() in kinds or not (kind or ADDRESS.fullmatch(ends[0])):
            return found[0]
        members.extend((kind, end) for end in ends if kind)
        return re.sub(r"\d+", lambda number: before + number[0] + after, ranges.replace("-", "…"))

    return _FOLDED.sub(spelled_out, text), members


def _edited(line: str, edits: list[tuple[int, int, str]]) -> str:
    """The next gap between columns makes up for a change of length, because some tables are read by position."""
    parts, position, surplus = [], 0, 0
    for start, end, new in edits:
        between = line[position:start]
        if surplus and "  " in between:
            room = len(re.findall("  +", between)[0])
            width = max(room - surplus, 2)
            between, surplus = between.replace(" " * room, " " * width, 1), surplus - (room - width)
        parts += [between, new]
        position, surplus = end, surplus + len(new) - (end - start)
    return "".join(parts) + line[position:]
