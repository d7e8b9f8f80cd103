"""Asking the switches where each NIC is, and writing the answer into the profile."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from roce_tui.checks.cabling import SeenAt, locate
from roce_tui.engine.engine import Engine
from roce_tui.linux import ping
from roce_tui.site.port import PhysicalPort
from roce_tui.steps import switch


def discover(engine: Engine) -> dict[PhysicalPort, SeenAt | None]:
    """A NIC with a link that no switch has heard is made to send one ARP request."""
    site = engine.read_site([switch.VLAN])
    located = locate(site)
    silent = [port for port in site.ports if port not in located and port.link and port.link.carrier]

    def speak(device: str) -> None:
        own = (port for port in silent if port.device == device)
        asks = [
            ping.address_is_free(_netdev_that_is_up(port), str(port.network.subnet[1]), port.host.tools) for port in own
        ]
        engine.sessions.host(device).read(asks)

    if silent and site.switches:
        engine.sessions.each({port.device for port in silent}, speak)
        site = engine.read_site([switch.VLAN], only=list(site.switches))
        located = locate(site)
    return {port: located.get(port) for port in site.ports}


def _netdev_that_is_up(port: PhysicalPort) -> str:
    interface = port.interface
    return interface.ip_netdev if interface.ip_link and interface.ip_link.up else port.netdev


def differs(port: PhysicalPort, place: SeenAt | None) -> bool:
    return bool(place and (place.switch, place.port) != (port.spec.switch, port.switch_port))


def describe(port: PhysicalPort, place: SeenAt | None) -> str:
    stated = f"{port.spec.switch} port {port.switch_port}" if port.spec.switch else "no switch port"
    if not place:
        why = "no switch shows where" if port.link and port.link.carrier else "it has no link, so it cannot be found"
        return f"{port.title}: {why}; the profile has {stated}"
    found = f"{port.title}: {place}, by {place.source}"
    return f"{found}; the profile has {stated}" if differs(port, place) else found


def with_cabling(data: dict[str, Any], found: Mapping[PhysicalPort, SeenAt | None]) -> dict[str, Any]:
    """A port that was not found loses a switch port that another has been found on."""
    data = deepcopy(data)
    taken = {(place.switch, place.port) for place in found.values() if place}
    entries = {host["name"]: host.get("ports", []) for host in data["hosts"]}
    for port, place in found.items():
        entry = entries[port.device][port.interface.position]
        if place and differs(port, place):
            entry |= {"switch": place.switch, "switch_port": place.port}
        elif not place and (port.spec.switch, port.switch_port) in taken:
            del entry["switch"], entry["switch_port"]
    return data
