"""One run of ib_send_bw on several service levels at once, and what it showed."""

from dataclasses import dataclass, field
from typing import Literal

from roce_tui.i18n import _
from roce_tui.infiniband import diags
from roce_tui.infiniband.collect import is_mlx4
from roce_tui.infiniband.facts import FabricPort, LocalPort
from roce_tui.infiniband.qos_tables import Service
from roce_tui.model.pcie import PCIE_PAYLOAD
from roce_tui.traffic.perftest_run import InRound, Rates
from roce_tui.traffic.records import PortRecord, RunRecord, SlShare, Waits

Counted = dict[FabricPort, dict[str, int]]
_HEADERS = 26  # bytes of each packet: LRH, BTH and the two CRCs


@dataclass(eq=False)
class IbEndpoint:
    device: str
    local: LocalPort
    port: FabricPort
    address: str  # for perftest's handshake, which goes over TCP

    @property
    def label(self) -> str:
        return self.local.label

    @property
    def title(self) -> str:
        return f"{self.device} {self.label}"

    @property
    def switch(self) -> object:
        return self.port.peer and self.port.peer[0]

    @property
    def card(self) -> tuple[str, str, str]:
        return "card", self.device, self.local.nic.card if self.local.nic else self.local.rdma

    @property
    def link_gbps(self) -> float | None:
        payload, rate = 2048 if is_mlx4(self.local) else 4096, diags.data_gbps(self.port.rate)
        return rate and rate * payload / (payload + _HEADERS)

    @property
    def gbps(self) -> float | None:
        slot = self.local.pcie.value
        return min(self.link_gbps, slot.card_gbps * PCIE_PAYLOAD) if slot and self.link_gbps else self.link_gbps


@dataclass
class IbFlow(Rates):
    sender: IbEndpoint
    service: Service


@dataclass(eq=False)
class IbPerftestRun(InRound):
    kind: Literal["shares", "high-first", "incast"]
    flows: list[IbFlow]
    receiver: IbEndpoint
    counted: Counted = field(default_factory=dict)

    @property
    def senders(self) -> list[IbEndpoint]:
        return list(dict.fromkeys(flow.sender for flow in self.flows))

    @property
    def title(self) -> str:
        return f"{' + '.join(sender.title for sender in self.senders)} → {self.receiver.title}"

    @property
    def gbps(self) -> float:
        return sum(flow.gbps for flow in self.flows)

    @property
    def worked(self) -> bool:
        """Behind high-priority traffic, a low class may rightly get nothing."""
        served = (flow for flow in self.flows if self.kind != "high-first" or flow.service.priority == "high")
        return not any(flow.failure for flow in self.flows) and all(flow.gbps > 0 for flow in served)

    @property
    def expected_gbps(self) -> float | None:
        limits = [end.gbps for end in (self.receiver, *(self.senders if self.kind != "incast" else ()))]
        return None if None in limits else min(filter(None, limits))

    def levels(self, latest: bool = False) -> tuple[SlShare, ...]:
        def rate_of(flow: IbFlow) -> float:
            return flow.rates[-1] if latest else flow.gbps

        rates = [rate_of(flow) if flow.rates else None for flow in self.flows]
        total = None if None in rates else sum(filter(None, rates))
        return tuple(
            SlShare(
                flow.sender.device if self.kind == "incast" else flow.service.name,
                flow.service.sl,
                rate and round(rate, 3),
                round(100 * rate / total, 1) if total and rate is not None else None,
                round(flow.service.share, 1) if self.kind == "shares" else None,
            )
            for flow, rate in zip(self.flows, rates, strict=True)
        )

    def waited(self, sender: IbEndpoint) -> bool:
        return bool(self.counted.get(sender.port, {}).get("PortXmitWait"))

    @property
    def waits(self) -> tuple[Waits, ...]:
        return tuple(
            Waits(f"{port.name} port {port.number}", grown.get("PortXmitWait"), grown.get("PortXmitDiscards"))
            for port, grown in self.counted.items()
        )

    @property
    def result(self) -> str:
        if not self.worked:
            return _("did not run")
        parts = (
            f"{level.name} {level.share:.0f}%" + (f" of {level.intended:.0f}" if level.intended else "")
            for level in self.levels()
        )
        return f"{self.gbps:.2f} Gb/s; {', '.join(parts)}"

    def record(self) -> RunRecord:
        return RunRecord(
            rung=self.kind,
            program="ib_send_bw",
            senders=[
                flow.record(flow.sender.device, f"{flow.sender.label} SL{flow.service.sl}") for flow in self.flows
            ],
            receiver=PortRecord(device=self.receiver.device, port=self.receiver.label),
            ceiling_gbps=self.expected_gbps and round(self.expected_gbps, 3),
            levels=self.levels(),
            waits=self.waits,
            round=self.round,
            superseded=self.superseded,
        )
