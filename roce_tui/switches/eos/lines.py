"""Settings whose value is the lines themselves, so that an undo brings back exactly what was there."""

import re
from functools import lru_cache

from roce_tui.model.command import Command
from roce_tui.switches.common.ios_like.config import ConfigBlock
from roce_tui.switches.eos import DIALECT

WATCHDOG = "priority-flow-control pause watchdog"
ByQueue = dict[str, list[str]]

# What takes each line back, as `show running-config all` prints it.
# `no` is not always it: `no qos trust` and `no error-correction encoding` are settings.
_REMOVALS = {
    r"(?:no )?qos trust.*": "default qos trust",
    r"(?:no )?error-correction encoding.*": "default error-correction encoding",
    r"priority-flow-control (?:mode )?on": "no priority-flow-control",
    r"(priority-flow-control priority \d) (?:no-)?drop": r"no \1",
    rf"no ({WATCHDOG})": r"\1",
    r"no priority": "priority strict",
    r"(random-detect ecn (?:count|minimum-threshold)).*": r"no \1",
    rf"(random-detect drop|bandwidth percent|shape rate|{WATCHDOG} (?:action|default timeout)) .*": r"no \1",
}


def matching(lines: ConfigBlock, pattern: str) -> list[str]:
    return sorted(filter(re.compile(pattern).fullmatch, lines))


def moved(old: list[str], new: list[str]) -> list[str]:
    """All of the new lines are sent, since a removal can take more than its own line."""
    return [*dict.fromkeys(removal(line) for line in old if line not in new), *new]


def queues_moved(port: str, keyword: str, old: ByQueue, new: ByQueue) -> list[Command]:
    inner = [
        line
        for queue in sorted({*old, *new})
        if old.get(queue) != new.get(queue)
        for line in DIALECT.block(f"{keyword} {queue}", *moved(old.get(queue, []), new.get(queue, [])))
    ]
    return DIALECT.block(f"interface {port}", *inner)


def describe(lines: list[str]) -> str:
    return ", ".join(line.removeprefix("priority-flow-control ") for line in lines) or "default"


def describe_queues(queues: ByQueue) -> str:
    return "; ".join(f"queue {queue}: {describe(lines)}" for queue, lines in queues.items()) or "default"


@lru_cache(maxsize=4096)
def removal(line: str) -> str:
    fitting = (match.expand(undo) for pattern, undo in _REMOVALS.items() if (match := re.fullmatch(pattern, line)))
    return next(fitting, f"no {line}")
