"""Reading the running configuration and the `show` tables. Both layouts are assumed, so any doubt raises."""

import re
from collections import defaultdict

from roce_tui.switches.common.text_tables import read_table
from roce_tui.text.number_ranges import parse_ranges

Blocks = dict[str, list[str]]  # "" holds the top-level lines
_PORT_COMMAND = re.compile(r"(no )?(switchport|service-policy|priority-flow-control priority|shutdown)\b")
PORT_COLUMN = r"^(interface|iface|port)( ?name)?$"
QUEUE_COLUMN = r"^(queue|txq|q)s?[ _-]?(id|index|no)?$"
_NOTHING = ("", "-", "--", "n/a", "none", "null", "off", "disable", "disabled")


def contexts(line: str) -> list[str]:
    """A block's opening line in one spelling, once for each port or VLAN that it names."""
    line = " ".join(line.split())
    for pattern, template in (
        (r"interface ethernet ?([\d,-]+)", "interface ethernet {}"),
        (r"interface vlan ?([\d,-]+)", "interface vlan {}"),
        (r"vlan ?([\d,-]+)", "vlan {}"),
    ):
        if match := re.fullmatch(pattern, line, re.IGNORECASE):
            try:
                return [template.format(number) for number in parse_ranges(match[1])]
            except ValueError:
                break
    return [line]


def parse_config(text: str) -> Blocks:
    blocks: Blocks = defaultdict(list)
    current: list[str] = []
    for raw in text.splitlines():
        line = " ".join(raw.split())
        if not line or line[0] in "!#" or line in ("exit", "end"):
            continue
        if raw[0].isspace():
            for context in current:
                blocks[context].append(line)
        elif _PORT_COMMAND.match(line):
            raise ValueError("blocks are not indented")
        else:
            current = contexts(line)
            blocks[""].append(line)
            blocks.update({context: blocks[context] for context in current})
    if not any(re.fullmatch(r"interface ethernet \d+", context) for context in blocks):
        raise ValueError("no ports")
    return dict(blocks)


def comparable(text: str) -> list[str]:
    """A configuration without the comments, dates and titles that differ between two prints of it."""
    lines = (line.rstrip() for line in text.splitlines())
    return [line for line in lines if re.match(r"\s*[a-z]", line) and line.strip() not in ("exit", "end")]


def port_of(cell: str) -> int | None:
    match = re.fullmatch(r"(?i)(?:eth(?:ernet)? ?)?(\d+)", cell)
    return int(match[1]) if match else None


def _rows_by_port(text: str, columns: dict[str, str], only: bool = False) -> list[tuple[int, dict[str, str]]]:
    rows = []
    port = None
    for row in read_table(text, {"port": PORT_COLUMN, **columns}, ("port", *columns), only):
        port = port_of(row["port"]) if row["port"] else port  # a port's later rows may leave its name out
        if port is None:
            raise ValueError(f"not a port: {row['port']}")
        rows.append((port, row))
    return rows


def parse_bindings(text: str) -> dict[int, dict[int, str]]:
    """Port to queue to profile name, from `show interface service-policy …`."""
    bindings: dict[int, dict[int, str]] = defaultdict(dict)
    for port, row in _rows_by_port(text, {"queue": QUEUE_COLUMN, "name": "profile|scheduler|policy"}):
        if row["name"].lower() not in _NOTHING:
            bindings[port] |= dict.fromkeys(parse_ranges(row["queue"]), _name(row["name"]))
    return dict(bindings)


def parse_pfc(text: str) -> dict[int, list[int]]:
    pfc: dict[int, list[int]] = {}
    for port, row in _rows_by_port(text, {"priorities": "prio"}, only=True):
        if port in pfc:
            raise ValueError("a row per priority, with a state that is not understood")
        pfc[port] = [] if row["priorities"].lower() in _NOTHING else _priorities(row["priorities"])
    return pfc


def configured_bindings(lines: list[str], kind: str) -> dict[int, str]:
    bindings: dict[int, str] = {}
    for line in lines:
        if line.startswith(f"service-policy {kind} "):
            name, queues = re.findall(rf"^service-policy {kind} (\S+) queue ([\d,-]+)$", line)[0]
            bindings |= dict.fromkeys(parse_ranges(queues), _name(name))
    return bindings


def configured_pfc(lines: list[str]) -> list[int]:
    listed = [line.removeprefix("priority-flow-control priority") for line in lines if "priority-flow-control" in line]
    return _priorities(",".join(text.strip() for text in listed)) if listed else []


def _priorities(text: str) -> list[int]:
    priorities = parse_ranges(text)
    if priorities[-1] > 7:
        raise ValueError("a mask, not a list")
    return priorities


def _name(text: str) -> str:
    """Names from the switch go back to it in an undo, so only plain ones are taken."""
    if not re.fullmatch(r"[\w.@-]+", text):
        raise ValueError(f"not a profile name: {text}")
    return text
