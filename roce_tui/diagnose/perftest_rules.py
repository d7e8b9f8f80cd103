"""Faults in how perftest was run."""

from collections.abc import Iterator

from roce_tui.checks.port_under_check import PortUnderCheck, assumes
from roce_tui.checks.qos import describe_tos
from roce_tui.diagnose.assumptions import AssumedFabric
from roce_tui.diagnose.hosts import PastedPort
from roce_tui.diagnose.parsers import Run
from roce_tui.findings.finding import Finding, Severity
from roce_tui.model.nic import Gid


def usable(gid: Gid) -> bool:
    return gid.version == 2 and not gid.address.startswith("fe80")


def from_run(port: PastedPort, subject: PortUnderCheck, run: Run, fabric: AssumedFabric) -> Iterator[Finding]:
    source = port.runs[run]
    if run.unfinished:
        fix = "If it hung, check the GIDs, the MTU of every hop, and any firewall on UDP 4791."
        summary = "perftest shows no result: it failed, it hung, or the text was cut."
        yield subject.finding("traffic-failed", "info", summary, source, fix=fix)
    if run.infiniband or port["link_layer"].value == "infiniband":
        return
    if not run.uses_cm:
        yield from _gid(port, subject, run, source)
    if run.program != "perftest":  # without the command line, its marking is not known
        yield from _marking(port, subject, run, source, fabric)


def _gid(port: PastedPort, subject: PortUnderCheck, run: Run, source: str) -> Iterator[Finding]:
    table: list[Gid] = port["gids"].otherwise([])
    chosen = next((gid for gid in table if gid.index == run.gid), None)
    best = max(filter(usable, table), key=lambda gid: "." in gid.address, default=None)
    fix = f"Run `show_gids {subject.rdma}` on each host, and give -x the index of the v2 row with its IPv4 address."
    if best:
        fix = f"Use -x {best.index} ({best.address}, v2) on this host; look up the other's with show_gids."
    option = f"-x {run.gid}"
    if chosen and chosen.version == 1:
        summary = f"{option} selects a RoCE v1 GID, whose packets have no DSCP."
        yield subject.finding("gid-wrong", "error", summary, source, port["gids"].source, fix=fix)
    elif run.link_local or (chosen and not usable(chosen)):
        summary = f"{option} selects a link-local GID, which is not the port's IPv4 address and may be RoCE v1."
        yield subject.finding("gid-wrong", "warning", summary, source, fix=fix)
    elif run.gid is not None and not chosen and port["all_gids"].value:
        summary = f"{option} selects an empty slot of the GID table."
        yield subject.finding("gid-missing", "error", summary, source, port["gids"].source, fix=fix)
    elif run.gid == 0 and not chosen:
        summary = "-x 0 normally selects the link-local RoCE v1 GID, whose packets have no DSCP."
        usual = assumes("the GID table is in its usual order")
        yield subject.finding("gid-wrong", "warning", summary, source, usual, fix=fix)


def _marking(
    port: PastedPort, subject: PortUnderCheck, run: Run, source: str, fabric: AssumedFabric
) -> Iterator[Finding]:
    wanted, good = subject.intent.tos, subject.intent.also_tos
    defaults = [port["forced_traffic_class"], *[port["cm_tos"]] * (run.uses_cm and run.tos is None)]
    if wanted is None or any(fact.value is not None for fact in defaults):
        return  # the host marks it, and that setting is judged by itself
    option, tos = ("--tos", run.tos) if run.uses_cm else ("--tclass", run.tclass)
    fix = f"Give both ends {option}={wanted}."
    unforced = assumes("the host forces no traffic class")
    if tos is not None and tos not in good:
        summary = f"{option} is {describe_tos(tos)}, and that is not on a priority with PFC."
        severity: Severity = "error" if fabric.source else "warning"
        yield subject.finding(
            "traffic-on-lossy-priority", severity, summary, source, unforced, fix=fix, rests_on=["tos"]
        )
    elif tos is None and run.uses_cm and run.tclass:
        yield subject.finding(
            "traffic-unmarked", "warning", "--tclass has no effect with -R.", source, unforced, fix=fix
        )
    elif tos is None and run.level and not subject.intent.tagged:
        summary = f"-S {run.level} travels only in a VLAN tag and sets no DSCP, so the test's traffic is unmarked."
        yield subject.finding("traffic-unmarked", "warning", summary, source, unforced, fix=fix, rests_on=["tagged"])
    elif tos is None and good and 0 not in good:
        summary = "The test sets no traffic class: unless the host marks it, it runs on priority 0."
        yield subject.finding("traffic-unmarked", "info", summary, source, fix=fix)
