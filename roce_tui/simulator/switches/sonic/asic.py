"""ASIC_DB: the QoS objects and PFC masks that the chip has taken, as syncd writes them down."""

from __future__ import annotations

import json
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from roce_tui.simulator.switches.sonic.factory import Entries

if TYPE_CHECKING:
    from roce_tui.simulator.switches.sonic.switch import SonicSwitch

_PREFIX = "ASIC_STATE:SAI_OBJECT_TYPE_"
_MAPS = {  # the type, and the parameters that its keys and values are written in
    "DSCP_TO_TC_MAP": ("DSCP_TO_TC", "dscp", "tc"),
    "TC_TO_QUEUE_MAP": ("TC_TO_QUEUE", "tc", "qidx"),
    "TC_TO_PRIORITY_GROUP_MAP": ("TC_TO_PRIORITY_GROUP", "tc", "pg"),
    "MAP_PFC_PRIORITY_TO_QUEUE": ("PFC_PRIORITY_TO_QUEUE", "prio", "qidx"),
    "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP": ("PFC_PRIORITY_TO_PRIORITY_GROUP", "prio", "pg"),
}
_BLANK = {"color": "SAI_PACKET_COLOR_GREEN", "dot1p": 0, "dscp": 0, "pg": 0, "prio": 0, "qidx": 0, "tc": 0}


def port_id(number: int) -> str:
    return f"oid:0x1{number:012x}"


def asic_entries(switch: SonicSwitch, pattern: str) -> Entries:
    """At least those that match."""
    entries = _ports(switch) if fnmatchcase(f"{_PREFIX}PORT:{port_id(1)}", pattern) else {}
    for position, key in enumerate(switch.db):
        table = key.partition("|")[0]
        kind = "QOS_MAP" if table in _MAPS else {"WRED_PROFILE": "WRED", "SCHEDULER": "SCHEDULER"}.get(table)
        name = f"{_PREFIX}{kind}:oid:0x14{position:012x}"
        if kind and fnmatchcase(name, pattern) and (fields := switch.taken(key)):
            entries[name] = _attributes(table, fields)
    return entries


def _ports(switch: SonicSwitch) -> Entries:
    entries = {}
    for number in switch.names:
        row = {"SAI_PORT_ATTR_ADMIN_STATE": str(switch.is_enabled(number)).lower()}
        if mask := sum(1 << priority for priority in switch.pfc_enabled(number)):
            row["SAI_PORT_ATTR_PRIORITY_FLOW_CONTROL"] = str(mask)
        entries[f"{_PREFIX}PORT:{port_id(number)}"] = row
    return entries


def _attributes(table: str, fields: dict[str, str]) -> dict[str, str]:
    if table == "WRED_PROFILE":
        return {f"SAI_WRED_ATTR_{name.upper()}": value for name, value in fields.items() if value.isdigit()}
    if table == "SCHEDULER":
        row = {"SAI_SCHEDULER_ATTR_SCHEDULING_TYPE": f"SAI_SCHEDULING_TYPE_{fields.get('type', 'WRR')}"}
        if "weight" in fields:
            row["SAI_SCHEDULER_ATTR_SCHEDULING_WEIGHT"] = fields["weight"]
        return row
    kind, source, target = _MAPS[table]
    pairs = [{"key": _BLANK | {source: int(a)}, "value": _BLANK | {target: int(b)}} for a, b in fields.items()]
    return {
        "SAI_QOS_MAP_ATTR_TYPE": f"SAI_QOS_MAP_TYPE_{kind}",
        "SAI_QOS_MAP_ATTR_MAP_TO_VALUE_LIST": json.dumps({"count": len(pairs), "list": pairs}, separators=(",", ":")),
    }
