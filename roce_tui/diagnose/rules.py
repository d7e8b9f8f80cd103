"""Runs the shared rules over pasted hosts, and adds those that only pasted text needs."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from ipaddress import IPv4Interface, IPv4Network

from roce_tui.checks import adapter_rules, qos
from roce_tui.checks.port_under_check import PortUnderCheck, assumes
from roce_tui.diagnose.assumptions import AssumedFabric, subject_of
from roce_tui.diagnose.counter_rules import dcqcn_off, from_series
from roce_tui.diagnose.hosts import Observation, PastedHost, PastedPort
from roce_tui.diagnose.perftest_rules import from_run, usable
from roce_tui.findings.finding import Finding
from roce_tui.linux.iproute import set_mtu
from roce_tui.model.netdev import Netdev
from roce_tui.nics.nvidia import mlx4_module, models

_ROCE_TOOLS = {"mlnx_qos", "dcb", "cma_roce_mode", "cma_roce_tos", "show_gids"}


def judge(hosts: Sequence[PastedHost]) -> Iterator[Finding]:
    fabric = AssumedFabric.of(hosts)
    for host in hosts:
        yield from _host(host, fabric)
        yield from _old_adapter(host)
        for port in host.ports.values():
            yield from _port(host, port, fabric)
        yield from _readiness(host, fabric)
    yield from _mtus(hosts)


def _host(host: PastedHost, fabric: AssumedFabric) -> Iterator[Finding]:
    for complaint, evidence in host.complaints.items():
        yield Finding(complaint.id, "error", host.name, None, complaint.summary, (evidence,), complaint.fix)
    for seen in host.itself.observations:
        yield from adapter_rules.locked_memory(host.name, seen["memlock"].otherwise(""), seen["memlock"].source)
        if seen["sm_qos"].value is False:
            summary, fix = (
                "OpenSM's QoS is off, so service levels have no effect.",
                "Set `qos TRUE` and restart OpenSM.",
            )
            yield Finding("ib-qos-off", "warning", host.name, None, summary, (seen["sm_qos"].source,), fix)
        if seen["mlx4_qos"].value is False:
            summary = "The mlx4 driver has enable_qos off, so this adapter ignores its tables."
            fix = "Add `options mlx4_core enable_qos=1` in /etc/modprobe.d; stop OpenSM, restart the driver, start it."
            yield Finding("ib-qos-off", "warning", host.name, None, summary, (seen["mlx4_qos"].source,), fix)
    for links, source in host.links.items():
        for subnet, sharing in _by_subnet(links).items():
            if sharing[1:]:
                subject = subject_of(host, PastedPort(sharing[0].name), Observation(), fabric)
                for finding in qos.shared_subnet(subject, sharing[0].name, subnet, sharing):
                    yield replace(finding, evidence=(*finding.evidence, source))
        for link in links:
            if link.up and not link.carrier and (port := host.ports.get(link.name)) and port.in_use:
                yield Finding(
                    "link-down",
                    "error",
                    host.name,
                    link.name,
                    "The port has no link.",
                    (source,),
                    adapter_rules.LINK_FIX,
                )


def _by_subnet(links: Sequence[Netdev]) -> dict[IPv4Network, list[Netdev]]:
    found = defaultdict(list)
    for link in links:
        for subnet in dict.fromkeys(IPv4Interface(text).network for text in link.addresses):
            if link.up and not subnet.is_loopback and subnet.prefixlen < 32:
                found[subnet].append(link)
    return found


def _port(host: PastedHost, port: PastedPort, fabric: AssumedFabric) -> Iterator[Finding]:
    for seen in port.observations:
        subject = subject_of(host, port, seen, fabric)
        yield from qos.from_settings(subject)
        yield from adapter_rules.slot(subject)
        yield from _card(subject, seen)
        yield from _congestion(subject, seen, fabric)
        yield from _lanes(subject, seen)
    subject = subject_of(host, port, Observation(port.latest), fabric)
    for series in port.series:
        yield from from_series(host, port, subject, series, fabric)
    for run in port.runs:
        yield from from_run(port, subject, run, fabric)


def _card(port: PortUnderCheck, seen: Observation) -> Iterator[Finding]:
    if limit := seen["slot_limit"].value:
        summary = f"The card is limited to {limit}."
        yield port.finding("pcie-degraded", "warning", summary, seen["slot_limit"].source, fix=adapter_rules.SLOT_FIX)
    if pending := seen["pending"].value:
        yield port.finding(
            "firmware-change-pending",
            "warning",
            "Firmware settings wait for a reset.",
            seen["pending"].source,
            *(f"{name}: {now} now, {then} after it" for name, (now, then) in pending.items()),
            fix="Reboot. If that does not apply them, power the host off and on again.",
        )


def _old_adapter(host: PastedHost) -> Iterator[Finding]:
    """An error where the text looks for DCQCN, and otherwise a note."""
    seen = [each for port in (host.itself, *host.ports.values()) for each in port.observations]
    named = [each["has_dcqcn"].source for each in seen if each["has_dcqcn"].value is False]
    asked = [each["dcqcn_asked"].source for each in seen if each["dcqcn_asked"].known]
    by_driver = [each["is_mlx4"].source for each in seen if each["is_mlx4"].known and asked]
    if named or by_driver:
        summary, evidence = "A ConnectX-3 has no DCQCN and cannot trust DSCP.", (*named, *by_driver, *asked)
        fix = (
            f"{models.PFC_ALONE} By hand, that is a VLAN, `-S 3` and `{mlx4_module.pfc_options([3]).splitlines()[-1]}`."
        )
        yield Finding("dcqcn-unsupported", "error" if asked else "info", host.name, None, summary, evidence, fix)


def _congestion(port: PortUnderCheck, seen: Observation, fabric: AssumedFabric) -> Iterator[Finding]:
    for priority in fabric.lossless:
        for switch in (f"roce_np/enable/{priority}", f"roce_rp/enable/{priority}"):
            if seen[f"dcqcn {switch}"].value == 0:
                yield dcqcn_off(port, switch, seen[f"dcqcn {switch}"].source)
        if limit := seen["limits"].otherwise({}).get(priority):
            summary = f"Priority {priority} is limited to {limit}."
            fix = f"As root: mlnx_qos -i {port.netdev} -r 0,0,0,0,0,0,0,0"
            yield port.finding("rate-limited", "warning", summary, seen["limits"].source, fix=fix)
    dscp = seen["cnp_dscp"].value
    if dscp is not None and (priority := seen["dscp_map"].otherwise({}).get(dscp, dscp >> 3)) in (0, fabric.priority):
        summary = f"CNPs have DSCP {dscp}, and so wait behind other traffic on priority {priority}."
        fix = f"As root: echo 48 | tee /sys/class/net/{port.netdev}/ecn/roce_np/cnp_dscp"
        yield port.finding("cnp-misclassified", "warning", summary, seen["cnp_dscp"].source, fix=fix, rests_on=["tos"])


def _lanes(port: PortUnderCheck, seen: Observation) -> Iterator[Finding]:
    capable, running = seen["vlcap"], seen["opervls"]
    if seen["port_zero"].value and capable.otherwise(8) < 8:
        yield port.finding(
            "ib-management-port-queried",
            "warning",
            "With no port number, a switch answers for its management port, whose few lanes carry no data.",
            capable.source,
            assumes("the LID is a switch's"),
            fix=f"Ask for a data port: smpquery pi {port.nic.id.split()[1]} 1",
        )
    elif running.known and (highest := max(seen["mapped"].otherwise(()), default=0)) >= running.otherwise(0):
        summary = f"Service levels map to lanes up to VL{highest}, but the port runs {running.value}."
        fix = "Raise max_op_vls in opensm.conf, or keep qos_sl2vl within the lanes that run; then restart OpenSM."
        yield port.finding("ib-lanes-exceeded", "warning", summary, running.source, fix=fix)


def _readiness(host: PastedHost, fabric: AssumedFabric) -> Iterator[Finding]:
    """A listing shows spare ports too. Their faults are only notes, unless no port of the host is free of them."""
    on_fabric = {
        port.rdma.partition("/")[0]
        for port in host.ports.values()
        if port.rdma and port["up"].value and port["link_layer"].value == "infiniband"
    }
    for key, rule in (("up", _link), ("gids", _gids), ("link_layer", partial(_mode, on_fabric))):
        ports = [p for p in host.ports.values() if p[key].known or (key == "link_layer" and p["next_link_type"].known)]
        found = [
            (port, [f for seen in port.observations for f in rule(subject_of(host, port, seen, fabric), port, seen)])
            for port in ports
        ]
        has_choice = not all(findings for _, findings in found)
        for port, findings in found:
            spare = has_choice and not port.in_use
            for finding in findings:
                if spare and finding.id != "firmware-change-pending":
                    finding = replace(finding, severity="info", evidence=(*finding.evidence, assumes("it is spare")))
                yield finding


def _link(subject: PortUnderCheck, port: PastedPort, seen: Observation) -> Iterator[Finding]:
    if seen["up"].value is False:
        fix = adapter_rules.LINK_FIX + " InfiniBand also needs a subnet manager." * (
            seen["link_layer"].value == "infiniband"
        )
        yield subject.finding("link-down", "error", "The port is not active.", seen["up"].source, fix=fix)


def _gids(subject: PortUnderCheck, port: PastedPort, seen: Observation) -> Iterator[Finding]:
    gids, whole = seen["gids"], seen["all_gids"]
    if whole.known and port["link_layer"].value != "infiniband" and not any(map(usable, gids.otherwise([]))):
        yield subject.finding(
            "gid-missing",
            "error" if whole.value else "info",
            "The port has no RoCE v2 GID with an IP address.",
            gids.source,
            "" if whole.value else assumes("the table was not cut: its last line, n_gids_found, does not confirm it"),
            fix=f"As root: ip addr add ADDRESS/PREFIX dev {subject.netdev} && ip link set dev {subject.netdev} up",
        )


def _mode(
    on_fabric: Collection[str], subject: PortUnderCheck, port: PastedPort, seen: Observation
) -> Iterator[Finding]:
    # With a subnet manager at work on the card, and no RoCE tool run on the port, InfiniBand is probably meant.
    working = subject.nic.rdma in on_fabric and not port.tools & _ROCE_TOOLS
    for finding in adapter_rules.link_type(subject):
        yield replace(finding, severity="info") if working and finding.id == "link-type-infiniband" else finding


def _mtus(hosts: Sequence[PastedHost]) -> Iterator[Finding]:
    """Interfaces are compared within a subnet; RDMA ports, which show no address, with all others that are up."""
    groups: dict[str, dict[int, tuple[PastedHost, str, str]]] = defaultdict(dict)
    for host in hosts:
        for links, source in host.links.items():
            for subnet, sharing in _by_subnet(links).items():
                groups[f"MTU in {subnet}"] |= {link.mtu: (host, link.name, source) for link in sharing if link.mtu}
        sized = [port for port in host.ports.values() if port["rdma_mtu"].known and port["up"].value is not False]
        for port in [port for port in sized if port.in_use] or sized:
            for seen in port.observations:
                if (mtu := seen["rdma_mtu"]).known and seen["link_layer"].value != "infiniband":
                    groups["RDMA MTU"][mtu.otherwise(0)] = host, port.name, mtu.source
    for what, sizes in groups.items():
        if len(sizes) > 1:
            host, name, _ = sizes[min(sizes)]
            evidence = [f"{mtu} on {own.name} {port} ({source})" for mtu, (own, port, source) in sorted(sizes.items())]
            netdev, wanted = name, max(sizes)
            if what == "RDMA MTU":
                netdev, wanted = host.ports[name].netdev or "INTERFACE", 9000
            yield Finding(
                "mtu-mismatch",
                "warning",
                host.name,
                name or None,
                f"The {what} differs between ports.",
                (*evidence, assumes("these ports talk to each other")),
                f"Use one MTU on every host, and at least that on the switch. As root: {set_mtu(netdev, wanted)}",
            )
