"""One perftest client's traffic, and how routers spread its queue pairs over equal paths."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2s

from roce_tui.simulator.model import Netdev, Port
from roce_tui.simulator.paths import Hop, Path


@dataclass(eq=False)
class Flow:
    sender: Port
    receiver: Port
    netdev: Netdev
    peer: str
    traffic_class: int
    queue_pairs: int
    payload: int
    has_ip_header: bool = True  # RoCE v1 has none, and so no DSCP
    level: int = 0  # the service level
    limit: float = math.inf  # Gb/s
    delivered: float = 0  # bytes of payload
    cut: bool = False  # some of its queue pairs get through, and others do not

    @property
    def is_loopback(self) -> bool:
        return self.sender is self.receiver

    @property
    def dscp(self) -> int:
        if not self.has_ip_header:
            return 0
        forced = self.sender.state.forced_class
        return (self.traffic_class if forced is None else forced) >> 2

    def priority_at(self, port: Port) -> int:
        def own(end: Port) -> int:
            return end.state.dscp.get(self.dscp, 0) if end.state.dscp and end.driver == "mlx5" else self.level & 7

        if port.state.dscp and port.driver == "mlx5":
            return own(port)
        return own(self.sender) if self.netdev.vlan else 0


@dataclass(eq=False)
class Strand:
    """The part of a flow that takes one path."""

    flow: Flow
    hops: list[Hop]
    share: float


def strands(flow: Flow, paths: Sequence[Path]) -> list[Strand]:
    """Those that get through. Each queue pair has its own UDP source port, and so its own hash."""
    taken = spread(f"{flow.sender.mac} {flow.peer}", flow.queue_pairs, len(paths)) if paths else {}
    passing = [at for at in taken if paths[at].mtu > flow.payload + 44]
    flow.cut = 0 < len(passing) < len(taken)
    return [Strand(flow, paths[at].hops, taken[at] / flow.queue_pairs) for at in passing]


@lru_cache(maxsize=4096)
def spread(ends: str, count: int, path_count: int) -> dict[int, int]:
    """How many of the flows of packets between two ends each path gets."""
    if path_count == 1:
        return {0: count}
    return Counter(blake2s(f"{ends} {number}".encode()).digest()[0] % path_count for number in range(count))
