"""What people run to look at RDMA ports: ibv_devinfo, ibstat, ibstatus, ibdev2netdev, `rdma link` and show_gids."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv6Address

from roce_tui.model.nic import Gid

_DEVICE = re.compile(r"(?:hca_id: |CA '|Infiniband device ')([\w.-]+)(?:' port (\d+))?")
_PORT = re.compile(r"port: (\d{1,3})$|Port (\d{1,3}):$")
_STATE = re.compile(r"(?i)state ?: (?:PORT_|\d: )?(active|down|init|armed|polling|disable)")
_LAYER = re.compile(r"(?i)link[_ ]layer: (ethernet|infiniband|ib)\b")
_MTU = re.compile(r"active_mtu: (\d{3,4}) \(")
_GID = re.compile(r"GID\[ ?(\d{1,4})\]: ([\da-f:.]+), (?:IB/)?RoCE v([12])")
_GID_ROW = re.compile(r"([\w.-]+) (\d{1,3}) (\d{1,4}) ([\da-f:]{39}) (?:[\d.]+ )?[vV]([12])(?: ([\w.-]+))?$")
_NETDEV_ROW = re.compile(r"(?:[\da-f:.]+ )?([\w.-]+) (?:\(.* )?port (\d{1,3}) (?:\(.*\) )?==> ([\w.-]+) \((Up|Down)\)")
_LINK_ROW = re.compile(r"link ([\w.-]+)/(\d{1,3}) (.*)state (\w+) physical_state \w+(?: netdev ([\w.-]+))?")


@dataclass
class RdmaPort:
    """None is what the text does not show."""

    rdma: str
    port: int
    at: int  # the index of its first line
    netdev: str | None = None
    up: bool | None = None
    link_layer: str | None = None
    mtu: int | None = None
    gids: list[Gid] = field(default_factory=list)


def parse_details(lines: Iterable[str], rdma: str = "") -> list[RdmaPort]:
    """ibv_devinfo, ibstat and ibstatus. `rdma` names the device until a heading does."""
    ports = [RdmaPort(rdma, 1, 0)]
    for at, line in enumerate(lines):
        port = ports[-1]
        if found := _DEVICE.match(line):
            ports.append(RdmaPort(found[1], int(found[2] or 1), at))
        elif found := _PORT.match(line):
            ports.append(RdmaPort(port.rdma, int(found[1] or found[2]), at))
        elif found := _GID.match(line):
            port.gids += _gid(found[1], found[2], found[3], "")
        elif shown := _field(line):
            name, value = shown
            # A field that comes again belongs to a port whose heading was filtered out.
            if getattr(port, name) is not None:
                ports.append(RdmaPort(rdma, 1, at))
            setattr(ports[-1], name, value)
    return [port for port in ports if port.up is not None or port.link_layer or port.mtu or port.gids]


def _field(line: str) -> tuple[str, object] | None:
    """The field of RdmaPort that the line shows, and its value."""
    if state := _STATE.match(line):
        return "up", state[1].lower() == "active"
    if layer := _LAYER.match(line):
        return "link_layer", "ethernet" if layer[1].lower() == "ethernet" else "infiniband"
    if mtu := _MTU.match(line):
        return "mtu", int(mtu[1])
    return None


def parse_listing(lines: Iterable[str]) -> Iterator[RdmaPort]:
    """ibdev2netdev and `rdma link`."""
    for at, line in enumerate(lines):
        if "==>" in line and (row := _NETDEV_ROW.match(line)):
            yield RdmaPort(row[1], int(row[2]), at, row[3], row[4] == "Up")
        elif row := _LINK_ROW.match(line):
            yield RdmaPort(
                row[1], int(row[2]), at, row[5], row[4] == "ACTIVE", "infiniband" if "lid" in row[3] else None
            )


def parse_gid_tables(lines: Iterable[str]) -> Iterator[tuple[list[RdmaPort], bool]]:
    """Each show_gids table, and whether every row that its last line counts is there."""
    ports: dict[tuple[str, str], RdmaPort] = {}
    seen: set[tuple[str, ...]] = set()
    for at, line in enumerate(lines):
        row, end = _GID_ROW.match(line), line.startswith("n_gids_found=")
        if end or (row and row.group(1, 2, 3) in seen):
            yield list(ports.values()), line == f"n_gids_found={len(seen)}"
            ports, seen = {}, set()
        if row:
            seen.add(row.group(1, 2, 3))
            port = ports.setdefault((row[1], row[2]), RdmaPort(row[1], int(row[2]), at, row[6]))
            port.gids += _gid(row[3], row[4], row[5], row[6] or "")
    yield list(ports.values()), False


def _gid(index: str, text: str, version: str, netdev: str) -> list[Gid]:
    with suppress(ValueError):
        address = IPv6Address(text)
        return [Gid(int(index), str(address.ipv4_mapped or address), int(version), netdev)]
    return []
