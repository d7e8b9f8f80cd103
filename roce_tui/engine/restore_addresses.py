"""Putting back the addresses that a network manager removed because one of our changes bounced the link."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_address

from roce_tui.engine.changes import Change
from roce_tui.engine.engine import Engine
from roce_tui.errors import DeviceError
from roce_tui.linux import iproute, routing
from roce_tui.model.command import Command
from roce_tui.model.netdev import IpInterface
from roce_tui.model.setting import Stage
from roce_tui.site.port import RoceInterface
from roce_tui.site.site import Site
from roce_tui.steps import ip_routes


def commands(
    before: Site, after: Site, device: str, changes: Sequence[Change], awaited: Collection[str]
) -> list[Command]:
    """What a port had before, ours or not. `awaited` are the ports whose switch has changed."""
    bounced = {*awaited, *(change.setting.subject for change in changes if change.setting.bounces_link)}
    if any(change.setting.wave == Stage.ADDRESS for change in changes):
        return []
    links = ((port.nic.id, port.interface.ip_link) for port in after.ports_of(device))
    now = {nic: link.ip_addresses for nic, link in links if link and link.up}
    ports = [port for port in before.ports_of(device) if port.nic.id in bounced and port.nic.id in now]
    left = {port.interface: now[port.nic.id] for port in ports}
    return [line for interface, addresses in left.items() for line in _addressing(interface, addresses)]


def _addressing(interface: RoceInterface, left: Collection[IpInterface]) -> list[Command]:
    """A leased address is the manager's to bring back."""
    link = interface.ip_link
    lost = [held for held in link.assigned if held not in link.dynamic and held not in left] if link else []
    if not lost:
        return []
    lines = [iproute.address("replace", address, interface.ip_netdev) for address in lost]
    subnets, wanted = [address.network for address in lost], ip_routes.wanted_routes(interface)
    for route in (route for route in interface.host.route_table.otherwise([]) if route.netdev == interface.ip_netdev):
        if route in wanted or (route.gateway and any(ip_address(route.gateway) in subnet for subnet in subnets)):
            lines.append(routing.route("replace", route))
    if (rule := ip_routes.wanted_rule(interface)) and rule in interface.host.rules.otherwise([]):
        lines += [replace(routing.rule("del", rule), accepts=(0, 2)), routing.rule("add", rule)]
    return lines


def send(engine: Engine, lines: Mapping[str, list[Command]]) -> None:
    """They restore what was there, so they have no undo."""

    def put_back(device: str) -> None:
        *_, last = engine.fleet.host(device).write(lines[device])
        if not last.ok:
            cause = "its network manager removed an address when the link bounced"
            raise DeviceError(device, f"{cause}, and `{last.command}` could not put it back: {last.complaint}")

    if engine.journal:
        records = ({"kind": "put-back", "device": name, "command": "; ".join(map(str, lines[name]))} for name in lines)
        engine.open_journal().add(*records)
    engine.fleet.each(lines, put_back)
