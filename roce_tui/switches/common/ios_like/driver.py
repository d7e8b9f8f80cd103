"""Ports, VLANs and gateways, read from the running configuration."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from roce_tui.model.command import CliLine, Command, RunCommand, show
from roce_tui.model.fact import UNREAD, Fact, known, parsed
from roce_tui.model.setting import Risk, Setting, UndoRules
from roce_tui.profile.schema import Network, Switch
from roce_tui.profile.values import KEEP
from roce_tui.switches.base import EcnCurve
from roce_tui.switches.common.driver import StandardSwitch
from roce_tui.switches.common.ios_like import IOS_LIKE, switchport
from roce_tui.switches.common.ios_like.config import (
    ALL_VLANS,
    ConfigBlock,
    allowed_vlans,
    parse_config,
    vlans_in,
    without_comments,
)
from roce_tui.switches.ports import PortFacts
from roce_tui.text.number_ranges import format_ranges

CONFIG = "show running-config"
SAVE = CliLine(("copy running-config startup-config",), configures=False, timeout=180)
_UNITS = {"bytes": 1, "kbytes": 1000, "mbytes": 1_000_000}
_ECN = r"minimum-threshold (\d+) (\w?bytes) maximum-threshold (\d+) (\w?bytes)(?: \S+-probability (\d+))?"
_ROUTING = re.compile(r"(ip|ipv6|vrf|isis|ospf|ospfv3|mpls|pim|bfd|hsrp|vrrp|medium|encapsulation) .*")


class IosLikeSwitch(StandardSwitch):
    physical: re.Pattern[str]  # a port's whole name, with the group `panel`
    management: re.Pattern[str]
    vlan_interfaces_start_shut = False

    def __init__(self, spec: Switch, ask: RunCommand) -> None:
        super().__init__(spec)
        self.config = ConfigBlock()
        self.vlans: dict[int, ConfigBlock] = {1: ConfigBlock()}
        reply = ask(show(CONFIG))
        read = parsed(reply, self._read_config)
        self.unreadable = "" if read.known else read.reason
        self.running_config = read.map(lambda _: without_comments(reply.output))
        self._startup = ask(show("show startup-config"))

    def starts_switched(self) -> bool:
        """Of a port whose configuration does not say. `config` has been read."""
        return True

    def starts_shut(self, switched: bool) -> bool:
        return False

    def default_mtu(self) -> int:
        """Of a VLAN interface."""
        return 1500

    def parse(self, text: str) -> ConfigBlock:
        return parse_config(text)

    def interface(self, name: str) -> ConfigBlock:
        return self.config.under(f"interface {name}")

    def _read_config(self, text: str) -> None:
        self.config = self.parse(text)
        for listed in self.config.values("vlan"):
            if re.fullmatch(r"[\d,-]+", listed):
                for vlan in vlans_in(listed):
                    self.vlans.setdefault(vlan, ConfigBlock()).lines |= self.config.under(f"vlan {listed}").lines
        names = self.config.values("interface")
        for name in names:
            if match := self.physical.fullmatch(name):
                own = [other for other in names if other.partition(".")[0] == name]
                self.ports[name] = self._port_facts(name, int(match["panel"]), own)
            elif self.management.fullmatch(name):
                self.management_addresses += self._addresses(name)
            elif match := re.fullmatch(r"Vlan(\d+)", name):
                self.vlan_addresses[int(match[1])] = self._addresses(name)
            else:
                self.inner_addresses += self._addresses(name)

    def _addresses(self, name: str) -> list[str]:
        """One from DHCP counts, as `dhcp`."""
        held = [*self.interface(name).values("ip address"), *self.interface(name).values("ipv6 address")]
        return [text.removeprefix("virtual ").split()[0] for text in held]

    def _port_facts(self, name: str, panel: int, with_subinterfaces: list[str]) -> PortFacts:
        lines, now = self.interface(name), self._switching(name)
        group = lines.value("channel-group")
        trunk = now["switched"] and now["mode"] == "trunk"
        native = switchport.native_vlan(lines)
        carried = allowed_vlans(lines) & self.vlans.keys() if trunk else frozenset()
        untagged = (native if native in carried else None) if trunk else switchport.access_vlan(lines)
        routing = [
            *filter(_ROUTING.fullmatch, lines),
            *(f"interface {own}" for own in with_subinterfaces if own != name),
        ]
        return PortFacts(
            name,
            panel,
            mode="routed" if not now["switched"] else "access" if now["mode"] == "access" else "trunk",
            untagged=untagged if now["switched"] else None,
            tagged=frozenset(carried - {native}),
            addresses=tuple(address for own in with_subinterfaces for address in self._addresses(own)),
            routing="" if now["switched"] else next(iter(routing), ""),
            group=group and f"port-channel {group.split()[0]}",
            enabled=known(not lines.flag("shutdown", self.starts_shut(now["switched"])), CONFIG),
        )

    def _switching(self, port: str) -> dict[str, Any]:
        lines = self.interface(port)
        switched = lines.flag("switchport", self.starts_switched())
        return {"switched": switched, "mode": lines.value("switchport mode") or "access"}

    def valued(self, name: str, interface: str, keyword: str, wanted: str | None, **details: Any) -> Setting:
        """One line of an interface, by what follows its keyword. None is for no such line."""

        def move(_old: str | None, new: str | None) -> list[Command]:
            return IOS_LIKE.block(f"interface {interface}", f"no {keyword}" if new is None else f"{keyword} {new}")

        details.setdefault("describe", lambda value: "default" if value is None else value)
        observed = known(self.interface(interface).value(keyword), CONFIG)
        return self.setting(name, observed, wanted, move, interface, **details)

    def least_mtu(self, name: str, interface: str, least: int, default: int, keyword: str = "mtu") -> Setting:
        return self.valued(name, interface, keyword, str(least), accepts=lambda mtu: int(mtu or default) >= least)

    def vlan(self, vlan: int) -> Iterator[Setting]:
        lines = self.vlans.get(vlan)
        state = None if lines is None else "suspended" if "state suspend" in lines or "shutdown" in lines else "active"

        def move(_old: str | None, new: str | None) -> list[Command]:
            return IOS_LIKE.block(f"vlan {vlan}") if new else IOS_LIKE.block(None, f"no vlan {vlan}")

        setting = self.setting(
            "vlan", known(state, CONFIG), "active", move, f"vlan {vlan}", undo=UndoRules(deletes_block=True)
        )
        if state == "suspended":
            setting.blocked = f"someone has suspended VLAN {vlan}; activate it yourself, or choose another"
        if lines and lines.lines:
            setting.undo.needs["conflict"] = f"someone has given VLAN {vlan} `{next(iter(lines))}`"
        yield setting

    def users_of(self, vlan: int) -> list[str]:
        """Port-channels too. A list of most VLANs does not single out any."""

        def names_it(lines: ConfigBlock) -> bool:
            allowed = allowed_vlans(lines)
            untagged = (switchport.access_vlan(lines), switchport.native_vlan(lines))
            return vlan in untagged or (vlan in allowed and len(allowed) < len(ALL_VLANS) / 2)

        return [name for name in self.config.values("interface") if names_it(self.interface(name))]

    def access(self, port: str, vlan: int) -> Iterator[Setting]:
        now = self._switching(port) | {"vlan": switchport.access_vlan(self.interface(port))}
        yield self.setting(
            "access",
            known(now, CONFIG),
            {"switched": True, "mode": "access", "vlan": vlan},
            lambda old, new: IOS_LIKE.block(f"interface {port}", *switchport.access_lines(old, new)),
            port,
            describe=switchport.describe,
        )

    def trunk(self, port: str, vlans: Sequence[int]) -> Iterator[Setting]:
        """A new trunk would allow every VLAN, so it is first given a list with only what it carries now."""
        lines, facts, context = self.interface(port), self.ports[port], f"interface {port}"
        now, allowed, native = self._switching(port), allowed_vlans(lines), switchport.native_vlan(lines)
        is_trunk = now == {"switched": True, "mode": "trunk"}
        unlisted = not is_trunk and allowed == ALL_VLANS
        kept = str(native) if facts.untagged == native else "none"
        mode = self.setting(
            "trunk",
            known(now | {"unlisted": unlisted}, CONFIG),
            {"switched": True, "mode": "trunk", "unlisted": False},
            lambda old, new: IOS_LIKE.block(context, *switchport.trunk_lines(old, new, kept)),
            port,
            describe=switchport.describe,
        )
        if not unlisted and (others := allowed - {native, *vlans}):
            reason = f"the trunk list of {port} also holds VLAN {format_ranges(others)}"
            mode.risk.needs["conflict"] = mode.undo.needs["conflict"] = reason
        listed = self.setting(
            "trunk-vlans",
            known([vlan for vlan in vlans if vlan in allowed and vlan != native and not unlisted], CONFIG),
            list(vlans),
            lambda old, new: IOS_LIKE.block(context, *switchport.allowed_lines(old, new)),
            port,
        )
        if native in vlans:
            mode.blocked = listed.blocked = f"VLAN {native} is the native VLAN of {port}, so it would leave untagged"
        elif now["mode"] not in ("access", "trunk"):
            mode.blocked = listed.blocked = f"{port} is in the mode {now['mode']}; change that yourself"
        yield from (mode, listed)

    def enabled(self, port: str) -> Iterator[Setting]:
        yield self._enabled("enabled", port, self.ports[port].enabled)

    def _enabled(self, name: str, interface: str, observed: Fact[bool]) -> Setting:
        def move(_old: bool, new: bool) -> list[Command]:
            return IOS_LIKE.block(f"interface {interface}", "no shutdown" if new else "shutdown")

        return self.setting(name, observed, True, move, interface)

    def gateway(self, network: Network) -> Iterable[Setting]:
        name, address = f"Vlan{network.vlan}", f"{network.gateway}/{network.subnet.prefixlen}"
        lines, exists = self.interface(name), f"interface {name}" in self.config

        def move(_old: bool, new: bool) -> list[Command]:
            return IOS_LIKE.block(f"interface {name}") if new else IOS_LIKE.block(None, f"no interface {name}")

        interface = self.setting(
            "vlan-interface", known(exists, CONFIG), True, move, name, undo=UndoRules(deletes_block=True)
        )
        if foreign := [line for line in lines if not re.fullmatch(r"(no )?shutdown|mtu \d+|ip address \S+", line)]:
            interface.undo.needs["conflict"] = f"someone has given {name} `{foreign[0]}`"
        yield interface
        if network.mtu != KEEP:
            yield self.least_mtu("gateway-mtu", name, network.mtu, self.default_mtu())
        yield self.valued(
            "gateway",
            name,
            "ip address",
            address,
            describe=lambda held: held or "none",
            accepts=lambda _first: address in self._addresses(name),
            risk=Risk(switch_ports=lambda old, _new: self.members(network.vlan) if old else ()),
        )
        shut = lines.flag("shutdown", self.vlan_interfaces_start_shut)
        enabled = self._enabled("gateway-enabled", name, known(not shut, CONFIG))
        if "shutdown" in lines:
            enabled.risk.needs["conflict"] = f"someone has shut {name} down"
        yield enabled

    def ecn_curves(self) -> Iterator[EcnCurve]:
        for low, low_unit, high, high_unit, chance in re.findall(_ECN, self.running_config.otherwise("")):
            least, most = int(low) * _UNITS.get(low_unit, 1), int(high) * _UNITS.get(high_unit, 1)
            yield EcnCurve(least, most, int(chance or 100))

    def saved(self) -> tuple[Fact[bool], Sequence[Command]]:
        if not self.running_config.known:
            return UNREAD, [SAVE]
        if re.search(r"(?i)no startup.config|startup-config \(No such file", self._startup.output[:300]):
            return known(False, str(self._startup.command)), [SAVE]
        return parsed(self._startup, lambda text: self.parse(text) == self.config), [SAVE]
