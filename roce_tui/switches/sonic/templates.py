"""The SKU's buffer and QoS templates: what they would give, loading them, and what to advise where they do not help.

`config qos reload` erases all QoS before it looks for a template. So the templates are first rendered without a change,
and the command is sent, or advised, only where it erases nothing.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from roce_tui.i18n import _
from roce_tui.model.command import Command, RunCommand, command
from roce_tui.model.fact import Fact, known, parsed
from roce_tui.model.setting import Setting, Stage
from roce_tui.switches.base import FailedRead
from roce_tui.switches.common.driver import StandardSwitch
from roce_tui.switches.common.facts import StandardFacts
from roce_tui.switches.sonic.database import DERIVED, Database, Fields, config, flat, remove
from roce_tui.switches.sonic.objects import OURS
from roce_tui.switches.sonic.parsers import Hardware
from roce_tui.switches.sonic.qos_maps import TWO_BUFFER_MODELS, PortQosMaps

_SHARED = (
    *("BUFFER_POOL", "BUFFER_PROFILE", "SCHEDULER", "WRED_PROFILE", "DSCP_TO_TC_MAP", "MPLS_TC_TO_TC_MAP"),
    *("TC_TO_QUEUE_MAP", "TC_TO_PRIORITY_GROUP_MAP", "MAP_PFC_PRIORITY_TO_QUEUE", "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP"),
)
_CLEARED = (  # by `config qos clear` and `config qos reload`
    *_SHARED,
    *("PORT_QOS_MAP", "QUEUE", "BUFFER_PG", "BUFFER_QUEUE", "CABLE_LENGTH", "BUFFER_PORT_INGRESS_PROFILE_LIST"),
    *("BUFFER_PORT_EGRESS_PROFILE_LIST", "DEFAULT_LOSSLESS_BUFFER_PARAMETER", "LOSSLESS_TRAFFIC_PATTERN"),
)
_NOT_CLEARED = ("TC_TO_DSCP_MAP", "DOT1P_TO_TC_MAP")  # some templates write these too
BY_HAND = _("add lossless buffers by hand, with the vendor's sizes (see Hand-made buffers in docs/switches/sonic.md)")
RESTART = _(
    "CONFIG_DB has buffer pools that the buffer manager has not taken, as after a change of the "
    "buffer model; if that lasts, run `sudo config save -y` and then `sudo config reload -y`, "
    "which takes all ports down for some minutes"
)


@dataclass(frozen=True)
class Templates:
    db: Database  # the switch as it is
    hardware: Hardware
    rendered: Fact[Database]  # absent where the SKU has none

    @property
    def sku(self) -> str:
        return self.hardware.sku

    @property
    def reload(self) -> Command:
        """Without the flag it changes to the dynamic buffer model, which works only after a restart."""
        stays = self.hardware.asic in TWO_BUFFER_MODELS and not self.db.dynamic_buffers
        return command("config", "qos", "reload", *(["--no-dynamic-buffer"] if stays else []), timeout=300)

    def gives(self, table: str, key: str) -> bool:
        return key in self._given.table(table)

    def would_serve(self, lossless: dict[str, list[int]]) -> bool:
        """Whether loading them erases nothing, can be undone, and gives these ports these lossless priorities."""
        if not self.rendered.known or not any(lossless.values()) or self._held() or self._odd_tables():
            return False
        lines = {port: PortQosMaps(self.loaded, port) for port in lossless}
        return not any(lines[port].buffer_problem(p) for port, priorities in lossless.items() for p in priorities)

    @property
    def loaded(self) -> Database:
        """CONFIG_DB as `config qos reload` would leave it."""
        return self.db.replacing({table: {} for table in _CLEARED} | self._given.tables)

    def setting(self, switch: StandardSwitch[StandardFacts], ports: Collection[str], load: bool) -> Setting:
        """`ports` are those whose QoS this run sets."""

        def move(_old: bool, new: bool) -> Sequence[Command]:
            if new:
                return [self.reload]
            left = [remove(f"{table}|{key}") for table in _NOT_CLEARED for key in self._given.table(table)]
            return [config("qos", "clear"), *left]

        held = bool(self._held())
        setting = switch.setting("QoS templates", known(held), held or load, move, stage=Stage.SWITCH_FIRST_PORT)
        setting.read_back.settle_seconds = 60  # the dynamic buffer manager works its pools out first
        own = held and not any(self.gives("BUFFER_POOL", name) for name in self.db.table("BUFFER_POOL"))
        setting.describe = lambda has: "not loaded" if not has or own else "loaded"
        if held and not self.rendered.known:
            setting.undo.impossible_reason = _(
                "the templates cannot be read now, so it is not known what clearing the QoS would erase"
            )
        elif theirs := next(self._others_entries(ports), ""):
            setting.undo.impossible_reason = _(
                "someone has changed {theirs} since, and clearing the QoS would erase that", theirs=theirs
            )
        return switch.switch_wide(setting, _("loading or clearing the QoS templates of {sku}", sku=self.sku))

    def way_forward(self, port: str, priority: int) -> str:
        """For a port that has no lossless buffer for this priority."""
        if others := self._usable(self.db, port):
            return _("use priority {others}, or {by_hand}", others=others, by_hand=BY_HAND)
        never = _("`config qos reload` would only erase the switch's QoS")
        if self.rendered.state == "absent":
            return _(
                "the SKU {sku} has no QoS templates, so {never}; {by_hand}", sku=self.sku, never=never, by_hand=BY_HAND
            )
        if not self.rendered.known:
            text = f"the templates of the SKU {self.sku} cannot be rendered ({self.rendered.reason}); {BY_HAND}"
            return FailedRead.of(self.rendered, text)
        if problem := PortQosMaps(self.loaded, port).buffer_problem(priority):
            others = "" if self._held() else self._usable(self.loaded, port)
            choice = f"use priority {others}, or " if others else ""
            if problem == PortQosMaps(self.db, port).buffer_problem(priority):
                return _(
                    "the templates of the SKU {sku} are like that, so loading them does not help; {by_hand}",
                    sku=self.sku,
                    by_hand=BY_HAND,
                )
            return _(
                "the templates of the SKU {sku} do not help, since with them {problem}; {choice}{by_hand}",
                sku=self.sku,
                problem=problem,
                choice=choice,
                by_hand=BY_HAND,
            )
        return self._how_to_load(port)

    def _how_to_load(self, port: str) -> str:
        if not (held := self._held()):
            if odd := self._odd_tables():
                return _(
                    "its templates also write {odd}, which rollback could not restore; run `sudo {reload}`",
                    odd=odd[0],
                    reload=self.reload,
                )
            return _("the SKU's templates are loaded once they can serve every port in the profile")
        if all(self._given.table(table).keys() <= self.db.table(table).keys() for table in _SHARED):
            return _(
                "`sudo config qos reload --ports {port}` replaces all QoS of that one port with the SKU's templates",
                port=port,
            )
        return _(
            "the SKU's templates have that, but loading them would erase the switch's own QoS, such "
            "as {held}; {by_hand}, or, if none of that QoS is needed, remove it with `sudo config "
            "qos clear` and try again",
            held=held[0],
            by_hand=BY_HAND,
        )

    @property
    def _given(self) -> Database:
        return self.rendered.otherwise(Database({}))

    def _usable(self, db: Database, port: str) -> str:
        return " or ".join(str(p) for p in range(8) if not PortQosMaps(db, port).buffer_problem(p))

    def _odd_tables(self) -> list[str]:
        return [table for table, rows in self._given.tables.items() if rows and table not in _CLEARED + _NOT_CLEARED]

    def _held(self) -> list[str]:
        """The entries that loading or clearing would erase."""
        keys = [f"{table}|{key}" for table in _CLEARED for key in self.db.table(table)]
        return keys + [f"{t}|{key}" for t in _NOT_CLEARED for key in self.db.table(t) if self.gives(t, key)]

    def _others_entries(self, ports: Collection[str]) -> Iterator[str]:
        """Those that come neither from the templates, nor from the buffer manager, nor from roce-tui."""
        for whole in self._held():
            table, _, key = whole.partition("|")
            given, now = self._given.entry(table, key), flat(self.db.entry(table, key))
            changed = {field: value for field, value in now.items() if given.get(field) != value}
            if key.startswith(OURS) or (table.startswith("BUFFER_P") and DERIVED.fullmatch(now.get("profile", key))):
                continue
            if changed and not (key.partition("|")[0] in ports and _could_be_ours(changed)):
                yield whole


def _could_be_ours(fields: Fields) -> bool:
    """On a port of the run. Each of these has an undo of its own, which asks first if someone has changed it."""
    return all(
        field in ("pfc_enable", "pfcwd_sw_enable") or value.startswith(OURS) or (field, value) == ("profile", "NULL")
        for field, value in fields.items()
    )


def read_templates(ask: RunCommand, db: Database, hardware: Hardware) -> Templates:
    dynamic = hardware.asic in TWO_BUFFER_MODELS and db.dynamic_buffers
    files = ["buffers_dynamic.json.j2" if dynamic else "buffers.json.j2", "qos.json.j2"]
    if not all(re.fullmatch(r"\w[\w.+-]*", name) for name in (hardware.platform, hardware.sku)):
        return Templates(db, hardware, Fact("unread", reason="the platform's folder is not known"))
    folder = f"/usr/share/sonic/device/{hardware.platform}/{hardware.sku}"
    listed = parsed(ask(command("ls", f"{folder}/")), str.split)
    if listed.value is None:
        return Templates(db, hardware, Fact("unread", None, listed.source, listed.reason))
    if not set(files) <= set(listed.value):
        return Templates(db, hardware, Fact("absent"))
    chosen = [word for file in files for word in ("-t", f"{folder}/{file}")]
    render = command("sonic-cfggen", "-d", "-y", "/etc/sonic/sonic_version.yml", *chosen)
    return Templates(db, hardware, parsed(ask(render), _rendered))


def _rendered(text: str) -> Database:
    """One JSON document for each of the two files."""
    buffers, end = json.JSONDecoder().raw_decode(text := text.lstrip())
    tables: dict[str, dict[str, Fields]] = {}
    for document in (buffers, json.loads(text[end:])):
        for table, rows in document.items():
            for key, fields in rows.items():
                tables.setdefault(table, {}).setdefault(key, {}).update(flat(fields))
    return Database(tables)
