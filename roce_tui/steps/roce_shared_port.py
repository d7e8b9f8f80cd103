"""The marking of the other RDMA devices on a port. They share its PFC and DSCP map, but each has its own ToS."""

from collections.abc import Iterator

from roce_tui.findings.catalog.marking import SharedPortUnmarked
from roce_tui.findings.finding import Finding
from roce_tui.findings.fix import Fix
from roce_tui.i18n import _
from roce_tui.linux.rdma_cm import RdmaCm
from roce_tui.model.command import RunCommand
from roce_tui.model.nic import Nic
from roce_tui.profile.values import KEEP
from roce_tui.site.port import PhysicalPort
from roce_tui.text.hostlist import fold_names

_SHOWN = 8


def _devices(port: PhysicalPort) -> list[Nic]:
    if port.qos.tos == KEEP or "rdma_cm" not in port.host.modules:
        return []
    return [nic for nic in port.host.nics if nic.id in port.nic.shared_with and nic.rdma]


def _rdma_cm(nic: Nic) -> RdmaCm:
    """Without a vendor's scripts, which are slow where there are a hundred virtual functions."""
    return RdmaCm(nic.rdma or "", nic.port)


def read_marking(port: PhysicalPort, ask: RunCommand) -> None:
    for nic in _devices(port):
        nic.cm_mode, nic.cm_tos = _rdma_cm(nic).read(ask)
        nic.forced_traffic_class = port.driver.toolkit.read_forced_traffic_class(nic.rdma or "", nic.port, ask)


def _tos(nic: Nic) -> int | None:
    return nic.cm_tos.value if nic.forced_traffic_class.value is None else nic.forced_traffic_class.value


def findings(port: PhysicalPort) -> Iterator[Finding]:
    tos = port.qos.tos
    if tos == KEEP or not (unmarked := [nic for nic in _devices(port) if _tos(nic) != tos]):
        return
    first = unmarked[0]
    commands = _rdma_cm(first).set_tos(tos)
    if first.forced_traffic_class.known:
        commands += port.driver.toolkit.force_traffic_class(first.rdma or "", first.port, tos)
    evidence = (
        f"{nic.rdma} at {nic.pci}: ToS {'unread' if _tos(nic) is None else _tos(nic)}" for nic in unmarked[:_SHOWN]
    )
    advice = _("Have its applications set the traffic class {tos}, or set it on each device at every boot.", tos=tos)
    devices = fold_names(nic.rdma or "" for nic in unmarked)
    yield SharedPortUnmarked.other_functions.on(
        port, *evidence, fix=Fix.of(advice, commands=commands), devices=devices, tos=tos
    )
