"""Each port's counters. One that is not polled keeps its last value, which would read as no drops, so is left out."""

from collections.abc import Callable, Sequence
from functools import partial

from roce_tui.model.command import RunCommand, command
from roce_tui.model.fact import parsed
from roce_tui.switches.base import Counters
from roce_tui.switches.sonic import parsers
from roce_tui.switches.sonic.database import Database, numbers
from roce_tui.switches.sonic.qos_maps import PortQosMaps

DEFAULT_POLL_SECONDS = 10
_POLL_MS = {"QUEUE": DEFAULT_POLL_SECONDS * 1000, "PORT": 1000}  # unless FLEX_COUNTER_TABLE says otherwise
_QUEUE_COLUMNS = parsers.QUEUE_COLUMNS | parsers.PACKET_COLUMNS


def is_polled(db: Database, poller: str) -> bool:
    return db.entry("FLEX_COUNTER_TABLE", poller).get("FLEX_COUNTER_STATUS") == "enable"


def slowest_poll_seconds(db: Database) -> float:
    stated = {poller: numbers(db.entry("FLEX_COUNTER_TABLE", poller).get("POLL_INTERVAL")) for poller in _POLL_MS}
    return max((stated[poller] or [default])[0] for poller, default in _POLL_MS.items()) / 1000


def read_counters(db: Database, ports: Sequence[str], ask: RunCommand) -> dict[str, Counters]:
    def read(poller: str, text: str, parse: Callable[[str], dict[str, Counters]]) -> dict[str, Counters]:
        return parsed(ask(command(*text.split())), parse).otherwise({}) if is_polled(db, poller) else {}

    tables = [
        read("QUEUE", "show queue counters", partial(parsers.queue_counters, columns=_QUEUE_COLUMNS)),
        read(
            "WRED_ECN_QUEUE", "show queue wredcounters", partial(parsers.queue_counters, columns=parsers.WRED_COLUMNS)
        ),
        read("PORT", "show pfc counters", parsers.pause_counters),
        read("PORT", "portstat -j", parsers.port_counters),
    ]
    groups = read("PG_DROP", "show priority-group drop counters", parsers.group_drops)
    found: dict[str, Counters] = {}
    for port in ports:
        counted = {name: count for table in tables for name, count in table.get(port, {}).items()}
        found[port] = _with_listed_packets(counted) | _by_priority(PortQosMaps(db, port), groups.get(port, {}))
    return found


def _with_listed_packets(counted: Counters) -> Counters:
    """Some releases list only the queues that have a buffer profile. The port's total then tells what the rest sent."""
    listed = [counted.pop(f"packets.{queue}") for queue in range(8) if f"packets.{queue}" in counted]
    if 0 < len(listed) < 8:
        return counted | {"tx_packets_listed": sum(listed)}
    counted.pop("tx_packets", None)
    return counted


def _by_priority(maps: PortQosMaps, groups: Counters) -> Counters:
    """Only for a lossless priority that has its group to itself."""
    used = [maps.through("tc_to_pg_map", priority) for priority in range(8)]
    own = [priority for priority in maps.pfc if priority < 8 and used.count(used[priority]) == 1]
    return {f"rx_discards.{p}": groups[f"PG{used[p]}"] for p in own if f"PG{used[p]}" in groups}
