"""infiniband-diags: ibstat, ibnetdiscover, sminfo, saquery, smpquery and perfquery."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeVar

from roce_tui.infiniband.facts import Fabric, FabricPort, LocalPort, Manager, NodeKind, VirtualLanes
from roce_tui.infiniband.vl_tables import Entries, Tables
from roce_tui.model.command import Command, Reply, RunCommand, command
from roce_tui.model.fact import Fact, known, parsed
from roce_tui.text.sanitize import whole_lines

T = TypeVar("T")
QUERY_SECONDS = 10
DISCOVERY_SECONDS = 60
_KINDS: dict[str, NodeKind] = {"Switch": "swe", "Ca": "ca", "Rt": "rtr"}
_LANE_GBPS = {"SDR": 2, "DDR": 4, "QDR": 8, "FDR10": 10, "FDR": 13.64, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}
_STUCK_AT = {"PortXmitWait": 2**32 - 1, "PortXmitDiscards": 2**16 - 1}  # they stop there, and do not wrap


def guid(text: str) -> str:
    return f"0x{int(text, 16):016x}"


def data_gbps(rate: str) -> float | None:
    found = re.fullmatch(r"(\d+)x(\w+)", rate)
    return int(found[1]) * _LANE_GBPS[found[2]] if found and found[2] in _LANE_GBPS else None


def _limited(seconds: int, *argv: object) -> Command:
    """With no answer from the driver, these tools wait for ever."""
    return command("timeout", "-k", 2, seconds, *argv, timeout=seconds + 30)


def _read(reply: Reply, parse: Callable[[str], T]) -> Fact[T]:
    if reply.status in (124, 137):
        tool, seconds = reply.command.argv[4], reply.command.argv[3]
        return Fact("unread", None, str(reply.command), f"`{tool}` hung, and was ended after {seconds} s")
    return parsed(reply, parse)


def read_local_ports(ask: RunCommand) -> Fact[list[LocalPort]]:
    return _read(ask(_limited(QUERY_SECONDS, "ibstat")), parse_local_ports)


def parse_local_ports(output: str) -> list[LocalPort]:
    ports = []
    for rdma, body in re.findall(r"(?m)^CA '(\w[\w.-]*)'\n((?:\s.*\n)*)", whole_lines(output)):
        for number, text in re.findall(r"\tPort (\d+):\n((?:\t\t.*\n)*)", body):
            fields = dict(re.findall(r"(\w[\w ]*): (.*)", text))
            if fields.get("Link layer") != "Ethernet":
                ports.append(
                    LocalPort(rdma, int(number), guid(fields["Port GUID"]), fields["Physical state"] == "LinkUp")
                )
    return ports


def parse_topology(output: str) -> Fabric:
    fabric = Fabric({})
    heading = r'(?m)^(Switch|Ca|Rt)\s+\d+ "\w-([0-9a-f]{16})"\s+# "(.*)"(?: (\w+) port 0 lid (\d+).*)?\n((?:\[.*\n)*)'
    link = (
        r'\[(\d+)\](?:\[ext \d+\])?(?:\((\w+)\))?\s*"\w-([0-9a-f]{16})"\[(\d+)\]'
        r'[^#]*# (?:lid (\d+) )?.*" lid \d+ ?(\S*).*'
    )
    for kind, node, name, port_0, lid, lines in re.findall(heading, whole_lines(output)):
        for line in lines.splitlines():
            ((number, own, far, far_number, own_lid, rate),) = re.findall(link, line)
            where = _KINDS[kind], guid(node), name, int(number), guid(own or node), int(own_lid or lid)
            fabric.ports[guid(node), int(number)] = FabricPort(*where, rate, (guid(far), int(far_number)))
        if port_0 == "enhanced":
            fabric.ports[guid(node), 0] = FabricPort("sw0", guid(node), name, 0, guid(node), int(lid))
    if not fabric.ports or not all(map(fabric.peer_of, fabric.data_ports)):
        raise ValueError("a link's far end is missing")
    return fabric


def add_silent_links(fabric: Fabric, start: str, complaints: str) -> Fabric:
    """ibnetdiscover leaves out a node that does not answer, with all that is behind it, and still exits 0.

    Its complaint has the ports that lead there from the port `start`. 0x11 is NodeInfo, and 0x15 PortInfo.
    """
    for path, attribute, asked in re.findall(r"DR path [^()]*; 0((?:,\d+)*) Attr 0x(11|15):(\d+)\)", complaints):
        route = path.split(",")[1:]
        if attribute == "15":
            route.append(asked)
        *hops, number = map(int, route)
        near = fabric.with_guid(start)
        for hop in hops:
            near = near and fabric.peer_of(fabric.ports[near.node, hop])
        if not near:
            raise ValueError("the path leads nowhere")
        if number and (near.node, number) not in fabric.ports:
            name, far = f"the node behind {near.name} port {number}", (f"behind {near.node}/{number}", 0)
            fabric.ports[near.node, number] = replace(near, number=number, rate="", peer=far)
            fabric.ports[far] = FabricPort("unknown", far[0], name, 0, "", 0, peer=(near.node, number))
    return fabric


def parse_managers(output: str) -> list[Manager]:
    records = (dict(re.findall(r"(\w+)\.{2,}(\w+)", text)) for text in output.split("SMInfoRecord dump:")[1:])
    return [Manager(guid(r["GUID"]), int(r["LID"]), int(r["Priority"]), r["SMState"] == "3") for r in records]


def parse_master(output: str) -> Manager:
    ((lid, port, priority, state),) = re.findall(r"sm lid (\d+) sm guid (\w+),.* priority (\d+) state (\d+)", output)
    return Manager(guid(port), int(lid), int(priority), state == "3")


def smpquery_target(words: Sequence[str]) -> list[str]:
    """The LID that a command line asks for, and the port if it has one. Nothing for a GUID or a directed route."""
    if {"-G", "--Guid", "-D", "--Direct", "-c", "--combined"} & {*words}:
        return []
    valued = ("-C", "--Ca", "-P", "--Port", "-t", "--timeout", "-s", "--sm_port", "-y", "--m_key")
    operands = (word for before, word in pairwise(["", *words]) if before not in valued)
    return [str(int(word, 0)) for word in operands if re.fullmatch("0|[1-9][0-9]{0,4}|0x[0-9a-fA-F]{1,4}", word)]


def _fields(output: str) -> dict[str, str]:
    return dict(re.findall(r"(?m)^(\w+):\.+(.*)$", whole_lines(output)))


def parse_vls(output: str) -> VirtualLanes:
    fields = _fields(output)
    capable, running = (int(re.findall(r"^VL0(?:-(\d+))?$", fields[key])[0] or 0) + 1 for key in ("VLCap", "OperVLs"))
    high, low, limit = (int(fields[key]) for key in ("VLArbHighCap", "VLArbLowCap", "VLHighLimit"))
    return VirtualLanes(capable, running, high, low, limit)


def parse_maps(output: str) -> list[tuple[int, ...]]:
    """The different rows. No data enters a switch by port 0, or leaves by the port that it entered."""
    rows = re.findall(r"ports: in +(\d+), out +(\d+): \|((?: ?\d+\|){16})", whole_lines(output))
    used = [row for row in rows if row[0] not in ("0", row[1])] or rows
    if not used:
        raise ValueError("no table")
    return list(dict.fromkeys(tuple(map(int, re.findall(r"\d+", vls))) for _, _, vls in used))


def parse_arbitration(output: str) -> tuple[Entries, Entries]:
    """High, then low."""
    ((low_size, high_size),) = re.findall(r"LowCap (\d+) HighCap (\d+)", output)

    def table(name: str, size: int) -> Entries:
        text = "".join(re.findall(rf"# {name} priority.*\n((?:[VW].*\n)*)", whole_lines(output)))
        vls, weights = (
            [int(word, 16) for word in re.findall(r"0x\w{1,16}\b", " ".join(re.findall(rf"(?m)^{row}.*", text)))]
            for row in ("VL", "WEIGHT")
        )
        if len(vls) != size:
            raise ValueError("the table was cut short")
        return tuple(zip(vls, weights, strict=True))

    return table("High", int(high_size)), table("Low", int(low_size))


def parse_counters(output: str) -> dict[str, int]:
    fields = _fields(output)
    return {name: int(fields[name]) for name, top in _STUCK_AT.items() if name in fields and int(fields[name]) < top}


@dataclass(frozen=True)
class Diags:
    """The tools, through one port of a host."""

    local: LocalPort

    def read_fabric(self, ask: RunCommand) -> Fact[Fabric]:
        reply = ask(self._run("ibnetdiscover", seconds=DISCOVERY_SECONDS))
        topology = _read(reply, lambda text: add_silent_links(parse_topology(text), self.local.guid, reply.errors))
        if fabric := topology.value:
            fabric.managers = self._read_managers(ask)
        if fabric and fabric.master:  # with no manager, no port has an address
            firsts: dict[str, FabricPort] = {}
            for port in fabric.ports.values():
                # A node is asked once first, so that one that is silent costs one wait and not one for each table.
                first = firsts.setdefault(port.node, port)
                port.vls = self._read_vls(port, ask) if first is port or first.vls.known else first.vls
                port.tables = self._read_tables(port, ask) if port.vls.known else port.vls.map(list)
        return topology

    def read_counters(self, port: FabricPort, ask: RunCommand) -> dict[str, int]:
        if not port.lid:
            return {}
        return _read(ask(self._run("perfquery", port.lid, port.number)), parse_counters).otherwise({})

    def _read_managers(self, ask: RunCommand) -> Fact[list[Manager]]:
        reply = ask(self._run("sminfo"))
        if "iberror: failed: query" in reply.errors + reply.output:
            return known([], str(reply.command))
        master = _read(reply, parse_master)
        if not (chief := master.value) or not chief.is_master:
            return master.map(lambda manager: [manager])
        listed = _read(ask(self._run("saquery", "SMIR")), parse_managers)
        others = [replace(each, is_master=False) for each in listed.otherwise([]) if each.guid != chief.guid]
        return listed.map(lambda _: [chief, *others])

    def _read_vls(self, port: FabricPort, ask: RunCommand) -> Fact[VirtualLanes]:
        if not port.lid:
            return Fact("unread", reason="it did not answer ibnetdiscover, or has no LID yet")
        # Always with the port's number: without it, a switch answers for its management port.
        return _read(ask(self._run("smpquery", "pi", port.lid, port.number)), parse_vls)

    def _read_tables(self, port: FabricPort, ask: RunCommand) -> Fact[list[Tables]]:
        maps = _read(ask(self._run("smpquery", "sl2vl", port.lid, port.number)), parse_maps)
        arbitration: Fact[tuple[Entries, Entries]] = known(((), ()))
        if port.vls.value and port.vls.value.capable > 1:
            arbitration = _read(ask(self._run("smpquery", "vlarb", port.lid, port.number)), parse_arbitration)
        if not arbitration.value:
            return arbitration.map(list)
        high, low = arbitration.value
        return maps.map(lambda rows: [Tables(row, high, low) for row in rows])

    def _run(self, tool: str, *words: object, seconds: int = 0) -> Command:
        return _limited(seconds or QUERY_SECONDS, tool, "-C", self.local.rdma, "-P", self.local.number, *words)
