"""Faults in pasted counters. Two samples give a difference; one covers all the time since boot, and weighs less."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from roce_tui.checks.nic_counters import discards, from_counters
from roce_tui.checks.nic_qos import FlowControl
from roce_tui.checks.port_under_check import PortUnderCheck, assumes
from roce_tui.diagnose.assumptions import AssumedFabric
from roce_tui.diagnose.hosts import PastedHost, PastedPort, Series
from roce_tui.findings.catalog.congestion import DcqcnOff
from roce_tui.findings.catalog.flow_control import GlobalPause
from roce_tui.findings.catalog.symptoms import ReceiverDrops, SequenceErrors, TrafficOnLossyPriority
from roce_tui.findings.finding import Finding
from roce_tui.findings.fix import Fix
from roce_tui.i18n import _
from roce_tui.linux import sysfs
from roce_tui.model.fact import known
from roce_tui.model.setting import plain
from roce_tui.nics import registry

_BULK = 100_000_000  # bytes: more than ARP, LLDP and logins account for
_USUAL_FLAPS = 10  # every change of PFC or MTU takes the link down once
_SINCE_BOOT = _("one sample counts since boot, so this may be old: sample again after a test")


def from_series(
    host: PastedHost, port: PastedPort, subject: PortUnderCheck, series: Series, fabric: AssumedFabric
) -> Iterator[Finding]:
    grown = {name: series.last[name] - series.first[name] for name in series.repeated}
    if not any(grown.values()):  # nothing ran between the samples, so they clear nothing
        grown = {}
    one_port = [] if host.named else [assumes("the samples are of one port, before and after")]
    for finding in _judge(subject, grown, fabric, since_boot=False):
        yield replace(finding, evidence=(*finding.evidence, f"growth from {' to '.join(series.sources)}", *one_port))
    lone = {name: value for name, value in series.last.items() if name not in grown}
    for finding in _judge(subject, lone, fabric, since_boot=True):
        # However old the count, a test that ran has left nothing on the lossless priority.
        certain = finding.id == TrafficOnLossyPriority.id and port.runs
        evidence = (*finding.evidence, series.sources[-1], _SINCE_BOOT)
        yield replace(finding, severity=finding.severity if certain else "warning", evidence=evidence)


def _judge(
    port: PortUnderCheck, statistics: Mapping[str, int], fabric: AssumedFabric, since_boot: bool
) -> Iterator[Finding]:
    if not statistics:
        return
    counted = registry.counters_of_any(statistics)
    if since_boot and counted.get("link_flaps", 0) < _USUAL_FLAPS:
        counted.pop("link_flaps", None)
    for priority in fabric.lossless:
        for finding in from_counters(port.device, port.port, counted, priority):
            if finding.id == ReceiverDrops.id and not fabric.source:
                finding = replace(finding, evidence=(*finding.evidence, assumes(fabric.assumption)))
            yield finding
    yield from _dropped_elsewhere(port, counted, fabric)
    yield from _lossy(port, counted, fabric, 10_000 if since_boot else 10)
    yield from _congestion_control(port, counted, fabric.priority)
    if errors := counted.get("sequence_errors"):
        yield port.finding(SequenceErrors.counted, _("sequence errors: {count:,}", count=errors))
    if pauses := statistics.get("rx_global_pause", 0) + statistics.get("tx_global_pause", 0):
        pause = known({"rx": True}, f"global pause frames: {pauses:,}")
        found = FlowControl().judge(replace(port, nic=replace(port.nic, pause=pause)))
        yield from (finding for finding in found if finding.id == GlobalPause.id)


def _dropped_elsewhere(port: PortUnderCheck, counted: Mapping[str, int], fabric: AssumedFabric) -> Iterator[Finding]:
    """A live test knows which priority its traffic took. Here it may well have been the one that drops."""
    dropped = {p: count for p in range(8) if p not in fabric.lossless and (count := counted.get(f"discards.{p}"))}
    if dropped:
        yield port.finding(
            ReceiverDrops.other_priority,
            discards(sum(dropped.values())),
            dropped=plain(list(dropped)),
            priority=fabric.priority,
            rests_on=["lossless"],
        )


def _lossy(port: PortUnderCheck, counted: Mapping[str, int], fabric: AssumedFabric, ratio: int) -> Iterator[Finding]:
    evidence, lossy = [], set()
    for name, verb in (("tx_bytes", "sent"), ("rx_bytes", "received")):
        by_priority = {p: counted[f"{name}.{p}"] for p in range(8) if f"{name}.{p}" in counted}
        others = {p: count for p, count in by_priority.items() if p not in fabric.may_be_lossless}
        ours = sum(by_priority.values()) - sum(others.values())
        if set(fabric.lossless) <= set(by_priority) and sum(others.values()) > max(_BULK, ours * ratio):
            lossy.add(busiest := max(others, key=others.__getitem__))
            evidence.append(
                f"{verb} {others[busiest]:,} bytes on priority {busiest}, {ours:,} on {plain(fabric.lossless)}"
            )
    if evidence:
        tos = port.expected.tos or 106
        force_class = port.driver.toolkit.force_traffic_class(port.rdma, port.nic.port, tos)
        advice = _(
            "With DSCP trusted on hosts and switch, mark both ends: give perftest --tclass={tos} (with -R, "
            "--tos={tos}). To mark all applications, set the host's defaults.",
            tos=tos,
        )
        yield port.finding(
            TrafficOnLossyPriority.by_counters,
            *evidence,
            assumes(_("RDMA traffic ran while these were counted")),
            fix=Fix.of(advice, commands=[f"cma_roce_tos -d {port.rdma} -t {tos}", *force_class]),
            rests_on=["lossless"],
            counted_on=plain(sorted(lossy)),
        )


def _congestion_control(port: PortUnderCheck, counted: Mapping[str, int], priority: int) -> Iterator[Finding]:
    if ignored := counted.get("cnps_ignored"):
        yield dcqcn_off(port, f"roce_rp/enable/{priority}", f"CNPs ignored: {ignored:,}")
    if (marks := counted.get("ecn_marks")) and counted.get("cnps_sent") == 0:
        yield dcqcn_off(port, f"roce_np/enable/{priority}", f"ECN marks: {marks:,}; CNPs sent: 0")


def dcqcn_off(port: PortUnderCheck, switch: str, evidence: str) -> Finding:
    turn_on = sysfs.write(f"/sys/class/net/{port.netdev}/ecn/{switch}", 1)
    case = DcqcnOff.as_sender if switch.startswith("roce_rp") else DcqcnOff.as_receiver
    return port.finding(case, evidence, fix=Fix.of(commands=[turn_on]))
