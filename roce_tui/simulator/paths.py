"""The way that a packet takes from one simulated port to another: through VLANs, trunks and gateways."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, IPv4Network

from roce_tui.simulator.model import Netdev, Port
from roce_tui.simulator.switches.base import SimulatedSwitch
from roce_tui.simulator.wiring import Plug


@dataclass(frozen=True)
class Hop:
    switch: SimulatedSwitch
    entry: int
    exit: int


@dataclass(frozen=True)
class Path:
    port: Port
    netdev: Netdev
    hops: list[Hop]
    mtu: int


def find_paths(near: Port, netdev: Netdev, far: Port, far_netdev: Netdev, routed_links: Collection[Plug]) -> list[Path]:
    """All of equal cost. Routers choose among them by a hash, so one flow of packets keeps to one."""
    if not (near.carrier and far.carrier and netdev.up and far_netdev.up):
        return []
    mtu = min(netdev.mtu, far_netdev.mtu)
    if not near.switch or not far.switch:
        same = not near.switch and not far.switch and (near.segment, netdev.vlan) == (far.segment, far_netdev.vlan)
        return [Path(far, far_netdev, [], mtu)] if same else []
    vlans = near.switch.vlan_of(near.switch_port, netdev.vlan), far.switch.vlan_of(far.switch_port, far_netdev.vlan)
    if vlans[0] is None or vlans[1] is None:
        return []
    if vlans[0] == vlans[1]:
        ways = _within(vlans[0], near.switch, far.switch)[:1]
    else:
        out, back = (
            _gateway(near.switch, vlans[0], netdev, far_netdev),
            _gateway(far.switch, vlans[1], far_netdev, netdev),
        )
        if not out or not back:
            return []
        down = [plug.far for plug in reversed(back[1]) if isinstance(plug.far, Plug)]
        ways = [[*out[1], *way, *down] for way in _search(out[0], back[0], lambda plug: plug in routed_links)]
        mtu = min(mtu, out[0].gateways()[vlans[0]][1], back[0].gateways()[vlans[1]][1])
    routes = [_hops(near, crossed, far) for crossed in ways]
    return [Path(far, far_netdev, hops, min(mtu, _least_mtu(hops))) for hops in routes]


def _hops(near: Port, crossed: list[Plug], far: Port) -> list[Hop]:
    hops, entry = [], near.switch_port
    for plug in crossed:
        assert isinstance(plug.far, Plug)
        hops.append(Hop(plug.switch, entry, plug.number))
        entry = plug.far.number
    assert far.switch
    return [*hops, Hop(far.switch, entry, far.switch_port)]


def _least_mtu(hops: list[Hop]) -> int:
    return min(hop.switch.mtu(number) for hop in hops for number in (hop.entry, hop.exit))


def _gateway(
    start: SimulatedSwitch, vlan: int, netdev: Netdev, target: Netdev
) -> tuple[SimulatedSwitch, list[Plug]] | None:
    """The switch that the netdev's route to the target points at, with the links that lead there."""
    wanted = [IPv4Interface(held).ip for held in target.addresses]
    vias = {
        via for (subnet, _), (via, _) in netdev.via.items() if via and any(ip in IPv4Network(subnet) for ip in wanted)
    }
    for switch, (crossed, *_) in _reach(start, lambda plug: _carries(plug, vlan)).items():
        if vlan in switch.gateways() and IPv4Interface(switch.gateways()[vlan][0]).ip in map(IPv4Address, vias):
            return switch, crossed
    return None


def _carries(plug: Plug, vlan: int) -> bool:
    return all(isinstance(end, Plug) and end.switch.vlan_of(end.number, vlan) == vlan for end in (plug, plug.far))


def _within(vlan: int, start: SimulatedSwitch, goal: SimulatedSwitch) -> list[list[Plug]]:
    return _search(start, goal, lambda plug: _carries(plug, vlan))


def _search(start: SimulatedSwitch, goal: SimulatedSwitch, usable: Callable[[Plug], bool]) -> list[list[Plug]]:
    return [[]] if start is goal else _reach(start, usable).get(goal, [])


def _reach(start: SimulatedSwitch, usable: Callable[[Plug], bool]) -> dict[SimulatedSwitch, list[list[Plug]]]:
    """Each switch with its shortest ways, as the plugs that a packet leaves by."""
    found: dict[SimulatedSwitch, list[list[Plug]]] = {start: [[]]}
    waiting = [start]
    for switch in waiting:
        for plug in switch.plugs.values():
            if not isinstance(plug.far, Plug):
                continue
            known = found.get(plug.far.switch)
            if (not known or len(known[0]) > len(found[switch][0])) and plug.gbps and usable(plug):
                found.setdefault(plug.far.switch, []).extend([*way, plug] for way in found[switch])
                if not known:
                    waiting.append(plug.far.switch)
    return found
