"""What an Inspur switch says about itself, from its tables where understood, else from its configuration."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from roce_tui.model.command import Reply, RunCommand, show
from roce_tui.model.fact import Fact, known, parsed
from roce_tui.profile.schema import Switch
from roce_tui.switches.inspur import parsers

T = TypeVar("T")
BINDING_KINDS = ("scheduler", "queue-profile", "buffer-profile ingress", "buffer-profile egress")


class InspurFacts:
    def __init__(self, switch: Switch, ask: RunCommand) -> None:
        self.spec = switch
        self.not_understood: list[Reply] = []

        def read(line: str, parse: Callable[[str], T]) -> Fact[T]:
            fact = parsed(reply := ask(show(line)), parse)
            if not fact.known:
                self.not_understood.append(reply)
            return fact

        self.running_config = parsed(ask(show("show running-config")), str)
        self.blocks = read("show running-config", parsers.parse_config)
        self._pfc_table = read("show interface priority-flow-control priority config", parsers.parse_pfc)
        self.binding_tables = {
            kind: read(f"show interface service-policy {kind}", parsers.parse_bindings) for kind in BINDING_KINDS
        }
        # For the engineer's eyes: the configuration holds the same, in a form that can be compared.
        self.buffer_listing = ask(show("show qos buffer-profile")).output
        self.startup_config = parsed(ask(show("show startup-config")), str) if switch.save_command else None

    def block(self, context: str) -> Fact[list[str] | None]:
        return self.blocks.map(lambda blocks: blocks.get(context))

    def from_port(self, port: int, parse: Callable[[list[str]], T]) -> Fact[T]:
        try:
            return self.block(f"interface ethernet {port}").map(lambda lines: parse(lines or []))
        except (ValueError, LookupError):
            return Fact("unread", None, self.blocks.source, f"the configuration of port {port} was not understood")

    def lists_pfc(self, port: int) -> bool:
        return port in self._pfc_table.otherwise({})

    def pfc(self, port: int) -> Fact[list[int]]:
        """The table may show less than the configuration asks for. Where it shows more, one of them is misread."""
        configured = self.from_port(port, parsers.configured_pfc)
        if not self.lists_pfc(port):
            return configured
        listed = self._pfc_table.map(lambda table: table[port])
        if configured.known and not set(listed.otherwise([])) <= set(configured.otherwise([])):
            return Fact("unread", None, listed.source, f"the PFC table and the configuration disagree on port {port}")
        return listed

    def bindings(self, port: int, kind: str) -> Fact[dict[int, str]]:
        table = self.binding_tables[kind]
        if table.known:
            return table.map(lambda ports: ports.get(port, {}))
        return self.from_port(port, lambda lines: parsers.configured_bindings(lines, kind))

    def marks_ecn(self, port: int, priority: int) -> Fact[bool]:
        bound = self.bindings(port, "queue-profile")
        if not bound.known or priority not in bound.otherwise({}):
            return bound.map(lambda _value: False)
        body = self.block(f"qos queue-profile {bound.otherwise({})[priority]}")
        if body.value is None:
            return Fact("unread", None, body.source, "the bound queue profile is not in the configuration")
        return known("ecn" in body.value and "no random-detect" not in body.value, body.source)

    def access(self, port: int) -> Fact[dict[str, Any]]:
        def parse(lines: list[str]) -> dict[str, Any]:
            def value(command: str, pattern: str) -> str | None:
                rest = [line.removeprefix(command) for line in lines if line.startswith(command)]
                return re.findall(f"^{pattern}$", rest[0])[0] if rest else None

            vlan = value("switchport access ", r"vlan (\d+)")
            is_stated = "switchport" in lines or "no switchport" in lines
            return {
                "switchport": "switchport" in lines if is_stated else None,
                "mode": value("switchport mode ", r"([\w-]+)"),
                "vlan": int(vlan) if vlan else None,
            }

        return self.from_port(port, parse)

    def management_ports(self, ports: Collection[int], address: str) -> set[int]:
        blocks = self.blocks.otherwise({})
        owners = [
            context
            for context, lines in blocks.items()
            if any(re.match(rf"ip address {re.escape(address)}\b", line) for line in lines)
        ]

        def carries(port: int) -> bool:
            access = self.access(port).otherwise({"mode": "trunk", "vlan": None})
            vlans = [owner for owner in owners if owner.startswith("interface vlan")]
            in_vlan = f"interface vlan {access['vlan'] or 1}" in vlans or access["mode"] not in (None, "access")
            return f"interface ethernet {port}" in owners or (bool(vlans) and in_vlan)

        return set(filter(carries, ports))
