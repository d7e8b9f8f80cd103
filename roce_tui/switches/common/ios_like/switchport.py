"""The `switchport` lines that take a port from any way of carrying VLANs to any other."""

from typing import Any

from roce_tui.switches.common.ios_like.config import ConfigBlock
from roce_tui.text.number_ranges import format_ranges

Switchport = dict[str, Any]  # switched and mode; with vlan for an access port, or unlisted for a trunk
_ALLOWED = "switchport trunk allowed vlan"


def access_vlan(interface: ConfigBlock) -> int:
    return int(interface.value("switchport access vlan") or 1)


def native_vlan(interface: ConfigBlock) -> int | None:
    """None where every VLAN is tagged."""
    values = interface.values("switchport trunk native vlan")
    return None if "tag" in values else int(next(iter(values), 1))


def describe(value: Switchport) -> str:
    if not value["switched"]:
        return "routed"
    return f"access, VLAN {value['vlan']}" if value["mode"] == "access" and "vlan" in value else str(value["mode"])


def access_lines(old: Switchport, new: Switchport) -> list[str]:
    lines = []
    if old["vlan"] != new["vlan"]:
        lines.append("no switchport access vlan" if new["vlan"] == 1 else f"switchport access vlan {new['vlan']}")
    return _while_switched(old, new, lines + _mode_lines(old, new))


def trunk_lines(old: Switchport, new: Switchport, first_list: str) -> list[str]:
    """The port is never a trunk while it has no list."""
    lines = _mode_lines(old, new)
    if old["unlisted"] and not new["unlisted"]:
        lines.insert(0, f"{_ALLOWED} {first_list}")
    elif new["unlisted"] and not old["unlisted"]:
        lines.append(f"no {_ALLOWED}")
    return _while_switched(old, new, lines)


def allowed_lines(old: list[int], new: list[int]) -> list[str]:
    changes = {"add": set(new) - set(old), "remove": set(old) - set(new)}
    return [f"{_ALLOWED} {verb} {format_ranges(vlans)}" for verb, vlans in changes.items() if vlans]


def _mode_lines(old: Switchport, new: Switchport) -> list[str]:
    return [f"switchport mode {new['mode']}"] if old["mode"] != new["mode"] else []


def _while_switched(old: Switchport, new: Switchport, lines: list[str]) -> list[str]:
    """NX-OS takes these lines only on a switched port."""
    if not old["switched"]:
        lines = ["switchport", *lines]
    return lines if new["switched"] else [*lines, "no switchport"]
