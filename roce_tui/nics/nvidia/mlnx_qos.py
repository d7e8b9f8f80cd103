"""Port QoS through NVIDIA's `mlnx_qos`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from roce_tui.model.command import Command, Reply, RunCommand, command
from roce_tui.model.fact import parsed, unsupported
from roce_tui.model.nic import DEFAULT_DSCP_MAP, PortQos
from roce_tui.model.receive_buffers import ReceiveBuffers

RETURNS_DCBX_TO_FIRMWARE = True


def _mlnx_qos(netdev: str, *options: str) -> Command:
    return command("mlnx_qos", "-i", netdev, *options)


def _listed(items: Iterable[object]) -> str:
    return ",".join(map(str, items))


def read(netdev: str, ask: RunCommand) -> PortQos:
    return parse(ask(_mlnx_qos(netdev, "-a")))  # without -a, a class that holds no priority is hidden


def parse(reply: Reply) -> PortQos:
    no_trust = re.search(r"trust state(: none| is not supported)", reply.output)
    no_buffers = "Buffers commands are not supported" in reply.output
    return PortQos(
        dcbx=parsed(reply, _dcbx),
        dscp_map=unsupported("the adapter cannot trust DSCP") if no_trust else parsed(reply, _dscp_map),
        pfc=parsed(reply, _pfc),
        ets=parsed(reply, _ets),
        buffers=unsupported("the adapter does not show its buffers") if no_buffers else parsed(reply, _buffers),
        cable_length=parsed(reply, _cable_length),
    )


# Thousands of ports print the same few texts. They share the results, which nothing may change.
@lru_cache(64)
def _buffers(output: str) -> ReceiveBuffers:
    ((sizes, total),) = re.findall(r"buffer size \(bytes\): ((?:\d+,){8})(?:(?:max_buffer|total)_size=(\d+))?", output)
    (numbers,) = re.findall(r"(?m)^\s*buffer((?:[ \t]+[0-7]){8})", output)
    return ReceiveBuffers(
        list(map(int, numbers.split())), list(map(int, sizes.split(",")[:8])), int(total) if total else None
    )


def _cable_length(output: str) -> int:
    (metres,) = re.findall(r"Cable len: (\d+)\s", output)
    return int(metres)


def _dcbx(output: str) -> str:
    (owner,) = re.findall(r"DCBX mode: (\w+)", output)
    return {"OS": "os", "Firmware": "firmware"}[owner]


@lru_cache(64)
def _dscp_map(output: str) -> dict[int, int]:
    (trust,) = re.findall(r"trust state: (dscp|pcp)", output)
    if trust == "pcp":
        return {}
    # Only the section after it shows that the map was not cut short.
    (section,) = re.findall(r"(?s)dscp2prio mapping:(.*?)(?:Receive buffer|Cable len|PFC configuration)", output)
    rows = re.findall(r"prio:([0-7]) dscp:([\d,]+)", section)
    entries = [(int(dscp), int(priority)) for priority, listed in rows for dscp in listed.split(",") if dscp]
    if not entries or len(dict(entries)) != len(entries) or max(entries)[0] > 63:
        raise ValueError("no map, or a DSCP is out of range or has two priorities")
    return dict(entries)


@lru_cache(64)
def _pfc(output: str) -> list[int]:
    (flags,) = re.findall(r"enabled((?:[ \t]+[01]){8})", output)
    return [priority for priority, flag in enumerate(flags.split()) if flag == "1"]


@lru_cache(64)
def _ets(output: str) -> dict[str, list[Any]]:
    classes: dict[int, int] = {}
    shares: dict[int, int | str] = {}
    for section in re.split(r"(?m)^[ \t]*(?=tc: \d)", output)[1:]:
        number, kind, weight = re.findall(r"tc: (\d).*?tsa: (ets|strict|vendor)(?:, bw: (\d+)%)?", section)[0]
        if int(number) in shares:
            raise ValueError("the output of two ports")
        shares[int(number)] = int(weight) if kind == "ets" else kind
        classes |= {int(priority): int(number) for priority in re.findall(r"priority:\s+(\d)", section)}
    return {"classes": [classes[p] for p in range(8)], "shares": [shares[number] for number in range(8)]}


def set_dcbx(netdev: str, owner: str) -> list[Command]:
    return [_mlnx_qos(netdev, "-d", "os" if owner == "os" else "fw")]


def set_dscp_map(netdev: str, old: dict[int, int], new: dict[int, int]) -> list[Command]:
    if not new:
        return [_mlnx_qos(netdev, "--trust", "pcp")]
    commands = []
    if not old:
        commands.append(_mlnx_qos(netdev, "--trust", "dscp"))
        old = DEFAULT_DSCP_MAP  # what that writes
    edits = [f"set,{dscp},{priority}" for dscp, priority in sorted(new.items()) if old.get(dscp) != priority]
    edits += [f"del,{dscp},{priority}" for dscp, priority in sorted(old.items()) if dscp not in new]
    return commands + [_mlnx_qos(netdev, "--dscp2prio", edit) for edit in edits]  # older versions take one at a time


def set_pfc(netdev: str, priorities: list[int]) -> list[Command]:
    return [_mlnx_qos(netdev, "-f", _listed(int(priority in priorities) for priority in range(8)))]


def set_ets(netdev: str, ets: dict[str, list[Any]]) -> list[Command]:
    # Together, because older drivers report a weight for classes that may not have one.
    kinds = _listed("ets" if isinstance(share, int) else share for share in ets["shares"])
    weights = _listed(share if isinstance(share, int) else 0 for share in ets["shares"])
    return [_mlnx_qos(netdev, "-p", _listed(ets["classes"]), "-s", kinds, "-t", weights)]


def set_buffer_map(netdev: str, by_priority: list[int]) -> Command:
    """Never with the sizes: on NVIDIA's driver, mlnx_qos then sets those alone."""
    return _mlnx_qos(netdev, "--prio2buffer", _listed(by_priority))


def set_buffer_sizes(netdev: str, sizes: list[int]) -> Command:
    return _mlnx_qos(netdev, "--buffer_size", _listed(sizes))


def set_cable_length(netdev: str, metres: int) -> Command:
    return _mlnx_qos(netdev, "--cable_len", str(metres))


def parse_rate_limits(output: str) -> dict[int, str]:
    """By priority, the limit on its class."""
    sections = re.findall(r"tc: \d ratelimit: (\d[^,\n]*),.*((?:\s+priority:\s+\d)*)", output)
    return {int(priority): limit for limit, rest in sections for priority in re.findall(r"\d", rest)}
