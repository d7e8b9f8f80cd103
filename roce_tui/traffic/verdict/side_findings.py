"""What the trials show besides the proof: other ways of sending, and the links' health."""

from collections.abc import Iterator, Sequence

from roce_tui.checks.qos import from_counters
from roce_tui.findings.finding import Finding
from roce_tui.profile.values import KEEP
from roce_tui.traffic.counters import nic_of
from roce_tui.traffic.perftest_run import CONGESTING, PerftestRun, priority_of, tos_of
from roce_tui.traffic.verdict import cc_feedback, losses, marking
from roce_tui.traffic.verdict.ethernet import transfer_faults
from roce_tui.traffic.verdict.fault_isolation import FaultIsolation


def findings(trials: Sequence[PerftestRun], min_percent: int) -> Iterator[Finding]:
    unjudged = [t for t in trials if t.rung in ("unmarked", "own-options", "latency") and not t.superseded]
    yield from transfer_faults(unjudged)
    alone = FaultIsolation((trial for trial in trials if trial.rung == "verbs"), min_percent)
    incasts = (trial for trial in trials if trial.rung in CONGESTING and not trial.superseded)
    collapses = [found for trial in incasts for found in losses.collapse(trial, alone)]
    yield from sorted(collapses, key=lambda found: found.severity != "error")
    for trial in trials:
        if trial.rung == "own-options":
            yield from _own_gid(trial)
        if trial.rung in ("unmarked", "own-options") and trial.worked:
            yield from _other_marking(trial)
        yield from cc_feedback.breaks(trial)
        for port in (port for port in trial.ports if not port.is_soft_roce and port.qos.lossless != []):
            yield from from_counters(*nic_of(port), trial.at(nic_of(port)), priority_of(port))


def _own_gid(trial: PerftestRun) -> Iterator[Finding]:
    index = trial.options.own_gid
    for port in trial.ports:
        if index is not None and port.gid and index != port.gid.index:
            entry = next((gid for gid in port.nic.gids.otherwise([]) if gid.index == index), None)
            holds = f"RoCE v{entry.version} for {entry.address}" if entry else "empty or link-local"
            summary = f"`-x {index}` is not this port's RoCE v2 IPv4 GID."
            fix = f"Use `-x {port.gid.index}` here today, or leave -x out: the index moves with addresses and VLANs."
            yield port.finding("gid-wrong", "error", summary, f"GID {index} is {holds}", fix=fix)


def _other_marking(trial: PerftestRun) -> Iterator[Finding]:
    sender = trial.senders[0]
    wrong = next((sighting for sighting in marking.sightings(trial) if sighting.state == "wrong"), None)
    if not wrong or (sender.qos.lossless != KEEP and wrong.counted_on in sender.qos.lossless):
        return
    forced = sender.nic.forced_traffic_class.known and sender.qos.dscp != KEEP and not sender.by_pcp
    if trial.rung == "own-options" or forced:
        yield marking.astray(trial, wrong, "error")
    else:  # nothing on this host can mark it, so it is no fault of the commissioning
        level = f" and the service level {priority_of(sender)}" * sender.by_pcp
        yield sender.finding(
            "traffic-on-lossy-priority",
            "info",
            f"A verbs application that does not mark its traffic gets lossy priority {wrong.counted_on}.",
            f"{trial.title}: {wrong.evidence}",
            fix=f"Have applications set the traffic class {tos_of(sender)}{level}.",
        )
