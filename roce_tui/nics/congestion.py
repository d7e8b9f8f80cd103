"""What roce-tui asks of an adapter's congestion control."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from roce_tui.findings.catalog.adapter import DcqcnUnsupported, ZtrUnsupported
from roce_tui.findings.catalog.congestion import CongestionUnchecked
from roce_tui.findings.finding import Finding
from roce_tui.i18n import N_, _
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import Fact, known
from roce_tui.model.nic import DCQCN_ROLES
from roce_tui.model.setting import Setting
from roce_tui.profile.values import KEEP, Keep

if TYPE_CHECKING:
    from roce_tui.site.port import PhysicalPort

Algorithm = Literal["dcqcn", "ztr", "none"]  # as a profile names them
TITLES = {"dcqcn": "DCQCN", "ztr": "ZTR-CC", "none": "PFC alone"}
CNPS_UNCOUNTED = CongestionUnchecked.case("info", N_("Whether DCQCN reacts cannot be read here."))
NO_ZTR = ZtrUnsupported.case(
    "error",
    N_("{model} has no ZTR-CC."),
    N_("ZTR-CC needs a ConnectX-6 Dx or later with firmware x.37, at both ends. Use `algorithm: {instead}`."),
)


class CongestionControl:
    """That of an adapter which has none, and relies on PFC alone. One that has some overrides this."""

    instead_of_dcqcn: str | None = None  # advice for an adapter that has none
    role_names: Mapping[str, str] = {role: role for role in DCQCN_ROLES}  # as the vendor's documents have them

    def supported(self, port: PhysicalPort) -> list[Algorithm]:
        """By the adapter's model and firmware, the best first."""
        return ["none"]

    def selected(self, port: PhysicalPort) -> Algorithm:
        """What cannot be read is taken to be as from the factory."""
        return "none"

    def running(self, port: PhysicalPort) -> Fact[Algorithm]:
        return known("none")

    def on_auto(self, port: PhysicalPort) -> Algorithm | Keep:
        """What `algorithm: auto` would take if all ports of the network were like this one."""
        return "none"

    def refusal(self, port: PhysicalPort) -> Finding | None:
        """Where the profile asks for what the adapter does not have."""
        asked, can = port.congestion, self.supported(port)
        lists_roles = any(getattr(asked.dcqcn, role) not in (None, KEEP, []) for role in DCQCN_ROLES)
        if "dcqcn" not in can and (asked.algorithm == "dcqcn" or asked.dcqcn.tuning or lists_roles):
            return DcqcnUnsupported.by_model.on(port, fix=self.instead_of_dcqcn, model=port.driver.model)
        if asked.algorithm == "ztr" and "ztr" not in can:
            model = port.driver.model
            if self.depends_on_firmware(port):
                model = _("{model} with firmware {release}", model=model, release=port.nic.firmware.value)
            return NO_ZTR.on(port, model=model, instead=can[0])
        return None

    def depends_on_firmware(self, port: PhysicalPort) -> bool:
        """Whether other firmware would support more."""
        return False

    def read(self, port: PhysicalPort, ask: RunCommand) -> None:
        """Into `port.nic.control`."""

    def settings(self, port: PhysicalPort, algorithm: str, undecided: str) -> Iterable[Setting]:
        """`undecided` says why the network's algorithm may yet turn out to be another."""
        return [port.setting("algorithm", known(TITLES["none"]))]

    def findings(self, port: PhysicalPort, algorithm: str) -> Iterable[Finding]:
        return ()

    def counts_cnps(self, port: PhysicalPort) -> bool:
        """Whether a zero in its counters of marks and CNPs can be believed."""
        return True

    def cnps_uncounted(self, port: PhysicalPort) -> Finding:
        """Why not."""
        return CNPS_UNCOUNTED.on(port)

    def is_set_by(self, script: str, port: PhysicalPort, parameter: str) -> bool:
        """Whether this boot script sets one of DCQCN's parameters."""
        return False

    # A stress test stops the senders from slowing down for a moment, so that congestion reaches PFC.

    def can_turn_off(self, port: PhysicalPort, priority: int) -> bool:
        return False

    def turning_off(self, port: PhysicalPort) -> list[Command]:
        return []

    def restoring(self, port: PhysicalPort) -> list[Command]:
        """Back to what was read."""
        return []

    def is_restored(self, port: PhysicalPort, ask: RunCommand) -> bool:
        return True
