"""The fabric as a tree from the subnet manager's switch, and as data."""

from collections.abc import Iterator
from typing import Any

from roce_tui.infiniband.facts import FabricPort
from roce_tui.infiniband.subnet import IbSubnet

_KINDS = {"ca": "adapter", "swe": "switch", "rtr": "router", "unknown": "unknown"}


class LinkDetail(str):
    """A line of the tree that has only a link's rate and VLs, and may be dimmed."""


def _vls(port: FabricPort) -> str:
    return f"{port.vls.value.running}/{port.vls.value.capable}" if port.vls.value else "unknown"


def tree(subnet: IbSubnet) -> list[str]:
    """A switch stands under the first link that reaches it. Its other links only name their far end."""
    fabric, narrowest = subnet.fabric, subnet.narrowest
    by_node: dict[str, list[FabricPort]] = {}
    for port in fabric.data_ports:
        by_node.setdefault(port.node, []).append(port)
    roles = {m.guid: " [master]" if m.is_master else " [standby]" for m in fabric.managers.otherwise([])}
    at_master = fabric.master and fabric.with_guid(fabric.master.guid)
    starts = [at_master, at_master and fabric.peer_of(at_master), *fabric.data_ports]
    root = next((port for port in starts if port and port.kind == "swe"), next(iter(fabric.data_ports), None))
    if not root:
        return []
    reached_by: dict[str, FabricPort | None] = {root.node: None}
    for node in (order := [root.node]):  # breadth first, so that a fat tree keeps its levels
        for port in by_node[node]:
            if (far := fabric.peer_of(port)) and far.kind == "swe" and far.node not in reached_by:
                reached_by[far.node] = port
                order.append(far.node)
    drawn: set[FabricPort] = set()

    def describe(port: FabricPort) -> str:
        if port.kind == "unknown":
            return "unknown: it does not answer"
        return f"{port.name}{roles.get(port.guid, '')}  {port.guid}  LID {port.lid}"

    def branches(node: str, indent: str) -> Iterator[str]:
        links = [(port, far) for port in by_node[node] if (far := fabric.peer_of(port)) and port not in drawn]
        links = [(port, far) for port, far in links if reached_by.get(node) is not far]
        drawn.update(end for link in links for end in link)
        for index, (port, far) in enumerate(links, 1):
            fork, stem = ("└", " ") if index == len(links) else ("├", "│")
            leads_on = reached_by.get(far.node) is port
            title = describe(far) if leads_on or far.kind != "swe" else far.name
            yield f"{indent}{fork} {port.number}→{far.number or '?'} {title}"
            detail = f"{indent}{stem}   {port.rate or 'rate unknown'}, lanes {_vls(port)} and {_vls(far)}"
            if narrowest and narrowest in (port, far):
                yield f"{detail}  ← {narrowest.name} limits the lanes"
            else:
                yield LinkDetail(detail)
            if leads_on:
                yield from branches(far.node, f"{indent}{stem} ")

    return [describe(root), *branches(root.node, "")]


def as_data(subnet: IbSubnet) -> dict[str, Any]:
    def port_data(port: FabricPort) -> dict[str, Any]:
        vls, tables = port.vls.value, port.tables.value
        return {
            "kind": _KINDS[port.kind],
            "name": port.name,
            "node_guid": port.node,
            "port": port.number,
            "port_guid": port.guid,
            "lid": port.lid,
            "rate": port.rate,
            "host": subnet.host_of(port.guid),
            "peer": port.peer and {"node_guid": port.peer[0], "port": port.peer[1]},
            "vl_cap": vls and vls.capable,
            "oper_vls": vls and vls.running,
            "tables": tables[0].options if tables else None,
            "state": _state(subnet, port),
            "limits_lanes": port is narrowest,
        }

    narrowest = subnet.narrowest
    managers = [
        {
            "port_guid": m.guid,
            "lid": m.lid,
            "priority": m.priority,
            "master": m.is_master,
            "host": subnet.host_of(m.guid),
        }
        for m in subnet.fabric.managers.otherwise([])
    ]
    return {"tree": tree(subnet), "managers": managers, "ports": list(map(port_data, subnet.fabric.data_ports))}


def _state(subnet: IbSubnet, port: FabricPort) -> str:
    if not port.tables.known:
        return "unknown"
    if not subnet.wanted:
        return "read"
    return "differs" if subnet.differences(port) else "verified"
