"""Which congestion control a port can run, which it runs, and which flags a profile asks for."""

from collections.abc import Mapping

from roce_tui.findings.catalog.adapter import DcqcnUnsupported
from roce_tui.findings.finding import Finding
from roce_tui.i18n import N_, _
from roce_tui.model.fact import Fact, known, unsupported
from roce_tui.nics.congestion import Algorithm
from roce_tui.nics.nvidia import dcqcn, models
from roce_tui.nics.nvidia.facts import card
from roce_tui.profile.values import KEEP, Keep
from roce_tui.site.port import PhysicalPort

EnabledFlags = dict[str, bool]  # by role and priority, as "sender 3", and by slot
PROGRAMMED = _("USER_PROGRAMMABLE_CC is on, so another algorithm may run in ZTR-CC's slot")
MIXED_LIST = DcqcnUnsupported.case(
    "error",
    N_("{model} cannot have DCQCN on for only some priorities."),
    N_("Remove `congestion.dcqcn.{role}` from the profile, or list all eight priorities or none."),
)


def supported(port: PhysicalPort) -> list[Algorithm]:
    """By the adapter's model and firmware."""
    if not port.nic.pci_id or models.of_nic(port.nic).mlx4:
        return ["none"]
    return ["dcqcn", "ztr", "none"] if models.has_ztr(port.nic.pci_id, port.nic.firmware.value) else ["dcqcn", "none"]


def enabled(port: PhysicalPort) -> dict[str, bool]:
    """Those of its roles and slots that could be read."""
    return port.nic.control.roles.otherwise({}) | card(port).slots.otherwise({})


def selected(states: Mapping[str, bool], priority: int | Keep) -> Algorithm:
    """A flag that cannot be read is taken to be as from the factory."""
    names = dcqcn.FLAGS if priority == KEEP else [f"{role} {priority}" for role in dcqcn.ROLES]
    if not any(states.get(name, True) for name in names):
        return "none"
    if states.get("dcqcn", True):
        return "dcqcn"
    return "ztr" if states.get("ztr") else "none"


def running(port: PhysicalPort) -> Fact[Algorithm]:
    if supported(port) == ["none"]:
        return known("none")
    if not enabled(port) and not port.nic.control.parameters.known:
        return unsupported(port.nic.control.parameters.reason)
    algorithm = selected(enabled(port), port.qos.priority)
    if algorithm == "ztr" and is_programmable(port):
        return unsupported("the firmware may run a programmed algorithm in ZTR-CC's slot")
    return known(algorithm)


def is_programmable(port: PhysicalPort) -> bool:
    """Now, or from the next boot."""
    return any(card(port).programmable.otherwise({}).values())


def is_legacy(port: PhysicalPort) -> bool:
    return bool(card(port).legacy.otherwise({}).get("now"))


def wanted_roles(port: PhysicalPort, algorithm: str) -> EnabledFlags:
    """What must hold: all eight of a role that the profile lists, and otherwise the RoCE priority's alone."""
    wanted: EnabledFlags = {}
    for role in dcqcn.ROLES:
        listed = getattr(port.congestion.dcqcn, role)
        if listed not in (None, KEEP):
            wanted |= {f"{role} {priority}": priority in listed for priority in range(8)}
        elif listed is None and KEEP not in (algorithm, port.congestion.algorithm, port.qos.priority):
            wanted[f"{role} {port.qos.priority}"] = algorithm != "none"
    return wanted


def roles_to_write(port: PhysicalPort, algorithm: str) -> EnabledFlags:
    """A role that has to change is changed for all eight priorities, since some firmware has one value for them all."""
    now, wanted = enabled(port), wanted_roles(port, algorithm)
    changing = {name.split()[0]: on for name, on in wanted.items() if now.get(name, on) != on}
    return {name: on for role, on in changing.items() for name in dcqcn.flags_of(role) if name in now} | wanted


def mixed_list(port: PhysicalPort) -> Finding | None:
    """A list that the port already has is not refused: the incast shows what the firmware makes of it."""
    if not models.of_nic(port.nic).global_dcqcn:
        return None
    listed, now = wanted_roles(port, KEEP), enabled(port)
    for role in dcqcn.mixed_roles(listed):
        if any(now.get(name, listed[name]) != listed[name] for name in dcqcn.flags_of(role)):
            return MIXED_LIST.on(port, "NVIDIA's firmware issue 4394475", model=port.driver.model, role=role)
    return None
