"""A step says what to read, and turns a site into settings and findings. It does no I/O."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from roce_tui.findings.finding import Finding
from roce_tui.model.command import RunCommand
from roce_tui.model.setting import Setting
from roce_tui.site.port import RoceInterface
from roce_tui.site.site import Site, SitePort
from roce_tui.switches.corrections import adjust

PortReader = Callable[[SitePort, RunCommand], None]
InterfaceReader = Callable[[RoceInterface, RunCommand], None]
HostReader = Callable[[Site, str, RunCommand], None]  # for InfiniBand, where a host speaks for more than its own ports


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    purpose: str
    make_settings: Callable[[Site], Iterable[Setting]]
    findings: Callable[[Site], Iterable[Finding]] = lambda site: ()
    readers: tuple[PortReader, ...] = ()
    reads_switches: bool = False
    host_readers: tuple[HostReader, ...] = ()
    interface_readers: tuple[InterfaceReader, ...] = ()

    def __post_init__(self) -> None:  # TRANSITION
        object.__setattr__(self, "readers", tuple(dict.fromkeys(self.readers + self.interface_readers)))

    def settings(self, site: Site) -> list[Setting]:
        return site.once(self.name, lambda: self._named_settings(site))

    def _named_settings(self, site: Site) -> list[Setting]:
        settings = list(self.make_settings(site))
        for setting in settings:
            setting.step = self.name
            if switch := site.switches.get(setting.device):
                adjust(setting, switch.spec)
        return settings
