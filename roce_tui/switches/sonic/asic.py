"""What the chip has taken. CONFIG_DB takes anything, and a refusal shows only in ASIC_DB or as a dead orchagent."""

import json
from contextlib import suppress

from roce_tui.i18n import _
from roce_tui.model.command import Command, RunCommand
from roce_tui.switches.sonic.database import Database, Fields, read_database

REFUSED = _("look for `SAI_STATUS` in /var/log/syslog, and change the profile's value or roll the run back")
SETTLE_SECONDS = 15  # for an entry to get from CONFIG_DB to the chip
_ORCHAGENT = Command(("pgrep", "-x", "orchagent"), accepts=(0, 1))
_KINDS = ("PORT", "QOS_MAP", "WRED", "SCHEDULER")
_MAPS = {  # SAI's name for each, and for its keys and values
    "DSCP_TO_TC_MAP": ("DSCP_TO_TC", "dscp", "tc"),
    "TC_TO_QUEUE_MAP": ("TC_TO_QUEUE", "tc", "qidx"),
    "TC_TO_PRIORITY_GROUP_MAP": ("TC_TO_PRIORITY_GROUP", "tc", "pg"),
    "MAP_PFC_PRIORITY_TO_QUEUE": ("PFC_PRIORITY_TO_QUEUE", "prio", "qidx"),
    "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP": ("PFC_PRIORITY_TO_PRIORITY_GROUP", "prio", "pg"),
}
_PFC = "SAI_PORT_ATTR_PRIORITY_FLOW_CONTROL"


class Asic:
    """It speaks only against a setting. Where ASIC_DB is not understood, it says nothing."""

    def __init__(self, db: Database | None = None, port_ids: Fields | None = None, stopped: bool = False) -> None:
        self._db, self._port_ids = db or Database({}), port_ids or {}
        self.stopped = stopped  # orchagent is not running

    def pfc(self, port: str) -> list[int] | None:
        row = self._db.entry("SAI_OBJECT_TYPE_PORT", self._port_ids.get(port))
        mask = row.get(f"{_PFC}_TX" if row.get(f"{_PFC}_MODE", "").endswith("SEPARATE") else _PFC, "0")
        return [priority for priority in range(8) if int(mask) >> priority & 1] if row and mask.isdecimal() else None

    def lacks(self, table: str, fields: Fields) -> bool:
        """Whether no object in the chip has this content. Objects have no names there."""
        if not self._objects("PORT"):
            return False
        if table in _MAPS:
            with suppress(ValueError, LookupError, TypeError):
                return fields not in self._maps(*_MAPS[table])
            return False
        if table == "WRED_PROFILE":
            kind = "WRED"
            wanted = {f"SAI_WRED_ATTR_{name.upper()}": v for name, v in fields.items() if name.startswith("green_")}
        else:
            kind = "SCHEDULER"
            wanted = {"SAI_SCHEDULER_ATTR_SCHEDULING_TYPE": f"SAI_SCHEDULING_TYPE_{fields.get('type')}"}
            if "weight" in fields:
                wanted["SAI_SCHEDULER_ATTR_SCHEDULING_WEIGHT"] = fields["weight"]
        return not any(wanted.items() <= row.items() for row in self._objects(kind))

    def _objects(self, kind: str) -> list[Fields]:
        return list(self._db.table(f"SAI_OBJECT_TYPE_{kind}").values())

    def _maps(self, kind: str, source: str, target: str) -> list[Fields]:
        rows = [row for row in self._objects("QOS_MAP") if row["SAI_QOS_MAP_ATTR_TYPE"] == f"SAI_QOS_MAP_TYPE_{kind}"]
        lists = [json.loads(row["SAI_QOS_MAP_ATTR_MAP_TO_VALUE_LIST"])["list"] for row in rows]
        return [{str(pair["key"][source]): str(pair["value"][target]) for pair in pairs} for pairs in lists]


def read_asic(ask: RunCommand) -> Asic:
    objects = read_database(ask, "ASIC_DB", [f"ASIC_STATE:SAI_OBJECT_TYPE_{kind}:*" for kind in _KINDS])
    names = read_database(ask, "COUNTERS_DB", ["COUNTERS_PORT_NAME_MAP"]).otherwise(Database({}))
    found = ask(_ORCHAGENT)
    stopped = found.status == 1 and not (found.output + found.errors).strip()
    return Asic(objects.value, names.table("COUNTERS_PORT_NAME_MAP").get(""), stopped)
