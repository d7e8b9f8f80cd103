"""Who reaches whom, and at what rate."""

import threading
from collections import defaultdict
from collections.abc import Iterable

from roce_tui import clock
from roce_tui.simulator.counting import carry, queue_at
from roce_tui.simulator.flows import Flow, Strand, spread, strands
from roce_tui.simulator.model import Host, Netdev, Port
from roce_tui.simulator.paths import Path, find_paths
from roce_tui.simulator.subnet import Subnet
from roce_tui.simulator.switches.base import SimulatedSwitch
from roce_tui.simulator.wiring import Plug

# With more flows, counting them all before every command would take longer than the commands do.
FEW_FLOWS = 8
POLL_SECONDS = 0.5


class Fabric:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.hosts: dict[str, Host] = {}
        self.switches: dict[str, SimulatedSwitch] = {}
        self.routed_links: set[Plug] = set()  # the switches at their ends know each other's subnets
        self.subnet: Subnet | None = None
        self.flows: list[Flow] = []
        self.strangers: set[str] = set()  # addresses that other machines on the network hold
        self.drops_roce = False
        # Into one port. With more, congestion control no longer keeps the queue below the PFC threshold.
        self.controlled_queue_pairs = 12
        self.slow: dict[Port, float] = {}  # the share of its speed that a port reaches, with no other symptom
        self.inert_pfc: set[tuple[SimulatedSwitch, int]] = set()  # ports whose PFC reads back, and does not act
        self.dropping: dict[tuple[SimulatedSwitch, int], float] = {}  # the share that a port drops, whatever its PFC
        self._counted_until = clock.now()
        self._ahead: dict[Port, float] = {}  # receivers that have been counted until later than that
        self._link_shares: dict[tuple[SimulatedSwitch, int], float] = {}
        self._holders: dict[str, list[Host]] = {}  # by address, when last looked

    def paths(self, host: Host, netdev: Netdev, address: str) -> list[Path]:
        """To another port."""
        port = host.port_of(netdev.name)

        def among(hosts: Iterable[Host]) -> list[Path]:
            paths = (
                find_paths(port, netdev, far_port, far, self.routed_links)
                for other in hosts
                for far in other.netdevs.values()
                if any(held.partition("/")[0] == address for held in far.addresses)
                if port and (far_port := other.port_of(far.name)) and far_port is not port
            )
            return next(filter(None, paths), [])

        if found := among(self._holders.get(address, ())):
            return found
        prefix = f"{address}/"
        self._holders[address] = [
            other
            for other in self.hosts.values()
            for far in other.netdevs.values()
            for held in far.addresses
            if held.startswith(prefix) or held == address
        ]
        return among(self._holders[address])

    def path_mtu(self, host: Host, netdev: Netdev, address: str) -> int:
        """Of the one path that a ping takes; 0 where there is none."""
        port = host.port_of(netdev.name)
        if paths := self.paths(host, netdev, address):
            (taken,) = spread(f"{netdev.mac} {address} ping", 1, len(paths))
            return paths[taken].mtu
        return 1500 if address in self.strangers and port and port.carrier else 0

    def advance(self) -> None:
        """Counts the traffic since the last call. Called before state is read or changed."""
        now = clock.now()
        if len(self.flows) > FEW_FLOWS and now - self._counted_until < POLL_SECONDS:
            return
        by_receiver: dict[Port, list[Flow]] = defaultdict(list)
        for flow in self.flows:
            by_receiver[flow.receiver].append(flow)
        ways = {} if self.subnet else self._ways(self.flows)
        offered: dict[tuple[SimulatedSwitch, int], float] = defaultdict(float)
        for strand in (strand for own in ways.values() for strand in own):
            for hop in strand.hops[:-1]:
                offered[hop.switch, hop.exit] += _wish(strand.flow) * strand.share
        self._link_shares = {
            (switch, number): switch.plugs[number].gbps / gbps for (switch, number), gbps in offered.items() if gbps
        }
        for receiver, flows in by_receiver.items():
            self._count(receiver, flows, ways, now)
        self._counted_until, self._ahead = now, {}

    def settle(self, receiver: Port) -> float:
        """Counts the traffic into one port up to this moment, however many flows there are. Returns the time."""
        self.advance()
        now, flows = clock.now(), [flow for flow in self.flows if flow.receiver is receiver]
        self._count(receiver, flows, {} if self.subnet else self._ways(flows), now)
        self._ahead[receiver] = now
        return now

    def pauses_on(self, switch: SimulatedSwitch, number: int) -> set[int]:
        """The priorities on which the port really sends and heeds pauses."""
        return set() if (switch, number) in self.inert_pfc else switch.lossless(number)

    def _ways(self, flows: Iterable[Flow]) -> dict[Flow, list[Strand]]:
        on_wire = (flow for flow in flows if not flow.is_loopback and not self.drops_roce)
        return {flow: strands(flow, self.paths(flow.sender.host, flow.netdev, flow.peer)) for flow in on_wire}

    def _count(self, receiver: Port, flows: list[Flow], ways: dict[Flow, list[Strand]], now: float) -> None:
        seconds = now - self._ahead.get(receiver, self._counted_until)
        if self.subnet:
            ends = [receiver, *(flow.sender for flow in flows)]
            self.subnet.carry(flows, seconds * min(self.slow.get(end, 1) for end in ends))
            return
        arriving = [strand for flow in flows for strand in ways.get(flow, ())]
        wishes = {strand: _wish(strand.flow) * strand.share * self._least_link_share(strand) for strand in arriving}
        offered = sum(wishes.values())
        congested = sum(_wish(s.flow) * s.share for s in arriving)  # a full link pushes back as a full port does
        # What a NIC loops back to itself takes the same way to memory as what comes from the wire.
        looped = [flow for flow in flows if flow.is_loopback]
        slot = _slot(receiver) / (1 + len(looped))
        for flow in looped:
            flow.delivered += min(slot, _wish(flow)) * 1e9 / 8 * seconds
        for strand, wish in wishes.items():
            flow, last = strand.flow, strand.hops[-1:]
            outlet = min([receiver.gbps, *(hop.switch.shaped(hop.exit, queue_at(hop, flow)) for hop in last)])
            gbps = wish * min(1, min(_capacity(receiver), slot, outlet) / offered)
            queue_pairs = sum(f.queue_pairs for f in flows if ways.get(f)) if congested > outlet * 1.001 else 0
            gbps *= _efficiency(receiver, is_congested=bool(queue_pairs))
            packets = gbps * 1e9 / 8 * seconds / (flow.payload + 82)
            crowding = queue_pairs * receiver.gbps // outlet  # each has a least rate, so a slowed port takes fewer
            carry(flow, strand.hops, packets, int(crowding), outruns_receiver=min(offered, outlet) > slot)

    def _least_link_share(self, strand: Strand) -> float:
        return min([1, *(self._link_shares.get((hop.switch, hop.exit), 1) for hop in strand.hops)])


def _wish(flow: Flow) -> float:
    by_queue_pairs = flow.sender.gbps * flow.sender.queue_pair_share * flow.queue_pairs
    return min(_capacity(flow.sender), by_queue_pairs, flow.limit)


def _efficiency(receiver: Port, is_congested: bool) -> float:
    if receiver.stalled:
        return 0.1
    return 0.05 if receiver.collapses and is_congested else 0.995


def _slot(port: Port) -> float:
    return port.pcie_gbps if port.adapter else port.gbps


def _capacity(port: Port) -> float:
    return min(port.gbps, _slot(port)) * port.host.fabric.slow.get(port, 1)
