"""How a switch bridges and routes, given its configuration."""

import re
from abc import abstractmethod

from roce_tui.simulator.switches.cli.engine import CliSwitch
from roce_tui.simulator.switches.cli.section import Section
from roce_tui.simulator.switches.formats import numbers_in

ALLOWED = "switchport trunk allowed vlan"


class IosLikeSwitch(CliSwitch):
    ports_start_switched = True
    ports_start_shut = False
    svis_start_shut = False
    routed_ports_refuse_vlans = False
    saved_text = ""

    def __init__(self, name: str, port_count: int) -> None:
        super().__init__(name, port_count)
        self.running = Section(children={f"interface {port}": Section() for port in self.names.values()})
        self.save()

    def save(self) -> None:
        self.startup = self.running.copy()

    @abstractmethod
    def printed(self, config: Section, which: str) -> str:
        """`which` is running-config or startup-config."""

    def interface_named(self, spelled: str) -> str:
        """The full name of a port or a VLAN interface."""
        if match := re.fullmatch(r"([a-z]+) ?([\d/]+)", spelled.lower()):
            if "vlan".startswith(match[1]) and match[2].isdecimal() and 1 <= int(match[2]) <= 4094:
                return f"Vlan{int(match[2])}"
            if "ethernet".startswith(match[1]) and self.port_named(f"Ethernet{match[2]}"):
                return f"Ethernet{match[2]}"
        raise self.dialect.refusal()

    def interface(self, port: int) -> Section:
        return self.running.open(f"interface {self.names[port]}")

    def is_enabled(self, port: int) -> bool:
        return not self.interface(port).flag("shutdown", self.ports_start_shut)

    def is_switched(self, port: int) -> bool:
        return self.interface(port).flag("switchport", self.ports_start_switched)

    def has_vlan(self, vlan: int) -> bool:
        exists = vlan == 1 or f"vlan {vlan}" in self.running.children
        return exists and "state" not in self.running.peek(f"vlan {vlan}").values

    def vlan_of(self, port: int, tag: int | None) -> int | None:
        values = self.interface(port).values
        if values.get("switchport mode") == "trunk":
            vlan = tag or int(values.get("switchport trunk native vlan", 1))
            passes = ALLOWED not in values or vlan in numbers_in(values[ALLOWED])
        else:
            vlan, passes = int(values.get("switchport access vlan", 1)), tag is None
        return vlan if passes and self.is_switched(port) and self.has_vlan(vlan) else None

    def gateways(self) -> dict[int, tuple[str, int]]:
        return {
            vlan: (svi.values["ip address"], int(svi.values.get("mtu", 1500)))
            for header, svi in self.running.children.items()
            if header.startswith("interface Vlan") and self.has_vlan(vlan := int(header.removeprefix("interface Vlan")))
            if "ip address" in svi.values and not svi.flag("shutdown", self.svis_start_shut)
        }

    def snapshot(self) -> object:
        return {"running": self.running.copy(), "startup": self.startup.copy()}

    def configure(self, *lines: str) -> None:
        """As someone at the console would."""
        cli = self.cli()
        for line in ("configure terminal", *lines, "end"):
            cli.run(line)

    def furnish_vlans(self) -> None:
        """The VLAN part of `furnish`."""
        self.configure("vlan 20", "name storage", "interface Vlan20", "ip address 172.20.0.1/24", "no shutdown")
        trunk, access = ("switchport mode trunk", f"{ALLOWED} 20"), ("switchport access vlan 20",)
        for port, lines in ((3, trunk), (20, access), (21, access)):
            self.configure(f"interface {self.names[port]}", "switchport", *lines, "no shutdown")
