"""The ways in which people write a switch port."""

import re


def port_number(name: str) -> int | None:
    """A port's number on a switch with one slot, however it is spelled: 5, Ethernet5, Eth1/5 or 1:5."""
    match = re.fullmatch(r"(?i)(?:e|et|eth|ethernet)?\s*(?:1[/:])?([0-9]{1,3})", name.strip())
    return int(match[1]) if match else None
