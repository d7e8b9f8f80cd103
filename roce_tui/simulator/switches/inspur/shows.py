"""What the simulated Inspur prints. All of it is our own guess."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.cli.table import CommandTable, H
from roce_tui.simulator.switches.formats import listed, text_table, total

if TYPE_CHECKING:
    from roce_tui.simulator.switches.inspur.switch import InspurSwitch, SwitchPort

SHOWING = CommandTable()
CONFIGURING = "config port svi vlan scheduler buffer-profile queue-profile"  # every mode but the top
DEFAULT_SCHEDULER = "default"


def _show(pattern: str) -> Callable[[H], H]:
    return lambda show: SHOWING.show(f"do {pattern}", modes=CONFIGURING)(SHOWING.show(pattern)(show))


def numbers_within(text: str, valid: Collection[int]) -> list[int]:
    bounds = [list(map(int, part.split("-"))) for part in text.split(",")]
    if not all(number in valid for pair in bounds for number in pair):
        raise Refused("% Value out of range")
    return [number for pair in bounds for number in range(pair[0], pair[-1] + 1)]


def _lines(values: dict[str, str]) -> list[str]:
    return [f"{command} {value}".strip() for command, value in sorted(values.items())]


def _queues_by_name(bound: dict[int, str]) -> list[tuple[str, str]]:
    return [(name, listed(queue for queue in bound if bound[queue] == name)) for name in sorted(set(bound.values()))]


def port_lines(port: SwitchPort) -> list[str]:
    lines = _lines(port.lines)
    if port.pfc:
        lines.append(f"priority-flow-control priority {listed(port.pfc)}")
    for kind, bound in port.bindings.items():
        own = [(name, queues) for name, queues in _queues_by_name(bound) if name != DEFAULT_SCHEDULER]
        lines += [f"service-policy {kind} {name} queue {queues}" for name, queues in own]
    return lines


@_show("show running-config")
def running_config(switch: InspurSwitch) -> str:
    blocks = {name: _lines(values) for name, values in sorted(switch.blocks.items()) if name}
    blocks |= {f"interface ethernet {number}": port_lines(port) for number, port in switch.ports.items()}
    lines = ["!", "hostname switch", "username admin password $6$simulated$hash", *_lines(switch.blocks[""]), "!"]
    for name, body in blocks.items():
        lines += [name, *(f" {line}" for line in body), "!"]
    return "\n".join([*lines, "end"])


_show("show startup-config")(lambda switch: switch.startup)


@_show("show interface service-policy scheduler/queue-profile")
@_show("show interface service-policy buffer-profile ingress/egress")
def bindings(switch: InspurSwitch, choice: str) -> str:
    kind = f"buffer-profile {choice}" if choice in ("ingress", "egress") else choice
    rows = [
        (f"ethernet{number}", queues, name)
        for number, port in switch.ports.items()
        for name, queues in _queues_by_name(port.bindings[kind])
    ]
    return text_table(["Interface", "Queue", "Profile"], rows)


@_show("show interface priority-flow-control priority config")
def pfc(switch: InspurSwitch) -> str:
    rows = [(f"ethernet{number}", listed(port.pfc) or "-") for number, port in switch.ports.items()]
    return text_table(["Interface", "Lossless priorities"], rows)


@_show("show qos buffer-profile")
def buffer_profiles(switch: InspurSwitch) -> list[str]:
    profiles = {name: values for name, values in switch.blocks.items() if name.startswith("qos buffer-profile")}
    return [f"{name.split()[-1]}: {', '.join(_lines(body)) or '-'}" for name, body in profiles.items()]


@_show("show interface counters")
def counters(switch: InspurSwitch) -> str:
    rows = []
    for number in switch.ports:
        counted = switch.counters[number]
        sent, dropped = total(counted, "packets"), total(counted, "drops")
        rows.append((f"ethernet{number}", f"{counted['rx']:,}", counted["rx_drops"], f"{sent:,}", f"{dropped:,}"))
    return text_table(["Interface", "RX_OK", "RX_DRP", "TX_OK", "TX_DRP"], rows)


@_show("show interface counters queue ethernet <number>")
def queues(switch: InspurSwitch, text: str) -> str:
    (number,) = numbers_within(text, switch.ports)
    counted, names = switch.counters[number], ("packets", "bytes", "drops", "marks")
    rows = [(f"ethernet{number}", f"UC{n}", *(f"{counted[f'{name}{n}']:,}" for name in names)) for n in range(8)]
    return text_table(["Port", "Queue", "Counter/pkts", "Counter/bytes", "Drop/pkts", "EcnMarked/pkts"], rows)
