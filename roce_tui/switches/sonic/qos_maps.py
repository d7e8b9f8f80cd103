"""What the tables do to a packet on one port: its class, its queue, and the buffer that makes it lossless."""

import re
from dataclasses import dataclass
from functools import cached_property

from roce_tui.i18n import _
from roce_tui.switches.sonic.database import DERIVED, Database, Fields, numbers

MAP_TABLES = {
    "dscp_to_tc_map": "DSCP_TO_TC_MAP",
    "tc_to_queue_map": "TC_TO_QUEUE_MAP",
    "tc_to_pg_map": "TC_TO_PRIORITY_GROUP_MAP",
    "pfc_to_queue_map": "MAP_PFC_PRIORITY_TO_QUEUE",
    "pfc_to_pg_map": "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP",
}
TWO_BUFFER_MODELS = ("mellanox", "barefoot")  # these ASICs have the dynamic buffer model as well as the traditional


@dataclass(frozen=True)
class PortQosMaps:
    db: Database
    port: str

    @property
    def key(self) -> str:
        return f"PORT_QOS_MAP|{self.port}"

    @cached_property
    def bound(self) -> Fields:
        """Also from an entry for several ports."""
        rows = [row for key, row in self.db.table("PORT_QOS_MAP").items() if self.port in key.split(",")]
        return {field: value for row in rows for field, value in row.items()}

    @property
    def dynamic(self) -> bool:
        return self.db.dynamic_buffers

    @property
    def has_cable_length(self) -> bool:
        return any(lengths.get(self.port, "0m") != "0m" for lengths in self.db.table("CABLE_LENGTH").values())

    @property
    def groups_follow_pfc(self) -> bool:
        """The traditional buffer manager writes the lossless groups itself, but only for a port with a cable length."""
        return not self.dynamic and self.has_cable_length

    @property
    def pfc(self) -> list[int]:
        return numbers(self.bound.get("pfc_enable"))

    def map_name(self, field: str) -> str | None:
        return self.bound.get(field) or self.db.entry("PORT_QOS_MAP", "global").get(field)

    def map(self, field: str) -> Fields:
        return self.db.entry(MAP_TABLES[field], self.map_name(field))

    def queue(self, index: int) -> Fields:
        return {
            name: value for row in self.db.indexed("QUEUE", self.port, index).values() for name, value in row.items()
        }

    def through(self, field: str, value: int | None) -> int | None:
        """None where no map says."""
        found = self.map(field).get(str(value), "")
        return int(found) if found.isdecimal() else None

    def queue_of(self, dscp: int) -> int | None:
        if "dot1p_to_tc_map" in self.bound:
            return None
        return self.through("tc_to_queue_map", self.through("dscp_to_tc_map", dscp))

    def marks(self, queue: int) -> bool:
        return marks_green(self.db.entry("WRED_PROFILE", self.queue(queue).get("wred_profile")))

    def lossless(self, running: Database) -> list[int]:
        """`running` is APPL_DB, where the buffer manager puts the headroom that it has really given."""

        def holds(priority: int) -> bool:
            group = self.through("tc_to_pg_map", priority)
            paused = self.through("pfc_to_pg_map", priority) if "pfc_to_pg_map" in self.bound else priority
            queues = ["tc_to_queue_map", *(field for field in ["pfc_to_queue_map"] if field in self.bound)]
            if group is None or paused != group or any(self.through(field, priority) != priority for field in queues):
                return False
            return self.has_headroom(running, group) and self._holds_on_egress(priority)

        return list(filter(holds, self.pfc))

    def has_headroom(self, running: Database, group: int) -> bool:
        entries = running.indexed("BUFFER_PG_TABLE", self.port, group).values()
        profiles = [running.entry("BUFFER_PROFILE_TABLE", entry.get("profile")) for entry in entries]
        return bool(profiles) and all(_has_xoff(p) and p.get("pool") in self.db.table("BUFFER_POOL") for p in profiles)

    def groups(self) -> dict[str, str]:
        """The profile of each range of priority groups that is meant to be lossless."""
        prefix = f"{self.port}|"
        own = {key: row.get("profile", "") for key, row in self.db.table("BUFFER_PG").items() if key.startswith(prefix)}
        return {key.removeprefix(prefix): name for key, name in own.items() if self._gives_headroom(name)}

    def buffer_problem(self, priority: int) -> str:
        """Why no entry of ours could make this priority lossless. Buffer sizes are the SKU's, and are never guessed."""
        ingress, egress = self._profiles("BUFFER_PG", priority), self._profiles("BUFFER_QUEUE", priority)
        fixed = bool(ingress) and all(_has_xoff(self.db.entry("BUFFER_PROFILE", name)) for name in ingress)
        by_hand = fixed and not any(map(DERIVED.fullmatch, ingress))  # it needs nothing of the buffer manager
        if not by_hand and "ingress_lossless_pool" not in self.db.table("BUFFER_POOL"):
            return _("the switch has no lossless buffer pool")
        if not by_hand and not self.has_cable_length:
            return _("{port} has no cable length, or 0m, so it gets no headroom", port=self.port)
        if broken := next(filter(None, (self._broken(name) for name in ingress + egress if name != "NULL")), ""):
            return broken
        if not self._holds_on_egress(priority) or not all(map(self._gives_headroom, ingress)):
            return _("{port} has no lossless buffer for priority {priority}", port=self.port, priority=priority)
        return ""

    @property
    def bracketed(self) -> str:
        """An entry that writes a reference as [TABLE|name], which orchagent has ignored since 202111."""
        rows = {f"PORT_QOS_MAP|{key}": row for key, row in self.db.table("PORT_QOS_MAP").items() if key == "global"}
        rows |= {self.key: self.bound} | {f"QUEUE|{self.port}|{queue}": self.queue(queue) for queue in range(8)}
        return next((key for key, row in rows.items() if any(value.startswith("[") for value in row.values())), "")

    @property
    def shared_key(self) -> str:
        """An entry for several ports or queues. Another beside it would win or lose by the order of loading."""
        keys = [f"QUEUE|{key}" for index in range(8) for key in self.db.indexed("QUEUE", self.port, index)]
        keys += [f"PORT_QOS_MAP|{key}" for key in self.db.table("PORT_QOS_MAP") if self.port in key.split(",")]
        return next((key for key in keys if re.search(r",|\d-\d+$", key)), "")

    def _gives_headroom(self, name: str) -> bool:
        profile = self.db.entry("BUFFER_PROFILE", name)
        return name == "NULL" or profile.get("headroom_type") == "dynamic" or _has_xoff(profile)

    def _holds_on_egress(self, queue: int) -> bool:
        """No field says so. The templates tell their egress profiles apart by name."""
        names = self._profiles("BUFFER_QUEUE", queue)
        return bool(names) and not any(re.search("lossy|zero", name) or self._broken(name) for name in names)

    def _profiles(self, table: str, index: int) -> list[str]:
        return [row.get("profile", "") for row in self.db.indexed(table, self.port, index).values()]

    def _broken(self, name: str) -> str:
        """Why orchagent cannot make this buffer profile."""
        if not (profile := self.db.entry("BUFFER_PROFILE", name)):
            return f"{self.port} refers to the buffer profile {name}, which does not exist"
        pool = profile.get("pool", "ingress_lossless_pool" if profile.get("headroom_type") == "dynamic" else "")
        if old := re.fullmatch(r"\[BUFFER_POOL\|(.+)]", pool):
            return f"BUFFER_PROFILE|{name} names its pool as {pool}, which SONiC ignores: it must be plain {old[1]}"
        if pool not in self.db.table("BUFFER_POOL"):
            return f"BUFFER_PROFILE|{name} refers to the pool {pool or '(none)'}, which does not exist"
        return ""


def _has_xoff(profile: Fields) -> bool:
    return any(numbers(profile.get("xoff")))


def marks_green(profile: Fields) -> bool:
    """Packets are green unless a policer says otherwise."""
    return profile.get("wred_green_enable") == "true" and bool(re.match("ecn_(all|green)", profile.get("ecn", "")))
