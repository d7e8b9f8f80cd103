"""Findings on the adapter, its driver and its firmware."""

from roce_tui.findings.finding_type import Case, FindingType
from roce_tui.findings.fix import apply_step
from roce_tui.i18n import N_


class PortUnusable(FindingType):
    """The port does not exist, or cannot do the job."""

    id = "port-unusable"
    evidence = "The host's adapters"
    remedy = "Correct the profile"
    of_host = Case(
        "error",
        "{problem}.",
        N_("Correct the port in the profile. Naming it by `pci` also works where its name differs or moves."),
    )
    of_switch = Case(
        "error", "{problem}.", N_("Correct the port in the profile; `roce-tui cabling` shows where each NIC is.")
    )
    of_infiniband_host = Case(
        "error", "{problem}.", N_("Correct the port in the profile, or set it to InfiniBand mode and load ib_umad.")
    )
    on_other_subnet = Case(
        "error",
        N_("The port is not on the subnet that {observer} sees."),
        N_("Check its cable and its switch. Give each subnet a profile of its own."),
    )


class DriverMissing(FindingType):
    """No RDMA device, module or tool."""

    id = "driver-missing"
    evidence = "Modules; `Did not detect devices`"
    remedy = "Install and load one stack"
    in_pasted_text = True
    software = Case(
        "error",
        N_("The host lacks {missing}."),
        N_("Apply the driver step, which installs them with the consent `irreversible`."),
        steps=("driver",),
    )
    modules = Case(
        "error",
        N_("The port has no RDMA device."),
        N_("Apply the driver step, which loads {modules}."),
        steps=("driver",),
    )
    stops_traffic = Case("error", N_("No traffic can run: {reason}."), apply_step("driver"))
    no_ibstat = Case("error", N_("The host lacks ibstat."), N_("Install infiniband-diags."))


class DcqcnUnsupported(FindingType):
    """A ConnectX-3 has no DCQCN."""

    id = "dcqcn-unsupported"
    evidence = "The model or the mlx4 driver"
    remedy = "A tagged VLAN, PCP and PFC alone"
    in_pasted_text = True
    by_model = Case("error", N_("{model} has no DCQCN."), N_("Set `algorithm: none`."))


class ZtrUnsupported(FindingType):
    """Card or firmware too old for ZTR, or `USER_PROGRAMMABLE_CC` is on."""

    id = "ztr-unsupported"
    evidence = "Model and firmware"
    remedy = "Use DCQCN"


class DmsUnavailable(FindingType):
    """`dmsc` is missing, or `dmsd` is stopped or refuses."""

    id = "dms-unavailable"
    evidence = "Listening ports; its reply"
    remedy = "Start it, with a login"


class LinkTypeInfiniband(FindingType):
    """The port is in InfiniBand mode."""

    id = "link-type-infiniband"
    evidence = "Link layer, `LINK_TYPE`"
    remedy = "Set Ethernet, then reset"
    in_pasted_text = True
    now = Case("error", N_("The port is in InfiniBand mode."), apply_step("link-mode"))
    in_firmware = Case("error", N_("The firmware is set to InfiniBand mode."), apply_step("link-mode"))
    stops_traffic = Case("error", N_("No traffic can run: {reason}."), apply_step("link-mode"))


class FirmwareChangePending(FindingType):
    """A setting waits for a reset."""

    id = "firmware-change-pending"
    evidence = "`Current` differs from `Next Boot`"
    remedy = "Reset, or power off and on"
    in_pasted_text = True
    link_type = Case(
        "warning", N_("The port is in {now} mode, and will be in {then} mode after a reset."), apply_step("link-mode")
    )
    settings = Case(
        "warning",
        N_("Firmware settings wait for a reset."),
        N_("Reboot. If that does not apply them, power the host off and on again."),
    )


class DpuMode(FindingType):
    """A BlueField is in DPU mode, so its Arm side forwards the traffic."""

    id = "dpu-mode"
    evidence = "`INTERNAL_CPU_OFFLOAD_ENGINE`"
    remedy = "Configure the Arm side, or use NIC mode"
