"""The tables that a profile's traffic classes ask for, and what each service level should get from them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

from roce_tui.infiniband.schema import InfiniBand
from roce_tui.infiniband.vl_tables import Entries, Tables, weighted
from roce_tui.infiniband.vlarb import PACKET, PACKETS_IN_ENTRY, nearest


@dataclass(frozen=True)
class Service:
    """What a service level is meant to get."""

    name: str
    sl: int
    priority: str
    share: float  # percent, among those of its priority


def wanted_tables(section: InfiniBand) -> Tables | None:
    if raw := section.tables:
        return Tables(tuple(raw.sl2vl), tuple(raw.vlarb_high), tuple(raw.vlarb_low))
    vl_of = {sl: vl for vl, sl in enumerate(sorted(each.sl for each in section.classes))}
    high, low = (_entries({vl_of[sl]: n for sl, n in section.shares(kind).items()}) for kind in ("high", "low"))
    return Tables(tuple(vl_of.get(sl, 0) for sl in range(16)), high, low) if vl_of else None


def _entries(shares: Mapping[int, float]) -> Entries:
    best = nearest(shares) if shares else {}
    return tuple(
        (vl, min(packets - sent, PACKETS_IN_ENTRY) * PACKET)
        for sent in range(0, max(best.values(), default=0), PACKETS_IN_ENTRY)
        for vl, packets in sorted(best.items())
        if packets > sent
    )


def services(section: InfiniBand) -> list[Service]:
    """Of raw tables, the first service level of each lane stands for it."""
    if section.classes:
        return [Service(c.name, c.sl, c.priority, section.shares(c.priority)[c.sl]) for c in section.classes]
    if not (tables := wanted_tables(section)):
        return [Service("default", 0, "low", 100)]
    found: dict[int, Service] = {}
    for priority, entries in (("high", tables.high), ("low", tables.low)):
        packets: Counter[int] = Counter()
        for vl, weight in weighted(entries):
            if vl in tables.sl2vl and vl not in found:
                packets[vl] += ceil(weight / PACKET)
        for vl, count in packets.items():
            found[vl] = Service(f"VL{vl}", tables.sl2vl.index(vl), priority, 100 * count / packets.total())
    return sorted(found.values(), key=lambda service: service.sl)
