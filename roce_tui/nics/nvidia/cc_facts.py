"""What the congestion step reads of a port, from its driver, its firmware and DMS."""

from dataclasses import replace

from roce_tui.model.command import RunCommand
from roce_tui.model.fact import known, unsupported
from roce_tui.model.nic import CongestionFacts
from roce_tui.nics.nvidia import cc_algorithms, dcqcn, dms, mlxconfig, mlxreg, via_dms
from roce_tui.nics.nvidia.cc_algorithms import is_legacy, wanted_roles
from roce_tui.nics.nvidia.mlxconfig import Firmware
from roce_tui.site.port import PhysicalPort
from roce_tui.steps import link_mode

NO_MLXREG = "neither mlxreg nor mstreg is installed"


def files_of(port: PhysicalPort) -> dcqcn.DcqcnFiles:
    return dcqcn.DcqcnFiles(port.netdev, port.nic.pci or "", in_sysfs=bool(port.host.ofed))


def read_control(port: PhysicalPort, ask: RunCommand) -> None:
    can = cc_algorithms.supported(port)
    if "dcqcn" not in can or port.waits_for_rdma:
        via_dms.read(port, ask, *via_dms.further_leaves(port))
        return
    control = CongestionFacts(*files_of(port).read(ask))
    if "ztr" in can:
        control = _with_slots(control, port, ask)
    port.nic.control = control
    if port.congestion.algorithm == "ztr" and is_legacy(port):
        link_mode.read_can_reset(port, ask)
    names = [*wanted_roles(port, "dcqcn"), *(mlxreg.SLOTS if "ztr" in can and not is_legacy(port) else ())]
    via_dms.read(port, ask, *map(dms.control_leaf, names), *via_dms.further_leaves(port))
    for kind, keys in (("roles", dcqcn.SWITCHES), ("slots", mlxreg.SLOTS)):
        answers = {name: via_dms.answer(port, dms.control_leaf(name)) for name in names if name in keys}
        if answers and all(fact.known for fact in answers.values()) and not getattr(control, kind).known:
            from_dms = known({name: fact.value for name, fact in answers.items()}, dms.PROGRAM)
            port.nic.control = replace(port.nic.control, **{kind: from_dms})  # type: ignore[arg-type]


def _with_slots(control: CongestionFacts, port: PhysicalPort, ask: RunCommand) -> CongestionFacts:
    if firmware := Firmware.of(port.nic, port.host.tools):
        control = replace(control, legacy=firmware.read_flag(mlxconfig.LEGACY_DCQCN, ask))
        control = replace(control, programmable=firmware.read_flag(mlxconfig.PROGRAMMABLE_CC, ask))
    if control.legacy.otherwise({}).get("now"):
        return replace(control, slots=unsupported(f"the firmware has {mlxconfig.LEGACY_DCQCN} on"))
    ppcc = mlxreg.Ppcc.of(port.nic.pci, port.host.tools)
    return replace(control, slots=ppcc.read(ask) if ppcc else unsupported(NO_MLXREG))
