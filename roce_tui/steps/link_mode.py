"""Link mode: Ethernet or InfiniBand, now and after the next boot."""

from collections.abc import Iterator

from roce_tui.checks import adapter_rules
from roce_tui.checks.port_under_check import PortUnderCheck
from roce_tui.findings.finding import Finding
from roce_tui.linux import systemd
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import unsupported
from roce_tui.model.setting import ReadBackRules, Setting, Stage
from roce_tui.nics.nvidia.mlxconfig import OFFLOAD_ENGINE, Firmware
from roce_tui.profile.schema import LinkMode
from roce_tui.profile.values import KEEP
from roce_tui.site.port import PhysicalPort
from roce_tui.site.site import Site
from roce_tui.steps.step import Step

Modes = dict[str, str | None]
_NAMES = {"ethernet": "Ethernet", "infiniband": "InfiniBand", "auto": "by cable"}


def read_link_type(port: PhysicalPort, ask: RunCommand) -> None:
    if not port.is_soft_roce and (firmware := Firmware.of(port.nic, port.host.tools)):
        port.nic.next_link_type = firmware.read_link_type(ask)
        if port.adapter.dpu:
            port.nic.dpu_mode = firmware.read_dpu_mode(ask)
        if port.nic.link_layer.value == "infiniband":
            read_can_reset(port, ask)


def read_can_reset(port: PhysicalPort, ask: RunCommand) -> None:
    """The query is slow, so it is for a port that is due for a reset."""
    if port.profile.link_mode.activate == "reset" and (firmware := Firmware.of(port.nic, port.host.tools)):
        port.nic.can_reset = firmware.read_can_reset(port.host.tools, ask)


def reset_obstacle(port: PhysicalPort) -> str:
    """So that no value is stored in a firmware that could not then load it."""
    if port.nic.can_reset.value is not False:
        return ""
    cause = f"the firmware cannot be reset while the host runs ({port.nic.can_reset.source})"
    return f"{cause}; set link_mode.activate to `reboot`"


def _describe(modes: Modes) -> str:
    now, then = (_NAMES.get(modes[key] or "", "unread") for key in ("now", "next_boot"))
    return now if now == then else f"{now}; next boot {then}"


def _setting(port: PhysicalPort, policy: LinkMode) -> Setting:
    if port.is_soft_roce:
        return port.setting("link-type", unsupported("does not apply to Soft-RoCE"))
    nic, firmware = port.nic, Firmware.of(port.nic, port.host.tools)
    fixed = nic.next_link_type.state == "unsupported"
    observed = nic.link_layer.map(lambda now: {"now": now, "next_boot": now if fixed else nic.next_link_type.value})
    reboots = policy.activate == "reboot"

    def move(old: Modes, new: Modes) -> list[Command]:
        if not firmware or not new["next_boot"]:
            return []
        activating = old["now"] != new["now"]
        stored = new["now"] if activating else new["next_boot"]
        commands = [firmware.set_link_type(stored)] if stored and stored != old["next_boot"] else []
        return commands + ([systemd.REBOOT if reboots else firmware.reset()] if activating else [])

    setting = port.setting(
        "link-type",
        observed,
        KEEP if policy.type == KEEP else {"now": "ethernet", "next_boot": "ethernet"},
        move=move,
        wave=Stage.FIRMWARE,
        describe=_describe,
        accepts=lambda modes: modes["now"] == "ethernet" and modes["next_boot"] != "infiniband",
        deferred_reason="" if nic.rdma else "there is no RDMA device yet",
        read_back=ReadBackRules(
            settle_seconds=60,
            advice="The card keeps its mode through a reboot: power the host off and on again."
            if reboots
            else "Where a firmware reset is refused or not enough, set link_mode.activate to `reboot`.",
        ),
    )
    if nic.link_layer.value == "infiniband":
        if not firmware:
            setting.deferred_reason = "neither mlxconfig nor mstconfig is installed yet"
        elif fixed or not nic.next_link_type.known:
            setting.blocked = nic.next_link_type.reason
        else:
            setting.blocked = reset_obstacle(port)
    return setting


def _findings(site: Site) -> Iterator[Finding]:
    for port in site.ports:
        yield from adapter_rules.link_type(PortUnderCheck.of(port))
        if port.adapter.dpu and not port.is_soft_roce:
            yield from _dpu_mode(port)


def _dpu_mode(port: PhysicalPort) -> Iterator[Finding]:
    """A warning only: where the Arm side is set up, the site is healthy, and the traffic test shows that."""
    mode, number = port.nic.dpu_mode, (port.nic.pci or "0")[-1]
    if mode.value is False:
        return
    mtu = "the host's MTU" if port.network.mtu == KEEP else f"MTU {port.network.mtu}"
    fix = (
        f"On the Arm side, give p{number}, pf{number}hpf and their bridge {mtu}, and set the same trust, PFC and DCQCN "
        f"on p{number}. Then list dpu-mode under `accept`. Or change to NIC mode: set {OFFLOAD_ENGINE}=1 with "
        "mlxconfig, as NVIDIA describes it for this model, and power the host off and on."
    )
    effect = "its Arm side forwards all traffic, can override the host's QoS, and is not configured by roce-tui"
    if mode.value:
        yield port.finding("dpu-mode", "warning", f"The BlueField is in DPU mode: {effect}.", mode.source, fix=fix)
    else:
        summary = f"The BlueField's mode could not be read. In DPU mode {effect}."
        yield port.finding(
            "dpu-mode", "info", summary, mode.reason or "neither mlxconfig nor mstconfig is installed", fix=fix
        )


STEP = Step(
    "link-mode",
    "Link mode",
    "RoCE needs the port in Ethernet mode. The mode is stored in firmware and changes with a reset or a reboot.",
    lambda site: (_setting(port, site.profile.link_mode) for port in site.focused_ports),
    _findings,
    (read_link_type,),
)
