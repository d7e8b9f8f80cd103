"""The congestion step's findings."""

from collections.abc import Iterator

from roce_tui.findings.finding import Finding
from roce_tui.nics.nvidia import cc_algorithms, dcqcn, via_dms
from roce_tui.nics.nvidia.cc_algorithms import PROGRAMMED, TITLES, is_legacy
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site, SitePort

_APPLY = "Apply the congestion step."


def findings(site: Site) -> Iterator[Finding]:
    yield from cc_algorithms.refusals(site)
    yield from via_dms.findings(site)
    chosen = cc_algorithms.by_network(site)
    for port in site.ports:
        if "dcqcn" in cc_algorithms.supported(port) and not port.waits_for_rdma and not cc_algorithms.refusal(port):
            yield from _port_findings(port, chosen[port.network.name])


def _port_findings(port: SitePort, algorithm: str) -> Iterator[Finding]:
    control, qos, states = port.nic.control, port.qos, cc_algorithms.switches(port)
    running = cc_algorithms.running(port)
    if refusal := cc_algorithms.mixed_list(port):
        yield refusal
    elif algorithm == "ztr" and cc_algorithms.is_programmable(port):
        fix = "Turn that off in the firmware, or use `algorithm: keep`."
        yield port.finding("ztr-unsupported", "error", f"{PROGRAMMED}.", control.programmable.source, fix=fix)
    elif algorithm == "ztr" and running.value != "ztr" and states.get("dcqcn", True):
        summary, evidence = "The port does not run ZTR-CC.", control.slots.reason or control.slots.source
        yield port.finding("ztr-off", "error", summary, evidence, fix=_APPLY)
    elif algorithm in ("dcqcn", "ztr"):
        names = [f"{role} {qos.priority}" for role in dcqcn.ROLES] + [algorithm]
        if qos.priority == KEEP and running.value == "none":
            summary = f"{TITLES[algorithm]} is off for every priority, so congestion is not met as planned."
            fix = "Name `qos.priority` and apply the congestion step, or set `congestion: keep`."
            yield port.finding(f"{algorithm}-off", "error", summary, control.roles.source, fix=fix)
        elif off := [name for name in names if states.get(name) is False]:
            summary = f"{TITLES[algorithm]} is off for priority {qos.priority}, so congestion is not met as planned."
            evidence_lines = (
                f"{name}: off ({(control.roles if ' ' in name else control.slots).source})" for name in off
            )
            yield port.finding(f"{algorithm}-off", "error", summary, *evidence_lines, fix=_APPLY)
    if algorithm in ("dcqcn", "ztr") and qos.cnp != KEEP:
        marks = {"DSCP": (dcqcn.CNP_DSCP, qos.cnp.dscp)} | {"priority": (dcqcn.CNP_PRIORITY, qos.cnp.priority)}
        for title, (name, wanted) in list(marks.items())[: 1 + port.by_pcp]:
            if (now := control.parameters.otherwise({}).get(name, wanted)) != wanted:
                summary = f"CNPs leave with {title} {now}, not {wanted}, and so miss their strict queue."
                yield port.finding("cnp-misclassified", "error", summary, control.parameters.source, fix=_APPLY)
    if port.adapter.global_dcqcn and algorithm != KEEP and dcqcn.mixed_roles(states):
        summary = "DCQCN is on for only some priorities, and this adapter's firmware may apply one value to them all."
        fix = "Write the same value to all eight files in each `enable` folder."
        yield port.finding("congestion-unchecked", "info", summary, control.roles.source, fix=fix)
    elif algorithm == "dcqcn" and not states and not running.known:
        summary = "DCQCN is on from the factory, but its state and the marking of CNPs cannot be read here."
        yield port.finding(
            "congestion-unchecked", "info", summary, running.reason, fix="The incast shows if it reacts."
        )
    elif (
        algorithm == "dcqcn" and "ztr" in cc_algorithms.supported(port) and not (control.slots.known or is_legacy(port))
    ):
        summary = "DCQCN is enabled from the factory, but whether ZTR-CC has replaced it cannot be read here."
        yield port.finding("congestion-unchecked", "info", summary, control.slots.reason)
    elif algorithm == "none" and not control.roles.known:
        summary = "DCQCN cannot be turned off with this driver, so it acts wherever the switch marks ECN."
        yield port.finding("congestion-unchecked", "info", summary, control.roles.reason)
