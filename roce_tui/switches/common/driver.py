"""The rules for a shared switch, once for every platform whose configuration can be read for certain."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from roce_tui.model.command import Command
from roce_tui.model.fact import Fact, known
from roce_tui.model.setting import Render, Risk, Setting, Stage
from roce_tui.profile.schema import Network, Switch
from roce_tui.switches.base import SwitchState
from roce_tui.switches.ports import PortFacts
from roce_tui.switches.wanted_config import PortConfig, SwitchConfig


class StandardSwitch(SwitchState):
    """A driver fills in the facts, and says how each kind of setting is read and moved."""

    def __init__(self, spec: Switch) -> None:
        super().__init__(spec)
        self.vlan_addresses: dict[int, list[str]] = {}  # of each VLAN interface, with their prefix lengths
        self.management_addresses: list[str] = []  # of the out-of-band port
        self.inner_addresses: list[str] = []  # of loopbacks and port-channels, which are reached over the ports
        self.uncommitted = ""  # someone else's staged changes, with how to look at them
        self.refusal = ""  # why nothing may be changed on this switch

    @abstractmethod
    def qos(self, intent: SwitchConfig) -> Iterable[Setting]:
        """Classification, PFC, ECN, scheduling and the watchdog. What others depend on comes first."""

    @abstractmethod
    def vlan(self, vlan: int) -> Iterable[Setting]:
        """That it exists."""

    @abstractmethod
    def access(self, port: str, vlan: int) -> Iterable[Setting]: ...

    @abstractmethod
    def trunk(self, port: str, vlans: Sequence[int]) -> Iterable[Setting]:
        """Adds to what the port carries. The value must not hold other VLANs, or their change would be a conflict."""

    @abstractmethod
    def mtu(self, port: str, least: int) -> Iterable[Setting]:
        """A larger one is left as it is."""

    @abstractmethod
    def speed(self, port: str, gbps: float) -> Iterable[Setting]: ...

    @abstractmethod
    def fec(self, port: str, mode: str) -> Iterable[Setting]: ...

    @abstractmethod
    def enabled(self, port: str) -> Iterable[Setting]: ...

    @abstractmethod
    def gateway(self, network: Network) -> Iterable[Setting]:
        """The VLAN interface with its address and MTU, and whatever makes the switch route."""

    @abstractmethod
    def saved(self) -> tuple[Fact[bool], Sequence[Command]]:
        """Whether a restart would bring back what is running, and the commands that make it so."""

    def setting(
        self, name: str, observed: Fact[Any], wanted: Any, move: Render | None, port: str | None = None, **details: Any
    ) -> Setting:
        """Of one physical port, or else of an object that `subject` names."""
        details.setdefault("subject", port or "")
        details.setdefault("wave", Stage.SWITCH)
        if port in self.ports:
            details.setdefault("risk", Risk(switch_ports=lambda _old, _new: [port]))
        return Setting(self.spec.name, name, observed, wanted, move, port, **details)

    def switch_wide(self, setting: Setting, what: str) -> Setting:
        reason = f"{what} applies to every port, and the change may drop traffic"
        setting.risk.needs["switch-wide"] = setting.undo.needs["switch-wide"] = reason
        setting.risk.switch_ports = lambda _old, _new: list(self.ports)
        return setting

    def qos_settings(self, intent: SwitchConfig) -> list[Setting]:
        return self.guarded(self.qos(intent))

    def vlan_settings(self, intent: SwitchConfig) -> list[Setting]:
        settings = [setting for vlan in intent.vlans for setting in self._vlan(vlan, intent)]
        for name, wish in intent.cabled.items():
            settings += self._port(self.ports[name], wish)
        for network in intent.gateways:
            settings += self._gateway(network)
        return self.guarded(settings)

    def save_settings(self) -> list[Setting]:
        saved, commands = self.saved()
        setting = self.setting("saved", saved, True, lambda _old, _new: commands, wave=Stage.PERSISTENCE)
        setting.describe = lambda same: "as running" if same else "not as running"
        setting.saves_config = True
        return self.guarded([setting])

    def guarded(self, settings: Iterable[Setting]) -> list[Setting]:
        settings = list(settings)
        for setting in settings:
            port = self.ports.get(setting.port or "")
            if port and port.group:
                setting.blocked = f"{port.name} belongs to {port.group}; port-channels and bonds are not supported"
            if reason := self.refusal or self.uncommitted:
                setting.blocked = setting.undo.needs["conflict"] = reason
        return settings

    def users_of(self, vlan: int) -> list[str]:
        """The interfaces that were given this very VLAN."""
        return [name for name, port in self.ports.items() if port.untagged == vlan]

    def _vlan(self, vlan: int, intent: SwitchConfig) -> Iterator[Setting]:
        others = [name for name in self.users_of(vlan) if name not in intent.cabled]
        if self.vlan_addresses.get(vlan) and all(network.vlan != vlan for network in intent.gateways):
            others.append(f"the address {self.vlan_addresses[vlan][0]}")
        for setting in self.vlan(vlan):
            if others:
                setting.undo.needs["conflict"] = f"{', '.join(others[:8])} is also in VLAN {vlan}"
            yield setting

    def _port(self, port: PortFacts, wish: PortConfig) -> Iterator[Setting]:
        membership = [
            *(self.access(port.name, wish.untagged) if wish.untagged else ()),
            *(self.trunk(port.name, wish.tagged) if wish.tagged else ()),
        ]
        for setting in membership:
            if port.addresses:
                setting.blocked = f"{port.name} has the address {port.addresses[0]}, which a VLAN would remove"
            elif port.routing:
                setting.blocked = f"{port.name} routes, with `{port.routing}`, which a VLAN would end"
            elif wish.untagged and port.mode == "trunk":
                setting.blocked = setting.blocked or (
                    f"{port.name} is a trunk, and would lose its other VLANs; set `tagged: true`, or change it yourself"
                )
            elif port.mode == "access" and port.untagged not in (None, 1, wish.untagged) and not self._own_access(port):
                setting.risk.needs["conflict"] = f"someone has made {port.name} an access port of VLAN {port.untagged}"
        if port.group:  # its own lines can be right, yet the group's are the ones in force
            yield self.setting("own-port", known(False), True, None, port.name)
        yield from membership
        yield from self.mtu(port.name, wish.mtu) if wish.mtu else ()
        yield from self.speed(port.name, wish.speed) if wish.speed else ()
        yield from self.fec(port.name, wish.fec) if wish.fec else ()
        yield from self.enabled(port.name)

    def _own_access(self, port: PortFacts) -> bool:
        """Whether roce-tui put the port in the VLAN that it is in."""
        *_, membership = self.access(port.name, port.untagged or 1)
        return self.is_ours(membership, membership.wanted)

    def _gateway(self, network: Network) -> Iterator[Setting]:
        wanted = f"{network.gateway}/{network.subnet.prefixlen}"
        others = [held for held in self.vlan_addresses.get(int(network.vlan), []) if held != wanted and "." in held]
        for setting in self.gateway(network):
            if others:
                setting.blocked = f"VLAN {network.vlan} already has {others[0]}, which a new address could replace"
                setting.undo.dependents = others
            yield setting

    def members(self, vlan: object) -> list[str]:
        """They feel a gateway's removal, since by then a session may be using its address."""
        return [port.name for port in self.ports.values() if vlan in (port.untagged, *port.tagged)]

    def _text_with_addresses(self) -> str:
        return " ".join(held for addresses in self.vlan_addresses.values() for held in addresses)

    def management_ports(self, ports: Collection[str], address: str) -> set[str]:
        def holds(addresses: Iterable[str]) -> bool:
            return any(held.partition("/")[0] == address for held in addresses)

        if holds(self.management_addresses):
            return set()
        vlans = {vlan for vlan, addresses in self.vlan_addresses.items() if holds(addresses)}
        inner = holds(self.inner_addresses)
        # An address that the switch does not hold is a translated one, of the out-of-band port if there is one.
        translated = not self.management_addresses and not address.startswith("127.")
        if not vlans and not any(holds(port.addresses) for port in self.ports.values()) and (inner or translated):
            vlans = {vlan for vlan, addresses in self.vlan_addresses.items() if addresses}
        in_band = inner or bool(vlans) or not self.management_addresses

        def carries(port: PortFacts) -> bool:
            routes = holds(port.addresses) or (in_band and bool(port.addresses or port.routing))
            return routes or port.untagged in vlans or bool(port.tagged & vlans)

        return {name for name in ports if name in self.ports and carries(self.ports[name])}
