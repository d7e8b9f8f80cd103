"""Our own maps, WRED profiles and schedulers. Each is named after its content, so ports that agree share one."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from roce_tui.model.command import Command
from roce_tui.model.fact import known
from roce_tui.model.setting import Setting, Stage, UndoRules, plain
from roce_tui.profile.schema import Ecn
from roce_tui.switches.common.driver import StandardSwitch
from roce_tui.switches.common.facts import StandardFacts
from roce_tui.switches.sonic.asic import REFUSED, SETTLE_SECONDS, Asic
from roce_tui.switches.sonic.database import Database, Fields, put, remove
from roce_tui.switches.sonic.qos_maps import MAP_TABLES

OURS = "ROCE_TUI_"
LIMITED = f"{OURS}LIMIT_"  # a shaper's, which lasts for one test
_TABLES = {**MAP_TABLES, "wred_profile": "WRED_PROFILE", "scheduler": "SCHEDULER"}


def wred_profile(ecn: Ecn) -> Fields:
    fields = {"ecn": "ecn_all"}
    for colour in ("green", "yellow", "red"):
        fields[f"wred_{colour}_enable"] = "true"
        fields[f"{colour}_min_threshold"], fields[f"{colour}_max_threshold"] = str(ecn.min), str(ecn.max)
        fields[f"{colour}_drop_probability"] = str(ecn.probability)
    return fields


def scheduler(share: int | str) -> Fields:
    return {"type": "STRICT"} if share == "strict" else {"type": "DWRR", "weight": str(share)}


class Objects:
    """Collects what the ports' settings refer to. One that another port uses too is neither changed nor removed."""

    def __init__(self, db: Database, ports: Collection[str]) -> None:
        self._db, self._ports = db, ports
        self._needed: dict[str, dict[str, Fields]] = defaultdict(dict)

    def need(self, field: str, content: Fields) -> str:
        digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]
        name = OURS + ("_".join(content.values()) if field == "scheduler" else digest)
        self._needed[field][name] = content
        return name

    def settings(self, switch: StandardSwitch[StandardFacts], asic: Asic) -> Iterator[Setting]:
        """One for each table, since a name that depends on what was copied might not be found again for the undo.

        Their stage is the earlier one: they are read back before they are bound, and removed only once unbound.
        """
        for field, table in _TABLES.items():
            present, users = self._db.table(table), self._users(field)
            shared = {name for name, port in users if port not in self._ports}
            own = {n: f for n, f in present.items() if n.startswith(OURS) and not n.startswith(LIMITED)}
            own = {name: fields for name, fields in own.items() if name not in shared}
            wanted = own | {n: f for n, f in self._needed[field].items() if n not in shared or present.get(n) != f}
            move = partial(_move, table, {name for name, _ in users})
            setting = switch.setting(
                f"own {table}", known(own), wanted, move, subject=table, undo=UndoRules(deletes_block=True)
            )
            setting.describe, setting.stage = lambda objects: plain(sorted(objects)), Stage.SWITCH_FIRST_PORT
            setting.read_back.settle_seconds = SETTLE_SECONDS
            relied_on = {*self._needed[field], *(name for name, _ in users)}
            if refused := [name for name in own if name in relied_on and asic.lacks(table, own[name])]:
                setting.accepts, setting.read_back.advice = lambda _held: False, f"The ASIC has not taken it: {REFUSED}"
                if own == wanted:
                    setting.essential = True
                    setting.blocked = f"the ASIC has not taken {table}|{refused[0]}; {REFUSED}"
            if altered := sorted(wanted.keys() & shared):
                setting.blocked = f"someone has altered {table}|{altered[0]}, which other ports use"
            yield setting

    def _users(self, field: str) -> list[tuple[str, str]]:
        """Each object that is referred to, with the port that does so."""
        rows = [*self._db.table("PORT_QOS_MAP").items(), *self._db.table("QUEUE").items()]
        return [(row[field], key.partition("|")[0]) for key, row in rows if field in row]


def _move(table: str, in_use: set[str], old: dict[str, Fields], new: dict[str, Fields]) -> Sequence[Command]:
    # After a restart, a port that refers to a missing object would get none of its QoS.
    commands = [remove(f"{table}|{name}") for name in old if name not in new and name not in in_use]
    for name, fields in new.items():
        if fields != old.get(name):
            commands.append(put(f"{table}|{name}", fields))
        if extra := [field for field in old.get(name, {}) if field not in fields]:
            commands.append(remove(f"{table}|{name}", *extra))
    return commands
