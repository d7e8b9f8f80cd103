"""Faults that show in one port's settings or counters. A fact that is not known gives no finding."""

from collections.abc import Iterable, Iterator, Mapping
from ipaddress import IPv4Interface, IPv4Network

from roce_tui.checks.port_under_check import PortUnderCheck
from roce_tui.findings.finding import Finding
from roce_tui.linux import dcb, ethtool, sysfs
from roce_tui.linux.rdma_cm import RdmaCm
from roce_tui.model.netdev import Netdev
from roce_tui.model.receive_buffers import least_lossless_size
from roce_tui.model.setting import plain
from roce_tui.nics.nvidia import mlnx_qos


def from_settings(port: PortUnderCheck) -> Iterator[Finding]:
    yield from _trust(port)
    yield from _marking(port)
    yield from _flow_control(port)
    yield from _headroom(port)


def _trust(port: PortUnderCheck) -> Iterator[Finding]:
    dscp_map, intent = port.nic.qos.dscp_map, port.intent
    if dscp_map.value == {} and not intent.tagged and intent.priority != 0:
        tool = mlnx_qos if port.has_ofed else dcb
        commands = tool.set_dscp_map(port.netdev, {}, {dscp: dscp >> 3 for dscp in range(64)})
        yield port.finding(
            "trust-pcp-untagged",
            "error",
            "The port trusts PCP, which untagged packets do not carry, so all traffic takes priority 0.",
            dscp_map.source,
            fix=port.fix("nic-qos", commands, "Trust DSCP on every host and on the switch."),
            rests_on=["tagged"],
        )


def _marking(port: PortUnderCheck) -> Iterator[Finding]:
    nic, tos = port.nic, port.intent.tos
    cm = RdmaCm(port.rdma, nic.port, port.has_ofed)
    if nic.cm_mode.value == "v1":
        summary = "RDMA-CM uses RoCE v1, whose packets have no DSCP."
        fix = port.fix("roce-mode", cm.set_mode("v2"))
        yield port.finding("roce-mode-v1", "error", summary, nic.cm_mode.source, fix=fix)
    if tos is None:
        return
    marks = [
        ("RDMA-CM's ToS", nic.cm_tos, cm.set_tos(tos)),
        (
            "the forced traffic class",
            nic.forced_traffic_class,
            [sysfs.set_forced_traffic_class(port.rdma, nic.port, tos)],
        ),
    ]
    wrong = [mark for mark in marks if mark[1].known and mark[1].value not in (tos, *port.intent.also_tos)]
    if wrong:
        yield port.finding(
            "traffic-unmarked",
            "error",
            f"Applications that set no traffic class are not marked with ToS {tos}.",
            *(f"{name} is {describe_tos(fact.value)} ({fact.source})" for name, fact, _ in wrong),
            fix=port.fix("roce-mode", [command for _, _, commands in wrong for command in commands]),
            rests_on=["tos"],
        )


def describe_tos(tos: int | None) -> str:
    """With its DSCP, because giving the one for the other is a common mistake."""
    return f"{tos}, which is DSCP {tos >> 2}" if tos else plain(tos)


def _flow_control(port: PortUnderCheck) -> Iterator[Finding]:
    qos, pause, wanted = port.nic.qos, port.nic.pause, port.intent.lossless
    tool = mlnx_qos if port.has_ofed else dcb
    if qos.dcbx.value == "firmware":
        summary = "The firmware owns DCBX, and can overwrite PFC and ETS with what the switch announces."
        fix = port.fix("nic-qos", tool.set_dcbx(port.netdev, "os"))
        yield port.finding("dcbx-firmware-owned", "warning", summary, qos.dcbx.source, fix=fix)
    if not wanted:
        return
    set_pfc = tool.set_pfc(port.netdev, wanted)
    if qos.pfc.known and qos.pfc.value != wanted:
        id, summary = "pfc-mismatch", f"PFC is on for priority {plain(qos.pfc.value)}, not {plain(wanted)}."
        if not qos.pfc.value:
            id, summary = "pfc-off", "PFC is off."
        fix = port.fix("nic-qos", set_pfc, "Use one mask on every host and on the switch; the link drops briefly.")
        yield port.finding(id, "error", summary, qos.pfc.source, fix=fix, rests_on=["lossless"])
    if any(pause.otherwise({}).values()):
        summary = "Global pause is on: it stops every priority at once, and excludes PFC."
        fix = port.fix("nic-qos", [ethtool.set_pause(port.netdev, {"rx": False, "tx": False}), *set_pfc])
        yield port.finding("global-pause", "error", summary, pause.source, fix=fix, rests_on=["lossless"])


def _headroom(port: PortUnderCheck) -> Iterator[Finding]:
    """No test shows this, as it drops packets only when the host falls behind and pauses the switch."""
    nic, stated = port.nic, port.intent.cable_length
    metres, sized_for, buffers = stated or nic.cable_length.value, nic.qos.cable_length.value, nic.qos.buffers.value
    lossless = nic.qos.pfc.otherwise([])
    if not (metres and sized_for and buffers and lossless):
        return
    least = least_lossless_size(metres, nic.speed.otherwise(0.0), port.intent.mtu)
    size = min(buffers.sizes[buffers.by_priority[priority]] for priority in lossless)
    if sized_for < metres:
        summary = f"The PFC headroom is sized for {sized_for} m of cable, and the cable is {metres} m long."
    elif size < least and stated:
        summary = f"The lossless buffer is too small for {metres} m of cable."
    else:
        return
    keys = [] if stated else [f"`cable_length: {metres}` on this port"]
    keys += [f"at least {least:,} bytes for its lossless buffer in `nic_buffers.sizes`"] if size < least else []
    yield port.finding(
        "nic-buffer-small",
        "error" if stated else "warning",
        summary,
        f"cable length {sized_for} m, lossless buffer {size:,} bytes ({nic.qos.buffers.source})",
        "" if stated else f"the transceiver reports {metres} m ({nic.cable_length.source})",
        fix=f"State {' and '.join(keys)}, then apply the nic-qos step." if keys else "Apply the nic-qos step.",
    )


def shared_subnet(
    port: PortUnderCheck, netdev: str, subnet: IPv4Network, netdevs: Iterable[Netdev]
) -> Iterator[Finding]:
    others = [
        f"{link.name} has {text}"
        for link in netdevs
        for text in link.addresses
        if link.name != netdev and link.up and "." in text and IPv4Interface(text).ip in subnet
    ]
    if others:
        summary = f"Another interface is in {subnet}, so either may answer ARP and take the traffic."
        fix = "Give each port its own subnet, or set arp_ignore=1 and arp_announce=2 and route by source address."
        yield port.finding("shared-subnet", "warning", summary, *others, fix=fix)


def from_counters(device: str, port: str | None, counted: Mapping[str, int], priority: int | None) -> Iterator[Finding]:
    """From how much one NIC port's counters grew."""
    damage = {"link_errors": "CRC or symbol errors", "link_flaps": "losses of link"}
    if evidence := tuple(f"{text}: {counted[name]:,}" for name, text in damage.items() if counted.get(name)):
        fix = "Reseat or replace the cable and its modules, and match FEC at both ends."
        yield Finding("link-errors", "error", device, port, "The link damages packets or goes down.", evidence, fix)
    if storms := counted.get("pause_storms"):
        summary = "The NIC stalled and paused the switch without a break, which stops unrelated flows."
        fix = "Find why this host stops receiving (PCIe, memory, a hung driver), and turn on the switch's PFC watchdog."
        yield Finding("pause-storm", "error", device, port, summary, (f"pause storm events: {storms:,}",), fix)
    fix = "Check PFC on this priority at every hop, and the buffer that it uses."
    if dropped := counted.get(f"discards.{priority}"):
        summary = f"Packets of priority {priority} were dropped."
        yield Finding("receiver-drops", "error", device, port, summary, (f"discards: {dropped:,}",), fix)
    elif dropped is None and (dropped := counted.get("rx_discards")):
        summary = "The NIC dropped packets, of a priority that its counter does not say."
        yield Finding("receiver-drops", "warning", device, port, summary, (f"discards: {dropped:,}",), fix)
