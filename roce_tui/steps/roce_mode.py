"""RoCE v2 mode, and the marking without which traffic never reaches the lossless priority."""

from collections.abc import Iterator

from roce_tui.findings.finding import Finding
from roce_tui.linux import iproute, sysfs
from roce_tui.linux.rdma_cm import RdmaCm
from roce_tui.model.command import RunCommand
from roce_tui.model.fact import UNREAD, known
from roce_tui.model.setting import Risk, Setting, SettingOptions, Stage
from roce_tui.nics.nvidia import dms, via_dms
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site, SitePort
from roce_tui.steps import roce_shared_port
from roce_tui.steps.nic_qos import read_qos
from roce_tui.steps.step import Step


def rdma_cm(port: SitePort) -> RdmaCm:
    return RdmaCm(port.rdma, port.rdma_port, {"cma_roce_mode", "cma_roce_tos"} <= port.host.tools)


def _waits(port: SitePort) -> str:
    return port.waits_for_rdma or ("" if "rdma_cm" in port.host.modules else "rdma_cm is not loaded yet")


def read_marking(port: SitePort, ask: RunCommand) -> None:
    if not _waits(port):
        port.nic.cm_mode, port.nic.cm_tos = rdma_cm(port).read(ask)
        port.nic.forced_traffic_class = sysfs.read_forced_traffic_class(port.rdma, port.rdma_port, ask)
        via_dms.read(port, ask, dms.TOS)


def describe_tos(tos: int | None) -> str:
    return "not set" if tos is None else f"{tos} (DSCP {tos >> 2})"


def _may_be_busy(port: SitePort) -> bool:
    return port.nic.users.value != []


def _waits_for_pfc(port: SitePort, site: Site) -> str:
    """Marking moves running traffic, and must not move it to a priority that still drops."""
    priority = port.qos.priority
    if not _may_be_busy(port) or priority == KEEP or port.qos.lossless == KEEP or priority not in port.qos.lossless:
        return ""
    hops = {(port.device, "nic-qos"): port.nic.qos.pfc}
    if port.switch_port and (switch := port.spec.switch):
        if switch not in site.switches:
            return f"the port is in use, so marking waits until PFC has been read on {switch}"
        hops[switch, "switch-qos"] = site.switches[switch].pfc(port.switch_port)
    lacking = [hop for hop, pfc in hops.items() if pfc.known and priority not in pfc.otherwise([])]
    if set(lacking) <= site.pending_steps:
        return ""
    return f"the port is in use, so marking waits until PFC is in place ({', '.join(step for _, step in lacking)})"


def _settings(site: Site) -> Iterator[Setting]:
    for port in site.focused_ports:
        yield from _port_settings(port, site)


def _port_settings(port: SitePort, site: Site) -> Iterator[Setting]:
    cm, tos = rdma_cm(port), port.qos.tos
    marking: SettingOptions = {
        "describe": describe_tos,
        "risk": Risk(disturbs="marking"),
        "deferred_reason": _waits(port) or _waits_for_pfc(port, site),
        "wave": Stage.BUSY_MARKING if _may_be_busy(port) else Stage.HOST,
    }
    forced = port.nic.forced_traffic_class
    cm_tos = port.setting("cm-tos", port.nic.cm_tos, tos, move=lambda _old, new: cm.set_tos(new), **marking)
    for setting in (
        port.setting(
            "roce-mode",
            port.nic.cm_mode,
            port.qos.roce_mode,
            move=lambda _old, new: cm.set_mode(new),
            describe=lambda mode: f"RoCE {mode}",
            deferred_reason=_waits(port),
        ),
        via_dms.route(cm_tos, port, dms.TOS),
        port.setting(
            "traffic-class",
            forced,
            tos if (port.host.ofed and forced.state != "unsupported") or forced.known else KEEP,
            move=lambda _old, new: [sysfs.set_forced_traffic_class(port.rdma, port.rdma_port, new)],
            **marking,
        ),
    ):
        yield setting.repeated_at_boot()
    if port.qos.trust == "pcp" and tos != KEEP:
        yield _egress_map(port, site, iproute.socket_priority(tos), marking).repeated_at_boot()


def _egress_map(port: SitePort, site: Site, socket_priority: int, marking: SettingOptions) -> Setting:
    """Gives RDMA-CM's connections their PCP."""
    vlan = port.ip_link
    coming = (port.device, "ip") in site.pending_steps and not port.waits_for_netdev
    return port.setting(
        "egress-map",
        known(dict(vlan.egress if vlan else ()).get(socket_priority, 0)) if vlan or coming else UNREAD,
        port.qos.priority,
        move=lambda _old, new: [iproute.set_egress(port.ip_netdev, socket_priority, new)],
        subject=f"{port.nic.id} {port.network.vlan} {socket_priority}",
        describe=lambda pcp: f"socket priority {socket_priority} → PCP {pcp}",
        risk=Risk(disturbs="marking"),
        deferred_reason=marking["deferred_reason"] if vlan or coming else "the VLAN interface does not exist yet",
        wave=marking["wave"],
    )


def _findings(site: Site) -> Iterator[Finding]:
    yield from via_dms.findings(site)
    for port in site.ports:
        yield from roce_shared_port.findings(port)
        tos, level = port.qos.tos, port.qos.priority
        if port.qos.trust == "pcp" and tos != KEEP and level != KEEP:
            yield port.finding(
                "marking-by-application",
                "info",
                "Applications that do not use RDMA-CM must set the service level, which becomes the PCP, "
                "and the traffic class, by which the switch sorts.",
                fix=f"Set NCCL_IB_SL={level} NCCL_IB_TC={tos}, UCX_IB_SL={level} UCX_IB_TRAFFIC_CLASS={tos}, "
                f"or -S {level} --tclass={tos} for perftest.",
            )
            pcp = dict(port.ip_link.egress).get(iproute.socket_priority(tos), 0) if port.ip_link else level
            if pcp != level:
                summary = f"RDMA-CM's connections get PCP {pcp}, not {level}, from the VLAN's egress map."
                yield port.finding("traffic-unmarked", "error", summary, fix="Apply the roce-mode step.")
        elif port.nic.forced_traffic_class.state == "unsupported" and tos != KEEP:
            yield port.finding(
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
    (read_marking, read_qos, roce_shared_port.read_marking),
    reads_switches=True,
)
