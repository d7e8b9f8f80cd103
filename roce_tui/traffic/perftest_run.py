"""One perftest run, from one or more senders to a receiver, and what it showed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Literal, Protocol

from roce_tui.linux import perftest
from roce_tui.linux.perftest import Options
from roce_tui.model.pcie import PCIE_PAYLOAD
from roce_tui.profile.values import KEEP
from roce_tui.site.site import SitePort
from roce_tui.switches.base import Counters
from roce_tui.traffic.counters import Place, Readings, nic_of
from roce_tui.traffic.records import CounterRecord, PortRecord, RunRecord, SenderRecord

_Pair = Literal["verbs", "rdma-cm", "unmarked", "own-options", "marking", "latency", "cabling", "crossing", "routing"]
RunKind = Literal[_Pair, "incast", "stress", "pausing"]
JUDGED = ("verbs", "rdma-cm", "marking", "cabling", "crossing")  # the pairs whose bytes must be on the right priority
CONGESTING = ("incast", "stress")


@dataclass(kw_only=True)
class Rates:
    """What one perftest client has printed."""

    rows: list[perftest.ResultRow] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)  # one for each row; by our own clock where perftest's failed
    failure: str = ""
    last_row_at: float = 0
    tcp_port: int = perftest.FIRST_PORT
    interrupted: bool = False  # by this machine, and not by the network

    def take(self, rows: list[perftest.ResultRow], elapsed: float) -> None:
        if fresh := rows[len(self.rows) :]:
            seconds = max((elapsed - self.last_row_at) / len(fresh), 1)  # a row covers at least a second
            self.rates += [row.transferred * 8 / seconds / 1e9 if row.gbps is None else row.gbps for row in fresh]
            self.rows, self.last_row_at = rows, elapsed

    def clear(self) -> None:
        self.rows, self.rates, self.failure, self.last_row_at = [], [], "", 0

    @property
    def measured(self) -> list[float]:
        """perftest's own figures. The first is left out where there are others, since it includes the start."""
        timed = [row.gbps for row in self.rows if row.gbps is not None]
        return (timed[1:] or timed) if any(timed) else []  # an empty row is zero by any clock, so it is no figure

    @property
    def gbps(self) -> float:
        return fmean(self.measured or self.rates or [0.0])

    @property
    def least_bytes(self) -> int:
        """perftest does not count what it sends while it prints a row."""
        return sum(row.transferred for row in self.rows)

    def record(self, device: str, port: str) -> SenderRecord:
        rates = [round(rate, 3) for rate in self.rates]
        return SenderRecord(device=device, port=port, gbps=round(self.gbps, 3), rates=rates, failure=self.failure)


def latest_gbps(flows: Sequence[Rates]) -> float | None:
    """Of all the flows together, once each has printed a row."""
    return sum(flow.rates[-1] for flow in flows) if all(flow.rates for flow in flows) else None


@dataclass
class Flow(Rates):
    sender: SitePort


class PortUnderTest(Protocol):
    """A host's port on either kind of fabric."""

    @property
    def device(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def title(self) -> str: ...


@dataclass(kw_only=True, eq=False)
class InRound:
    round: int = 0
    concurrent_with: int = 0  # the other runs of its round
    superseded: bool = False  # it did badly beside them, and was run again

    @property
    def rung(self) -> str:  # TRANSITION
        return str(vars(self)["kind"])


class AnyPerftestRun(Protocol):
    """A run on either kind of fabric, as it is scheduled, shown and stored."""

    round: int
    concurrent_with: int
    superseded: bool

    @property
    def senders(self) -> Sequence[PortUnderTest]: ...
    @property
    def receiver(self) -> PortUnderTest: ...
    @property
    def flows(self) -> Sequence[Rates]: ...
    @property
    def gbps(self) -> float: ...
    @property
    def expected_gbps(self) -> float | None: ...
    @property
    def kind(self) -> str: ...
    @property
    def rung(self) -> str: ...  # TRANSITION
    @property
    def title(self) -> str: ...
    @property
    def worked(self) -> bool: ...
    @property
    def result(self) -> str: ...
    def record(self) -> RunRecord: ...


@dataclass(eq=False)
class PerftestRun(InRound):
    kind: RunKind
    flows: list[Flow]
    receiver: SitePort
    options: Options
    counted: Readings = field(default_factory=dict)
    latency_us: float | None = None
    queue_confirmed: bool = False  # by the operator, from the switch's raw output
    shaped_to: float | None = None  # Gb/s, by the switch
    algorithm: str = ""  # of congestion control, in an incast
    others_links: frozenset[Place] = frozenset()  # the ends that other runs of its round answer for
    link_directions: Sequence[tuple[Place, Place]] = ()  # the site's, once it has run

    @property
    def senders(self) -> list[SitePort]:
        return [flow.sender for flow in self.flows]

    @property
    def ports(self) -> list[SitePort]:
        return [*self.senders, self.receiver]

    @property
    def title(self) -> str:
        return f"{' + '.join(port.title for port in self.senders)} → {self.receiver.title}"

    @property
    def worked(self) -> bool:
        return all(not flow.failure and (flow.gbps > 0 or self.options.is_latency) for flow in self.flows)

    @property
    def gbps(self) -> float:
        return sum(flow.gbps for flow in self.flows)

    @property
    def result(self) -> str:
        gbps = self.gbps
        if not self.worked:
            return "did not run"
        if self.options.is_latency:
            return f"{self.latency_us:.2f} µs" if self.latency_us else "ran, but perftest could not time it"
        share = f", {gbps / self.expected_gbps:.0%} of {self.expected_gbps:.1f}" if self.expected_gbps else ""
        return f"{gbps:.2f} Gb/s{share}"

    @cached_property
    def expected_gbps(self) -> float | None:
        if self.options.ends_by_itself or self.kind == "pausing":
            return None
        return self.shaped_to or expected_gbps(self.ports if len(self.flows) == 1 else [self.receiver])

    def fills_slot(self, min_percent: int) -> bool:
        """Whether it is as fast as the slots, as they are now, allow."""
        slots = list(filter(None, map(slot_gbps, self.ports)))
        return bool(slots) and 100 * self.gbps >= min_percent * min(slots)

    def at(self, place: Place | None) -> Counters:
        return self.counted.get(place, {}) if place else {}

    @property
    def lost_nothing(self) -> bool:
        """On a reliable connection, any packet that is lost shows at its ends. Other discards were someone else's."""
        ends = [self.at(nic_of(port)) for port in self.ports]
        return all(end.get("sequence_errors") == 0 and not end.get("retransmits") for end in ends)

    def pauses_received(self, port: SitePort) -> int:
        return self.at(nic_of(port)).get(f"pauses_received.{priority_of(port)}", 0)

    def record(self) -> RunRecord:
        return RunRecord(
            rung=self.kind,
            program=self.options.program,
            queue_pairs=self.options.queue_pairs,
            senders=[flow.record(flow.sender.device, flow.sender.label) for flow in self.flows],
            receiver=PortRecord(device=self.receiver.device, port=self.receiver.label),
            ceiling_gbps=self.expected_gbps and round(self.expected_gbps, 3),
            shaped_gbps=self.shaped_to,
            latency_us=self.latency_us,
            counters=[
                CounterRecord(device=device, port=port, counted=self._worth_keeping(counters))
                for (device, port), counters in self.counted.items()
            ],
            round=self.round,
            superseded=self.superseded,
        )

    def _worth_keeping(self, counters: Counters) -> Counters:
        """On a large site, the zeros of the other priorities would be most of the journal."""
        if not self.concurrent_with:
            return counters
        own = ("", str(priority_of(self.receiver)))
        return {name: count for name, count in counters.items() if count or name.partition(".")[2] in own}


def expected_gbps(ports: Sequence[SitePort]) -> float | None:
    """The least of the links' goodput and of what the cards can do in a good slot. Soft-RoCE has none."""
    if any(port.is_soft_roce or not port.nic.speed.known or not port.ip_link for port in ports):
        return None
    mtu = min(port.ip_link.mtu for port in ports if port.ip_link)
    mtu = min(mtu, perftest.MLX4_MTU) if any(port.adapter.mlx4 for port in ports) else mtu
    links = [perftest.goodput(port.nic.speed.otherwise(0.0), mtu, port.network.tagged) for port in ports]
    return min(links + [port.nic.pcie.value.card_gbps * PCIE_PAYLOAD for port in ports if port.nic.pcie.value])


def slot_gbps(port: SitePort) -> float | None:
    return port.nic.pcie.value.gbps * PCIE_PAYLOAD if port.nic.pcie.value else None


def card_of(port: SitePort) -> tuple[str, str, str]:
    return "card", port.device, port.nic.card


def location_of(port: SitePort) -> tuple[str | None, str]:
    """Traffic between ports with the same place crosses no link between switches."""
    return port.spec.switch, port.network.name


def tos_of(port: SitePort) -> int:
    return port.nic.forced_traffic_class.value or port.nic.cm_tos.otherwise(0) if port.qos.tos == KEEP else port.qos.tos


def priority_of(port: SitePort) -> int | None:
    if port.qos.priority != KEEP:
        return port.qos.priority
    return port.nic.qos.dscp_map.otherwise({}).get(tos_of(port) >> 2)
