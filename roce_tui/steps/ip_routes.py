"""The part of the IP step that sends each port's packets out of that port: routes, source rules and ARP."""

from collections.abc import Iterator
from dataclasses import replace

from roce_tui.i18n import _
from roce_tui.linux import iproute, routing
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import UNREAD, Fact, known, parsed
from roce_tui.model.netdev import Route, SourceRule
from roce_tui.model.setting import BootRules, Risk, Setting, Stage, UndoRules
from roce_tui.site.port import RoceInterface

# A host's ports take a metric, a table and a rule priority each, counting from RoCE's UDP port.
OURS = range(4791, 4891)


def shares_subnet(interface: RoceInterface) -> bool:
    subnets = [interface.profile.network_of(spec).subnet for spec in interface.siblings]
    return bool(interface.address) and subnets.count(interface.network.subnet) > 1


def own_netdevs(interface: RoceInterface) -> list[str]:
    """The port and its VLANs."""
    return [link.name for link in interface.own_links]


def wanted_rule(interface: RoceInterface) -> SourceRule | None:
    """Where another port of the host leads to the same place, the source address must choose."""
    others = [spec for spec in interface.siblings if spec is not interface.spec]
    theirs = {subnet for spec in others for subnet in interface.profile.routes_of(spec)}
    if interface.address and (shares_subnet(interface) or theirs & set(interface.profile.routes_of(interface.spec))):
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


def read_routing(interface: RoceInterface, ask: RunCommand) -> None:
    host = interface.host
    host.route_table = parsed(ask(iproute.SHOW_ROUTES), routing.parse_routes)
    if wanted_rule(interface):
        host.rules = parsed(ask(routing.SHOW_RULES), routing.parse_rules)
    if shares_subnet(interface):
        # A VLAN that is yet to be made will start from the defaults.
        interface.primary.nic.arp = routing.read_arp(interface.ip_netdev if interface.ip_link else "default", ask)


def settings(interface: RoceInterface) -> Iterator[Setting]:
    if shares_subnet(interface):
        yield interface.setting(
            "arp",
            interface.primary.nic.arp,
            routing.OWN_ARP,
            move=lambda _old, new: routing.set_arp(interface.ip_netdev, new),
            accepts=lambda now: now["arp_ignore"] in (1, 2) and now["arp_announce"] == 2,
            risk=Risk(disturbs="port"),
            boot=BootRules(lines=routing.set_arp(interface.ip_netdev, routing.OWN_ARP)),
        )
    yield from (_route(interface, route) for route in wanted_routes(interface))
    if rule := wanted_rule(interface):
        yield _rule(interface, rule)


def _route(interface: RoceInterface, wanted: Route) -> Setting:
    """The value is the gateway, `direct`, or None. One that someone else has added is used, and never replaced."""
    table = [r for r in interface.host.route_table.otherwise([]) if r.table == wanted.table]
    alike = sorted((r for r in table if r.destination == wanted.destination), key=lambda route: route.metric)
    present = next((route for route in alike if route.netdev == wanted.netdev), None)
    ours = replace(wanted, metric=present.metric) if present else wanted

    def move(old: str | None, new: str | None) -> list[Command]:
        steps = [(verb, hop) for verb, hop in (("del", old), ("add", new)) if hop]
        return [routing.route(verb, replace(ours, gateway=None if hop == "direct" else hop)) for verb, hop in steps]

    rivals = [r for r in alike if r.metric not in OURS] + [
        r for r in table if r.table != "main" and r.netdev not in (wanted.netdev, *own_netdevs(interface))
    ]
    setting = interface.setting(
        "route",
        interface.host.route_table.map(lambda _read: present and (present.gateway or "direct")),
        wanted.gateway or "direct",
        move=move,
        subject=f"{interface.subject} {wanted.destination} {wanted.table}",
        describe=lambda hop: _describe(wanted, hop),
        wave=Stage.ADDRESS,
        is_port_specific=True,
        risk=Risk(reroutes=wanted.destination),
        undo=UndoRules(disturbs="port"),
        boot=BootRules(lines=[routing.route("replace", wanted)]),
    )
    if rivals:
        setting.blocked = _(
            "the host already has a route to {destination} on {netdev}, table {table}; remove it, or set the network's "
            "`routes`",
            destination=rivals[0].destination,
            netdev=rivals[0].netdev,
            table=rivals[0].table,
        )
    return setting


def _describe(route: Route, hop: str | None) -> str:
    if not hop:
        return "none"
    way = f"{route.destination} direct" if hop == "direct" else f"{route.destination} via {hop}"
    return way if route.table == "main" else f"{way}, table {route.table}"


def _rule(interface: RoceInterface, wanted: SourceRule) -> Setting:
    rules: Fact[list[SourceRule]] = interface.host.rules if not interface.waits_for_netdev else UNREAD
    others = [rule for rule in rules.otherwise([]) if rule.source == wanted.source and rule != wanted]
    add, delete = routing.rule("add", wanted), routing.rule("del", wanted)
    return interface.setting(
        "source-rule",
        known(wanted.table) if wanted in rules.otherwise([]) else rules.map(lambda _read: None),
        wanted.table,
        move=lambda _old, new: [add if new else delete],
        subject=f"{interface.subject} {wanted.source}",
        describe=lambda table: f"from {wanted.source}, table {table}" if table else "none",
        risk=Risk(
            needs={"conflict": f"a rule already sends {wanted.source} to table {others[0].table}"} if others else {}
        ),
        wave=Stage.ADDRESS,
        is_port_specific=True,
        undo=UndoRules(disturbs="port"),
        boot=BootRules(lines=[f"{delete} || true", add]),  # a rule outlasts a reload of the driver
    )


def keeps_to_itself(interface: RoceInterface) -> bool:
    """Whether it can share a subnet with the host's other ports."""
    return shares_subnet(interface) and all(setting.met for setting in settings(interface))
