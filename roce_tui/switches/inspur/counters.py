import re
from collections.abc import Sequence

from roce_tui.model.command import Command, RunCommand, show
from roce_tui.model.fact import parsed
from roce_tui.switches.base import Counters
from roce_tui.switches.common.text_tables import number, read_table
from roce_tui.switches.inspur.parsers import PORT_COLUMN, QUEUE_COLUMN, port_of

_SHOW_PORTS = show("show interface counters")
_IN, _OUT = r"^(rx|in)", r"^(tx|out)"
_DROPS = r"(?!.*(byte|octet)).*(drop|drp|discard)"
_QUEUE_COLUMNS = {
    "tx_bytes": r"^(?!rx|in)(?!.*(drop|discard|ecn|mark|wred|/s\b)).*(byte|octet)",
    "discards": f"^(?!.*wred){_DROPS}",
    "wred_discards": f"^(?=.*wred){_DROPS}",
    "ecn_marks": r"^(?!.*(byte|octet)).*(ecn|mark)",
}
_PORT_COLUMNS = {
    "rx_discards": _IN + _DROPS,
    "tx_discards": _OUT + _DROPS,
    "pauses_received": _IN + ".*(pause|pfc)",
    "pauses_sent": _OUT + ".*(pause|pfc)",
}


def show_queues(port: int) -> Command:
    return show(f"show interface counters queue ethernet {port}")


def read(ports: Sequence[int], ask: RunCommand) -> dict[int, Counters]:
    totals = parsed(ask(_SHOW_PORTS), parse_ports).otherwise({})
    return {port: totals.get(port, {}) | parsed(ask(show_queues(port)), parse_queues).otherwise({}) for port in ports}


def parse_queues(text: str) -> Counters:
    counters: Counters = {}
    for row in read_table(text, {"queue": QUEUE_COLUMN, **_QUEUE_COLUMNS}, ("queue",)):
        queue = re.fullmatch(r"(?i)(?:uc|q|queue ?)?([0-7])", row.pop("queue"))  # not the multicast ones
        for name, cell in row.items():
            if queue and (value := number(cell)) is not None:
                if f"{name}.{queue[1]}" in counters:
                    raise ValueError("a queue has two rows")
                counters[f"{name}.{queue[1]}"] = value
    # WRED's drops may or may not be part of the other count, so the larger growth of the two is taken.
    return {re.sub(r"wred_(discards\.\d)", r"\1|wred", name): value for name, value in counters.items()}


def parse_ports(text: str) -> dict[int, Counters]:
    return {
        port: {name: value for name, cell in row.items() if (value := number(cell)) is not None}
        for row in read_table(text, {"port": PORT_COLUMN, **_PORT_COLUMNS}, ("port",))
        if (port := port_of(row.pop("port")))
    }
