"""The policy maps of a running configuration: where each is attached, what it does, and how one is rewritten."""

import re
import zlib
from dataclasses import dataclass

from roce_tui.i18n import _
from roce_tui.model.command import CliLine, Command
from roce_tui.switches.common.ios_like.config import ConfigBlock
from roce_tui.switches.nxos import DIALECT
from roce_tui.text.number_ranges import parse_ranges

Body = dict[str, list[str]]  # each `class` line, in order, with the lines under it
SYSTEM = "system qos"
OURS = "ROCE_TUI_"
SHAPER = f"{OURS}TEST_"
DEFAULT_CLASS = "class class-default"


@dataclass(frozen=True)
class PolicyType:
    type: str
    attach: str
    name: str  # of our first policy; more are numbered
    options: tuple[str, ...] = ()  # with which we attach it

    def header(self, name: str) -> str:
        return f"policy-map type {self.type} {name}"


# With statistics, each port takes TCAM entries of its own, and about 40 ports fill the region.
CLASSIFYING = PolicyType("qos", "service-policy type qos input", f"{OURS}IN", ("no-stats",))
NETWORK = PolicyType("network-qos", "service-policy type network-qos", f"{OURS}NQ")
QUEUING = PolicyType("queuing", "service-policy type queuing output", f"{OURS}OUT")


def queue_class(queue: int) -> str:
    return f"class type queuing c-out-8q-q{queue or '-default'}"


def network_class(group: int) -> str:
    return f"class type network-qos c-8q-nq{group or '-default'}"


DEFAULT_QUEUING: Body = {
    queue_class(7): ["priority level 1"],
    **{queue_class(n): ["bandwidth remaining percent 0"] for n in range(6, 0, -1)},
    queue_class(0): ["bandwidth remaining percent 100"],
}


def name_in(attachment: str) -> str:
    """An option such as `no-stats` may follow it."""
    return attachment.split()[0]


def shaper_name(port: str, attachment: str | None) -> str:
    """It ends in a digest of the policy that it stands in for, so that a later run can put that back."""
    digest = f"_{zlib.crc32(name_in(attachment).encode()):08x}" if attachment else ""
    return SHAPER + "_".join(re.findall(r"\d+", port)) + digest


def pairs(body: Body) -> set[tuple[str, str]]:
    return {(header, line) for header, lines in body.items() for line in lines}


class PolicyMaps:
    def __init__(self, config: ConfigBlock) -> None:
        self.config = config
        self._users: dict[tuple[PolicyType, str], list[str]] = {}

    def names(self, kind: PolicyType) -> list[str]:
        return self.config.values(f"policy-map type {kind.type}")

    def written(self, kind: PolicyType, place: str) -> str | None:
        text = self.config.under(place).value(kind.attach)
        return None if text is None or re.fullmatch(r"default-\S*policy", name_in(text)) else text

    def attached(self, kind: PolicyType, place: str) -> str | None:
        """As `written`, but looking through a test's shaper."""
        text = self.written(kind, place)
        if not text or not text.startswith(SHAPER):
            return text
        return next((name for name in (None, *self.names(kind)) if shaper_name(place, name) == text), text)

    def users(self, kind: PolicyType, name: str) -> list[str]:
        if (kind, name) not in self._users:
            attached = ((place, self.attached(kind, place)) for place in self.config)
            self._users[kind, name] = [place for place, text in attached if text and name_in(text) == name]
        return self._users[kind, name]

    def body(self, kind: PolicyType, attachment: str | None) -> Body:
        """Of the system's default for None. Raises LookupError for a policy that the configuration does not hold."""
        if attachment is None:
            return DEFAULT_QUEUING if kind is QUEUING else {}
        policy = self.config.lines[kind.header(name_in(attachment))]
        classes = {line: list(policy.under(line)) for line in policy if line.startswith("class ")}
        # A class of `type qos` does something even when it is empty: it ends the search.
        return {header: lines for header, lines in classes.items() if lines or kind is CLASSIFYING}

    def inherited(self, kind: PolicyType, place: str) -> str | None:
        return self.attached(kind, place) or self.attached(kind, SYSTEM)

    def uncopyable(self, kind: PolicyType, attachment: str | None) -> str:
        if attachment is None:
            return ""
        policy = self.config.lines.get(kind.header(name_in(attachment)))
        if policy is None:
            return _(
                "the policy {attachment} is attached, but is not in the running configuration", attachment=attachment
            )
        odd = [line for line in policy if not line.startswith(("class ", "description "))]
        for header in (line for line in policy if line.startswith("class ")):
            actions = policy.under(header)
            odd += [line for line in (header, *actions) if actions.under(line).lines or not is_typable(line)]
            if kind is QUEUING and header not in DEFAULT_QUEUING:
                odd.append(header)
        return (
            _("the policy {attachment} cannot be copied, because of `{odd}`", attachment=attachment, odd=odd[0])
            if odd
            else ""
        )

    def foreign_lines(self, kind: PolicyType) -> set[tuple[str, str]]:
        """What someone has chosen, in any policy of theirs. Our copies hold some of it."""
        theirs = (pairs(self.body(kind, name)) for name in self.names(kind) if not name.startswith(OURS))
        return set().union(*theirs) - pairs(self.body(kind, None))

    def matches(self, header: str, dscp: int) -> bool | None:
        """None where it depends on more than the DSCP."""
        if header == DEFAULT_CLASS:
            return True
        for how in ("any", "all"):
            if class_map := self.config.lines.get(f"class-map type qos match-{how} {header.split()[-1]}"):
                results = {_matches(line, dscp) for line in class_map.values("match")}
                if how == "any" and True in results:
                    return True
                return results.pop() if len(results) == 1 else None
        return None

    def group_for(self, body: Body, dscp: int) -> int | None:
        """None where it cannot be told."""
        groups = set()
        for header, lines in (body | {DEFAULT_CLASS: body.get(DEFAULT_CLASS, [])}).items():
            if (matched := self.matches(header, dscp)) is not False:
                groups.add(number_after("set qos-group", lines) or 0)
            if matched:
                break
        return groups.pop() if len(groups) == 1 else None

    def groups_of(self, header: str) -> list[int]:
        """Of a class in a network-qos policy."""
        name = header.split()[-1]
        if own := re.fullmatch(r"c-(?:8q-)?nq(?:(\d)|-default)|class-default", name):
            return [int(own[1] or 0)]
        maps = [line for line in self.config if re.fullmatch(rf"class-map type network-qos.* {re.escape(name)}", line)]
        listed = [text for line in maps for text in self.config.under(line).values("match qos-group")]
        return [group for text in listed for group in parse_ranges(text)]

    def no_drop(self, body: Body) -> list[int]:
        """The queues that pause the priority of their own number."""
        return sorted(n for header, lines in body.items() for n in self.groups_of(header) if n in paused(lines))


def paused(lines: list[str]) -> list[int]:
    """Not those marked `receive`, which obey pauses and send none."""
    found = (re.fullmatch(r"pause .*pfc-cos ([0-7](?:[,-][0-7])*)", line) for line in lines)
    return [cos for match in found if match for cos in parse_ranges(match[1])]


def number_after(keyword: str, lines: list[str]) -> int | None:
    return next((int(match[1]) for line in lines if (match := re.match(rf"{keyword} (\d+)", line))), None)


def _matches(criterion: str, dscp: int) -> bool | None:
    listed = re.fullmatch(r"(dscp|precedence) (\d\d?(?:[,-]\d\d?)*)", criterion)
    if not listed:
        return None
    return (dscp if listed[1] == "dscp" else dscp // 8) in parse_ranges(listed[2])


def is_typable(line: str) -> bool:
    try:
        return "<hidden>" not in str(CliLine((line,)))
    except ValueError:
        return False


def rewrite(kind: PolicyType, name: str, old: Body | None, new: Body | None) -> list[Command]:
    """All that goes is removed first, lowest queue first: weights may never total over 100, nor levels repeat."""
    if new is None:
        return DIALECT.block(None, f"no {kind.header(name)}")
    old = old or {}
    kept = [header for header in old if header in new]
    if kind is CLASSIFYING:  # the first match wins, and a class can be added only at the end
        same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(new))
        kept = list(old)[:same]
    inner: list[Command] = []
    for header in reversed(old):
        if header not in kept:
            inner += DIALECT.block(None, f"no {header}")
        elif gone := [f"no {line}" for line in old[header] if line not in new[header]]:
            inner += DIALECT.block(header, *gone)
    for header, lines in new.items():
        added = [line for line in lines if header not in kept or line not in old[header]]
        if added or header not in kept:
            inner += DIALECT.block(header, *added)
    return DIALECT.block(kind.header(name), *inner)


def reattach(kind: PolicyType, place: str, old: str | None, new: str | None) -> list[Command]:
    """The system goes straight from one policy to the next, so that it never falls back to its default."""
    detach = [f"no {kind.attach} {name_in(old)}"] if old and (place != SYSTEM or not new) else []
    return DIALECT.block(place, *detach, *([f"{kind.attach} {new}"] if new else []))
