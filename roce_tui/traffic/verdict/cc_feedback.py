"""Whether congestion control reacted in an incast, and where its loop broke if it did not."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from roce_tui.findings.finding import Finding, Severity
from roce_tui.nics.nvidia import cc_algorithms
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site, SitePort
from roce_tui.traffic.counters import nic_of, switch_of, total
from roce_tui.traffic.perftest_run import PerftestRun, expected_gbps, priority_of

FeedbackState = Literal["exercised", "not exercised", "broken", "not used"]
_FAULTS = ("ecn-off", "dcqcn-off", "ztr-off", "cnp-misclassified")
_SLOWER = 0.8  # of what the senders would send alone
_FULL = 0.8  # of the receiver's expected bandwidth
_OVERFULL = 1.1  # likewise: senders that would send this much have had to slow down
_MANY = 100  # marks or CNPs; a few may belong to other traffic


@dataclass(frozen=True)
class CcFeedback:
    """Of one incast. None is a counter that could not be read."""

    title: str
    algorithm: str
    marks: int | None = None
    cnps_sent: int | None = None
    cnps_handled: int | None = None
    gbps_alone: float = 0  # of its senders, together
    gbps: float = 0
    pauses: int | None = None
    closed: bool = False  # the senders were seen to slow down


def algorithms_at(site: Site) -> dict[SitePort, str]:
    chosen = cc_algorithms.by_network(site)
    return {port: _algorithm_at(port, chosen[port.network.name]) for port in site.ports}


def _algorithm_at(port: SitePort, chosen: str) -> str:
    if chosen == KEEP and cc_algorithms.supported(port) == ["none"]:
        return "none"
    return cc_algorithms.selected(cc_algorithms.switches(port), port.qos.priority) if chosen == KEEP else chosen


def _incasts(runs: Sequence[PerftestRun]) -> list[PerftestRun]:
    return [run for run in runs if run.kind == "incast" and run.worked and not run.superseded]


def feedback(runs: Sequence[PerftestRun]) -> dict[PerftestRun, CcFeedback]:
    alone: dict[SitePort, list[PerftestRun]] = defaultdict(list)
    for pair in (run for run in runs if run.kind == "verbs"):
        alone[pair.senders[0]].append(pair)
    return {run: _of_incast(run, alone) for run in _incasts(runs)}


def _offered(port: SitePort, queue_pairs: int, pairs: Sequence[PerftestRun]) -> float:
    """What it would send with nothing to slow it. On a fast link, one queue pair does not show what several can do."""
    comparable = [pair for pair in pairs if pair.options.queue_pairs <= queue_pairs] or pairs
    measured = max((pair.gbps for pair in comparable), default=0.0)
    if measured and all(pair.options.queue_pairs == 1 < queue_pairs for pair in comparable):
        return max(measured, expected_gbps([port]) or 0)
    return measured


def _of_incast(run: PerftestRun, alone: Mapping[SitePort, list[PerftestRun]]) -> CcFeedback:
    def at_senders(name: str) -> list[int | None]:
        return [run.at(nic_of(port)).get(name) for port in run.senders]

    def together(counts: list[int | None]) -> int | None:
        return None if None in counts else sum(filter(None, counts))

    received, priority = run.at(nic_of(run.receiver)), priority_of(run.receiver)
    marks = received.get("ecn_marks") or total(run.at(switch_of(run.receiver)), "ecn_marks")
    marks = received.get("ecn_marks") if marks is None else marks
    handled, pauses = at_senders("cnps_handled"), together(at_senders(f"pauses_received.{priority}"))
    gbps_alone = sum(max((pair.gbps for pair in alone[port]), default=0) for port in run.senders)
    offered = sum(_offered(port, run.options.queue_pairs, alone[port]) for port in run.senders)
    closed = run.algorithm == "dcqcn" and bool(marks and received.get("cnps_sent") and all(handled))
    if run.algorithm == "ztr":  # it counts nothing that can be read, so every other cause must be ruled out
        unharmed = all(together(at_senders(name)) == 0 for name in ("sequence_errors", "retransmits"))
        runs_it = all(cc_algorithms.running(port).value == "ztr" for port in run.ports)
        filled = bool(run.expected_gbps and run.gbps >= _FULL * run.expected_gbps)
        closed = runs_it and filled and pauses == 0 and unharmed
    overfills = bool(run.expected_gbps and offered > _OVERFULL * run.expected_gbps)
    closed = closed and (overfills or run.gbps < _SLOWER * offered)
    counts = marks, received.get("cnps_sent"), together(handled)
    return CcFeedback(run.title, run.algorithm, *counts, round(gbps_alone, 3), round(run.gbps, 3), pauses, closed)


def breaks(run: PerftestRun) -> Iterator[Finding]:
    """Only DCQCN depends on the switch's marks. A zero accuses nobody where the counter may not count."""
    if run.kind != "incast" or run.algorithm != "dcqcn" or not run.worked:
        return
    receiver, egress = run.receiver, switch_of(run.receiver)
    severity: Severity = "warning" if receiver.congestion.algorithm == KEEP else "error"
    marks, sent = (run.at(nic_of(receiver)).get(name) for name in ("ecn_marks", "cnps_sent"))
    unmoved = [port for port in run.senders if run.at(nic_of(port)).get("cnps_handled") == 0]
    deaf = [port for port in unmoved if run.at(nic_of(port)).get("cnps_ignored", 0) >= _MANY]
    handled = any(run.at(nic_of(port)).get("cnps_handled") for port in run.senders)
    notified = (sent or 0) >= _MANY
    blind = [port for port in ([receiver] if sent == 0 else unmoved) if not cc_algorithms.counts_cnps(port)]
    if notified and deaf:
        for port in deaf:
            yield port.finding("dcqcn-off", severity, "The sender ignored CNPs.", fix=_turn_on("roce_rp"))
    elif blind:
        yield from map(_uncounted, blind)
    elif marks == 0 and egress and receiver.qos.ecn != KEEP and any(map(run.pauses_received, run.senders)):
        if not sent and not handled:
            summary = "The queue filled until PFC paused the senders, yet no packet arrived with an ECN mark."
            fix = "Apply the switch-qos step. If ECN is bound already, lower its thresholds or check their unit."
            yield Finding("ecn-off", severity, *egress, summary, (f"{run.title}: 0 marks received",), fix)
    elif marks and marks >= _MANY and sent == 0 and not handled:
        summary = "The receiver got ECN marks and sent no CNP."
        yield receiver.finding("dcqcn-off", severity, summary, f"{marks:,} marks", fix=_turn_on("roce_np"))
    elif notified and unmoved == run.senders:
        summary = "The receiver's CNPs did not reach the senders."
        fix = "Give their DSCP a strict queue on the switch."
        yield receiver.finding("cnp-misclassified", severity, summary, f"{sent:,} sent, 0 handled", fix=fix)


def _turn_on(role: str) -> str:
    return f"Turn its `{role}` role on for all eight priorities."


def _uncounted(port: SitePort) -> Finding:
    summary = "Whether DCQCN reacts cannot be read here: in programmable congestion control, CNPs may not be counted."
    fix = "Update the firmware, or turn USER_PROGRAMMABLE_CC off if it is on."
    return port.finding("congestion-unchecked", "info", summary, f"firmware {port.nic.firmware.value}", fix=fix)


def state(site: Site, seen: Mapping[PerftestRun, CcFeedback], found: Sequence[Finding]) -> FeedbackState:
    """One port's reaction says nothing of another's, so each must have slowed down in some incast."""
    if any(finding.id in _FAULTS for finding in found):
        return "broken"
    controlled = [port for port, algorithm in algorithms_at(site).items() if algorithm != "none"]
    if site.ports and not controlled:
        return "not used"
    slowed = {nic_of(port) for run, loop in seen.items() if loop.closed for port in run.senders}
    return "exercised" if slowed and slowed >= set(map(nic_of, controlled)) else "not exercised"
