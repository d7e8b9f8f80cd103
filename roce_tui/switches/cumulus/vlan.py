"""VLANs on the default bridge, the ports in them, and their gateways."""

from collections.abc import Iterator, Sequence
from typing import Any

from roce_tui.i18n import _
from roce_tui.model.command import Command
from roce_tui.model.fact import known
from roce_tui.model.setting import Setting, UndoRules
from roce_tui.profile.schema import Network
from roce_tui.profile.values import KEEP
from roce_tui.switches.common.vlan import VlanPlanner
from roce_tui.switches.cumulus import nvue
from roce_tui.switches.cumulus.config import BRIDGE, expand, nv_set, nv_unset
from roce_tui.switches.cumulus.facts import CumulusFacts
from roce_tui.switches.cumulus.nvue import in_effect
from roce_tui.switches.wanted_config import SwitchConfig
from roce_tui.text.number_ranges import format_ranges

MTU = 9216  # the default, and the largest
RESERVED = range(3725, 4000)
Membership = dict[str, Any] | None  # outside the bridge, {"access": 100}, {"tagged": [100]} or {"tagged": "all"}


class CumulusVlans(VlanPlanner[CumulusFacts]):
    def settings(self, desired: SwitchConfig) -> list[Setting]:
        bridge = nvue.presence(self.switch, "bridge", BRIDGE, "vlan-aware")
        if members := self._members():
            bridge.undo.impossible_reason = _("{members} is still in {bridge}", members=members[0], bridge=BRIDGE[-1])
        first = [bridge if desired.vlans else None, *(nvue.listed(self.switch, port) for port in desired.cabled)]
        settings = [*self.switch.guarded(filter(None, first)), *super().settings(desired)]
        others = [name for name in members if name not in desired.cabled]
        for setting in (setting for setting in settings if setting.name == "vlan"):
            self._mind_others(setting, others)
        return settings

    def _members(self) -> list[str]:
        return [
            name for name in self.facts.config.keys("interface") if self.facts.config.has("interface", name, *BRIDGE)
        ]

    def _mind_others(self, vlan: Setting, others: list[str]) -> None:
        if heirs := [name for name in others if self._membership(name, ()) == {"tagged": "all"}]:
            reason = _(
                "ports with no VLAN list of their own carry every VLAN of the bridge: {heirs}",
                heirs=", ".join(heirs[:8]),
            )
            vlan.risk.needs["switch-wide"] = vlan.undo.needs["switch-wide"] = reason
        for name in others:
            if any(self.facts.config.has("interface", name, *BRIDGE, way, vlan.subject) for way in ("vlan", "access")):
                vlan.undo.needs.setdefault("conflict", f"{name} is also in VLAN {vlan.subject}")

    def vlan(self, vlan: int) -> Iterator[Setting]:
        path = (*BRIDGE, "vlan", str(vlan))
        # A bridge with no list has VLAN 1.
        exists = self.facts.config.has(*path) or (vlan == 1 and not self.facts.config.keys(*path[:-1]))
        setting = self.setting(
            "vlan", known(exists), True, lambda _old, new: [(nv_set if new else nv_unset)(*path)], subject=str(vlan)
        )
        setting.describe = lambda present: str(vlan) if present else "none"
        setting.undo.deletes_block, setting.undo.dependents = True, self.facts.config.lines(*path)
        if vlan in RESERVED and not self.facts.config.search("system global reserved vlan internal range"):
            setting.blocked = _("Cumulus Linux reserves VLANs {reserved}", reserved=format_ranges(RESERVED))
        yield setting

    def access(self, port: str, vlan: int) -> Iterator[Setting]:
        native = self.ports[port].untagged == vlan
        setting = self._member("access-vlan", port, {"access": vlan}, ())
        yield in_effect(setting, lambda _value: native, self._is_bridged(port))

    def trunk(self, port: str, vlans: Sequence[int]) -> Iterator[Setting]:
        setting = self._member("trunk-vlans", port, {"tagged": list(vlans)}, vlans)
        native = self.ports[port].untagged
        is_native = native in vlans and "access" not in (setting.observed.value or {})
        # A list on a port that has none would cut it off from the bridge's other VLANs.
        in_effect(
            setting, lambda now: not is_native and now in (setting.wanted, {"tagged": "all"}), self._is_bridged(port)
        )
        if is_native:
            setting.blocked = _(
                "VLAN {native} leaves {port} untagged, but the profile has it tagged", native=native, port=port
            )
        yield setting

    def _is_bridged(self, port: str) -> bool:
        return self.facts.links[port].master == BRIDGE[-1]

    def _membership(self, port: str, ours: Sequence[int]) -> Membership:
        path = ("interface", port, *BRIDGE)
        if not self.facts.config.has(*path):
            return None
        if access := self.facts.config.numbers(*path, "access"):
            return {"access": access.pop()}
        listed = self.facts.config.numbers(*path, "vlan")
        return {"tagged": [vlan for vlan in ours if vlan in listed] if listed else "all"}

    def _member(self, name: str, port: str, wanted: Membership, ours: Sequence[int]) -> Setting:
        path = ("interface", port, *BRIDGE)
        theirs = self.facts.config.numbers(*path, "vlan") - set(ours)

        def listed(value: Membership) -> set[int]:
            tagged = (value or {}).get("tagged", "all")
            return set() if tagged == "all" else set(tagged)

        def move(old: Membership, new: Membership) -> list[Command]:
            if new is None and not theirs:
                return [nv_unset(*path[:3])]
            if new and "access" in new:
                return [*([nv_unset(*path, "vlan")] if listed(old) else []), nv_set(*path, "access", new["access"])]
            added, removed = listed(new) - listed(old), listed(old) - listed(new)
            if new == {"tagged": []} and not theirs:  # an emptied list would let every VLAN in
                added = {self.ports[port].untagged or 1}
            lines = [nv_unset(*path, "access")] if old and "access" in old else []
            if added:
                lines.append(nv_set(*path, "vlan", format_ranges(added)))
            lines += [nv_unset(*path, "vlan", vlan) for vlan in sorted(removed)]
            return lines or [nv_set(*path)]

        setting = self.setting(name, known(self._membership(port, ours)), wanted, move, port, describe=_describe)
        setting.blocked = self._other_use(port)
        return setting

    def _other_use(self, port: str) -> str:
        own = ("interface", port)
        if (bridge := self.facts.config.value(*own, *BRIDGE[:2])) not in (None, BRIDGE[-1]):
            return _(
                "{port} is in the bridge {bridge}, and only {other_bridge} is supported",
                port=port,
                bridge=bridge,
                other_bridge=BRIDGE[-1],
            )
        if any(port in expand(names) for names in self.facts.config.search(r"vrf \S+ router bgp neighbor (\S+)")):
            return _("{port} has an unnumbered BGP session, which a VLAN would end", port=port)
        if (vrf := self.facts.config.value(*own, "ip", "vrf") or self.facts.config.value(*own, "vrf")) not in (
            None,
            "default",
        ):
            return _("{port} is a routed port of the VRF {vrf}", port=port, vrf=vrf)
        if not bridge and (master := self.facts.links[port].master):
            return _("{port} has been put in {master} without NVUE", port=port, master=master)
        return ""

    def mtu(self, port: str, least: int) -> Iterator[Setting]:
        setting = nvue.attribute(self.switch, "mtu", port, ("link", "mtu"), str(MTU))
        link = self.facts.links.get(port) if self.facts.config.has("interface", port) else None
        in_effect(setting, lambda size: int(size or MTU) >= least, not link or link.mtu >= least)
        if least > MTU:
            setting.blocked = _("the largest MTU of Cumulus Linux is {mtu}", mtu=MTU)
        yield setting

    def speed(self, port: str, gbps: float) -> Iterator[Setting]:
        yield nvue.attribute(self.switch, "speed", port, ("link", "speed"), f"{gbps:g}G")

    def fec(self, port: str, mode: str) -> Iterator[Setting]:
        # A stated `auto` makes the link flap at every apply.
        wanted = None if mode == "auto" else mode
        yield nvue.attribute(
            self.switch, "fec", port, ("link", "fec"), wanted, accepts=lambda now: (now or "auto") == mode
        )

    def enabled(self, port: str) -> Iterator[Setting]:
        link = self.facts.links.get(port) if self.facts.config.has("interface", port) else None
        setting = nvue.attribute(self.switch, "enabled", port, ("link", "state"), "up")
        yield in_effect(setting, lambda state: state != "down", not link or link.up)

    def gateway(self, network: Network) -> Iterator[Setting]:
        vlan, address = int(network.vlan), f"{network.gateway}/{network.subnet.prefixlen}"
        name = self.facts.vlan_interfaces().get(vlan, f"vlan{vlan}")
        path, family = ("interface", name), "ipv4" if self.facts.renamed else "ip"
        entry = (*path, family, "address", address)

        def move(old: dict[str, str | None] | None, new: dict[str, str | None] | None) -> list[Command]:
            if new is None:
                return [nv_unset(*path)]
            made = [nv_set(*path, "type", "svi"), nv_set(*path, "vlan", vlan)] if old is None else []
            if new["address"]:
                return [*made, nv_set(*entry)]
            return [nv_unset(*entry)] if old else made

        shared = self.facts.config.has(*path, family, "vrr", "address", address)  # with a redundant peer
        held = address if shared or self.facts.config.has(*entry) else None
        now = {"address": held} if self.facts.config.has(*path) else None
        setting = self.setting(
            "gateway", known(now), {"address": address}, move, subject=name, undo=UndoRules(deletes_block=True)
        )
        setting.describe = lambda value: (value or {}).get("address") or "none"
        ours = ("type ", "vlan ", "base-interface ", "link mtu ", "link state ", " ".join(entry[2:]))
        setting.undo.dependents = [line for line in self.facts.config.lines(*path) if not line.startswith(ours)]
        in_effect(setting, lambda value: value == setting.wanted, shared or address in self.facts.addresses(name))
        if name in self.facts.links and self.facts.links[name].parent != BRIDGE[-1]:
            setting.accepts, setting.blocked = lambda _value: False, f"{name} is not an interface of {BRIDGE[-1]}"
        yield setting
        if network.mtu != KEEP:
            yield from self.mtu(name, network.mtu)
        yield from self.enabled(name)


def _describe(value: Membership) -> str:
    if value is None:
        return "not bridged"
    if "access" in value:
        return f"access {value['access']}"
    return "every VLAN" if value["tagged"] == "all" else f"tagged {format_ranges(value['tagged']) or 'others only'}"
