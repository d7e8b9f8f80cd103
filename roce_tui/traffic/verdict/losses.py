"""What a run's counters and rates say against a lossless fabric."""

from collections.abc import Iterator

from roce_tui.findings.finding import Finding
from roce_tui.site.site import Site
from roce_tui.switches.base import Counters
from roce_tui.text.summarize import fold_places
from roce_tui.traffic.counters import nic_of, switch_of
from roce_tui.traffic.perftest_run import PerftestRun, priority_of
from roce_tui.traffic.verdict import isl_counters
from roce_tui.traffic.verdict.fault_isolation import FaultIsolation
from roce_tui.traffic.verdict.marking import MissingEvidence

# Of what the same ports reached in pairs. Congestion control costs a healthy incast a few percent.
COLLAPSED_PERCENT = 50
WEAK_PERCENT = 80


def on_one_by_hand(site: Site, run: PerftestRun) -> bool:
    return len({port.spec.switch for port in run.ports}) == 1 and site.is_by_hand(run.receiver.spec.switch)


def gaps(site: Site, run: PerftestRun) -> Iterator[MissingEvidence]:
    if any(port.is_soft_roce or port.qos.lossless == [] for port in run.ports):
        return  # nothing makes it lossless, and the lower levels do not ask for that
    yield from (discards := list(_discards(site, run)))
    damaged = any(run.at(nic_of(port)).get("link_errors") for port in run.ports)
    if not damaged and not any(isinstance(gap, Finding) for gap in discards):  # those would say why
        yield from _resends(run)


def _discards(site: Site, run: PerftestRun) -> Iterator[MissingEvidence]:
    priority = priority_of(run.receiver)

    def lost(counters: Counters, fallback: str) -> int | None:
        """A port's whole count stands in for one priority's only when it is zero."""
        return counters.get(f"discards.{priority}", 0 if counters.get(fallback) == 0 else None)

    yield from isl_counters.unaccounted(site, run) if run.worked and not run.superseded else ()
    yield from isl_counters.gaps(site, run)
    # On a reliable connection, what a switch that cannot be read has dropped shows in the hosts' sequence errors.
    readable = not on_one_by_hand(site, run)
    places = [(nic_of(run.receiver), "rx_discards"), *[(switch_of(run.receiver), "tx_discards")] * readable]
    for place, fallback in places:
        count = lost(run.counted.get(place, {}), fallback) if place else None
        if place and count:
            on_switch = fallback == "tx_discards"
            yield Finding(
                "switch-drops" if on_switch else "receiver-drops",
                "error",
                *place,
                f"Packets of priority {priority} were dropped.",
                (f"{count:,} during {run.title}",),
                "Check PFC on this priority at every hop, and the buffer that it uses.",
            )
        elif place and count is None:
            yield f"{fold_places([place])}: the discards of priority {priority} could not be read"
    for place in filter(None, map(switch_of, run.senders * readable)):
        # Too little headroom for PFC shows here, and nowhere else on the switch.
        on_entry = run.at(place).get("rx_discards")
        if overflowed := list(isl_counters.dropped_on_entry(run, place)):
            yield from overflowed
        elif on_entry is None or (on_entry and not run.lost_nothing):
            seen = "were counted, of a priority that it does not say" if on_entry else "could not be read"
            yield f"{place[0]} port {place[1]}: discards on entry {seen}"


def _resends(run: PerftestRun) -> Iterator[str]:
    for port in dict.fromkeys(run.ports):
        errors = run.counted.get(nic_of(port), {}).get("sequence_errors")
        if errors != 0:
            yield f"{port.title}: sequence errors {'were counted' if errors else 'could not be read'}"
        if run.at(nic_of(port)).get("retransmits"):
            yield f"{port.title} timed out and sent packets again"
    yield from _early_resends(run)


def _early_resends(run: PerftestRun) -> Iterator[str]:
    """Adaptive retransmission is a timer. If the receiver got each of those packets twice, none was lost."""
    resent = {port: count for port in run.ports if (count := run.at(nic_of(port)).get("adaptive_retransmits"))}
    duplicates = sum(run.at(nic_of(port)).get("duplicates", 0) for port in set(run.ports))
    for port in resent if sum(resent.values()) > duplicates else ():
        yield (
            f"{port.title}: `roce_adp_retrans` grew, and the receiver's `duplicate_request` did not keep up, so "
            "packets may have been lost. To rule the timer out, set `roce_adp_retrans_en=0` in ROCE_ACCL with mlxreg"
        )


def collapse(run: PerftestRun, alone: FaultIsolation) -> Iterator[Finding]:
    """A port that is slow by itself, or a loss, has a finding of its own."""
    best = [alone.best(port, "sending") for port in run.senders], alone.best(run.receiver, "receiving")
    timed = run.worked and run.expected_gbps and all(flow.measured for flow in run.flows)
    lossy = any(counters.get("sequence_errors") for counters in run.counted.values())
    if not timed or lossy or not best[1] or not all(best[0]):
        return
    expected = min(run.expected_gbps or 0, best[1].gbps, sum(pair.gbps for pair in best[0] if pair))
    if (percent := 100 * run.gbps / expected) < WEAK_PERCENT:
        yield run.receiver.finding(
            "incast-collapse",
            "error" if percent < COLLAPSED_PERCENT else "warning",
            f"Under congestion, this port received only {run.gbps:.1f} Gb/s, {percent:.0f}% of {expected:.1f} Gb/s.",
            f"{run.title}, {run.options.queue_pairs} queue pairs each",
            fix="The senders slow down too much. Check the ECN thresholds and their unit on its switch port, "
            "and the senders' DCQCN parameters.",
        )
