"""RoCE v2 mode, and the marking without which traffic never reaches the lossless priority."""

from collections.abc import Iterator

from roce_tui.findings.finding import Finding
from roce_tui.linux import iproute
from roce_tui.linux.rdma_cm import RdmaCm
from roce_tui.model.command import RunCommand
from roce_tui.model.fact import UNREAD, known
from roce_tui.model.setting import Risk, Setting, SettingOptions, Stage
from roce_tui.profile.values import KEEP
from roce_tui.site.port import RoceInterface
from roce_tui.site.site import Site
from roce_tui.steps import roce_shared_port
from roce_tui.steps.nic_qos import read_qos
from roce_tui.steps.step import Step, service_findings


def rdma_cm(interface: RoceInterface) -> RdmaCm:
    return interface.primary.driver.toolkit.rdma_cm(interface.rdma, interface.rdma_port, interface.host.tools)


def _waits(interface: RoceInterface) -> str:
    return interface.waits_for_rdma or ("" if "rdma_cm" in interface.host.modules else "rdma_cm is not loaded yet")


def read_marking(interface: RoceInterface, ask: RunCommand) -> None:
    if _waits(interface):
        return
    port, toolkit = interface.primary, interface.primary.driver.toolkit
    port.nic.cm_mode, port.nic.cm_tos = rdma_cm(interface).read(ask)
    port.nic.forced_traffic_class = toolkit.read_forced_traffic_class(interface.rdma, interface.rdma_port, ask)
    port.driver.read_service(port, ask, "cm-tos")


def describe_tos(tos: int | None) -> str:
    return "not set" if tos is None else f"{tos} (DSCP {tos >> 2})"


def _may_be_busy(interface: RoceInterface) -> bool:
    return any(port.nic.users.value != [] for port in interface.members)


def _waits_for_pfc(interface: RoceInterface, site: Site) -> str:
    """Marking moves running traffic, and must not move it to a priority that still drops."""
    priority = interface.qos.priority
    if (
        not _may_be_busy(interface)
        or priority == KEEP
        or interface.qos.lossless == KEEP
        or priority not in interface.qos.lossless
    ):
        return ""
    hops = []
    for port in interface.members:
        hops.append(((port.device, "nic-qos"), port.nic.qos.pfc))
        if port.switch and port.switch_port:
            if port.switch not in site.switches:
                return f"the port is in use, so marking waits until PFC has been read on {port.switch}"
            hops.append(((port.switch, "switch-qos"), site.switches[port.switch].pfc(port.switch_port)))
    lacking = [hop for hop, pfc in hops if pfc.known and priority not in pfc.otherwise([])]
    if set(lacking) <= site.pending_steps:
        return ""
    return f"the port is in use, so marking waits until PFC is in place ({', '.join(step for _, step in lacking)})"


def _settings(site: Site) -> Iterator[Setting]:
    for interface in site.focused_interfaces:
        yield from _interface_settings(interface, site)


def _interface_settings(interface: RoceInterface, site: Site) -> Iterator[Setting]:
    cm, tos = rdma_cm(interface), interface.qos.tos
    marking: SettingOptions = {
        "describe": describe_tos,
        "risk": Risk(disturbs="marking"),
        "deferred_reason": _waits(interface) or _waits_for_pfc(interface, site),
        "wave": Stage.BUSY_MARKING if _may_be_busy(interface) else Stage.HOST,
    }
    nic, driver = interface.primary.nic, interface.primary.driver
    forced = nic.forced_traffic_class
    cm_tos = interface.setting("cm-tos", nic.cm_tos, tos, move=lambda _old, new: cm.set_tos(new), **marking)
    for setting in (
        interface.setting(
            "roce-mode",
            nic.cm_mode,
            interface.qos.roce_mode,
            move=lambda _old, new: cm.set_mode(new),
            describe=lambda mode: f"RoCE {mode}",
            deferred_reason=_waits(interface),
        ),
        driver.through_service(cm_tos, interface.primary),
        interface.setting(
            "traffic-class",
            forced,
            tos if (interface.host.stacks and forced.state != "unsupported") or forced.known else KEEP,
            move=lambda _old, new: driver.toolkit.force_traffic_class(interface.rdma, interface.rdma_port, new),
            **marking,
        ),
    ):
        yield setting.repeated_at_boot()
    if interface.qos.trust == "pcp" and tos != KEEP:
        yield _egress_map(interface, site, iproute.socket_priority(tos), marking).repeated_at_boot()


def _egress_map(interface: RoceInterface, site: Site, socket_priority: int, marking: SettingOptions) -> Setting:
    """Gives RDMA-CM's connections their PCP."""
    vlan = interface.ip_link
    coming = (interface.device, "ip") in site.pending_steps and not interface.waits_for_netdev
    return interface.setting(
        "egress-map",
        known(dict(vlan.egress if vlan else ()).get(socket_priority, 0)) if vlan or coming else UNREAD,
        interface.qos.priority,
        move=lambda _old, new: [iproute.set_egress(interface.ip_netdev, socket_priority, new)],
        subject=f"{interface.subject} {interface.network.vlan} {socket_priority}",
        describe=lambda pcp: f"socket priority {socket_priority} → PCP {pcp}",
        risk=Risk(disturbs="marking"),
        deferred_reason=marking["deferred_reason"] if vlan or coming else "the VLAN interface does not exist yet",
        wave=marking["wave"],
    )


def _findings(site: Site) -> Iterator[Finding]:
    yield from service_findings(site)
    for interface in site.interfaces:
        for port in interface.members:
            yield from roce_shared_port.findings(port)
        tos, level = interface.qos.tos, interface.qos.priority
        if interface.qos.trust == "pcp" and tos != KEEP and level != KEEP:
            yield interface.finding(
                "marking-by-application",
                "info",
                "Applications that do not use RDMA-CM must set the service level, which becomes the PCP, "
                "and the traffic class, by which the switch sorts.",
                fix=f"Set NCCL_IB_SL={level} NCCL_IB_TC={tos}, UCX_IB_SL={level} UCX_IB_TRAFFIC_CLASS={tos}, "
                f"or -S {level} --tclass={tos} for perftest.",
            )
            pcp = dict(interface.ip_link.egress).get(iproute.socket_priority(tos), 0) if interface.ip_link else level
            if pcp != level:
                summary = f"RDMA-CM's connections get PCP {pcp}, not {level}, from the VLAN's egress map."
                yield interface.finding("traffic-unmarked", "error", summary, fix="Apply the roce-mode step.")
        elif interface.primary.nic.forced_traffic_class.state == "unsupported" and tos != KEEP:
            yield interface.finding(
                "marking-by-application",
                "info",
                "This driver cannot force a traffic class: applications that do not use RDMA-CM must set it.",
                fix=f"Set NCCL_IB_TC={tos}, UCX_IB_TRAFFIC_CLASS={tos}, or --tclass={tos} for perftest.",
            )


STEP = Step(
    "roce-mode",
    "RoCE v2 mode",
    "Selects RoCE v2 and marks its packets. Unmarked traffic rides lossy priority 0, and its bandwidth looks fine.",
    _settings,
    _findings,
    (read_qos, roce_shared_port.read_marking),
    interface_readers=(read_marking,),
    runs_at_boot=True,
    is_lost_at_reset=True,
    reads_switches=True,
)
