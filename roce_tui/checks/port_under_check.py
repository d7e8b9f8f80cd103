"""What a check is given: one port's facts and what it is meant to do, whether read live or pasted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from roce_tui.findings.finding import Finding, Severity
from roce_tui.findings.finding_type import Case
from roce_tui.findings.fix import Fix, apply_step
from roce_tui.i18n import N_, Message, fill
from roce_tui.model.command import Command
from roce_tui.model.nic import Nic
from roce_tui.nics import registry
from roce_tui.nics.base import NicDriver
from roce_tui.nics.toolkit import QosTool
from roce_tui.profile.values import KEEP
from roce_tui.site.port import PhysicalPort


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
    expected: ExpectedQos
    live: bool = False
    driver: NicDriver = registry.USUAL
    installed: Collection[str] = ()  # the programs that a fix by hand may name

    @classmethod
    def of(cls, port: PhysicalPort) -> "PortUnderCheck":
        qos = port.qos
        expected = ExpectedQos(
            None if qos.priority == KEEP else qos.priority,
            None if qos.lossless == KEEP else qos.lossless,
            None if qos.tos == KEEP else qos.tos,
            port.network.tagged,
            min_percent=port.profile.test.min_percent,
            cable_length=None if port.cable_length == KEEP else port.cable_length,
            mtu=port.link.mtu if port.link else 1500,
        )
        return cls(port.device, port.label, port.nic, expected, live=True, driver=port.driver)

    @property
    def netdev(self) -> str:
        return self.nic.netdev or "INTERFACE"

    @property
    def rdma(self) -> str:
        return self.nic.rdma or "RDMA_DEVICE"

    @property
    def qos_tool(self) -> QosTool:
        return self.driver.toolkit.qos_tool(self.installed)

    def fix(self, step: str, commands: Sequence[Command], advice: str = "") -> Fix:
        """A live port is fixed by a step, and a pasted one by hand."""
        return apply_step(step) if self.live else Fix.of(advice, commands=commands)

    def finding(
        self,
        case: Case,
        /,
        *evidence: str,
        severity: Severity | None = None,
        fix: str | None = None,
        rests_on: Sequence[str] = (),
        **values: object,
    ) -> Finding:
        """`rests_on` names the fields of `expected` without which it would be no fault."""
        assumed = self.expected.assumed
        lines = [*filter(None, evidence), *(assumes(assumed[name]) for name in rests_on if name in assumed)]
        return case.at(self.device, self.port, *lines, severity=severity, fix=fix, **values)


_ASSUMES = N_("assumes that {what}")


def assumes(what: str) -> str:
    return fill(_ASSUMES, {"what": what})


def is_assumption(line: str) -> bool:
    return isinstance(line, Message) and line.template == _ASSUMES
