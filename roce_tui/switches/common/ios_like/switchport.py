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
    vlan = "no switchport access vlan" if new["vlan"] == 1 else f"switchport access vlan {new['vlan']}"
    return _while_switched(old, new, [vlan] * (old["vlan"] != new["vlan"]) + _mode_lines(old, new))


def trunk_lines(old: Switchport, new: Switchport, first_list: str) -> list[str]:
    """The port is never a trunk while it has no list."""
    before = [f"{_ALLOWED} {first_list}"] * (old["unlisted"] and not new["unlisted"])
    after = [f"no {_ALLOWED}"] * (new["unlisted"] and not old["unlisted"])
    return _while_switched(old, new, before + _mode_lines(old, new) + after)


def allowed_lines(old: list[int], new: list[int]) -> list[str]:
    changes = {"add": set(new) - set(old), "remove": set(old) - set(new)}
    return [f"{_ALLOWED} {verb} {format_ranges(vlans)}" for verb, vlans in changes.items() if vlans]


def _mode_lines(old: Switchport, new: Switchport) -> list[str]:
    return [f"switchport mode {new['mode']}"] * (old["mode"] != new["mode"])


def _while_switched(old: Switchport, new: Switchport, lines: list[str]) -> list[str]:
    """NX-OS takes these lines only on a switched port."""
    return ["switchport"] * (not old["switched"]) + lines + ["no switchport"] * (not new["switched"])
