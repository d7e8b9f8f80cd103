"""A simulated InfiniBand subnet: its ports' tables, its managers, and how lanes share a link."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from roce_tui.simulator.model import Host, Port

if TYPE_CHECKING:
    from roce_tui.simulator.flows import Flow

CONFIG = "/etc/opensm/opensm.conf"
_KIND_OPTIONS = {"high_limit": "-1", "vlarb_high": "(null)", "vlarb_low": "(null)", "sl2vl": "(null)"}
DEFAULT_CONFIG = (
    "# The simulator's short form of OpenSM's options.\nsm_priority 0\nmax_op_vls 5\nqos FALSE\n"
    + "".join(f"qos_{kind}{name} {value}\n" for kind in ("", "ca_", "swe_") for name, value in _KIND_OPTIONS.items())
)
_FACTORY = {
    "sl2vl": "0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7",
    "vlarb_high": "0:4,1:0,2:0,3:0,4:0,5:0,6:0,7:0",
    "vlarb_low": "0:0,1:4,2:4,3:4,4:4,5:4,6:4,7:4",
    "high_limit": "0",
}
HOSTS_ON_A_LEAF = 16


@dataclass(eq=False)
class End:
    """One end of a link."""

    name: str
    node: int
    lid: int
    number: int
    adapter: Port | None = None
    far: End | None = None
    capable: int = 8
    running: int = 8
    silent: bool = False
    sl2vl: list[int] = field(default_factory=list)
    arbitration: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    high_limit: int = 0
    counters: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.program(_FACTORY)

    @property
    def guid(self) -> int:
        return self.node + bool(self.adapter)

    @property
    def linked(self) -> bool:
        return all(end.adapter.cabled for end in (self, self.far) if end and end.adapter)

    def program(self, options: dict[str, str]) -> None:
        self.sl2vl = [lane if lane == 15 else lane % self.running for lane in map(int, options["sl2vl"].split(","))]
        if self.capable > 1:
            for name in ("high", "low"):
                pairs = re.findall(r"(\d+):(\d+)", options[f"vlarb_{name}"])
                entries = [(int(lane) % self.running, int(weight)) for lane, weight in pairs]
                self.arbitration[name] = [*entries, *[(0, 0)] * 8][:8]
        self.high_limit = int(options["high_limit"])


@dataclass
class Manager:
    reads_config: bool  # the file was there when it started
    options: dict[str, str] = field(default_factory=dict)


class Subnet:
    def __init__(self, ports: list[Port]) -> None:
        self.ends: list[End] = []
        self.managers: dict[Host, Manager] = {}  # those that run
        self.hangs = False
        self.discards = 0.0  # the share of packets that a switch drops
        leaves = max(2, math.ceil(len(ports) / HOSTS_ON_A_LEAF))
        for index, port in enumerate(ports):
            adapter = End(
                f"{port.host.name} HCA-{port.host.ports.index(port) + 1}",
                0x2C90300000010 + 16 * index,
                index + 1,
                1,
                port,
            )
            self._join(adapter, self._switch_end(1 + index % leaves, 1 + index // leaves))
        for leaf in range(1, leaves + 1):
            self._join(self._switch_end(leaf, 36), self._switch_end(0, leaf))

    @staticmethod
    def _switch_end(switch: int, number: int) -> End:
        return End(f"leaf{switch}" if switch else "spine", 0x2C90200000100 + 256 * switch, 1000 + switch, number)

    def _join(self, one: End, other: End) -> None:
        one.far, other.far = other, one
        self.ends += [one, other]

    def end_of(self, port: Port) -> End:
        return next(end for end in self.ends if end.adapter is port)

    @property
    def master(self) -> Host | None:
        return min(self.managers, key=lambda host: self.end_of(host.ports[0]).lid, default=None)

    def start_manager(self, host: Host) -> None:
        self.managers[host] = Manager(CONFIG in host.files)
        self.sweep()

    def sweep(self) -> None:
        if not (host := self.master):
            return
        manager = self.managers[host]
        if manager.reads_config and CONFIG in host.files:
            kept = {key: value for key, value in manager.options.items() if not key.startswith("qos_")}
            manager.options = kept | dict(re.findall(r"(?m)^\s*(\w+)[ \t]+([^\s#]+)", host.files[CONFIG]))
        options = {key: value for key, value in manager.options.items() if value not in ("(null)", "-1")}
        for end in (end for end in self.ends if end.linked and end.far):
            kind = "ca" if end.adapter else "swe"
            if options.get("qos") == "TRUE":  # before the lanes change, so the tables follow only in the next sweep
                general = {name: options.get(f"qos_{name}", value) for name, value in _FACTORY.items()}
                end.program({name: options.get(f"qos_{kind}_{name}", value) for name, value in general.items()})
            assert end.far
            end.running = min(end.capable, end.far.capable, 1 << int(options.get("max_op_vls", 5)) - 1)

    def carry(self, flows: list[Flow], seconds: float) -> None:
        by_sender, offered = defaultdict(list), defaultdict[Port, float](float)
        for flow in flows:
            by_sender[flow.sender].append(flow)
        rates = {flow: rate for port, own in by_sender.items() for flow, rate in self._arbitrate(port, own).items()}
        for flow, rate in rates.items():
            offered[flow.receiver] += rate
        for flow, rate in rates.items():
            share = min(1.0, flow.receiver.top_gbps / max(offered[flow.receiver], 1e-9) * 1.001)
            data = rate * share * 1e9 / 8 * seconds * 0.985
            flow.delivered += data
            self.end_of(flow.sender).counters["PortXmitWait"] += int((1 - share) * seconds * 1e7)
            if last_hop := self.end_of(flow.receiver).far:
                last_hop.counters["PortXmitDiscards"] += int(data / 4096 * self.discards)

    def _arbitrate(self, port: Port, flows: list[Flow]) -> dict[Flow, float]:
        end = self.end_of(port)
        ignores = end.capable == 1 or (port.driver == "mlx4" and port.host.options.get("enable_qos") != "1")
        lanes = {flow: 0 if ignores else end.sl2vl[flow.level] for flow in flows}
        packets = {name: Counter[int]() for name in ("high", "low")}
        tables = {"low": [(0, 1)]} if ignores else end.arbitration
        for name, entries in tables.items():
            for lane, weight in entries:
                packets[name][lane] += math.ceil(weight / 64) if lane in lanes.values() else 0
        turns = max(end.high_limit, 1)
        high = 1.0 if not packets["low"].total() or turns == 255 else turns / (turns + 1)
        if not packets["high"].total():
            high = 0
        parts = (("high", high), ("low", 1 - high))
        return {
            flow: sum(part * packets[name][lane] / (packets[name].total() or 1) for name, part in parts)
            * port.top_gbps
            / list(lanes.values()).count(lane)
            for flow, lane in lanes.items()
        }
