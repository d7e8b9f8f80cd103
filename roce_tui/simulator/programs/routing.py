"""`ip route` and `ip rule`."""

from ipaddress import IPv4Address, IPv4Interface
from typing import Any

from roce_tui.simulator.model import Host, Refused
from roce_tui.simulator.programs.running import Call


def routes(host: Host) -> list[dict[str, Any]]:
    listed: list[dict[str, Any]] = [{"dst": "default", "gateway": "192.0.2.254", "dev": "eno1"}]
    for netdev in host.netdevs.values():
        subnets = (str(IPv4Interface(held).network) for held in netdev.addresses if netdev.up)
        listed += [{"dst": subnet, "dev": netdev.name, "protocol": "kernel", "scope": "link"} for subnet in subnets]
        listed += [{"dst": route, "dev": netdev.name} for route in netdev.routes]
        for (subnet, table), (gateway, metric) in netdev.via.items():
            stated = {"gateway": gateway, "table": table != "main" and table, "metric": metric}
            listed.append({"dst": subnet, "dev": netdev.name} | {key: value for key, value in stated.items() if value})
    return listed


def rules(host: Host) -> list[dict[str, Any]]:
    usual = [(0, "all", "local"), (32766, "all", "main"), (32767, "all", "default")]
    return [dict(zip(("priority", "src", "table"), rule, strict=True)) for rule in sorted([*usual, *host.rules])]


def change_route(call: Call) -> None:
    verb, subnet, gateway, name, table, metric = call.require(
        r"route (add|del|replace) (\S+)(?: via (\S+))? dev (\S+)(?: table (\d+))?(?: metric (\d+))?"
    ).groups()
    if not (netdev := call.host.netdevs.get(name)):
        raise Refused(f'Cannot find device "{name}"')
    key, way = (subnet, table or "main"), (gateway, int(metric or 0))
    if verb == "del":
        if netdev.via.get(key) != way:
            raise Refused("RTNETLINK answers: No such process", 2)
        del netdev.via[key]
        return
    if not netdev.up:
        raise Refused("Error: Device for nexthop is not up.", 2)
    if gateway and not any(IPv4Address(gateway) in IPv4Interface(held).network for held in netdev.addresses):
        raise Refused("Error: Nexthop has invalid gateway.", 2)
    if verb == "add" and any(other.via.get(key, (None, -1))[1] == way[1] for other in call.host.netdevs.values()):
        raise Refused("RTNETLINK answers: File exists", 2)
    netdev.via[key] = way


def change_rule(call: Call) -> None:
    verb, source, table, priority = call.require(r"rule (add|del) from (\S+) table (\d+) priority (\d+)").groups()
    rule = int(priority), source, table
    if (rule in call.host.rules) == (verb == "add"):
        raise Refused(f"RTNETLINK answers: {'File exists' if verb == 'add' else 'No such file or directory'}", 2)
    call.host.rules ^= {rule}
