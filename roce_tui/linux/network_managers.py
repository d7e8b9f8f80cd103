"""A port's address as a file of our own, for whichever program configures the host's network at boot."""

from collections.abc import Callable
from dataclasses import dataclass

from roce_tui.linux import nmcli, systemd
from roce_tui.linux.sysfs import HEADER
from roce_tui.model.command import Command, RunCommand, command
from roce_tui.model.netdev import Route, SourceRule


@dataclass(frozen=True)
class Addressing:
    netdev: str
    address: str
    mtu: int | None
    vlan: int | None
    vlan_netdev: str
    parent_mtu: int  # what the port under a VLAN has now; its other VLANs may need that
    routes: list[Route]
    rule: SourceRule | None


def detect(tools: set[str], ask: RunCommand) -> str | None:
    netplan_files = ask(command("ls", "/etc/netplan")).output.split() if "netplan" in tools else []
    active = [unit for unit in ("NetworkManager", "systemd-networkd") if ask(systemd.is_active(unit)).ok]
    if active and any(name.endswith(".yaml") for name in netplan_files):
        return "netplan"
    return active[0] if active else None


def paths(netdev: str) -> dict[str, list[str]]:
    networkd = f"/etc/systemd/network/05-roce-tui-{netdev}"
    profile = f"/etc/NetworkManager/system-connections/roce-tui-{netdev}"
    return {
        "netplan": [f"/etc/netplan/90-roce-tui-{netdev}.yaml"],
        "systemd-networkd": [f"{networkd}.network", f"{networkd}-vlan.netdev", f"{networkd}-vlan.network"],
        "NetworkManager": [f"{profile}.nmconnection", f"{profile}-vlan.nmconnection"],
    }


def file_mode(path: str) -> str:
    """networkd reads its files as an ordinary user; the other two want theirs private."""
    return "644" if path.startswith(("/etc/systemd/", "/run/systemd/")) else "600"


def files(manager: str, port: Addressing) -> dict[str, str]:
    writers: dict[str, Callable[[Addressing], list[str]]]
    writers = {"netplan": _netplan, "systemd-networkd": _networkd, "NetworkManager": _network_manager}
    texts = writers[manager](port)
    return {path: HEADER + text for path, text in zip(paths(port.netdev)[manager], texts, strict=False)}


def runtime_text(manager: str, port: Addressing) -> str:
    """For the netdev that holds the address. It lasts until the next boot, and until then wins over a stored file."""
    if manager == nmcli.NAME:
        return HEADER + _network_manager(port, nmcli.runtime_name(port.vlan_netdev), 101)[-1]
    return HEADER + _networkd(port)[-1]


def after_writing(manager: str | None, written: list[str]) -> list[Command]:
    """Has the files checked or noticed, without restarting any interface."""
    if manager == "netplan":
        return [command("netplan", "generate", timeout=120)]
    if manager == "NetworkManager":
        profiles = [path for path in written if path.endswith(".nmconnection")]
        return [command("nmcli", "connection", *(("load", *profiles) if profiles else ("reload",)))]
    return []


def _mtu(template: str, port: Addressing, netdev: str) -> str:
    if not port.mtu:
        return ""
    return template.format(max(port.mtu, port.parent_mtu) if netdev == port.netdev else port.mtu)


def _table(template: str, route: Route) -> str:
    return "" if route.table == "main" else template.format(route.table)


def _netplan(port: Addressing) -> list[str]:
    def entry(netdev: str) -> str:
        return f'    "{netdev}":\n      optional: true\n' + _mtu("      mtu: {}\n", port, netdev)

    text = f"network:\n  version: 2\n  ethernets:\n{entry(port.netdev)}"
    if port.vlan is not None:
        text += f'  vlans:\n{entry(port.vlan_netdev)}      id: {port.vlan}\n      link: "{port.netdev}"\n'
    text += f"      addresses: [{port.address}]\n"
    if port.routes:
        text += "      routes:\n"
    for route in port.routes:
        way = f"via: {route.gateway}" if route.gateway else "scope: link"
        text += f"        - {{to: {route.destination}, {way}, metric: {route.metric}{_table(', table: {}', route)}}}\n"
    if rule := port.rule:
        text += f"      routing-policy: [{{from: {rule.source}, table: {rule.table}, priority: {rule.priority}}}]\n"
    return [text]


def _networkd(port: Addressing) -> list[str]:
    def network(netdev: str, line: str) -> str:
        link = "[Link]\nRequiredForOnline=no\n" + _mtu("MTUBytes={}\n", port, netdev)
        return f"[Match]\nName={netdev}\n\n{link}\n[Network]\nConfigureWithoutCarrier=yes\n{line}\n"

    address = f"Address={port.address}"
    for route in port.routes:
        way = f"Gateway={route.gateway}" if route.gateway else "Scope=link"
        address += f"\n\n[Route]\nDestination={route.destination}\n{way}\nMetric={route.metric}"
        address += _table("\nTable={}", route)
    if rule := port.rule:
        address += f"\n\n[RoutingPolicyRule]\nFrom={rule.source}\nTable={rule.table}\nPriority={rule.priority}"
    if port.vlan is None:
        return [network(port.netdev, address)]
    return [
        network(port.netdev, f"VLAN={port.vlan_netdev}"),
        f"[NetDev]\nName={port.vlan_netdev}\nKind=vlan\n\n[VLAN]\nId={port.vlan}\n",
        network(port.vlan_netdev, address),
    ]


def _network_manager(port: Addressing, name: str = "", priority: int = 100) -> list[str]:
    def connection(netdev: str, kind: str, ipv4: str) -> str:
        return (
            f"[connection]\nid={name or f'roce-tui-{netdev}'}\ntype={kind}\ninterface-name={netdev}\n"
            + f"autoconnect-priority={priority}\n\n"
            + _mtu("[ethernet]\nmtu={}\n\n", port, netdev)
            + f"[ipv4]\n{ipv4}\n\n[ipv6]\nmethod=ignore\n"
        )

    manual = f"method=manual\naddress1={port.address}"
    for number, route in enumerate(port.routes, 1):
        manual += f"\nroute{number}={route.destination},{route.gateway or '0.0.0.0'},{route.metric}"
        manual += _table(f"\nroute{number}_options=table={{}}", route)
    if rule := port.rule:
        manual += f"\nrouting-rule1=priority {rule.priority} from {rule.source} table {rule.table}"
    if port.vlan is None:
        return [connection(port.netdev, "ethernet", manual)]
    return [
        connection(port.netdev, "ethernet", "method=disabled"),
        connection(port.vlan_netdev, "vlan", manual) + f"\n[vlan]\nid={port.vlan}\nparent={port.netdev}\n",
    ]
