"""Values that a switch's configuration mentions. Only its driver's plan can say whether a port has one of them."""

import json
import re
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network

from roce_tui.switches.base import SwitchState
from roce_tui.switches.common.l2 import StandardSwitch
from roce_tui.switches.cumulus.driver import CumulusDriver
from roce_tui.switches.cumulus.policies import ECN, PortProfiles
from roce_tui.switches.inspur.qos import _UNIT_BYTES

Curve = tuple[int, int, int]  # least and most bytes, and the probability
_UNITS = {"bytes": 1, "kbytes": 1000, "mbytes": 1_000_000}
_IOS_LIKE = r"minimum-threshold (\d+) (\w?bytes) maximum-threshold (\d+) (\w?bytes)(?: \S+-probability (\d+))?"


def ecn_curves(switch: SwitchState) -> Iterator[Curve]:
    text = switch.running_config.otherwise("")
    for low, low_unit, high, high_unit, chance in re.findall(_IOS_LIKE, text):
        yield int(low) * _UNITS.get(low_unit, 1), int(high) * _UNITS.get(high_unit, 1), int(chance or 100)
    for entry in re.findall(r"(?m)^WRED_PROFILE\|\S+ (\{.*\})$", text):
        fields = json.loads(entry)
        yield from _curve(*(fields.get(f"green_{f}") for f in ("min_threshold", "max_threshold", "drop_probability")))
    for body in re.split(r"(?m)^\s*qos queue-profile ", text)[1:]:
        green = dict(reversed(re.findall(r"green (\S+) (\d+)", body)))
        for least, most, chance in _curve(*map(green.get, ("min-threshold", "max-threshold", "probability"))):
            unit = _UNIT_BYTES[switch.spec.threshold_unit]
            yield least * unit, most * unit, chance
    if isinstance(switch, CumulusDriver):
        for leaves in (PortProfiles(switch.config, switch.reading.mode).in_force(port, ECN) for port in switch.ports):
            for queue in range(8):
                names = ("min-threshold", "max-threshold", "probability")
                yield from _curve(*(leaves.get(f"traffic-class {queue} {name}") for name in names))


def _curve(least: str | None, most: str | None, chance: str | None) -> Iterator[Curve]:
    if least and most and chance and f"{least}{most}{chance}".isdecimal():
        yield int(least), int(most), int(chance)


def access_vlan(switch: SwitchState, port: str) -> int | None:
    if port in switch.ports:
        return switch.ports[port].untagged
    block = rf"(?m)^interface ethernet {re.escape(port)}\s*\n(?:[ \t].*\n)*?[ \t]+switchport access vlan (\d+)"
    found = re.search(block, switch.running_config.otherwise(""))
    return int(found[1]) if found else None


def addresses_in(switch: SwitchState, subnet: IPv4Network) -> list[IPv4Address]:
    """Those that its VLAN interfaces may have."""
    text = switch.running_config.otherwise("")
    if isinstance(switch, StandardSwitch):
        text = " ".join(held for addresses in switch.vlan_addresses.values() for held in addresses)
    octet = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
    found = map(IPv4Address, re.findall(rf"\b({octet}(?:\.{octet}){{3}})/{subnet.prefixlen}\b", text))
    return [address for address in dict.fromkeys(found) if address in subnet]
