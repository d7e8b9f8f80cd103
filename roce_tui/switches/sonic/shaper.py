"""A queue's rate limit: a copy of its scheduler with a peak rate. The copy's name says what to go back to."""

import re
from collections.abc import Sequence

from roce_tui.i18n import _
from roce_tui.model.command import Command
from roce_tui.model.fact import known
from roce_tui.model.setting import Setting
from roce_tui.switches.base import HALF_MADE
from roce_tui.switches.common.driver import StandardSwitch
from roce_tui.switches.common.facts import StandardFacts
from roce_tui.switches.sonic.database import Fields, put, put_field, remove
from roce_tui.switches.sonic.objects import LIMITED
from roce_tui.switches.sonic.qos_maps import PortQosMaps

_BYTES_PER_GBIT = 125_000_000


def unshaped(scheduler: str | None) -> str | None:
    copy = re.fullmatch(rf"{LIMITED}[^_]+_\d_(.*)", scheduler or "")
    return (copy[1] or None) if copy else scheduler


def limit(switch: StandardSwitch[StandardFacts], maps: PortQosMaps, queue: int, gbps: int) -> Setting:
    bound = maps.queue(queue).get("scheduler")
    base, key = unshaped(bound), f"QUEUE|{maps.port}|{queue}"
    name, original = f"{LIMITED}{maps.port}_{queue}_{base or ''}", maps.db.entry("SCHEDULER", base)

    def move(_old: object, new: float | str | None) -> Sequence[Command]:
        if new is None or isinstance(new, str) or new == _gbps(original):
            return [put_field(key, "scheduler", base), remove(f"SCHEDULER|{name}")]
        rate = str(round(new * _BYTES_PER_GBIT))
        rates = {"meter_type": "bytes", "cir": rate, "pir": rate}  # the YANG model takes no `pir` without a `cir`
        return [put(f"SCHEDULER|{name}", (original or {"type": "DWRR"}) | rates), put(key, {"scheduler": name})]

    loose = bound != name and name in maps.db.table("SCHEDULER")
    observed = HALF_MADE if loose else _gbps(maps.db.entry("SCHEDULER", bound))
    setting = switch.setting("shaper", known(observed), gbps, move, maps.port, subject=f"{maps.port} {queue}")
    setting.describe = lambda rate: f"{rate:g} Gb/s" if isinstance(rate, int | float) else rate or "none"
    if maps.shared_key:
        setting.blocked = _("{shared_key} covers several ports or queues", shared_key=maps.shared_key)
    elif original.get("meter_type") == "packets":
        setting.blocked = _("the scheduler {base} counts packets, not bytes", base=base)
    return setting


def _gbps(scheduler: Fields) -> float | None:
    peak = scheduler.get("pir", "")
    return (int(peak) / _BYTES_PER_GBIT or None) if peak.isdecimal() else None
