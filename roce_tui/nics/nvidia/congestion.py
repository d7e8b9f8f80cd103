"""DCQCN and ZTR-CC, as the rest of roce-tui sees them. The cc_*.py modules have the details."""

from collections.abc import Iterable, Iterator

from roce_tui.findings.catalog.congestion import CongestionUnchecked
from roce_tui.findings.finding import Finding
from roce_tui.i18n import N_
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import Fact
from roce_tui.model.setting import Setting
from roce_tui.nics.congestion import Algorithm, CongestionControl
from roce_tui.nics.nvidia import cc_algorithms, cc_facts, cc_findings, cc_settings, dcqcn, models, via_dms
from roce_tui.nics.nvidia.cc_facts import files_of
from roce_tui.nics.nvidia.facts import card
from roce_tui.profile.values import KEEP, Keep
from roce_tui.site.port import PhysicalPort

CNPS_UNCOUNTED = CongestionUnchecked.case(
    "info",
    N_("Whether DCQCN reacts cannot be read here: in programmable congestion control, CNPs may not be counted."),
    N_("Update the firmware, or turn USER_PROGRAMMABLE_CC off if it is on."),
)


class NvidiaCongestion(CongestionControl):
    instead_of_dcqcn = models.PFC_ALONE
    role_names = {role: f"roce_{short}" for role, short in dcqcn.ROLES.items()}

    def supported(self, port: PhysicalPort) -> list[Algorithm]:
        return cc_algorithms.supported(port)

    def selected(self, port: PhysicalPort) -> Algorithm:
        if self.supported(port) == ["none"]:
            return "none"
        return cc_algorithms.selected(cc_algorithms.enabled(port), port.qos.priority)

    def running(self, port: PhysicalPort) -> Fact[Algorithm]:
        return cc_algorithms.running(port)

    def on_auto(self, port: PhysicalPort) -> Algorithm | Keep:
        """`auto` never takes ZTR-CC, which may need a firmware reset, but leaves it where it runs."""
        if "dcqcn" not in self.supported(port):
            return "none"
        if self.selected(port) != "ztr":
            return "dcqcn"
        return KEEP if cc_algorithms.is_programmable(port) else "ztr"

    def depends_on_firmware(self, port: PhysicalPort) -> bool:
        return models.of_nic(port.nic).ztr

    def read(self, port: PhysicalPort, ask: RunCommand) -> None:
        cc_facts.read(port, ask)

    def settings(self, port: PhysicalPort, algorithm: str, undecided: str) -> Iterator[Setting]:
        if self.supported(port) == ["none"]:
            yield from super().settings(port, algorithm, undecided)
        else:
            yield from cc_settings.settings(port, algorithm, undecided)
        yield from via_dms.further_settings(port)

    def findings(self, port: PhysicalPort, algorithm: str) -> Iterable[Finding]:
        return cc_findings.findings(port, algorithm) if "dcqcn" in self.supported(port) else ()

    def counts_cnps(self, port: PhysicalPort) -> bool:
        if not models.of_nic(port.nic).ztr or cc_algorithms.is_legacy(port):
            return True
        programmed = card(port).programmable.otherwise({}).get("now")
        return not programmed and not models.is_older(port.nic.firmware.value, models.CNP_COUNTER_FIRMWARE)

    def cnps_uncounted(self, port: PhysicalPort) -> Finding:
        return CNPS_UNCOUNTED.on(port, f"firmware {port.nic.firmware.value}")

    def is_set_by(self, script: str, port: PhysicalPort, parameter: str) -> bool:
        return f"{files_of(port).parameter_file(parameter)}\n" in script

    def can_turn_off(self, port: PhysicalPort, priority: int) -> bool:
        return bool(port.nic.control.role_is_on("sender", priority)) and files_of(port).in_sysfs

    def turning_off(self, port: PhysicalPort) -> list[Command]:
        return [files_of(port).set_role(name, False) for name in _senders(port)]

    def restoring(self, port: PhysicalPort) -> list[Command]:
        """By way of all eight on, since firmware with one value for them all may ignore a mixed mask, and stay off."""
        files, before = files_of(port), _senders(port)
        turning_on = [files.set_role(name, True) for name in before]
        return turning_on + [files.set_role(name, False) for name, on in before.items() if not on]

    def is_restored(self, port: PhysicalPort, ask: RunCommand) -> bool:
        roles, _parameters = files_of(port).read(ask)
        return _senders(port).items() <= roles.otherwise({}).items()


def _senders(port: PhysicalPort) -> dict[str, bool]:
    """As read, for all eight priorities, since some firmware has one value for them all."""
    roles = port.nic.control.roles.otherwise({})
    return {name: roles[name] for name in dcqcn.flags_of("sender")}
