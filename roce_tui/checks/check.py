"""A read-only check: what it needs read, and the findings that it makes of that. It does no I/O."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from roce_tui.checks.port_under_check import PortUnderCheck
from roce_tui.findings.finding import Finding
from roce_tui.model.command import RunCommand
from roce_tui.site.port import PhysicalPort
from roce_tui.site.site import Site


class Check(ABC):
    """A fact that was not read gives no finding. Only the traffic test can show that a site is healthy."""

    readers: tuple[Callable[[PhysicalPort, RunCommand], None], ...] = ()  # for facts that no step reads

    @abstractmethod
    def findings(self, site: Site) -> Iterator[Finding]: ...


class PortCheck(Check):
    """A check of one NIC port at a time, which works on pasted output too."""

    def findings(self, site: Site) -> Iterator[Finding]:
        for port in site.ports:
            yield from self.judge(PortUnderCheck.of(port))

    @abstractmethod
    def judge(self, port: PortUnderCheck) -> Iterator[Finding]: ...
