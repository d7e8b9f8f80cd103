"""The lines that take each setting from one value to another: the report's commands and their `no` forms."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from roce_tui.model.command import Command
from roce_tui.switches.inspur import DIALECT
from roce_tui.text.number_ranges import by_number, format_ranges, spans

SCHEDULER = "sp"
ECN_PROFILE = "ecn"
BUFFER_PROFILES = {
    "ingress_lossless": "ingress_dynamic_lossless_profile",
    "ingress_lossy": "ingress_static_lossy_profile",
    "egress_lossless": "egress_static_lossless_profile",
    "egress_lossy": "egress_dynamic_lossy_profile",
}
RenderLines = Callable[[Any, Any], list[str]]


def on_ports(lines: RenderLines, old: dict[str, Any], new: dict[str, Any]) -> list[Command]:
    """Values are by port range. Neighbouring ports that need the same lines share a block."""
    before = by_number(old)
    groups = defaultdict(list)
    for port, value in sorted(by_number(new).items()):
        if before[port] != value:
            groups[tuple(lines(before[port], value))].append(port)
    return [
        command
        for needed, ports in groups.items()
        if needed
        for span in spans(ports)
        for command in DIALECT.block(f"interface ethernet {span}", *needed)
    ]


def pfc_lines(old: list[int], new: list[int]) -> list[str]:
    removed = set(old) - set(new)
    lines = [f"no priority-flow-control priority {format_ranges(removed)}"] if removed else []
    if new:  # the whole list, which is right whether the command adds or replaces
        lines.append(f"priority-flow-control priority {format_ranges(new)}")
    return lines


def binding_lines(kind: str, old: dict[str, str | None], new: dict[str, str | None]) -> list[str]:
    before = by_number(old)
    changed = {queue: name for queue, name in by_number(new).items() if before.get(queue) != name}
    # The report unbinds a scheduler before it binds another, and binds the other kinds over what is there.
    unbound = [queue for queue, name in changed.items() if name is None or (kind == "scheduler" and before.get(queue))]
    lines = [f"no service-policy {kind} queue {format_ranges(unbound)}"] if unbound else []
    for name in sorted(set(filter(None, changed.values()))):
        queues = format_ranges(queue for queue in changed if changed[queue] == name)
        lines.append(f"service-policy {kind} {name} queue {queues}")
    return lines


def access_lines(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    lines = ["switchport"] if new["switchport"] and old["switchport"] is not True else []
    for key, command in (("mode", "switchport mode"), ("vlan", "switchport access vlan")):
        if new[key] is not None and new[key] != old[key]:
            lines.append(f"{command} {new[key]}")
    for key, command in (("vlan", "switchport access vlan"), ("mode", "switchport mode")):
        if new[key] is None and old[key] is not None:
            lines.append(f"no {command}")
    if (new["switchport"] is False and old["switchport"] is not False) or (old["switchport"] and not new["switchport"]):
        lines.append("no switchport")
    return lines


def enabled_lines(_old: bool, new: bool) -> list[str]:
    return ["no shutdown" if new else "shutdown"]


def keyword(line: str) -> str:
    """A line without its value, so that `green probability 80` replaces `green probability 5`."""
    return re.sub(r" -?\d+$|(?<=^type) .*", "", line.removeprefix("no "))


def negated(line: str) -> str:
    return line.removeprefix("no ") if line.startswith("no ") else f"no {line}"


def object_commands(context: str, old: list[str] | None, new: list[str] | None) -> list[Command]:
    """For a block that exists by itself, such as a profile or a VLAN. None is no block."""
    if new is None:
        return DIALECT.block(None, f"no {context}")
    replaced = set(map(keyword, new))
    removed = [negated(line) for line in reversed(old or []) if keyword(line) not in replaced]
    return DIALECT.block(context, *removed, *(line for line in new if line not in (old or [])))
