"""The `show` program. Its counters are those of the last poll."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from roce_tui import clock
from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.formats import text_table, total
from roce_tui.simulator.switches.linux import ProgramTable
from roce_tui.simulator.switches.sonic.factory import PLATFORM, POLL_MS, SKU

if TYPE_CHECKING:
    from roce_tui.simulator.switches.sonic.switch import SonicSwitch

SHOW = ProgramTable()
_QUEUE = {"Counter/pkts": "packets", "Counter/bytes": "bytes", "Drop/pkts": "drops", "Drop/bytes": None}
_WRED = {"WredDrp/pkts": None, "WredDrp/bytes": None, "EcnMarked/pkts": "marks", "EcnMarked/bytes": None}


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = ">") -> str:
    return text_table(header, rows, align, padding=2) + "\n"


@SHOW.on("show ...")
def _unknown(_switch: SonicSwitch, *words: str) -> None:
    raise Refused(f'Usage: show [OPTIONS] COMMAND [ARGS]...\n\nError: No such command "{" ".join(words)}".\n', 2)


@SHOW.on("show platform summary")
def _platform(switch: SonicSwitch) -> str:
    return f"Platform: {PLATFORM}\nHwSKU: {SKU}\nASIC: {switch.asic}\nASIC Count: {switch.asic_count}\n"


@SHOW.on("show mac")
def _macs(switch: SonicSwitch) -> str:
    heard = [(vlan, mac.upper(), switch.names[n]) for n, plug in switch.plugs.items() for mac, vlan in plug.macs]
    rows = [(n, *row, "Dynamic") for n, row in enumerate(heard, 1)]
    return _table(["No.", "Vlan", "MacAddress", "Port", "Type"], rows, "<") + f"Total number of entries {len(rows)}\n"


@SHOW.on("show interfaces status")
def _statuses(switch: SonicSwitch) -> str:
    header = ["Interface", "Lanes", "Speed", "MTU", "FEC", "Alias", "Oper", "Admin", "Type"]
    return _table(header, (_status(switch, number) for number in switch.names))


def _status(switch: SonicSwitch, number: int) -> list[object]:
    name = switch.names[number]
    row, gbps = switch.db[f"PORT|{name}"], switch.link_gbps(number)
    speed, admin = f"{gbps or int(row['speed']) // 1000}G", row.get("admin_status", "down")
    module = "QSFP28 or later" if switch.optic(number) else "N/A"
    mtu, fec = switch.mtu(number), row.get("fec", "N/A")
    return [name, row["lanes"], speed, mtu, fec, row["alias"], "up" if gbps else "down", admin, module]


@SHOW.on("show lldp table")
def _neighbours(switch: SonicSwitch) -> str:
    rows = [(switch.names[n], *p.neighbour, "O", "") for n, p in switch.plugs.items() if p.neighbour]
    table = _table(["LocalPort", "RemoteDevice", "RemotePortID", "Capability", "RemotePortDescr"], rows, "<")
    codes = "Capability codes: (R) Router, (B) Bridge, (O) Other"
    return f"{codes}\n{table}{'-' * 50}\nTotal entries displayed:  {len(rows)}\n"


def poll(switch: SonicSwitch, poller: str) -> None:
    settings, (due, _) = switch.db.get(f"FLEX_COUNTER_TABLE|{poller}", {}), switch.polls.get(poller, (0, None))
    if settings.get("FLEX_COUNTER_STATUS") == "enable" and clock.now() >= due:
        counted = {number: switch.counters[number].copy() for number in switch.names}
        switch.polls[poller] = clock.now() + int(settings.get("POLL_INTERVAL", POLL_MS[poller])) / 1000, counted


def _polled(switch: SonicSwitch, poller: str) -> dict[int, Counter[str]]:
    poll(switch, poller)
    return switch.polls.get(poller, (0, {number: Counter() for number in switch.names}))[1]


@SHOW.on("show queue <counters|wredcounters>", "show queue <counters|wredcounters> *")
def _queues(switch: SonicSwitch, kind: str, *ports: str) -> str:
    poller, columns = ("QUEUE", _QUEUE) if kind == "counters" else ("WRED_ECN_QUEUE", _WRED)
    counted, tables = _polled(switch, poller), []
    for number, name in switch.names.items():
        if ports in ((), (name,)):
            rows = [
                [name, f"{'UC' if n < 8 else 'MC'}{n}"]
                + [f"{counted[number][f'{key}{n}']:,}" if key else "N/A" for key in columns.values()]
                for n in range(switch.counted_queues)
            ]
            tables.append(_table(["Port", "TxQ", *columns], rows))
    if not tables:
        raise Refused(output=f"Port doesn't exist! {ports[0]}\n")
    return "\n".join(tables)


@SHOW.on("show pfc counters")
def _pfc_counters(switch: SonicSwitch) -> str:
    return _pauses(switch, "Rx", "pauses_received") + "\n" + _pauses(switch, "Tx", "pauses_sent")


def _pauses(switch: SonicSwitch, side: str, key: str) -> str:
    counted = _polled(switch, "PORT")
    rows = [[name, *(f"{counted[n][f'{key}{p}']:,}" for p in range(8))] for n, name in switch.names.items()]
    return _table([f"Port {side}", *(f"PFC{priority}" for priority in range(8))], rows)


@SHOW.on("show priority-group drop counters")
def _group_drops(switch: SonicSwitch) -> str:
    counted = _polled(switch, "PG_DROP")
    rows = [[name, *(counted[n][f"group_drops{g}"] for g in range(8))] for n, name in switch.names.items()]
    return "Ingress PG dropped packets:\n" + _table(["Port", *(f"PG{group}" for group in range(8))], rows)


@SHOW.on("portstat -j")
def _port_counters(switch: SonicSwitch) -> str:
    ports = {}
    for number, counted in _polled(switch, "PORT").items():
        dropped, sent = total(counted, "drops"), total(counted, "packets")
        on_entry = counted["rx_drops"] + total(counted, "group_drops")
        cells = {"RX_OK": counted["rx"], "RX_DRP": on_entry, "TX_OK": sent, "TX_DRP": dropped}
        ports[switch.names[number]] = {title: f"{count:,}" for title, count in cells.items()}
    return json.dumps(ports, indent=4, sort_keys=True) + "\n"
