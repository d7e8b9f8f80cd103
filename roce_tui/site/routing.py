"""The routes, source rule and ARP behaviour that send an interface's packets out of that interface."""

from roce_tui.model.netdev import Route, SourceRule
from roce_tui.site.port import RoceInterface

# A host's ports take a metric, a table and a rule priority each, counting from RoCE's UDP port.
OURS = range(4791, 4891)


def shares_subnet(interface: RoceInterface) -> bool:
    subnets = [interface.profile.network_of(spec).subnet for spec in interface.siblings]
    return bool(interface.address) and subnets.count(interface.network.subnet) > 1


def _shares_routes(interface: RoceInterface) -> bool:
    own = set(interface.profile.routes_of(interface.spec))
    others = (spec for spec in interface.siblings if spec is not interface.spec)
    return bool(own) and any(own.intersection(interface.profile.routes_of(spec)) for spec in others)


def wanted_rule(interface: RoceInterface) -> SourceRule | None:
    """Where another port of the host leads to the same place, the source address must choose."""
    if interface.address and (shares_subnet(interface) or _shares_routes(interface)):
        return SourceRule(str(interface.address.ip), str(OURS[interface.position]), OURS[interface.position])
    return None


def wanted_routes(interface: RoceInterface) -> list[Route]:
    netdev, gateway, rule = interface.ip_netdev, str(interface.network.gateway), wanted_rule(interface)
    beyond = [str(subnet) for subnet in interface.profile.routes_of(interface.spec)]
    routes = [Route(subnet, netdev, gateway, "main", OURS[interface.position]) for subnet in beyond]
    if rule:
        routes.append(Route(str(interface.network.subnet), netdev, None, rule.table, OURS[interface.position]))
        routes += [Route(subnet, netdev, gateway, rule.table, OURS[interface.position]) for subnet in beyond]
    return routes


def routes_like(interface: RoceInterface, wanted: Route) -> list[Route]:
    """The host's routes to the same destination in the same table, the preferred one first."""
    table = interface.host.route_table.otherwise([])
    alike = (route for route in table if (route.table, route.destination) == (wanted.table, wanted.destination))
    return sorted(alike, key=lambda route: route.metric)


def present_route(interface: RoceInterface, wanted: Route) -> Route | None:
    return next((route for route in routes_like(interface, wanted) if route.netdev == wanted.netdev), None)


def is_own_arp(values: dict[str, int]) -> bool:
    """Whether an interface answers only for its own address, and asks only from it."""
    return values["arp_ignore"] in (1, 2) and values["arp_announce"] == 2


def keeps_to_itself(interface: RoceInterface) -> bool:
    """Whether it can share a subnet with the host's other interfaces."""
    arp = interface.primary.nic.arp.value
    if not shares_subnet(interface) or interface.waits_for_netdev or not arp or not is_own_arp(arp):
        return False
    routes = ((wanted, present_route(interface, wanted)) for wanted in wanted_routes(interface))
    has_routes = all(present and present.gateway == wanted.gateway for wanted, present in routes)
    return has_routes and wanted_rule(interface) in interface.host.rules.otherwise([])
