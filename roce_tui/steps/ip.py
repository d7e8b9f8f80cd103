"""IP: link, MTU, VLAN interface, address and routes, and the GID that results."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from roce_tui.findings.finding import Finding
from roce_tui.linux import iproute, ping, routing, sysfs
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import UNREAD, Fact, known
from roce_tui.model.netdev import IpInterface, Route
from roce_tui.model.setting import BootRules, Risk, Setting, Stage, UndoRules
from roce_tui.profile.values import KEEP
from roce_tui.site.port import PhysicalPort, RoceInterface
from roce_tui.site.site import Site
from roce_tui.steps import ip_link_speed, ip_manager, ip_routes
from roce_tui.steps.step import Step, service_findings


def read_gids(interface: RoceInterface, ask: RunCommand) -> None:
    if not interface.waits_for_rdma:
        interface.primary.nic.gids = sysfs.read_gids(interface.rdma, interface.rdma_port, ask)


def read_mtu(port: PhysicalPort, ask: RunCommand) -> None:
    port.driver.read_service(port, ask, "mtu")


def _settings(site: Site) -> Iterator[Setting]:
    for interface in site.focused_interfaces:
        link: Fact[Any] = known(interface.link) if interface.link and not interface.waits_for_netdev else UNREAD
        settings = [
            _mtu(interface, link),
            _link(interface, link),
            *([_vlan(interface, link)] if interface.network.tagged else []),
        ]
        settings += [_address(interface, link, site), *ip_routes.settings(interface)]
        cables = [setting for port in interface.members for setting in ip_link_speed.settings(port)]
        for setting in [*cables, *settings, *_hand_over(interface, settings)]:
            setting.deferred_reason = interface.waits_for_netdev
            if interface.link and interface.link.master:
                setting.blocked = f"the port belongs to {interface.link.master}; bonds and bridges are not supported"
            yield setting
        gid = known(f"index {interface.gid.index}, RoCE v2") if interface.gid else Fact("absent")
        yield interface.setting(
            "gid",
            gid if interface.gids.known else interface.gids,
            deferred_reason=interface.waits_for_rdma,
            is_port_specific=True,
        )


def _hand_over(interface: RoceInterface, settings: list[Setting]) -> list[Setting]:
    if not interface.address:
        return []
    held = interface.ip_link.assigned if interface.ip_link else ()
    others = [str(each) for each in held if each != interface.address and each not in ip_manager.advertised(interface)]
    addresses = [setting for setting in settings if setting.wave == Stage.ADDRESS]
    handing = ip_manager.setting(interface, [*others, *_routes(interface, interface.ip_netdev)])
    if handing.managed:
        for setting in addresses:
            setting.read_back.settle_seconds = ip_manager.SETTLES
    return [handing]


def _routes(interface: RoceInterface, *netdevs: str) -> list[str]:
    """IPv4 routes that someone has added, as opposed to those that come with an address."""
    links = [link for link in interface.host.links.values() if link.name in netdevs]
    connected = {str(held.network) for link in links for held in link.addresses_of(4)}
    connected |= {
        route.destination for route in interface.host.route_table.otherwise([]) if route.metric in ip_routes.OURS
    }
    return [
        f"the route to {destination}"
        for destination, netdev in interface.host.routes
        if netdev in netdevs and destination not in connected and routing.is_ipv4(destination)
    ]


def _mtu(interface: RoceInterface, link: Fact[Any]) -> Setting:
    mtu = interface.network.mtu
    if mtu != KEEP and interface.link and interface.network.tagged:
        mtu = max(mtu, interface.link.mtu)  # lowering it would lower that of the port's other VLANs
    setting = interface.setting(
        "mtu",
        link.map(lambda link: link.mtu),
        mtu,
        move=lambda _old, new: [iproute.set_mtu(interface.netdev, new)],
        risk=Risk(disturbs="port"),
        boot=BootRules(lines=[] if mtu == KEEP else [iproute.set_mtu(interface.netdev, mtu)]),
    )
    return interface.primary.driver.through_service(setting, interface.primary)


def _link(interface: RoceInterface, link: Fact[Any]) -> Setting:
    return interface.setting(
        "link",
        link.map(lambda link: link.up),
        True,
        move=lambda _old, new: [iproute.set_up(interface.netdev, new)],
        describe=lambda up: "up" if up else "down",
        wave=Stage.LINK,
        bounces_link=True,
        undo=UndoRules(dependents=_routes(interface, *ip_routes.own_netdevs(interface)), disturbs="port"),
        boot=BootRules(lines=[iproute.set_up(interface.netdev, True)]),
    )


def _vlan(interface: RoceInterface, link: Fact[Any]) -> Setting:
    name, mtu, vlan = interface.ip_netdev, interface.network.mtu, interface.network.vlan
    assert vlan != KEEP
    add = iproute.add_vlan(interface.netdev, name, vlan)
    now = interface.ip_link and {"mtu": None if mtu == KEEP else interface.ip_link.mtu, "up": interface.ip_link.up}
    wanted = {"mtu": None if mtu == KEEP else mtu, "up": True}

    def adjust(old: dict[str, Any], new: dict[str, Any]) -> list[Command]:
        resize = [iproute.set_mtu(name, new["mtu"])] if new["mtu"] not in (None, old.get("mtu")) else []
        return resize + ([iproute.set_up(name, new["up"])] if new["up"] != old.get("up") else [])

    def move(old: dict[str, Any] | None, new: dict[str, Any] | None) -> list[Command]:
        return [iproute.delete_link(name)] if new is None else ([] if old else [add]) + adjust(old or {}, new)

    setting = interface.setting(
        "vlan",
        link.map(lambda _: now),
        wanted,
        move=move,
        subject=f"{interface.subject} {vlan}",
        describe=lambda value: (
            "none" if not value else f"{name} {'up' if value['up'] else 'down'}, MTU {value['mtu'] or 'kept'}"
        ),
        risk=Risk(disturbs="port" if now else None),
        undo=UndoRules(disturbs="port"),
        boot=BootRules(lines=[f"test -e /sys/class/net/{name} || {add}", *adjust({}, wanted)]),
    )
    if interface.ip_link and (interface.ip_link.parent, interface.ip_link.vlan) != (interface.netdev, vlan):
        setting.observed, setting.blocked = known(None), f"{name} exists and is not this port's VLAN {vlan}"
    if interface.ip_link:
        setting.undo.dependents = [*map(str, interface.ip_link.assigned), *_routes(interface, name)]
    return setting


def _left_behind(interface: RoceInterface) -> dict[str, Any] | None:
    """Where the address is after a change of VLAN, with our routes there, if moving it takes nothing else away."""
    managed = interface.host.services.managed if interface.host.services else {}
    for name in ip_routes.own_netdevs(interface):
        alone = interface.host.links[name].addresses_of(interface.network.subnet.version) == [interface.address]
        comes_back = name in managed and managed[name].source
        if name != interface.ip_netdev and alone and not comes_back and not _routes(interface, name):
            ours = [
                r for r in interface.host.route_table.otherwise([]) if r.netdev == name and r.metric in ip_routes.OURS
            ]
            return {"netdev": name, "routes": list(map(asdict, ours))}
    return None


def _address(interface: RoceInterface, link: Fact[Any], site: Site) -> Setting:
    if not interface.address:
        return interface.setting(
            "address", link.map(lambda _: list(map(str, interface.addresses))), is_port_specific=True
        )
    cidr, ip, netdev = str(interface.address), str(interface.address.ip), interface.ip_netdev
    now = cidr if interface.address in interface.addresses else _left_behind(interface)
    moves_from = (interface.device, now["netdev"]) if isinstance(now, dict) else None
    advice = "remove it there, roll back the run that set it, or choose another address"
    holders = [
        f"{device} already has {held} on {other.name}; {advice}"
        for device, other, held in site.holders.get(interface.address.ip, ())
        # Another host may use it on a network of its own, such as a container bridge.
        if device == interface.device or other.kind in (None, "vlan", "bond")
        if (device, other.name) != moves_from
    ]

    def move(old: Any, new: Any) -> list[Command]:
        holder = old["netdev"] if isinstance(old, dict) else netdev
        remove = [iproute.address("del", cidr, holder)] if old else []
        if not new:
            return [*remove, *ip_manager.after_removing_address(interface)]
        if isinstance(new, dict):
            ways = (routing.route("replace", Route(**route)) for route in new["routes"])
            return [*remove, iproute.address("add", cidr, new["netdev"]), *ways]
        return [ping.address_is_free(netdev, ip, interface.host.tools), *remove, iproute.address("add", cidr, netdev)]

    return interface.setting(
        "address",
        link.map(lambda _: now),
        cidr,
        move=move,
        subject=f"{interface.subject} {cidr}",
        describe=lambda value: f"{cidr} on {value['netdev']}" if isinstance(value, dict) else value or "none",
        risk=Risk(disturbs="port" if moves_from else None, reroutes=str(interface.address.network)),
        blocked=next(iter(holders), ""),
        undo=UndoRules(dependents=_dependents(interface, interface.address), disturbs="port", is_dependent=True),
        is_port_specific=True,
        wave=Stage.ADDRESS,
        boot=BootRules(lines=[iproute.address("replace", cidr, netdev)]),
    )


def _dependents(interface: RoceInterface, address: IpInterface) -> list[str]:
    """The kernel drops a subnet's later addresses with its first, and a netdev's routes with its last."""
    alike = [held for held in interface.addresses if held.network == address.network]
    if alike[:1] != [address]:
        return []
    routes = _routes(interface, interface.ip_netdev) if alike == interface.addresses else []
    return [*map(str, alike[1:]), *routes]


def _findings(site: Site) -> Iterator[Finding]:
    yield from service_findings(site)
    for interface in site.interfaces:
        yield from ip_manager.findings(interface)
        others = [a for a in interface.addresses if a.ip in interface.network.subnet and a != interface.address]
        if others and interface.address and interface.ip:
            other = others[0]
            remove = iproute.address("del", other, interface.ip_netdev)
            yield interface.finding(
                "other-address",
                "warning",
                f"The port also has {other} in this subnet, and applications may use that one.",
                fix=f"If it is a leftover: {remove}; then apply the ip step.",
            )
        if (
            interface.ip
            and interface.gids.known
            and interface.ip_link
            and interface.ip_link.carrier
            and not interface.gid
        ):
            yield interface.finding(
                "gid-missing",
                "error",
                f"The port has {interface.ip}, but no RoCE v2 GID for it.",
                *(
                    f"GID {gid.index}: {gid.address} v{gid.version} {gid.netdev}"
                    for gid in interface.gids.otherwise([])
                ),
                fix="Check that RoCE is enabled in firmware (ROCE_CONTROL), then reload the driver.",
            )


STEP = Step(
    "ip",
    "IP",
    "Brings the port up with its MTU, VLAN, address and routes. RoCE v2 uses the GID that the address creates.",
    _settings,
    _findings,
    (read_mtu, ip_link_speed.read_cable),
    interface_readers=(read_gids, ip_routes.read_routing, ip_manager.read_manager),
    runs_at_boot=True,
    is_lost_at_reset=True,
)
