"""The heat map: hosts by rails, each port as a percentage of its expected bandwidth. Signs carry every meaning."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from roce_tui.text.hostlist import fold_names
from roce_tui.traffic.perftest_run import PortUnderTest
from roce_tui.traffic.plan.schedule import FEW_HOSTS
from roce_tui.traffic.verdict.fault_isolation import DIRECTIONS, FaultIsolation, percent

CellState = Literal["ok", "odd", "slow", "failed", "untested", "unrated"]
SIGNS: dict[CellState, str] = {"ok": "·", "odd": "~", "slow": "!", "failed": "x", "untested": "?", "unrated": "-"}
ROWS_IN_FULL = 8
Listed = tuple[str, str, PortUnderTest | None]  # a network, a port's name, and the port if it was found


@dataclass(frozen=True)
class HeatCell:
    port: str
    state: CellState
    percent: float | None = None  # the lower of the two
    sending: float | None = None  # with its best partner
    receiving: float | None = None


@dataclass(frozen=True)
class HeatRow:
    device: str
    cells: list[HeatCell | None]  # None where the host is not on that rail

    @property
    def states(self) -> tuple[CellState | None, ...]:
        return tuple(cell.state if cell else None for cell in self.cells)


@dataclass(frozen=True)
class HeatMap:
    rails: list[str]
    rows: list[HeatRow]
    min_percent: int

    @property
    def worth_showing(self) -> bool:
        return len(self.rows) > FEW_HOSTS and any(cell and cell.percent for row in self.rows for cell in row.cells)

    def folded(self) -> list[HeatRow]:
        """Hosts in the same state share a row, which has their lowest figures. The rarest trouble comes first."""
        if len(self.rows) <= ROWS_IN_FULL:
            return self.rows
        alike: dict[tuple[CellState | None, ...], list[HeatRow]] = {}
        for row in self.rows:
            alike.setdefault(row.states, []).append(row)
        groups = sorted(alike.values(), key=lambda rows: (set(rows[0].states) <= {"ok", None}, len(rows)))
        return [
            HeatRow(fold_names(row.device for row in rows), [*map(_lowest, zip(*(r.cells for r in rows), strict=True))])
            for rows in groups
        ]


def figure(cell: HeatCell | None) -> str:
    """Rounded down, so that a slow port never shows the percentage that would have passed."""
    if cell is None:
        return ""
    number = "" if cell.percent is None else str(int(cell.percent))
    return number if cell.state == "ok" else number + SIGNS[cell.state]


def _lowest(cells: Iterable[HeatCell | None]) -> HeatCell | None:
    return min(filter(None, cells), key=lambda cell: cell.percent or 0, default=None)


def heat_map(hosts: Mapping[str, Sequence[Listed]], isolation: FaultIsolation, faulty: Collection[object]) -> HeatMap:
    """`faulty` has the device and port of each error finding."""
    reached = {
        port: [percent(best) if (best := isolation.best(port, direction)) else None for direction in DIRECTIONS]
        for ports in hosts.values()
        for _, _, port in ports
        if port
    }
    lower = {port: min(both) for port, shares in reached.items() if len(both := [*filter(None, shares)]) == 2}

    def cell(device: str, label: str, port: PortUnderTest | None) -> HeatCell:
        shares = [share and round(share, 1) for share in reached[port]] if port else [None, None]
        if port and port in lower:
            share, odd = lower[port], any(isolation.is_odd(port, direction) for direction in DIRECTIONS)
            state: CellState = "odd" if odd else "ok"
            if share < isolation.min_percent:
                state = "slow"
            return HeatCell(label, state, int(share * 10) / 10, *shares)
        if port and isolation.sent_and_received(port):
            return HeatCell(label, "unrated", None, *shares)
        tried = port and any(not run.worked for direction in DIRECTIONS for run in isolation.runs(port, direction))
        return HeatCell(label, "failed" if tried or (device, label) in faulty else "untested", None, *shares)

    rails = _rails(hosts)
    columns = list(dict.fromkeys(rail for own in rails.values() for rail in own))
    rows = []
    for device, ports in hosts.items():
        cells = {rail: cell(device, label, port) for rail, (_, label, port) in zip(rails[device], ports, strict=True)}
        rows.append(HeatRow(device, [cells.get(rail) for rail in columns]))
    return HeatMap(columns, rows, isolation.min_percent)


def _rails(hosts: Mapping[str, Sequence[Listed]]) -> dict[str, list[str]]:
    """The networks, or else the ports' positions: where a host has two ports in one, or each rack has its own."""
    named = {device: [network for network, _, _ in ports] for device, ports in hosts.items()}
    repeated = any(count > 1 for own in named.values() for count in Counter(own).values())
    networks = {network for own in named.values() for network in own}
    if repeated or "" in networks or len(networks) > max(map(len, named.values()), default=0):
        return {device: [f"port {n + 1}" for n in range(len(own))] for device, own in named.items()}
    return named
