"""IP: link, MTU, VLAN interface, address and routes, and the GID that results."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import lru_cache
from ipaddress import ip_interface
from typing import Any

from roce_tui.findings.finding import Finding
from roce_tui.linux import iproute, ping, routing, sysfs
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import UNREAD, Fact, known
from roce_tui.model.netdev import Route
from roce_tui.model.setting import BootRules, Risk, Setting, Stage, UndoRules
from roce_tui.nics.nvidia import dms, via_dms
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site, SitePort
from roce_tui.steps import ip_link_speed, ip_manager, ip_routes
from roce_tui.steps.step import Step


def read_gids(port: SitePort, ask: RunCommand) -> None:
    if not port.waits_for_rdma:
        port.nic.gids = sysfs.read_gids(port.rdma, port.rdma_port, ask)


def read_mtu(port: SitePort, ask: RunCommand) -> None:
    via_dms.read(port, ask, dms.MTU)


def _settings(site: Site) -> Iterator[Setting]:
    for port in site.focused_ports:
        link: Fact[Any] = known(port.link) if port.link and not port.waits_for_netdev else UNREAD
        settings = [_mtu(port, link), _link(port, link), *([_vlan(port, link)] if port.network.tagged else [])]
        settings += [_address(port, link, site), *ip_routes.settings(port)]
        for setting in [*ip_link_speed.settings(port), *settings, *_hand_over(port, settings)]:
            setting.deferred_reason = port.waits_for_netdev
            if port.link and port.link.master:
                setting.blocked = f"the port belongs to {port.link.master}; bonds and bridges are not supported"
            yield setting
        gid = known(f"index {port.gid.index}, RoCE v2") if port.gid else Fact("absent")
        yield port.setting("gid", gid if port.nic.gids.known else port.nic.gids, deferred_reason=port.waits_for_rdma)


def _hand_over(port: SitePort, settings: list[Setting]) -> list[Setting]:
    if not port.address:
        return []
    held = port.ip_link.addresses if port.ip_link else ()
    others = [address for address in held if address != str(port.address) and address[:4] != "fe80"]
    others = [address for address in others if address not in ip_manager.advertised(port)]
    addresses = [setting for setting in settings if setting.wave == Stage.ADDRESS]
    handing = ip_manager.setting(port, [*others, *_routes(port, port.ip_netdev)])
    for setting in addresses if handing.managed else ():
        setting.read_back.settle_seconds = ip_manager.SETTLES
    return [handing]


@lru_cache(4096)
def _subnet_of(address: str) -> str:
    return str(ip_interface(address).network)


def _routes(port: SitePort, *netdevs: str) -> list[str]:
    """IPv4 routes that someone has added, as opposed to those that come with an address."""
    links = [link for link in port.host.links.values() if link.name in netdevs]
    connected = {_subnet_of(held) for link in links for held in link.addresses if "." in held}
    connected |= {route.destination for route in port.host.route_table.otherwise([]) if route.metric in ip_routes.OURS}
    return [
        f"the route to {destination}"
        for destination, netdev in port.host.routes
        if netdev in netdevs and ":" not in destination and destination not in connected
    ]


def _mtu(port: SitePort, link: Fact[Any]) -> Setting:
    mtu = port.network.mtu
    if mtu != KEEP and port.link and port.network.tagged:
        mtu = max(mtu, port.link.mtu)  # lowering it would lower that of the port's other VLANs
    setting = port.setting(
        "mtu",
        link.map(lambda link: link.mtu),
        mtu,
        move=lambda _old, new: [iproute.set_mtu(port.netdev, new)],
        risk=Risk(disturbs="port"),
        boot=BootRules(lines=[] if mtu == KEEP else [iproute.set_mtu(port.netdev, mtu)]),
    )
    return via_dms.route(setting, port, dms.MTU)


def _link(port: SitePort, link: Fact[Any]) -> Setting:
    return port.setting(
        "link",
        link.map(lambda link: link.up),
        True,
        move=lambda _old, new: [iproute.set_up(port.netdev, new)],
        describe=lambda up: "up" if up else "down",
        wave=Stage.LINK,
        undo=UndoRules(dependents=_routes(port, *ip_routes.own_netdevs(port)), disturbs="port"),
        boot=BootRules(lines=[iproute.set_up(port.netdev, True)]),
    )


def _vlan(port: SitePort, link: Fact[Any]) -> Setting:
    name, mtu, vlan = port.ip_netdev, port.network.mtu, port.network.vlan
    assert vlan != KEEP
    add = iproute.add_vlan(port.netdev, name, vlan)
    now = port.ip_link and {"mtu": None if mtu == KEEP else port.ip_link.mtu, "up": port.ip_link.up}
    wanted = {"mtu": None if mtu == KEEP else mtu, "up": True}

    def adjust(old: dict[str, Any], new: dict[str, Any]) -> list[Command]:
        resize = [iproute.set_mtu(name, new["mtu"])] if new["mtu"] not in (None, old.get("mtu")) else []
        return resize + ([iproute.set_up(name, new["up"])] if new["up"] != old.get("up") else [])

    def move(old: dict[str, Any] | None, new: dict[str, Any] | None) -> list[Command]:
        return [iproute.delete_link(name)] if new is None else ([] if old else [add]) + adjust(old or {}, new)

    setting = port.setting(
        "vlan",
        link.map(lambda _: now),
        wanted,
        move=move,
        subject=f"{port.nic.id} {vlan}",
        describe=lambda value: (
            "none" if not value else f"{name} {'up' if value['up'] else 'down'}, MTU {value['mtu'] or 'kept'}"
        ),
        risk=Risk(disturbs="port" if now else None),
        undo=UndoRules(disturbs="port"),
        boot=BootRules(lines=[f"test -e /sys/class/net/{name} || {add}", *adjust({}, wanted)]),
    )
    if port.ip_link and (port.ip_link.parent, port.ip_link.vlan) != (port.netdev, vlan):
        setting.observed, setting.blocked = known(None), f"{name} exists and is not this port's VLAN {vlan}"
    if port.ip_link:
        setting.undo.dependents = [
            *(held for held in port.ip_link.addresses if held[:4] != "fe80"),
            *_routes(port, name),
        ]
    return setting


def _left_behind(port: SitePort) -> dict[str, Any] | None:
    """Where the address is after a change of VLAN, with our routes there, if moving it takes nothing else away."""
    managed = port.host.services.managed if port.host.services else {}
    for name in ip_routes.own_netdevs(port):
        alone = [held for held in port.host.links[name].addresses if "." in held] == [str(port.address)]
        comes_back = name in managed and managed[name].source
        if name != port.ip_netdev and alone and not comes_back and not _routes(port, name):
            ours = [r for r in port.host.route_table.otherwise([]) if r.netdev == name and r.metric in ip_routes.OURS]
            return {"netdev": name, "routes": list(map(asdict, ours))}
    return None


def _address(port: SitePort, link: Fact[Any], site: Site) -> Setting:
    if not port.address:
        return port.setting("address", link.map(lambda _: port.ipv4_addresses))
    cidr, ip, netdev = str(port.address), str(port.address.ip), port.ip_netdev
    now = cidr if cidr in port.ipv4_addresses else _left_behind(port)
    moves_from = (port.device, now["netdev"]) if isinstance(now, dict) else None
    advice = "remove it there, roll back the run that set it, or choose another address"
    holders = [
        f"{device} already has {held} on {other.name}; {advice}"
        for device, other, held in site.holders.get(ip, ())
        # Another host may use it on a network of its own, such as a container bridge.
        if device == port.device or other.kind in (None, "vlan", "bond")
        if (device, other.name) != moves_from
    ]

    def move(old: Any, new: Any) -> list[Command]:
        holder = old["netdev"] if isinstance(old, dict) else netdev
        remove = [iproute.address("del", cidr, holder)] if old else []
        if not new:
            return [*remove, *ip_manager.after_removing_address(port)]
        if isinstance(new, dict):
            ways = (routing.route("replace", Route(**route)) for route in new["routes"])
            return [*remove, iproute.address("add", cidr, new["netdev"]), *ways]
        return [ping.address_is_free(netdev, ip, port.host.tools), *remove, iproute.address("add", cidr, netdev)]

    # The kernel drops a subnet's later addresses with its first, and a netdev's routes with its last.
    alike = [held for held in port.ipv4_addresses if _subnet_of(held) == _subnet_of(cidr)]
    dependents = alike[1:] if alike[:1] == [cidr] else []
    return port.setting(
        "address",
        link.map(lambda _: now),
        cidr,
        move=move,
        subject=f"{port.nic.id} {cidr}",
        describe=lambda value: f"{cidr} on {value['netdev']}" if isinstance(value, dict) else value or "none",
        risk=Risk(disturbs="port" if moves_from else None, reroutes=str(port.address.network)),
        blocked=next(iter(holders), ""),
        undo=UndoRules(
            dependents=dependents
            + (_routes(port, netdev) if alike == port.ipv4_addresses and alike[:1] == [cidr] else []),
            disturbs="port",
        ),
        wave=Stage.ADDRESS,
        boot=BootRules(lines=[iproute.address("replace", cidr, netdev)]),
    )


def _findings(site: Site) -> Iterator[Finding]:
    yield from via_dms.findings(site)
    for port in site.ports:
        yield from ip_manager.findings(port)
        others = [
            a for a in port.ipv4_addresses if ip_interface(a).ip in port.network.subnet and a != str(port.address)
        ]
        for other in others[:1] if port.address and port.ip else ():
            yield port.finding(
                "other-address",
                "warning",
                f"The port also has {other} in this subnet, and applications may use that one.",
                fix=f"If it is a leftover: {iproute.address('del', other, port.ip_netdev)}; then apply the ip step.",
            )
        if port.ip and port.nic.gids.known and port.ip_link and port.ip_link.carrier and not port.gid:
            yield port.finding(
                "gid-missing",
                "error",
                f"The port has {port.ip}, but no RoCE v2 GID for it.",
                *(f"GID {gid.index}: {gid.address} v{gid.version} {gid.netdev}" for gid in port.nic.gids.otherwise([])),
                fix="Check that RoCE is enabled in firmware (ROCE_CONTROL), then reload the driver.",
            )


STEP = Step(
    "ip",
    "IP",
    "Brings the port up with its MTU, VLAN, address and routes. RoCE v2 uses the GID that the address creates.",
    _settings,
    _findings,
    (read_gids, read_mtu, ip_link_speed.read_cable, ip_routes.read_routing, ip_manager.read_manager),
)
