"""What the runs show besides the proof: other ways of sending, and the links' health."""

from collections.abc import Iterator, Sequence

from roce_tui.checks.qos import from_counters
from roce_tui.findings.finding import Finding
from roce_tui.profile.values import KEEP
from roce_tui.traffic.counters import nic_of
from roce_tui.traffic.perftest_run import CONGESTING, PerftestRun, priority_of, tos_of
from roce_tui.traffic.verdict import cc_feedback, losses, marking
from roce_tui.traffic.verdict.ethernet import transfer_faults
from roce_tui.traffic.verdict.fault_isolation import FaultIsolation


def findings(runs: Sequence[PerftestRun], min_percent: int) -> Iterator[Finding]:
    unjudged = [t for t in runs if t.kind in ("unmarked", "own-options", "latency") and not t.superseded]
    yield from transfer_faults(unjudged)
    alone = FaultIsolation((run for run in runs if run.kind == "verbs"), min_percent)
    incasts = (run for run in runs if run.kind in CONGESTING and not run.superseded)
    collapses = [found for run in incasts for found in losses.collapse(run, alone)]
    yield from sorted(collapses, key=lambda found: found.severity != "error")
    for run in runs:
        if run.kind == "own-options":
            yield from _own_gid(run)
        if run.kind in ("unmarked", "own-options") and run.worked:
            yield from _other_marking(run)
        yield from cc_feedback.breaks(run)
        for port in (port for port in run.ports if not port.is_soft_roce and port.qos.lossless != []):
            yield from from_counters(*nic_of(port), run.at(nic_of(port)), priority_of(port))


def _own_gid(run: PerftestRun) -> Iterator[Finding]:
    index = run.options.own_gid
    for port in run.ports:
        if index is not None and port.gid and index != port.gid.index:
            entry = next((gid for gid in port.nic.gids.otherwise([]) if gid.index == index), None)
            holds = f"RoCE v{entry.version} for {entry.address}" if entry else "empty or link-local"
            summary = f"`-x {index}` is not this port's RoCE v2 IPv4 GID."
            fix = f"Use `-x {port.gid.index}` here today, or leave -x out: the index moves with addresses and VLANs."
            yield port.finding("gid-wrong", "error", summary, f"GID {index} is {holds}", fix=fix)


def _other_marking(run: PerftestRun) -> Iterator[Finding]:
    sender = run.senders[0]
    wrong = next((hop for hop in marking.hops(run) if hop.state == "wrong"), None)
    if not wrong or (sender.qos.lossless != KEEP and wrong.counted_on in sender.qos.lossless):
        return
    forced = sender.nic.forced_traffic_class.known and sender.qos.dscp != KEEP and not sender.by_pcp
    if run.kind == "own-options" or forced:
        yield marking.misclassified(run, wrong, "error")
    else:  # nothing on this host can mark it, so it is no fault of the commissioning
        level = f" and the service level {priority_of(sender)}" * sender.by_pcp
        yield sender.finding(
            "traffic-on-lossy-priority",
            "info",
            f"A verbs application that does not mark its traffic gets lossy priority {wrong.counted_on}.",
            f"{run.title}: {wrong.evidence}",
            fix=f"Have applications set the traffic class {tos_of(sender)}{level}.",
        )
