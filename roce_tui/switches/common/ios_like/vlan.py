"""VLANs, switchports and gateways."""

import re
from collections.abc import Iterable, Iterator, Sequence

from typing_extensions import Unpack

from roce_tui.i18n import _
from roce_tui.model.command import Command
from roce_tui.model.fact import Fact, known
from roce_tui.model.setting import Risk, Setting, SettingOptions, UndoRules
from roce_tui.profile.schema import Network
from roce_tui.profile.values import KEEP
from roce_tui.switches.common.ios_like import IOS_LIKE, switchport
from roce_tui.switches.common.ios_like.config import ALL_VLANS, ConfigBlock, allowed_vlans
from roce_tui.switches.common.ios_like.facts import CONFIG, IosF
from roce_tui.switches.common.vlan import VlanPlanner
from roce_tui.text.number_ranges import format_ranges


class IosLikeVlans(VlanPlanner[IosF]):
    def valued(
        self, name: str, interface: str, keyword: str, wanted: str | None, **details: Unpack[SettingOptions]
    ) -> Setting:
        """One line of an interface, by what follows its keyword. None is for no such line."""

        def move(_old: str | None, new: str | None) -> list[Command]:
            return IOS_LIKE.block(f"interface {interface}", f"no {keyword}" if new is None else f"{keyword} {new}")

        details.setdefault("describe", lambda value: "default" if value is None else value)
        observed = known(self.facts.interface(interface).value(keyword), CONFIG)
        return self.setting(name, observed, wanted, move, interface, **details)

    def least_mtu(self, name: str, interface: str, least: int, default: int, keyword: str = "mtu") -> Setting:
        return self.valued(name, interface, keyword, str(least), accepts=lambda mtu: int(mtu or default) >= least)

    def vlan(self, vlan: int) -> Iterator[Setting]:
        lines = self.facts.vlans.get(vlan)
        state = None
        if lines is not None:
            state = "suspended" if "state suspend" in lines or "shutdown" in lines else "active"

        def move(_old: str | None, new: str | None) -> list[Command]:
            return IOS_LIKE.block(f"vlan {vlan}") if new else IOS_LIKE.block(None, f"no vlan {vlan}")

        setting = self.setting(
            "vlan", known(state, CONFIG), "active", move, f"vlan {vlan}", undo=UndoRules(deletes_block=True)
        )
        if state == "suspended":
            setting.blocked = _("someone has suspended VLAN {vlan}; activate it yourself, or choose another", vlan=vlan)
        if lines and lines.lines:
            setting.undo.needs["conflict"] = _(
                "someone has given VLAN {vlan} `{lines}`", vlan=vlan, lines=next(iter(lines))
            )
        yield setting

    def users_of(self, vlan: int) -> list[str]:
        """Port-channels too. A list of most VLANs does not single out any."""

        def names_it(lines: ConfigBlock) -> bool:
            allowed = allowed_vlans(lines)
            untagged = (switchport.access_vlan(lines), switchport.native_vlan(lines))
            return vlan in untagged or (vlan in allowed and len(allowed) < len(ALL_VLANS) / 2)

        return [name for name in self.facts.config.values("interface") if names_it(self.facts.interface(name))]

    def access(self, port: str, vlan: int) -> Iterator[Setting]:
        now = self.facts.switching(port) | {"vlan": switchport.access_vlan(self.facts.interface(port))}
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
        lines, facts, context = self.facts.interface(port), self.ports[port], f"interface {port}"
        now, allowed, native = self.facts.switching(port), allowed_vlans(lines), switchport.native_vlan(lines)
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
            reason = _("the trunk list of {port} also holds VLAN {others}", port=port, others=format_ranges(others))
            mode.risk.needs["conflict"] = mode.undo.needs["conflict"] = reason
        listed = self.setting(
            "trunk-vlans",
            known([vlan for vlan in vlans if vlan in allowed and vlan != native and not unlisted], CONFIG),
            list(vlans),
            lambda old, new: IOS_LIKE.block(context, *switchport.allowed_lines(old, new)),
            port,
        )
        if native in vlans:
            mode.blocked = listed.blocked = _(
                "VLAN {native} is the native VLAN of {port}, so it would leave untagged", native=native, port=port
            )
        elif now["mode"] not in ("access", "trunk"):
            mode.blocked = listed.blocked = _(
                "{port} is in the mode {now}; change that yourself", port=port, now=now["mode"]
            )
        yield from (mode, listed)

    def enabled(self, port: str) -> Iterator[Setting]:
        yield self._enabled("enabled", port, self.ports[port].enabled)

    def _enabled(self, name: str, interface: str, observed: Fact[bool]) -> Setting:
        def move(_old: bool, new: bool) -> list[Command]:
            return IOS_LIKE.block(f"interface {interface}", "no shutdown" if new else "shutdown")

        return self.setting(name, observed, True, move, interface)

    def gateway(self, network: Network) -> Iterable[Setting]:
        name, address = f"Vlan{network.vlan}", f"{network.gateway}/{network.subnet.prefixlen}"
        lines, exists = self.facts.interface(name), f"interface {name}" in self.facts.config

        def move(_old: bool, new: bool) -> list[Command]:
            return IOS_LIKE.block(f"interface {name}") if new else IOS_LIKE.block(None, f"no interface {name}")

        interface = self.setting(
            "vlan-interface", known(exists, CONFIG), True, move, name, undo=UndoRules(deletes_block=True)
        )
        if foreign := [line for line in lines if not re.fullmatch(r"(no )?shutdown|mtu \d+|ip address \S+", line)]:
            interface.undo.needs["conflict"] = _("someone has given {name} `{foreign}`", name=name, foreign=foreign[0])
        yield interface
        if network.mtu != KEEP:
            yield self.least_mtu("gateway-mtu", name, network.mtu, self.facts.default_mtu())
        yield self.valued(
            "gateway",
            name,
            "ip address",
            address,
            describe=lambda held: held or "none",
            accepts=lambda _first: address in self.facts.addresses(name),
            risk=Risk(switch_ports=lambda old, _new: self.members(network.vlan) if old else ()),
        )
        shut = lines.flag("shutdown", self.facts.vlan_interfaces_start_shut)
        enabled = self._enabled("gateway-enabled", name, known(not shut, CONFIG))
        if "shutdown" in lines:
            enabled.risk.needs["conflict"] = _("someone has shut {name} down", name=name)
        yield enabled
