"""VLANs and ports. These go through `config`, which checks them; only its gaps are written to the database."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from roce_tui.findings.catalog.addressing import SharedSubnet
from roce_tui.findings.finding import Finding
from roce_tui.i18n import _
from roce_tui.model.command import Command
from roce_tui.model.fact import known
from roce_tui.model.setting import Setting, UndoRules
from roce_tui.profile.schema import Network
from roce_tui.switches.common.driver import StandardSwitch
from roce_tui.switches.common.vlan import VlanPlanner
from roce_tui.switches.sonic.addresses import overlapping, overlaps, removal, routed_entries
from roce_tui.switches.sonic.database import config, numbers, put, put_field, remove
from roce_tui.switches.sonic.facts import FEC_NAMES, SonicFacts, memberships
from roce_tui.switches.wanted_config import SwitchConfig

DEFAULT_MTU, LARGEST_MTU = 9100, 9216


class SonicVlans(VlanPlanner[SonicFacts]):
    def __init__(self, switch: StandardSwitch[SonicFacts]) -> None:
        super().__init__(switch)
        self.db = switch.facts.db

    def settings(self, desired: SwitchConfig) -> list[Setting]:
        """The rest is planned for the switch as it will be once its factory addresses have gone."""
        removals = list(self.facts.factory_addresses.settings(self.switch, desired))
        freed = {setting.port for setting in removals if setting.managed}
        after = copy(self)
        kept = {key: row for key, row in self.db.table("INTERFACE").items() if key.partition("|")[0] not in freed}
        after.db = self.db.replacing({"INTERFACE": kept})
        after.ports = {name: replace(port, addresses=()) for name, port in self.ports.items()}  # `_routes` names them
        return [*self.switch.guarded(removals), *VlanPlanner.settings(after, desired)]

    def findings(self, desired: SwitchConfig) -> list[Finding]:
        findings = []
        for network in (net for net in desired.gateways if self.facts.vlan_addresses.get(int(net.vlan))):
            if held := list(overlapping(self.db, network)):
                evidence, name = map(" ".join, held[:8]), self.switch.spec.name
                findings.append(
                    SharedSubnet.on_switch.at(name, None, *evidence, subnet=network.subnet, command=removal(*held[0]))
                )
        return findings

    def vlan(self, vlan: int) -> Iterator[Setting]:
        def move(_old: bool | None, new: bool | None) -> Sequence[Command]:
            return [config("vlan", "add" if new else "del", vlan)]

        exists = known(f"Vlan{vlan}" in self.db.table("VLAN"))
        blocked = "SONiC does not offer VLAN 1; choose another" if vlan == 1 else ""
        yield self.setting(
            f"VLAN {vlan}",
            exists,
            True,
            move,
            subject=f"Vlan{vlan}",
            undo=UndoRules(deletes_block=True),
            blocked=blocked,
        )

    def access(self, port: str, vlan: int) -> Iterator[Setting]:
        def move(old: int | None, new: int | None) -> Sequence[Command]:
            leave = [config("vlan", "member", "del", old, port)] if old else []
            return leave + ([config("vlan", "member", "add", "-u", new, port)] if new else [])

        yield from self._mode(port, "access")
        untagged = known(self.ports[port].untagged)
        yield self.setting("access VLAN", untagged, vlan, move, port, blocked=self._routes(port))

    def trunk(self, port: str, vlans: Sequence[int]) -> Iterator[Setting]:
        yield from self._mode(port, "trunk")
        yield from (self._tagged(port, vlan) for vlan in vlans)

    def _tagged(self, port: str, vlan: int) -> Setting:
        def move(old: str | None, new: str | None) -> Sequence[Command]:
            join = config("vlan", "member", "add", *(["-u"] if new == "untagged" else []), vlan, port)
            leave = [config("vlan", "member", "del", vlan, port)] if old else []
            return [*leave, join] if new else leave

        tagging = memberships(self.db, port).get(vlan)
        setting = self.setting(f"trunk VLAN {vlan}", known(tagging), "tagged", move, port, blocked=self._routes(port))
        if tagging == "untagged" and not self.is_own_access(self.ports[port]):
            setting.risk.needs["conflict"] = _("{port} carries VLAN {vlan} untagged", port=port, vlan=vlan)
        return setting

    def _mode(self, port: str, wanted: str) -> Iterator[Setting]:
        """A port without this field takes any membership, and is left without it."""

        def move(_old: str, new: str) -> Sequence[Command]:
            return [config("switchport", "mode", new, port)]

        if mode := self.db.entry("PORT", port).get("mode"):
            setting = self.setting("switchport mode", known(mode), wanted, move, port, blocked=self._routes(port))
            setting.accepts = lambda held: held in (wanted, "trunk")
            yield setting

    def _routes(self, port: str) -> str:
        if not (keys := routed_entries(self.db, port)):
            return ""
        if addressed := [key.split("|", 1) for key in keys if "|" in key]:
            name, address = addressed[0]
            cause = _(
                "{port} has the address {address}, and a router interface cannot join a VLAN",
                port=port,
                address=address,
            )
            return _(
                "{cause}; if the address is not needed, run {command}", cause=cause, command=removal(name, address)
            )
        if keys[0] != port:
            fix = f"config subinterface del {keys[0]}"
        elif "vrf_name" in self.db.entry("INTERFACE", port):
            fix = f"config interface vrf unbind {port}"
        else:
            fix = f"sonic-db-cli CONFIG_DB DEL 'INTERFACE|{port}'"
        return _(
            "{port} is a router interface, which cannot join a VLAN; if that is not needed, run `sudo {fix}`",
            port=port,
            fix=fix,
        )

    def mtu(self, port: str, least: int) -> Iterator[Setting]:
        def move(_old: int | None, new: int | None) -> Sequence[Command]:
            return [config("interface", "mtu", port, new or DEFAULT_MTU), *_unset(f"PORT|{port}", "mtu", new)]

        yield _at_least(self.setting("MTU", known(self._mtu("PORT", port)), least, move, port))

    def _mtu(self, table: str, key: str) -> int | None:
        return next(iter(numbers(self.db.entry(table, key).get("mtu"))), None)

    def speed(self, port: str, gbps: float) -> Iterator[Setting]:
        def move(old: dict[str, Any], new: dict[str, Any]) -> Sequence[Command]:
            commands = []
            if new["speed"] != old["speed"]:
                if new["speed"]:
                    commands.append(config("interface", "speed", port, new["speed"]))
                commands += _unset(f"PORT|{port}", "speed", new["speed"])
            if new["autoneg"] != old["autoneg"]:
                commands.append(config("interface", "autoneg", port, "enabled" if negotiates(new) else "disabled"))
                commands += _unset(f"PORT|{port}", "autoneg", new["autoneg"])
            return commands

        def negotiates(value: dict[str, Any]) -> bool:
            return value["autoneg"] in ("on", "1")

        held = {field: self.db.entry("PORT", port).get(field) for field in ("speed", "autoneg")}
        wanted = {"speed": str(round(gbps * 1000)), "autoneg": "off" if negotiates(held) else held["autoneg"]}
        setting = self.setting("speed", known(held), wanted, move, port)
        setting.describe = lambda value: "negotiated" if negotiates(value) else f"{value['speed']} Mb/s"
        yield setting

    def fec(self, port: str, mode: str) -> Iterator[Setting]:
        def move(_old: str | None, new: str | None) -> Sequence[Command]:
            return [config("interface", "fec", port, new)] if new else [remove(f"PORT|{port}", "fec")]

        held, names = self.db.entry("PORT", port).get("fec"), {ours: its for its, ours in FEC_NAMES.items()}
        setting = self.setting("FEC", known(held), names[mode], move, port)
        setting.describe = lambda name: FEC_NAMES.get(name, name or "the platform's default")
        if held is None:
            setting.risk.needs["irreversible"] = _(
                "{port} has no FEC configured; an undo takes effect at the next restart", port=port
            )
        yield setting

    def enabled(self, port: str) -> Iterator[Setting]:
        def move(_old: str | None, new: str | None) -> Sequence[Command]:
            verb = "startup" if new == "up" else "shutdown"
            return [config("interface", verb, port), *_unset(f"PORT|{port}", "admin_status", new)]

        status = known(self.db.entry("PORT", port).get("admin_status"))
        yield self.setting("admin status", status, "up", move, port, describe=lambda held: held or "down")

    def gateway(self, network: Network) -> Iterator[Setting]:
        name, address = f"Vlan{network.vlan}", f"{network.gateway}/{network.subnet.prefixlen}"
        key = f"VLAN|{name}"

        def move_address(_old: str | None, new: str | None) -> Sequence[Command]:
            return [config("interface", "ip", "add" if new else "remove", name, address)]

        def move_mtu(_old: int | None, new: int | None) -> Sequence[Command]:
            return [put(key, {"mtu": str(new or DEFAULT_MTU)}), *_unset(key, "mtu", new)]

        def move_status(_old: str | None, new: str | None) -> Sequence[Command]:
            return [put_field(key, "admin_status", new)]

        held = address if address in self.facts.vlan_addresses.get(int(network.vlan), []) else None
        gateway = self.setting("gateway", known(held), address, move_address, subject=name)
        gateway.risk.switch_ports = lambda old, _new: self.members(network.vlan) if old else ()
        gateway.blocked = self._overlap(network)
        yield gateway
        if isinstance(network.mtu, int):
            mtu = known(self._mtu("VLAN", name))
            yield _at_least(self.setting("gateway MTU", mtu, network.mtu, move_mtu, subject=name))
        status = known(self.db.entry("VLAN", name).get("admin_status"))
        yield self.setting("gateway status", status, "up", move_status, subject=name, accepts=lambda v: v != "down")

    def _overlap(self, network: Network) -> str:
        """SONiC takes overlapping subnets, and then sends a host's packets out of the wrong port."""
        for name, address in overlapping(self.db, network):
            return _(
                "{subnet} overlaps {address} on {name}; choose another subnet, or run {command}",
                subnet=network.subnet,
                address=address,
                name=name,
                command=removal(name, address),
            )
        for address in self.facts.management_in_default_vrf:
            if overlaps(address, network):
                return _(
                    "{subnet} overlaps the management address {address}; choose another subnet",
                    subnet=network.subnet,
                    address=address,
                )
        return ""


def _unset(key: str, field: str, value: object) -> list[Command]:
    """The daemons ignore a field that goes away, so the default is set before this."""
    return [remove(key, field)] if value is None else []


def _at_least(mtu: Setting) -> Setting:
    mtu.accepts, mtu.describe = lambda held: (held or DEFAULT_MTU) >= mtu.wanted, lambda held: str(held or DEFAULT_MTU)
    if mtu.wanted > LARGEST_MTU:
        mtu.blocked = _("SONiC's largest MTU is {largest_mtu}", largest_mtu=LARGEST_MTU)
    return mtu
