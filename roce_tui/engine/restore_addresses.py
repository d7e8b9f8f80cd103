"""Putting back the addresses that a network manager removed because one of our changes bounced the link."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_address, ip_interface

from roce_tui.engine.changes import Change
from roce_tui.engine.engine import Engine
from roce_tui.errors import DeviceError
from roce_tui.linux import iproute, routing
from roce_tui.model.command import Command
from roce_tui.model.setting import Stage
from roce_tui.site.site import Site, SitePort
from roce_tui.steps import ip_routes


def commands(
    before: Site, after: Site, device: str, changes: Sequence[Change], awaited: Collection[str]
) -> list[Command]:
    """What a port had before, ours or not. `awaited` are the ports whose switch has changed."""
    bounced = {*awaited, *(change.setting.subject for change in changes if change.setting.bounces_link)}
    if any(change.setting.wave == Stage.ADDRESS for change in changes):
        return []
    now = {port.nic.id: port.ip_link.addresses for port in after.ports_of(device) if port.ip_link and port.ip_link.up}
    ports = [port for port in before.ports_of(device) if port.nic.id in bounced and port.nic.id in now]
    return [line for port in ports for line in _addressing(port, now[port.nic.id])]


def _addressing(port: SitePort, left: Collection[str]) -> list[Command]:
    """A leased address is the manager's to bring back."""
    held = [each for each in port.ip_link.addresses if each not in port.ip_link.leased] if port.ip_link else []
    lost = [each for each in held if each not in left and each[:4] != "fe80"]
    if not lost:
        return []
    lines = [iproute.address("replace", address, port.ip_netdev) for address in lost]
    subnets, wanted = [ip_interface(address).network for address in lost], ip_routes.wanted_routes(port)
    for route in (route for route in port.host.route_table.otherwise([]) if route.netdev == port.ip_netdev):
        if route in wanted or (route.gateway and any(ip_address(route.gateway) in subnet for subnet in subnets)):
            lines.append(routing.route("replace", route))
    if (rule := ip_routes.wanted_rule(port)) and rule in port.host.rules.otherwise([]):
        lines += [replace(routing.rule("del", rule), accepts=(0, 2)), routing.rule("add", rule)]
    return lines


def send(engine: Engine, lines: Mapping[str, list[Command]]) -> None:
    """They restore what was there, so they have no undo."""

    def put_back(device: str) -> None:
        *_, last = engine.fleet.host(device).write(lines[device])
        if not last.ok:
            cause = "its network manager removed an address when the link bounced"
            raise DeviceError(device, f"{cause}, and `{last.command}` could not put it back: {last.complaint}")

    for device, own in lines.items() if engine.journal else ():
        engine.open_journal().add({"kind": "put-back", "device": device, "command": "; ".join(map(str, own))})
    engine.fleet.each(lines, put_back)
