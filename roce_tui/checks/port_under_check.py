"""What a rule is given: one port's facts and what it is meant to do, whether read live or pasted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from roce_tui.findings.finding import Finding, Severity
from roce_tui.model.command import Command
from roce_tui.model.nic import Nic
from roce_tui.profile.values import KEEP
from roce_tui.site.site import SitePort


@dataclass(frozen=True)
class ExpectedQos:
    priority: int | None  # None, here and below: anything will do
    lossless: list[int] | None
    tos: int | None
    tagged: bool
    also_tos: Collection[int] = ()  # as good as `tos`
    # By field name, what had to be assumed. A profile states everything, so live ports have none.
    assumed: Mapping[str, str] = field(default_factory=dict)
    min_percent: float = 90  # of the expected bandwidth
    cable_length: int | None = None  # metres
    mtu: int = 1500


@dataclass(frozen=True)
class PortUnderCheck:
    device: str
    port: str | None
    nic: Nic
    intent: ExpectedQos
    live: bool = False
    has_ofed: bool = True  # which tools a fix may name

    @classmethod
    def of(cls, port: SitePort) -> "PortUnderCheck":
        qos = port.qos
        intent = ExpectedQos(
            None if qos.priority == KEEP else qos.priority,
            None if qos.lossless == KEEP else qos.lossless,
            None if qos.tos == KEEP else qos.tos,
            port.network.tagged,
            min_percent=port.profile.test.min_percent,
            cable_length=None if port.cable_length == KEEP else port.cable_length,
            mtu=port.link.mtu if port.link else 1500,
        )
        return cls(port.device, port.label, port.nic, intent, live=True)

    @property
    def netdev(self) -> str:
        return self.nic.netdev or "INTERFACE"

    @property
    def rdma(self) -> str:
        return self.nic.rdma or "RDMA_DEVICE"

    def fix(self, step: str, commands: Sequence[Command], then: str = "") -> str:
        """The wizard's fix key looks for the live wording."""
        if self.live:
            return f"Apply the {step} step."
        return f"{then} As root: {' && '.join(map(str, commands))}".strip()

    def finding(
        self, id: str, severity: Severity, summary: str, *evidence: str, fix: str = "", rests_on: Sequence[str] = ()
    ) -> Finding:
        assumptions = (assumes(self.intent.assumed[name]) for name in rests_on if name in self.intent.assumed)
        return Finding(id, severity, self.device, self.port, summary, (*filter(None, evidence), *assumptions), fix)


def assumes(what: str) -> str:
    return f"assumes that {what}"
