"""A limit on one queue of one port: a copy of its queuing policy with `shape`, attached to that port alone."""

import re
from typing import Any

from roce_tui.model.command import Command
from roce_tui.model.fact import known
from roce_tui.model.setting import Setting
from roce_tui.switches.base import HALF_MADE
from roce_tui.switches.common.driver import StandardSwitch
from roce_tui.switches.common.ios_like.facts import CONFIG
from roce_tui.switches.nxos.facts import NxosFacts
from roce_tui.switches.nxos.policies import QUEUING, Body, queue_class, reattach, rewrite, shaper_name

_PER_GBPS = {"bps": 1e9, "kbps": 1e6, "mbps": 1e3, "gbps": 1}


def shaper(switch: StandardSwitch[NxosFacts], port: str, queue: int, gbps: int) -> Setting | None:
    policies, place, header = switch.facts.policies, f"interface {port}", queue_class(queue)
    own, inherited = policies.attached(QUEUING, place), policies.inherited(QUEUING, place)
    written, names = policies.written(QUEUING, place), policies.names(QUEUING)
    # Between its two lines the port has no policy. The copy's name tells which it had.
    copies = {origin: shaper_name(port, origin) for origin in (None, *names)}
    loose = [origin for origin, copy in copies.items() if copy in names and copy != written]
    if loose and not written:
        own, inherited = loose[0], loose[0] or inherited
    now = written or inherited
    if policies.uncopyable(QUEUING, inherited) or policies.uncopyable(QUEUING, now) or " " in (own or ""):
        return None
    base, name = policies.body(QUEUING, inherited), shaper_name(port, own)
    usual = _limit(base, header)

    def move(old: Any, new: Any) -> list[Command]:
        commands: list[Command] = []
        if old == HALF_MADE:
            if own and not written:
                commands += reattach(QUEUING, place, None, own)
            if loose:
                commands += rewrite(QUEUING, shaper_name(port, loose[0]), base, None)
        elif old != usual:
            commands += reattach(QUEUING, place, name, own) + rewrite(QUEUING, name, base, None)
        if new not in (usual, HALF_MADE):
            lines = [line for line in base.get(header, []) if not line.startswith("shape")]
            shaped = base | {header: [*lines, f"shape min 0 gbps max {new:g} gbps"] if new else lines}
            commands += rewrite(QUEUING, name, None, shaped) + reattach(QUEUING, place, own, name)
        return commands

    observed = known(HALF_MADE if loose else _limit(policies.body(QUEUING, now), header), CONFIG)
    setting = switch.setting("shaper", observed, gbps, move, port, subject=f"{port} queue {queue}")
    setting.describe = lambda limit: f"{limit:g} Gb/s" if isinstance(limit, int | float) else limit or "none"
    return setting


def _limit(body: Body, header: str) -> float | str | None:
    """In Gb/s, or else as it is written."""
    line = next((line for line in body.get(header, []) if line.startswith("shape")), None)
    rate = re.search(r"max (\d+) ([kmg]?bps)$", line or "")
    return int(rate[1]) / _PER_GBPS[rate[2]] if rate else line
