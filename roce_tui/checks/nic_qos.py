"""Checks of one NIC port's trust, marking and flow control."""

from collections.abc import Iterator

from roce_tui.checks.check import PortCheck
from roce_tui.checks.port_under_check import PortUnderCheck
from roce_tui.findings.catalog.addressing import RoceModeV1
from roce_tui.findings.catalog.flow_control import GlobalPause, NicBufferSmall, PfcMismatch, PfcOff
from roce_tui.findings.catalog.marking import DcbxFirmwareOwned, TrafficUnmarked, TrustPcpUntagged
from roce_tui.findings.finding import Finding
from roce_tui.findings.fix import apply_step
from roce_tui.i18n import _, joined
from roce_tui.linux import ethtool
from roce_tui.model.nic import DEFAULT_DSCP_MAP
from roce_tui.model.setting import plain


class Trust(PortCheck):
    """An untagged port trusts DSCP, since its packets carry no PCP."""

    def judge(self, port: PortUnderCheck) -> Iterator[Finding]:
        dscp_map, expected = port.nic.qos.dscp_map, port.expected
        if dscp_map.value == {} and not expected.tagged and expected.priority != 0:
            commands = port.qos_tool.set_dscp_map(port.netdev, {}, DEFAULT_DSCP_MAP)
            fix = port.fix("nic-qos", commands, _("Trust DSCP on every host and on the switch."))
            yield port.finding(TrustPcpUntagged.on_nic, dscp_map.source, fix=fix, rests_on=["tagged"])


class Marking(PortCheck):
    """Applications that set nothing use RoCE v2 and get the lossless ToS."""

    def judge(self, port: PortUnderCheck) -> Iterator[Finding]:
        nic, tos = port.nic, port.expected.tos
        cm = port.driver.toolkit.rdma_cm(port.rdma, nic.port, port.installed)
        if nic.cm_mode.value == "v1":
            yield port.finding(RoceModeV1.rdma_cm, nic.cm_mode.source, fix=port.fix("roce-mode", cm.set_mode("v2")))
        if tos is None:
            return
        force_class = port.driver.toolkit.force_traffic_class(port.rdma, nic.port, tos)
        evidence, commands = [], []
        for name, fact, correction in (
            (_("RDMA-CM's ToS"), nic.cm_tos, cm.set_tos(tos)),
            (_("the forced traffic class"), nic.forced_traffic_class, force_class),
        ):
            if fact.known and fact.value != tos and fact.value not in port.expected.also_tos:
                evidence.append(
                    _("{name} is {tos} ({source})", name=name, tos=describe_tos(fact.value), source=fact.source)
                )
                commands += correction
        if evidence:
            fix = port.fix("roce-mode", commands)
            yield port.finding(TrafficUnmarked.no_default_tos, *evidence, fix=fix, rests_on=["tos"], tos=tos)


def describe_tos(tos: int | None) -> str:
    """With its DSCP, because giving the one for the other is a common mistake."""
    return f"{tos}, which is DSCP {tos >> 2}" if tos else plain(tos)


class FlowControl(PortCheck):
    """The OS owns DCBX, PFC is on for just the lossless priorities, and global pause is off."""

    def judge(self, port: PortUnderCheck) -> Iterator[Finding]:
        qos, pause, wanted = port.nic.qos, port.nic.pause, port.expected.lossless
        tool = port.qos_tool
        if qos.dcbx.value == "firmware":
            fix = port.fix("nic-qos", tool.set_dcbx(port.netdev, "os"))
            yield port.finding(DcbxFirmwareOwned.on_nic, qos.dcbx.source, fix=fix)
        if not wanted:
            return
        set_pfc = tool.set_pfc(port.netdev, wanted)
        if qos.pfc.known and qos.pfc.value != wanted:
            fix = port.fix(
                "nic-qos", set_pfc, _("Use one mask on every host and on the switch; the link drops briefly.")
            )
            case = PfcMismatch.on_nic if qos.pfc.value else PfcOff.on_nic
            yield port.finding(
                case, qos.pfc.source, fix=fix, rests_on=["lossless"], on=plain(qos.pfc.value), wanted=plain(wanted)
            )
        if any(pause.otherwise({}).values()):
            fix = port.fix("nic-qos", [ethtool.set_pause(port.netdev, {"rx": False, "tx": False}), *set_pfc])
            yield port.finding(GlobalPause.on_nic, pause.source, fix=fix, rests_on=["lossless"])


class Headroom(PortCheck):
    """The lossless buffer suits the cable. No test shows this: it drops packets only when the host falls behind."""

    def judge(self, port: PortUnderCheck) -> Iterator[Finding]:
        nic, stated = port.nic, port.expected.cable_length
        metres, sized_for = stated or nic.cable_length.value, nic.qos.cable_length.value
        buffers, lossless = nic.qos.buffers.value, nic.qos.pfc.value
        if not (metres and sized_for and buffers and lossless and port.driver.buffers):
            return
        least = port.driver.buffers.least_lossless_size(metres, nic.speed.otherwise(0.0), port.expected.mtu)
        size = min(buffers.sizes[buffers.by_priority[priority]] for priority in lossless)
        if sized_for >= metres and (size >= least or not stated):
            return
        evidence = [
            _(
                "cable length {metres} m, lossless buffer {size:,} bytes ({source})",
                metres=sized_for,
                size=size,
                source=nic.qos.buffers.source,
            )
        ]
        to_state = []
        if not stated:
            evidence.append(
                _("the transceiver reports {metres} m ({source})", metres=metres, source=nic.cable_length.source)
            )
            to_state.append(_("`cable_length: {metres}` on this port", metres=metres))
        if size < least:
            to_state.append(_("at least {size:,} bytes for its lossless buffer in `nic_buffers.sizes`", size=least))
        state_first = _("State {keys}, then apply the nic-qos step.", keys=joined(" and ", to_state))
        yield port.finding(
            NicBufferSmall.headroom if sized_for < metres else NicBufferSmall.size,
            *evidence,
            severity="error" if stated else "warning",
            fix=state_first if to_state else apply_step("nic-qos"),
            sized_for=sized_for,
            metres=metres,
        )


NIC_QOS_CHECKS = (Trust(), Marking(), FlowControl(), Headroom())
