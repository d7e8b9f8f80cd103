"""Findings on an InfiniBand subnet, as it was read live. Those of the whole subnet go under the host that read it."""

from collections.abc import Iterator

from roce_tui.findings.catalog.adapter import DriverMissing, PortUnusable
from roce_tui.findings.catalog.infiniband import (
    IbFabricUnread,
    IbHighLimitDiffers,
    IbLanesExceeded,
    IbManagerForeign,
    IbQosOff,
    IbTablesDiffer,
)
from roce_tui.findings.catalog.link import IbNoManager, LinkDown
from roce_tui.findings.catalog.symptoms import NotAsProfile
from roce_tui.findings.finding import Finding
from roce_tui.i18n import _
from roce_tui.infiniband import opensm
from roce_tui.infiniband.facts import OpenSm
from roce_tui.infiniband.schema import bounds
from roce_tui.infiniband.subnet import IbSubnet
from roce_tui.infiniband.vl_tables import Tables
from roce_tui.model.fact import UNREAD
from roce_tui.profile.values import KEEP
from roce_tui.text.phrases import capitalized, counted


def of_hosts(subnet: IbSubnet) -> Iterator[Finding]:
    for name, host in subnet.hosts.items():
        if host.lacks_tools:
            yield DriverMissing.no_ibstat.at(name, None)
            continue
        for problem in host.problems:
            yield PortUnusable.of_infiniband_host.at(name, None, problem=capitalized(problem))
        for port in host.ports:
            if not port.linked:
                yield LinkDown.infiniband.at(name, port.label)
            elif subnet.reading.known and not subnet.fabric.with_guid(port.guid):
                yield PortUnusable.on_other_subnet.at(name, port.label, port.guid, observer=subnet.observer)


def of_fabric(subnet: IbSubnet) -> Iterator[Finding]:
    """What keeps the tables from being read or set."""
    yield from _unread(subnet)
    if subnet.wanted:
        yield from _foreign_managers(subnet)
        yield from _tables_that_do_not_fit(subnet, subnet.wanted)


def _unread(subnet: IbSubnet) -> Iterator[Finding]:
    fabric = subnet.fabric
    if unknown := next((fact for fact in (subnet.reading, fabric.managers) if not fact.known), None):
        cause = unknown.reason
        if unknown is UNREAD:
            cause = _("neither a manager nor the profile's first host was read on a port with a link")
        yield IbFabricUnread.whole.at(subnet.observer, None, cause)
    elif not fabric.master:
        yield IbNoManager.no_master.at(subnet.observer, None, fabric.managers.source)
    elif unread := subnet.unread_ports:
        evidence = (_("{port}: unknown; {reason}", port=port.title, reason=port.tables.reason) for port in unread)
        yield IbFabricUnread.ports.at(subnet.observer, None, *evidence, ports=counted(len(unread), "port"))


def _foreign_managers(subnet: IbSubnet) -> Iterator[Finding]:
    for manager in subnet.foreign_managers:
        port = subnet.fabric.with_guid(manager.guid)
        case = IbManagerForeign.master if manager.is_master else IbManagerForeign.standby
        yield case.at(subnet.observer, None, f"{port.name if port else 'LID'} {manager.guid}, LID {manager.lid}")


def _tables_that_do_not_fit(subnet: IbSubnet, wanted: Tables) -> Iterator[Finding]:
    if narrow := subnet.too_narrow:
        case = IbLanesExceeded.folded if subnet.section.narrow_ports == "fold" else IbLanesExceeded.too_narrow
        evidence = (
            f"{p.title}: runs {subnet.vls_of(p)}, can run {p.vls.value and p.vls.value.capable}" for p in narrow
        )
        yield case.at(subnet.observer, None, *evidence, lanes=wanted.vls_needed, ports=counted(len(narrow), "port"))
    elif short := subnet.too_short:
        titles = (port.title for port in short)
        yield IbLanesExceeded.table_too_long.at(subnet.observer, None, *titles, ports=counted(len(short), "port"))


def qos_is_on(manager: OpenSm) -> bool:
    return manager.process.qos or opensm.stored_option(manager.config.otherwise(""), "qos") == "TRUE"


def of_drivers(subnet: IbSubnet) -> Iterator[Finding]:
    for name, host in subnet.hosts.items():
        if subnet.wanted and host.mlx4_qos.value is False:
            yield IbQosOff.in_mlx4.at(name, None, host.mlx4_qos.source)


def of_tables(subnet: IbSubnet) -> Iterator[Finding]:
    off = [name for name, manager in subnet.managers.items() if manager.config.known and not qos_is_on(manager)]
    for name in off:
        source = subnet.managers[name].config.source
        if subnet.wanted:
            yield IbQosOff.in_opensm.at(name, None, source)
        else:
            yield IbQosOff.in_opensm.at(name, None, source, severity="info", fix=_("Give `infiniband.classes`."))
    yield from _unknown_guids(subnet)
    off_everywhere = off and len(off) == len(subnet.managers)
    if subnet.wanted and not off_everywhere:
        yield from _differing_tables(subnet, subnet.wanted)


def _unknown_guids(subnet: IbSubnet) -> Iterator[Finding]:
    """OpenSM passes over such a GUID in silence."""
    guids = {int(port.guid, 16) for port in subnet.fabric.ports.values() if port.guid}
    named = (bounds(word) for rule in subnet.section.rules for word in (*rule.source, *rule.destination))
    absent = [f"{first:#018x}" for first, last in named if not any(first <= guid <= last for guid in guids)]
    if guids and absent:
        yield NotAsProfile.unknown_guid.at(subnet.observer, None, *dict.fromkeys(absent))


def _differing_tables(subnet: IbSubnet, wanted: Tables) -> Iterator[Finding]:
    read = [port for port in subnet.fabric.data_ports if port.tables.known]
    if differing := [f"{port.title}: {'; '.join(found)}" for port in read if (found := subnet.differences(port))]:
        ports = counted(len(read), "port")
        yield IbTablesDiffer.on_ports.at(subnet.observer, None, *differing, differing=len(differing), ports=ports)
        return
    limit = subnet.section.high_limit
    others = [f"{port.title}: {port.high_limit}" for port in read if port.high_limit not in (None, limit)]
    if others and limit != KEEP and any(weight for _vl, weight in wanted.high):
        ports = counted(len(others), "port")
        yield IbHighLimitDiffers.on_ports.at(subnet.observer, None, *others, limit=limit, ports=ports)
