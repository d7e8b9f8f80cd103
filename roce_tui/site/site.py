"""A profile joined with what its devices said. Steps and rules see nothing else."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import IPv4Interface
from itertools import groupby
from typing import Any, TypeVar

from roce_tui.findings.finding import Finding, Severity
from roce_tui.model.fact import Fact
from roce_tui.model.host import HostFacts
from roce_tui.model.netdev import Netdev
from roce_tui.model.nic import Gid, Nic
from roce_tui.model.setting import Setting
from roce_tui.nics.nvidia import models
from roce_tui.profile.congestion import Congestion
from roce_tui.profile.schema import Network, Port, Profile, Qos
from roce_tui.profile.values import KEEP, Keep
from roce_tui.switches.base import SwitchState
from roce_tui.switches.ports import PortFacts
from roce_tui.switches.wanted_config import SwitchConfig, intent_for

T = TypeVar("T")
_NO_NIC = Nic("")


@dataclass(eq=False)
class SitePort:
    profile: Profile
    device: str
    host: HostFacts
    spec: Port
    network: Network
    qos: Qos
    address: IPv4Interface | None
    nic: Nic
    switch_port: str | None  # as the switch names it, once that has been read

    @property
    def found(self) -> bool:
        return self.nic is not _NO_NIC

    @property
    def label(self) -> str:
        return self.nic.netdev or self.spec.label

    @property
    def title(self) -> str:
        return f"{self.device} {self.label}"

    @property
    def siblings(self) -> list[Port]:
        """What the profile lists for its host, itself among them."""
        return self.profile.host_of(self.spec).ports

    @property
    def position(self) -> int:
        return next(index for index, spec in enumerate(self.siblings) if spec is self.spec)

    @property
    def is_soft_roce(self) -> bool:
        return self.spec.adapter == "rxe"

    @property
    def adapter(self) -> models.Adapter:
        return models.of(self.nic.pci_id) if self.nic.pci_id else models.Adapter("Soft-RoCE")

    @cached_property
    def congestion(self) -> Congestion:
        return self.profile.congestion_of(self.network)

    @property
    def cable_length(self) -> int | Keep:
        """In metres, as the profile states it."""
        return self.profile.nic_buffers.cable_length if self.spec.cable_length is None else self.spec.cable_length

    @property
    def by_pcp(self) -> bool:
        """Whether the priority is meant to travel in the VLAN tag."""
        kept = self.qos.trust == KEEP and self.network.tagged and self.nic.qos.dscp_map.value == {}
        return self.qos.trust == "pcp" or kept

    @property
    def netdev(self) -> str:
        return self.nic.netdev or ""

    @property
    def rdma(self) -> str:
        return self.nic.rdma or ""

    @property
    def rdma_port(self) -> int:
        return 1 if self.is_soft_roce else self.nic.port

    @property
    def link(self) -> Netdev | None:
        return self.host.links.get(self.netdev)

    @property
    def no_carrier(self) -> bool:
        """Up, and with no carrier."""
        return bool(self.link and self.link.up and not self.link.carrier and not self.waits_for_netdev)

    @property
    def ip_netdev(self) -> str:
        """The netdev that holds the address: the VLAN's on a tagged network."""
        if not self.network.tagged:
            return self.netdev
        links = (
            link for link in self.host.links.values() if (link.parent, link.vlan) == (self.netdev, self.network.vlan)
        )
        # The name goes into configuration files, so an odd one is passed over.
        existing = (link.name for link in links if re.fullmatch(r"\w[\w.-]*", link.name, re.ASCII))
        return next(existing, f"{self.netdev}.{self.network.vlan}"[-15:])

    @property
    def ip_link(self) -> Netdev | None:
        return self.host.links.get(self.ip_netdev)

    @property
    def ipv4_addresses(self) -> list[str]:
        return [text for text in self.ip_link.addresses if "." in text] if self.ip_link else []

    @property
    def ip(self) -> str | None:
        """The address that the port has now on its network."""
        held = [IPv4Interface(text).ip for text in self.ipv4_addresses]
        fitting = (ip for ip in held if (ip == self.address.ip if self.address else ip in self.network.subnet))
        return next(map(str, fitting), None)

    @property
    def gid(self) -> Gid | None:
        wanted = (self.ip, 2, self.ip_netdev)
        return next((g for g in self.nic.gids.otherwise([]) if (g.address, g.version, g.netdev) == wanted), None)

    @property
    def problem(self) -> str:
        """Why no step can work on this port."""
        if not self.found:
            if any(nic.pci_id and not nic.netdev for nic in self.host.nics) and not self.spec.pci:
                return ""  # it may appear with its driver
            others = ", ".join(f"{nic.netdev or 'no netdev'} ({nic.id})" for nic in self.host.nics) or "none"
            return f"there is no such port; the host has {others}"
        if self.is_soft_roce:
            return "this is an NVIDIA adapter, which needs no Soft-RoCE" if self.nic.pci_id else ""
        if not self.nic.pci_id:
            return "this is not an NVIDIA adapter; for Soft-RoCE, set `adapter: rxe`"
        if self.nic.pci_id in models.VIRTUAL_FUNCTIONS:
            return "a virtual function cannot set port QoS"
        if not self.adapter.roce_v2:
            return f"a {self.adapter.model} has no RoCE v2; that takes a ConnectX-3 Pro or later"
        if self.adapter.mlx4 and self.qos.trust == "dscp":
            return f"a {self.adapter.model} cannot trust DSCP; its network needs `tagged: true` and `trust: pcp`"
        return ""

    @property
    def waits_for_netdev(self) -> str:
        if self.nic.link_layer.value == "infiniband":
            return "the port is still in InfiniBand mode"
        return "" if self.nic.netdev else "the driver is not loaded yet"

    @property
    def waits_for_rdma(self) -> str:
        return self.waits_for_netdev or ("" if self.nic.rdma else "there is no RDMA device yet")

    def setting(self, name: str, observed: Fact[Any], wanted: Any = KEEP, **details: Any) -> Setting:
        details.setdefault("subject", self.nic.id or self.spec.label)
        return Setting(self.device, name, observed, wanted, port=self.label, **details)

    def finding(self, id: str, severity: Severity, summary: str, *evidence: str, fix: str = "") -> Finding:
        return Finding(id, severity, self.device, self.label, summary, evidence, fix)


@dataclass
class Site:
    profile: Profile
    hosts: dict[str, HostFacts] = field(default_factory=dict)
    switches: dict[str, SwitchState] = field(default_factory=dict)
    # By host identity and the profile's name for a port, its id when an earlier run found it.
    remembered: Callable[[str, str], str | None] = lambda identity, label: None
    pending_steps: frozenset[tuple[str, str]] = (
        frozenset()
    )  # each device and step that this run will have applied first
    _focus: Collection[str] | None = field(default=None, init=False)
    _worked_out: dict[Hashable, Any] | None = field(default=None, init=False)

    @contextmanager
    def planning(self, focus: Collection[str] | None = None) -> Iterator[None]:
        """For one pass over the steps, which then give the settings of the `focus` devices, or of all."""
        self._focus, self._worked_out = focus, {}
        try:
            yield
        finally:
            self._focus = self._worked_out = None

    def once(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Within a pass, several steps share the result."""
        worked_out = {} if self._worked_out is None else self._worked_out
        if key not in worked_out:
            worked_out[key] = work_out()
        result: T = worked_out[key]
        return result

    def in_focus(self, device: str) -> bool:
        return self._focus is None or device in self._focus

    @property
    def focused_ports(self) -> list[SitePort]:
        return [port for port in self.ports if self.in_focus(port.device)]

    @cached_property
    def all_ports(self) -> list[SitePort]:
        """The Ethernet ones."""
        hosts = [host for host in self.profile.hosts if host.name in self.hosts and self.profile.networks]
        return [self.port(host.name, spec) for host in hosts for spec in host.ports]

    @cached_property
    def ports(self) -> list[SitePort]:
        return [port for port in self.all_ports if not port.problem]

    def ports_of(self, device: str) -> list[SitePort]:
        """Among `all_ports`."""
        return self._by_device.get(device, [])

    @cached_property
    def _by_device(self) -> dict[str, list[SitePort]]:
        return {device: list(ports) for device, ports in groupby(self.all_ports, lambda port: port.device)}

    @cached_property
    def holders(self) -> dict[str, list[tuple[str, Netdev, str]]]:
        """By IP address: each host that has it, on which link, and with its prefix."""
        holders = defaultdict(list)
        for device, host in self.hosts.items():
            for link in host.links.values():
                for held in link.addresses:
                    holders[held.partition("/")[0]].append((device, link, held))
        return dict(holders)

    def port(self, device: str, spec: Port) -> SitePort:
        host, network = self.hosts[device], self.profile.network_of(spec)
        nic = find_nic(host, spec, self.remembered(host.identity, spec.label))
        cable = self.switch_port(spec.switch, spec.switch_port) if spec.switch and spec.switch_port else None
        qos, address = self.profile.qos_of(network), self.profile.address_of(spec)
        return SitePort(self.profile, device, host, spec, network, qos, address, nic, cable)

    def switch_port(self, switch: str, spelled: str) -> str:
        return next(iter(self.switches[switch].found([spelled]) if switch in self.switches else ()), spelled)

    def is_by_hand(self, switch: str | None) -> bool:
        return switch in self._by_hand

    @cached_property
    def _by_hand(self) -> set[str]:
        return {spec.name for spec in self.profile.switches if spec.is_by_hand}

    def is_read_only(self, switch: str | None) -> bool:
        return switch in self._read_only

    @cached_property
    def _read_only(self) -> set[str]:
        return {spec.name for spec in self.profile.switches if spec.is_read_only}

    def switch_facts(self, switch: str, port: str) -> PortFacts | None:
        return self.switches[switch].ports.get(port) if switch in self.switches else None

    @cached_property
    def link_directions(self) -> list[tuple[tuple[str, str], tuple[str, str]]]:
        """Each link between switches, there and back, as the switch and port at its near and far end."""
        ends = ([(name, self.switch_port(name, port)) for name, port in link.ends] for link in self.profile.links)
        return [direction for near, far in ends for direction in ((near, far), (far, near))]

    @cached_property
    def link_ends(self) -> list[tuple[str, str]]:
        return [near for near, _ in self.link_directions]

    @cached_property
    def intents(self) -> dict[str, SwitchConfig]:
        states = ((spec, self.switches[spec.name]) for spec in self.profile.switches if spec.name in self.switches)
        return {spec.name: intent_for(self.profile, spec, state.find, state.on_panel) for spec, state in states}


def find_nic(host: HostFacts, spec: Port, remembered: str | None) -> Nic:
    tests: list[Callable[[Nic], bool]] = [lambda nic: nic.id == f"{spec.pci}/{spec.port}"]
    if not spec.pci:
        tests = [
            lambda nic: nic.netdev == spec.interface,
            lambda nic: nic.id == remembered,
            lambda nic: bool(nic.pci_id) and _slot_name(nic.netdev) == _slot_name(spec.interface),
        ]
    for test in tests:
        if len(matching := list(filter(test, host.nics))) == 1:
            return matching[0]
    return _NO_NIC


def _slot_name(netdev: str | None) -> str | None:
    """What udev's names for one port share across link modes and drivers: ibs1 and ens1np0 give s1."""
    match = re.fullmatch(r"(?:en|ib)((?:P\d+)?[ops]\d[\dsf]*)(?:np\d)?", netdev or "")
    return match[1] if match else netdev
