"""Which priority a run's bytes were counted on, hop by hop."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from roce_tui.findings.finding import Finding, OpenPoint, Severity
from roce_tui.switches.base import Counters
from roce_tui.traffic.counters import Place, by_priority, nic_of, switch_of, total
from roce_tui.traffic.perftest_run import PerftestRun, priority_of

MissingEvidence = str | OpenPoint | Finding  # evidence that is missing, the same with a place, or evidence against
_LARGEST_FRAME = 9216
_TRUST_BY_HAND = (
    "Make the switch trust DSCP, with the same map as the hosts. "
    "Look for the command with `?` in its CLI, and keep it in the profile under `extra`."
)


@dataclass(frozen=True)
class HopEvidence:
    place: Place
    on_switch: bool
    state: Literal["ok", "wrong", "unknown"]
    evidence: str
    counted_on: int | None = None

    @property
    def where(self) -> str:
        return f"{self.place[0]} port {self.place[1]}" if self.on_switch else " ".join(self.place)


def size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def hops(run: PerftestRun) -> Iterator[HopEvidence]:
    """At the sender, in the switch's queue if the profile lists one, and at the receiver."""
    yield _evidence(run, nic_of(run.senders[0]), "tx_bytes", on_switch=False)
    if egress := switch_of(run.receiver):
        yield _evidence(run, egress, "tx_bytes", on_switch=True)
    yield _evidence(run, nic_of(run.receiver), "rx_bytes", on_switch=False)


def seen_in_queue(run: PerftestRun) -> bool:
    return any(hop.on_switch and hop.state == "ok" for hop in hops(run))


def _on_links(run: PerftestRun) -> Iterator[HopEvidence]:
    """At each link between switches that the traffic left by, the sender's switch first."""
    own = {place for port in run.ports for place in (nic_of(port), switch_of(port))}
    links: dict[str, list[Place]] = defaultdict(list)
    for place in sorted(run.counted, key=lambda place: place[0] != run.senders[0].spec.switch):
        if place not in own:
            links[place[0]].append(place)
    for places in links.values():
        main = [p for p in places if (total(run.at(p), "tx_bytes") or 0) >= run.flows[0].least_bytes / 2]
        yield from (_evidence(run, place, "tx_bytes", on_switch=True) for place in main)
        yield from _spread(run, places, main)


def _spread(run: PerftestRun, links: list[Place], main: list[Place]) -> Iterator[HopEvidence]:
    """Queue pairs take different links of one switch, so a link that carried a small part can be wrong by itself."""
    priority, sent = priority_of(run.senders[0]), run.flows[0].least_bytes
    queues = {place: by_priority(run.at(place), "tx_bytes") for place in links}
    stray = {p: sum(n for queue, n in queues[p].items() if queue != priority) for p in links if p not in main}
    everything = sum(sum(counted.values()) for counted in queues.values())
    ours = sum(n for counted in queues.values() for queue, n in counted.items() if queue == priority)
    if everything >= sent / 2 and ours < 0.9 * sent and sum(stray.values()) > 0.1 * sent:
        place = max(stray, key=stray.__getitem__)
        evidence = f"the traffic took several links, and {size(stray[place])} left here outside queue {priority}"
        yield HopEvidence(place, True, "unknown", evidence)


def unlisted_bytes(counters: Counters) -> int | None:
    """The most that a switch port can have sent from the queues that it does not list.

    The port and its queues are polled at different times. A difference either way leaves that much unexplained.
    """
    whole, listed = counters.get("tx_packets"), counters.get("tx_packets_listed")
    return None if whole is None or listed is None else abs(whole - listed) * _LARGEST_FRAME


def _evidence(run: PerftestRun, place: Place, name: str, on_switch: bool) -> HopEvidence:
    """The test's bytes are somewhere. They are on its priority if the others did not count enough to hold them."""
    priority, half = priority_of(run.senders[0]), run.flows[0].least_bytes / 2
    counted, unit = by_priority(run.at(place), name), "queue" if on_switch else "priority"
    if priority not in counted:
        if on_switch and run.queue_confirmed:
            return HopEvidence(place, on_switch, "ok", f"queue {priority}, as the operator read it from the raw output")
        return HopEvidence(place, on_switch, "unknown", f"the bytes of {unit} {priority} could not be read")
    ours = counted.pop(priority)
    busiest = max(counted, key=counted.__getitem__, default=None)
    if sum(counted.values()) < half:
        unlisted = 0 if len(counted) == 7 else unlisted_bytes(run.at(place))
        if ours >= half and unlisted is not None and sum(counted.values()) + unlisted < half:
            return HopEvidence(place, on_switch, "ok", f"{size(ours)} on {unit} {priority}", priority)
        reason = "not every other one could be read" if ours >= half else f"no {unit} counted the test's traffic"
        return HopEvidence(place, on_switch, "unknown", reason)
    if ours < half and busiest is not None:
        return HopEvidence(
            place, on_switch, "wrong", f"{size(counted[busiest])} on {unit} {busiest}, not {priority}", busiest
        )
    return HopEvidence(place, on_switch, "unknown", f"too much other traffic to tell which {unit} the test used")


def gaps(run: PerftestRun, queue_shown: bool = False) -> Iterator[MissingEvidence]:
    if priority_of(run.senders[0]) is None:
        yield f"the priority that {run.senders[0].title} is meant to use is not known"
        return
    if not switch_of(run.receiver):
        yield f"the profile lists no switch for {run.receiver.title}, so no queue was seen"
    at_sender, *later = hops(run)
    for hop in (at_sender, *_on_links(run), *later):
        if hop.on_switch and (crossed := _crossed_cables(run)):
            yield crossed
        elif hop.state == "wrong":
            yield misclassified(run, hop, "error")
            return  # later hops only repeat it
        elif hop.state == "unknown" and not (hop.on_switch and queue_shown):
            yield f"{hop.where}: {hop.evidence}"


def misclassified(run: PerftestRun, hop: HopEvidence, severity: Severity) -> Finding:
    how = {"rdma-cm": " over RDMA-CM", "unmarked": " with no marking flags"}.get(run.kind, "")
    how = f" with `{' '.join(run.options.own)}`" if run.options.own else how
    place = hop.place
    if hop.on_switch:
        id, fix = "switch-misclassifies", _TRUST_BY_HAND
        place = _entry(run, place[0]) or place  # a packet gets its queue where it comes in
    elif run.options.own:
        advice = "-S and --tclass." if run.senders[0].by_pcp else "--tclass. Under DSCP trust, -S does nothing."
        id, fix = "traffic-on-lossy-priority", f"Use the RoCE v2 IPv4 GID, and {advice}"
    else:
        at_sender = hop.place == nic_of(run.senders[0])
        trusts_as_meant = bool(run.senders[0].nic.qos.dscp_map.value) != run.senders[0].by_pcp
        step = "roce-mode" if at_sender and how and trusts_as_meant else "nic-qos"
        id, fix = "traffic-on-lossy-priority", f"Apply the {step} step."
    unit = "queue" if hop.on_switch else "priority"
    summary = f"Traffic{how} was counted on {unit} {hop.counted_on}, not {priority_of(run.senders[0])}."
    return Finding(id, severity, *place, summary, (f"{run.title}: {hop.evidence}",), fix)


def _entry(run: PerftestRun, switch: str) -> Place | None:
    """The sender's own port, or the end of the link that brought most of the bytes."""
    if (own := switch_of(run.senders[0])) and own[0] == switch:
        return own
    inward = ((far, total(run.at(near), "tx_bytes") or 0) for near, far in run.link_directions if far[0] == switch)
    return next((far for far, count in inward if count >= run.flows[0].least_bytes / 2), None)


def _crossed_cables(run: PerftestRun) -> Finding | None:
    """The bytes reached the receiver, yet left the switch by the port that the profile gives the sender."""
    sender, receiver, half = run.senders[0], run.receiver, run.flows[0].least_bytes / 2
    expected, other = (total(run.at(switch_of(port)), "tx_bytes") for port in (receiver, sender))
    if expected is None or other is None or not expected < half <= other:
        return None
    return receiver.finding(
        "miscabled",
        "error",
        f"The port is not on {receiver.spec.switch} port {receiver.switch_port}, where the profile has it.",
        f"{run.title}: port {receiver.switch_port} sent {size(expected)}, port {sender.switch_port} {size(other)}",
        fix=f"It seems to be on port {sender.switch_port}. Swap the cables, or `switch_port` in the profile.",
    )
