"""One port's QoS settings. A shared object that does not suit is never edited: the port gets one of ours."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from typing_extensions import Unpack

from roce_tui.i18n import _
from roce_tui.model.command import Command, command
from roce_tui.model.fact import known
from roce_tui.model.setting import Render, Setting, SettingOptions, plain
from roce_tui.profile.schema import Ecn, Qos
from roce_tui.profile.values import KEEP
from roce_tui.switches.base import FailedRead
from roce_tui.switches.common.driver import StandardSwitch
from roce_tui.switches.common.facts import StandardFacts
from roce_tui.switches.sonic import objects
from roce_tui.switches.sonic.asic import REFUSED, SETTLE_SECONDS, Asic
from roce_tui.switches.sonic.database import DERIVED, Fields, numbers, put, put_field, remove
from roce_tui.switches.sonic.objects import OURS, Objects
from roce_tui.switches.sonic.qos_maps import MAP_TABLES, PortQosMaps, marks_green
from roce_tui.switches.sonic.shaper import unshaped
from roce_tui.switches.sonic.templates import Templates
from roce_tui.text.number_ranges import spans

WATCHDOG_MS = 400
_REPLACEABLE = re.compile(  # ours, and those that SKUs' templates are known to make
    rf"{OURS}.*|AZURE_LOSSLESS|scheduler\.\d+|SCHEDULER_(Q\d|DEFAULT)|WRED_LOSSLESS_Q\d"
    r"|AZURE_LOSSY_(UP|DOWN)LINK_Q\d|(?i:scheduler_q\d_(up|down)link)"
)
_IDENTITY = {str(n): str(n) for n in range(8)}
_UNBOUND = {  # what our map starts from on a port that has none
    "dscp_to_tc_map": dict.fromkeys(map(str, range(64)), "0"),
    "tc_to_queue_map": _IDENTITY,
    "tc_to_pg_map": dict.fromkeys(_IDENTITY, "0"),
    "pfc_to_queue_map": _IDENTITY,
    "pfc_to_pg_map": {},
}


class SonicPortQos:
    def __init__(
        self, switch: StandardSwitch[StandardFacts], maps: PortQosMaps, own: Objects, templates: Templates, asic: Asic
    ) -> None:
        self._switch, self._maps, self._own, self._templates, self._asic = switch, maps, own, templates, asic
        self._db, self._port = maps.db, maps.port

    def settings(self, qos: Qos) -> list[Setting]:
        """Traffic is moved onto a priority only once that is lossless."""
        lossless = [] if qos.lossless == KEEP else sorted(qos.lossless)
        classes = _classes(qos)
        settings = [*self._map_settings(lossless, sorted({*lossless, *classes.values()}), self._made_lossy(qos))]
        if qos.lossless != KEEP:
            settings += [*self._buffers(lossless), self._pfc(lossless), self._watchdog(lossless)]
        if qos.ecn != KEEP and (marked := lossless if qos.priority == KEEP else [qos.priority]):
            settings.append(self._ecn(marked, qos.ecn))
        if qos.shares != KEEP:
            settings.append(self._scheduling(qos.shares))
        if classes:
            settings.append(trust := self._map("DSCP map", "dscp_to_tc_map", classes))
            if "dot1p_to_tc_map" in self._maps.bound:
                trust.blocked = _("{port} classifies by 802.1p; remove its dot1p_to_tc_map yourself", port=self._port)
                trust.accepts = lambda _name: False
        if odd := self._odd_entry():
            # To mend the entry would not help a port that has no lossless buffer either.
            reason = self._buffer_problem(lossless) or odd
            for setting in settings:
                setting.blocked = reason
        return settings

    def _odd_entry(self) -> str:
        if key := self._maps.bracketed:
            fault, fix = (
                "writes a reference as [TABLE|name], which SONiC has ignored since 202111",
                "write the name alone",
            )
        elif key := self._maps.shared_key:
            fault, fix = "covers several ports or queues", "give each an entry of its own first"
        else:
            return ""
        table, _, name = key.partition("|")
        if not self._templates.db.table(table):  # this is the plan for templates that are still to be loaded
            fix = f"load them with `sudo {self._templates.reload}`, and then {fix}"
        origin = ", from the SKU's templates," if self._templates.gives(table, name) else ""
        return f"{key if len(key) < 60 else key[:57] + '...'}{origin} {fault}; {fix}"

    def _buffer_problem(self, lossless: list[int]) -> str:
        for priority in lossless:
            if problem := self._maps.buffer_problem(priority):
                advice = self._templates.way_forward(self._port, priority)
                return FailedRead.of(advice, f"{problem}; {advice}")
        return ""

    def _setting(
        self, name: str, observed: Any, wanted: Any, move: Render | None, **details: Unpack[SettingOptions]
    ) -> Setting:
        return self._switch.setting(name, known(observed), wanted, move, self._port, **details)

    def _made_lossy(self, qos: Qos) -> dict[int, int]:
        """A group that loses PFC loses its buffer too, so its classes move to the group of class 0."""
        maps = self._maps
        if qos.lossless == KEEP or not maps.groups_follow_pfc:
            return {}
        emptied, lossy = set(maps.pfc) - set(qos.lossless), maps.through("tc_to_pg_map", 0) or 0
        classes = [number for number in range(8) if number not in qos.lossless]
        return {number: lossy for number in classes if maps.through("tc_to_pg_map", number) in emptied}

    def _map_settings(self, lossless: list[int], used: list[int], made_lossy: dict[int, int]) -> Iterator[Setting]:
        same = {priority: priority for priority in lossless}
        yield self._map("queue map", "tc_to_queue_map", {priority: priority for priority in used})
        yield self._map("priority group map", "tc_to_pg_map", same | made_lossy)
        yield self._map("PFC queue map", "pfc_to_queue_map", same)
        if self._templates.hardware.asic in ("mellanox", "barefoot") or "pfc_to_pg_map" in self._maps.bound:
            yield self._map("PFC group map", "pfc_to_pg_map", same)

    def _map(self, title: str, field: str, entries: dict[int, int]) -> Setting:
        maps, bound = self._maps, self._maps.bound.get(field)
        content = (maps.map(field) or _UNBOUND[field]) | {str(key): str(value) for key, value in entries.items()}
        wanted = bound if not entries or content == maps.map(field) else self._own.need(field, content)
        setting = self._setting(title, bound, wanted, lambda _old, new: [put_field(maps.key, field, new)])
        if maps.map_name(field) and not maps.map(field) and wanted != bound:
            setting.blocked = _(
                "{port} refers to {map_tables}|{map_name}, which does not exist",
                port=self._port,
                map_tables=MAP_TABLES[field],
                map_name=maps.map_name(field),
            )
        return setting

    def _buffers(self, lossless: list[int]) -> Iterator[Setting]:
        maps = self._maps
        problem = self._buffer_problem(lossless)
        yield self._setting("lossless buffers", not problem, True, None, blocked=problem)
        if not maps.dynamic:
            return  # the traditional buffer manager follows `pfc_enable`

        def move(old: Fields, new: Fields) -> Sequence[Command]:
            gone = [remove(f"BUFFER_PG|{self._port}|{groups}") for groups in old if groups not in new]
            changed = {groups: name for groups, name in new.items() if old.get(groups) != name}
            return gone + [put(f"BUFFER_PG|{self._port}|{key}", {"profile": name}) for key, name in changed.items()]

        lacking = [priority for priority in lossless if not self._db.indexed("BUFFER_PG", self._port, priority)]
        wanted = maps.groups() | dict.fromkeys(spans(lacking), "NULL")  # NULL has the headroom worked out
        yield self._setting("lossless groups", maps.groups(), wanted, move, describe=lambda held: plain(sorted(held)))

    def _pfc(self, lossless: list[int]) -> Setting:
        maps = self._maps

        def move(old: str | None, new: str | None) -> Sequence[Command]:
            # The buffer manager remembers the last value that it saw, also after the field has gone.
            commands = [put(maps.key, {"pfc_enable": new or ""})]
            if new is None:
                commands.append(remove(maps.key, "pfc_enable"))
            stale = sorted({*maps.groups(), *spans(numbers(old))} - set(spans(numbers(new))))
            if not maps.groups_follow_pfc or not stale:
                return commands
            # It adds the new ranges and keeps the old. Removing 3-4 after it has added 3 would clear both in the ASIC.
            gone = [remove(f"BUFFER_PG|{self._port}|{groups}") for groups in stale]
            # PFC goes off first: if this is cut short, only a change of that field makes it write the entries again.
            return [put(maps.key, {"pfc_enable": ""}), *gone, command("sleep", 1), *commands]

        setting = self._setting("PFC", maps.bound.get("pfc_enable"), _listed(lossless), move)
        setting.accepts, setting.describe = lambda text: numbers(text) == lossless, lambda text: text or "none"
        by_hand = [name for name in maps.groups().values() if not DERIVED.fullmatch(name)]
        if maps.groups_follow_pfc and by_hand:
            setting.blocked = _(
                "a change of PFC would replace the buffer profile {by_hand} on {port}; set `pfc` in the "
                "profile to {pfc}, or give the port the cable length 0m, so that SONiC leaves its "
                "buffers alone",
                by_hand=by_hand[0],
                port=self._port,
                pfc=maps.pfc,
            )
        setting.read_back.settle_seconds = SETTLE_SECONDS
        if maps.pfc == lossless and (in_asic := self._asic.pfc(self._port)) not in (None, lossless):
            cause = _(
                "the ASIC has PFC on {in_asic}; look for a storm with `show pfcwd stats`, or else {refused}",
                in_asic=plain(in_asic),
                refused=REFUSED,
            )
            setting.accepts, setting.blocked, setting.read_back.advice = lambda _text: False, cause, f"But {cause}"
            setting.essential = True
        foreign = sorted(set(maps.pfc) - {3, 4, *lossless})
        if foreign and not self._switch.is_ours(setting, setting.observed.value):
            setting.risk.needs["conflict"] = _(
                "someone has turned on PFC for priority {foreign} on {port}", foreign=plain(foreign), port=self._port
            )
        return setting

    def _watchdog(self, lossless: list[int]) -> Setting:
        key, timers = f"PFC_WD|{self._port}", self._db.entry("PFC_WD", self._port) or None

        def move(old: dict[str, Any], new: dict[str, Any]) -> Sequence[Command]:
            """It takes its priorities when it starts, so it is stopped around a change."""
            stop = [remove(key)] if old["timers"] else []
            start = [put(key, new["timers"])] if new["timers"] else []
            if new["priorities"] == old["priorities"]:
                return [*stop, *start]
            return [*stop, put_field(self._maps.key, "pfcwd_sw_enable", new["priorities"]), *start]

        def watched(value: dict[str, Any]) -> list[int]:
            return numbers(value["priorities"]) if value["timers"] else []

        time = str(max([WATCHDOG_MS, *numbers(self._db.entry("PFC_WD", "GLOBAL").get("POLL_INTERVAL"))]))
        ours = {"action": "drop", "detection_time": time, "restoration_time": time}
        observed = {"priorities": self._maps.bound.get("pfcwd_sw_enable"), "timers": timers}
        wanted = {"priorities": _listed(lossless), "timers": (timers or ours) if lossless else None}
        setting = self._setting("PFC watchdog", observed, wanted, move)
        setting.accepts, setting.describe = lambda v: watched(v) == lossless, lambda v: plain(watched(v))
        return setting

    def _ecn(self, queues: list[int], ecn: Ecn) -> Setting:
        content = objects.wred_profile(ecn)

        def suits(name: str | None) -> bool:
            held = self._db.entry("WRED_PROFILE", name)
            return marks_green(held) and all(held.get(f) == content[f] for f in content if f.startswith("green"))

        bound = {queue: self._maps.queue(queue).get("wred_profile") for queue in queues}
        wanted = {q: name if suits(name) else self._own.need("wred_profile", content) for q, name in bound.items()}
        return self._queues("ECN", "wred_profile", bound, wanted)

    def _scheduling(self, shares: list[int | str]) -> Setting:
        def choose(name: str | None, share: int | str) -> str | None:
            content = objects.scheduler(share)
            suits = content.items() <= self._db.entry("SCHEDULER", name).items()
            return name if suits else self._own.need("scheduler", content)

        bound = {queue: unshaped(self._maps.queue(queue).get("scheduler")) for queue in range(8)}
        wanted = {queue: choose(name, shares[queue]) for queue, name in bound.items()}
        setting = self._queues("scheduling", "scheduler", bound, wanted)
        replaced = [name for queue, name in bound.items() if name != wanted[queue]]
        if limited := [name for name in replaced if {"cir", "pir"} & self._db.entry("SCHEDULER", name).keys()]:
            setting.risk.needs["conflict"] = _(
                "{port} would lose the rate limit of the scheduler {limited}", port=self._port, limited=limited[0]
            )
        if 0 in shares:
            setting.blocked = _("SONiC's weights start at 1; give every priority in `ets` at least that")
        return setting

    def _queues(self, title: str, field: str, bound: dict[int, str | None], wanted: dict[int, str | None]) -> Setting:
        def move(old: Fields, new: Fields) -> Sequence[Command]:
            changed = [queue for queue in sorted(old | new) if old.get(queue) != new.get(queue)]
            return [put_field(f"QUEUE|{self._port}|{queue}", field, new.get(queue)) for queue in changed]

        before, after = ({str(queue): name for queue, name in names.items() if name} for names in (bound, wanted))
        setting = self._setting(title, before, after, move)
        replaced = [name for queue, name in before.items() if name != after[queue] and not _REPLACEABLE.fullmatch(name)]
        if foreign := [name for name in replaced if not self._templates.gives(field.upper(), name)]:
            setting.risk.needs["conflict"] = _(
                "someone has given {port} the {replace} {foreign}",
                port=self._port,
                replace=field.replace("_", " "),
                foreign=foreign[0],
            )
        return setting


def _classes(qos: Qos) -> dict[int, int]:
    """The priority of each DSCP that the profile classifies."""
    if qos.trust == KEEP:
        return {}
    classes = {} if qos.cnp == KEEP else {qos.cnp.dscp: qos.cnp.priority}
    return classes if qos.dscp == KEEP or qos.priority == KEEP else classes | {qos.dscp: qos.priority}


def _listed(priorities: list[int]) -> str:
    return ",".join(map(str, priorities))
