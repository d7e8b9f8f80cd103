"""Findings on an InfiniBand subnet, as it was read live."""

from collections.abc import Iterator

from roce_tui.findings.finding import Finding, Severity
from roce_tui.infiniband import opensm
from roce_tui.infiniband.facts import OpenSm
from roce_tui.infiniband.schema import bounds
from roce_tui.infiniband.subnet import IbSubnet
from roce_tui.infiniband.vl_tables import Tables
from roce_tui.linux.rdma_errors import START_A_MANAGER
from roce_tui.model.fact import UNREAD
from roce_tui.profile.values import KEEP
from roce_tui.text.phrases import counted

_APPLY_QOS = "Apply the ib-qos step."


def of_hosts(subnet: IbSubnet) -> Iterator[Finding]:
    for name, host in subnet.hosts.items():
        if host.lacks_tools:
            yield Finding(
                "driver-missing", "error", name, None, "The host lacks ibstat.", (), "Install infiniband-diags."
            )
            continue
        for problem in host.problems:
            fix = "Correct the port in the profile, or set it to InfiniBand mode and load ib_umad."
            yield Finding("port-unusable", "error", name, None, f"{problem[0].upper()}{problem[1:]}.", (), fix)
        for port in host.ports:
            if not port.linked:
                fix = "Check the cable, and that the switch port is enabled."
                yield Finding("link-down", "error", name, port.label, "The port has no link.", (), fix)
            elif subnet.reading.known and not subnet.fabric.with_guid(port.guid):
                summary = f"The port is not on the subnet that {subnet.observer} sees."
                fix = "Check its cable and its switch. Give each subnet a profile of its own."
                yield Finding("port-unusable", "error", name, port.label, summary, (port.guid,), fix)


def of_fabric(subnet: IbSubnet) -> Iterator[Finding]:
    """What keeps the tables from being read or set."""
    yield from _unread(subnet)
    if subnet.wanted:
        yield from _foreign_managers(subnet)
    yield from _tables_that_do_not_fit(subnet)


def _finding(subnet: IbSubnet, id: str, severity: Severity, summary: str, *evidence: str, fix: str) -> Finding:
    """Of the subnet as a whole, so it is filed under the host that read it."""
    return Finding(id, severity, subnet.observer, None, summary, evidence, fix)


def _unread(subnet: IbSubnet) -> Iterator[Finding]:
    fabric = subnet.fabric
    if unknown := next((fact for fact in (subnet.reading, fabric.managers) if not fact.known), None):
        cause = unknown.reason
        if unknown is UNREAD:
            cause = "neither a manager nor the profile's first host was read on a port with a link"
        fix = "Run that command on the host. If it hangs there too, look at `dmesg`."
        yield _finding(subnet, "ib-fabric-unread", "error", "The fabric is unknown.", cause, fix=fix)
    elif not fabric.master:
        summary = "No subnet manager is in charge, so new links stay in Init and nothing sets QoS."
        yield _finding(subnet, "ib-no-manager", "error", summary, fabric.managers.source, fix=START_A_MANAGER)
    elif unread := subnet.unread_ports:
        summary = f"{counted(len(unread), 'port')} did not answer."
        evidence = (f"{port.title}: unknown; {port.tables.reason}" for port in unread)
        fix = "Look at that node's power and management, and for an M_Key that guards it."
        yield _finding(subnet, "ib-fabric-unread", "error", summary, *evidence, fix=fix)


def _foreign_managers(subnet: IbSubnet) -> Iterator[Finding]:
    for manager in subnet.foreign_managers:
        port = subnet.fabric.with_guid(manager.guid)
        summary = "The master subnet manager is not an OpenSM on a host that was read, so its QoS cannot be set."
        if not manager.is_master:
            summary = "A standby manager is not on a host that was read. If it takes over, it uses its own QoS."
        fix = "Add its host to the profile, and do not leave it out with --limit. Or turn that manager off."
        where = f"{port.name if port else 'LID'} {manager.guid}, LID {manager.lid}"
        yield _finding(
            subnet, "ib-manager-foreign", "error" if manager.is_master else "warning", summary, where, fix=fix
        )


def _tables_that_do_not_fit(subnet: IbSubnet) -> Iterator[Finding]:
    if subnet.wanted and (narrow := subnet.too_narrow):
        need = f"The tables need {subnet.wanted.lanes_needed} lanes; on {counted(len(narrow), 'port')}, classes"
        evidence = [
            f"{p.title}: runs {subnet.lanes_of(p)}, can run {p.lanes.value and p.lanes.value.capable}" for p in narrow
        ]
        fix = "Use fewer classes, or raise `lanes`."
        if subnet.section.narrow_ports == "fold":
            yield _finding(subnet, "ib-lanes-exceeded", "warning", f"{need} share one.", *evidence, fix=fix)
        else:
            fix += " To let them share there, set `narrow_ports: fold`."
            yield _finding(subnet, "ib-lanes-exceeded", "error", f"{need} would share one.", *evidence, fix=fix)
    elif short := subnet.too_short:
        summary = f"An arbitration table is longer than {counted(len(short), 'port')} can hold."
        titles = (port.title for port in short)
        yield _finding(subnet, "ib-lanes-exceeded", "error", summary, *titles, fix="Use fewer entries.")


def qos_is_on(manager: OpenSm) -> bool:
    return manager.process.qos or opensm.stored_option(manager.config.otherwise(""), "qos") == "TRUE"


def of_drivers(subnet: IbSubnet) -> Iterator[Finding]:
    for name, host in subnet.hosts.items():
        if subnet.wanted and host.mlx4_qos.value is False:
            summary = "The mlx4 driver has enable_qos off, so this adapter ignores its tables."
            yield Finding(
                "ib-qos-off", "error", name, None, summary, (host.mlx4_qos.source,), "Apply the ib-driver step."
            )


def _unmatched(subnet: IbSubnet) -> Iterator[Finding]:
    """OpenSM passes over such a GUID in silence."""
    guids = {int(port.guid, 16) for port in subnet.fabric.ports.values() if port.guid}
    named = (bounds(word) for rule in subnet.section.rules for word in (*rule.source, *rule.destination))
    absent = [f"{first:#018x}" for first, last in named if not any(first <= guid <= last for guid in guids)]
    if guids and absent:
        summary = "A rule names a GUID that no linked port has, so it matches no path."
        fix = "Give the port's GUID from `ibstat`, which is not its node's."
        yield Finding("not-as-profile", "warning", subnet.observer, None, summary, tuple(dict.fromkeys(absent)), fix)


def of_tables(subnet: IbSubnet) -> Iterator[Finding]:
    wanted = subnet.wanted
    off = [name for name, manager in subnet.managers.items() if manager.config.known and not qos_is_on(manager)]
    for name in off:
        summary, evidence = "OpenSM's QoS is off, so it sets no tables.", (subnet.managers[name].config.source,)
        fix = _APPLY_QOS if wanted else "Give `infiniband.classes`."
        yield Finding("ib-qos-off", "error" if wanted else "info", name, None, summary, evidence, fix)
    yield from _unmatched(subnet)
    off_everywhere = off and len(off) == len(subnet.managers)
    if wanted and not off_everywhere:
        yield from _differing_tables(subnet, wanted)


def _differing_tables(subnet: IbSubnet, wanted: Tables) -> Iterator[Finding]:
    read = [port for port in subnet.fabric.data_ports if port.tables.known]
    if differing := [f"{port.title}: {'; '.join(found)}" for port in read if (found := subnet.differences(port))]:
        summary = f"{len(differing)} of {counted(len(read), 'port')} hold other tables or lanes than the profile's."
        yield _finding(subnet, "ib-tables-differ", "error", summary, *differing, fix=_APPLY_QOS)
        return
    limit = subnet.section.high_limit
    others = [f"{port.title}: {port.high_limit}" for port in read if port.high_limit not in (None, limit)]
    if others and limit != KEEP and any(weight for _, weight in wanted.high):
        summary = (
            f"VLHighLimit is not {limit} on {counted(len(others), 'port')}, so high priority counts for more or less."
        )
        yield _finding(subnet, "ib-high-limit-differs", "warning", summary, *others, fix=_APPLY_QOS)
