"""Port QoS through iproute2's `dcb`, for the distribution's own driver."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from roce_tui.model.command import Command, Reply, RunCommand, command
from roce_tui.model.fact import Fact, parsed
from roce_tui.model.nic import PortQos
from roce_tui.model.receive_buffers import ReceiveBuffers

RETURNS_DCBX_TO_FIRMWARE = False  # that takes an empty mode, which `dcb dcbx set` cannot send


def _show(table: str, netdev: str) -> Command:
    return command("dcb", "-j", table, "show", "dev", netdev)


def read(netdev: str, ask: RunCommand) -> PortQos:
    def show(table: str) -> Reply:
        return ask(_show(table, netdev))

    return PortQos(
        dcbx=parsed(show("dcbx"), parse_dcbx),
        dscp_map=parsed(show("app"), parse_dscp_map),
        pfc=parsed(show("pfc"), parse_pfc),
        ets=parsed(show("ets"), parse_ets),
        traffic_classes=read_traffic_classes(netdev, ask),
        buffers=parsed(show("buffer"), parse_buffers),
        cable_length=parsed(show("pfc"), lambda output: int(json.loads(output)["delay"])),
    )


def read_traffic_classes(netdev: str, ask: RunCommand) -> Fact[int]:
    return parsed(ask(_show("ets", netdev)), lambda output: int(json.loads(output)["ets_cap"]))


# Thousands of ports print the same few texts. They share the results, which nothing may change.
@lru_cache(64)
def parse_buffers(output: str) -> ReceiveBuffers:
    table = json.loads(output)
    if not all(0 <= number < 8 for number in table["prio_buffer"]):
        raise ValueError("there is no such buffer")
    return ReceiveBuffers(
        _eight(table["prio_buffer"], int), _eight(table["buffer_size"], int), int(table["total_size"])
    )


def parse_dcbx(output: str) -> str:
    return "os" if json.loads(output).get("host") else "firmware"


@lru_cache(64)
def parse_dscp_map(output: str) -> dict[int, int]:
    entries = [(int(row[0]), int(row[1])) for row in json.loads(output).get("dscp_prio", [])]
    if not all(dscp in range(64) and priority in range(8) for dscp, priority in entries):
        raise ValueError("a DSCP or a priority is out of range")
    if len(dict(entries)) != len(entries):
        raise ValueError("a DSCP has two priorities")
    return dict(entries)


def parse_pfc(output: str) -> list[int]:
    return [priority for priority, on in enumerate(_eight(json.loads(output)["prio_pfc"], bool)) if on]


@lru_cache(64)
def parse_ets(output: str) -> dict[str, list[Any]]:
    ets = json.loads(output)
    kinds, weights = _eight(ets["tc_tsa"], str), _eight(ets["tc_bw"], int)
    shares = [weight if kind == "ets" else kind for kind, weight in zip(kinds, weights, strict=True)]
    return {"classes": _eight(ets["prio_tc"], int), "shares": shares}


def _eight(row: Any, kind: type) -> list[Any]:
    if len(row) != 8 or not all(isinstance(item, kind) for item in row):
        raise ValueError("not one value for each priority or class")
    return list(row)


def _read_and_write(*words: str) -> Command:
    """iproute2 6.1 takes the read's ACK for the write's answer, and rejects it if a second has ended between them."""
    return Command(("dcb", *words), false_alarm="Attribute write: Protocol error")


def set_dcbx(netdev: str, owner: str) -> list[Command]:
    return [command("dcb", "dcbx", "set", "dev", netdev, "host", "ieee")] if owner == "os" else []


def set_dscp_map(netdev: str, old: dict[int, int], new: dict[int, int]) -> list[Command]:
    if not new:
        return [_read_and_write("app", "flush", "dev", netdev, "dscp-prio")]
    # `add`, which overwrites on mlx5, because `replace` exits 0 when it fails.
    entries = {
        "add": [f"{dscp}:{priority}" for dscp, priority in sorted(new.items()) if old.get(dscp) != priority],
        "del": [f"{dscp}:{priority}" for dscp, priority in sorted(old.items()) if dscp not in new],
    }
    return [command("dcb", "app", verb, "dev", netdev, "dscp-prio", *pairs) for verb, pairs in entries.items() if pairs]


def set_pfc(netdev: str, priorities: list[int]) -> list[Command]:
    return [_read_and_write("pfc", "set", "dev", netdev, "prio-pfc", "all:off", *(f"{p}:on" for p in priorities))]


def set_ets(netdev: str, ets: dict[str, list[Any]]) -> list[Command]:
    columns = {
        "prio-tc": ets["classes"],
        "tc-tsa": ["ets" if isinstance(share, int) else share for share in ets["shares"]],
        "tc-bw": [share if isinstance(share, int) else 0 for share in ets["shares"]],
    }
    words = [word for name, row in columns.items() for word in (name, *(f"{i}:{item}" for i, item in enumerate(row)))]
    return [_read_and_write("ets", "set", "dev", netdev, *words)]


def set_buffer_map(netdev: str, by_priority: list[int]) -> Command:
    pairs = (f"{priority}:{number}" for priority, number in enumerate(by_priority))
    return _read_and_write("buffer", "set", "dev", netdev, "prio-buffer", *pairs)


def set_buffer_sizes(netdev: str, sizes: list[int]) -> Command:
    pairs = (f"{number}:{size}" for number, size in enumerate(sizes))
    return _read_and_write("buffer", "set", "dev", netdev, "buffer-size", *pairs)


def set_cable_length(netdev: str, metres: int) -> Command:
    """mlx5 takes PFC's delay, which is meant to be in bits, for metres."""
    return _read_and_write("pfc", "set", "dev", netdev, "delay", str(metres))


_DSCP_NAMES = {
    "default": 0,
    "EF": 46,
    **{f"CS{n}": n * 8 for n in range(8)},
    **{f"AF{n}{drop}": n * 8 + drop * 2 for n in range(1, 5) for drop in range(1, 4)},
}


def parse_line(line: str) -> dict[str, Any]:
    """The fields of PortQos in one line of any table, as JSON or as text. Other lines give none."""
    name, _, rest = line.partition(" ")
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if line.startswith("{"):
            parsers: dict[str, tuple[str, Callable[[str], object]]]
            parsers = {"prio_pfc": ("pfc", parse_pfc), "dscp_prio": ("dscp_map", parse_dscp_map)}
            return {field: parse(line) for key, (field, parse) in parsers.items() if f'"{key}"' in line}
        pairs = [word.split(":") for word in rest.split()]
        if name == "prio-pfc" and len(pairs) == 8:
            return {"pfc": [int(priority) for priority, state in pairs if {"on": True, "off": False}[state]]}
        if name == "dscp-prio" and pairs:
            return {"dscp_map": {int(_DSCP_NAMES.get(dscp, dscp)): int(priority) for dscp, priority in pairs}}
    return {}
