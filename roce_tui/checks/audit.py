"""The rules applied to a whole live site, whichever steps were chosen."""

import re
from collections.abc import Iterator
from dataclasses import replace

from roce_tui.checks import cabling, links
from roce_tui.checks.port_under_check import PortUnderCheck
from roce_tui.checks.qos import from_settings, shared_subnet
from roce_tui.findings.finding import Finding, Severity
from roce_tui.model.fact import UNREAD
from roce_tui.nics.nvidia import cc_algorithms
from roce_tui.profile.schema import Qos
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site, SitePort
from roce_tui.steps import ip_routes

_SWITCH_QOS = "Apply the switch-qos step."
_KEPT_QOS = "Have the switch's owner put it right, or take `qos: keep` off the switch and apply the switch-qos step."
_MISREAD = "roce-tui cannot read this setting, which the profile lists under `by_eye`. Look at it on the switch."
# What the drivers call the settings from which each finding is read.
_SETTINGS_BEHIND = {
    "switch-misclassifies": r"trust|class|dscp|roce-mode",
    "switch-pfc-off": r"^pfc$|network-qos|roce-mode",
    "ecn-off": r"^ecn(-profile)?$|wred|queuing|roce-mode",
}
SWITCH_PORT_IDS = tuple(_SETTINGS_BEHIND)


def audit(site: Site) -> Iterator[Finding]:
    yield from cabling.findings(site)
    yield from links.findings(site)
    yield from switch_ports(site)
    for port in site.ports:
        subject = PortUnderCheck.of(port)
        yield from from_settings(subject)
        if port.ip:
            yield from _shared_subnet(port, site)


def switch_ports(site: Site) -> Iterator[Finding]:
    """Where a switch's configuration shows that a port is not lossless."""
    marked = {network.name: cc_algorithms.needs_marks(site, network) for network in site.profile.networks}
    for switch, name in (end for end in site.link_ends if end[0] in site.intents):
        if qos := site.intents[switch].qos.get(name):
            yield from _switch_port(site, switch, name, qos, "another switch", any(marked.values()))
    for port in site.ports:
        if port.spec.switch in site.switches and port.switch_port:
            marks = marked[port.network.name]
            yield from _switch_port(site, port.spec.switch, port.switch_port, port.qos, port.title, marks)


def _shared_subnet(port: SitePort, site: Site) -> Iterator[Finding]:
    siblings = [other for other in site.ports_of(port.device) if not other.problem and ip_routes.shares_subnet(other)]
    apart = [
        other.ip_netdev for other in siblings if ip_routes.keeps_to_itself(other) and ip_routes.keeps_to_itself(port)
    ]
    others = [link for link in port.host.links.values() if link.name not in apart]
    for found in shared_subnet(PortUnderCheck.of(port), port.ip_netdev, port.network.subnet, others):
        mended_by_step = not all(map(ip_routes.keeps_to_itself, siblings))
        yield replace(found, fix="Apply the ip step.") if mended_by_step else found


def _switch_port(site: Site, name: str, number: str, qos: Qos, peer: str, needs_marks: bool) -> Iterator[Finding]:
    if qos.priority == KEEP:
        return
    switch = site.switches[name]
    fix = _KEPT_QOS if switch.spec.qos == KEEP else _SWITCH_QOS

    def found(id: str, summary: str, source: str) -> Finding:
        misread = switch.spec.qos != KEEP and any(re.search(_SETTINGS_BEHIND[id], own) for own in switch.spec.by_eye)
        severity: Severity = "warning" if misread else "error"
        return Finding(id, severity, name, number, summary, (source,), _MISREAD if misread else fix)

    queue = switch.queue_of(number, qos.dscp) if qos.dscp != KEEP else UNREAD
    pfc, ecn = switch.pfc(number), switch.marks_ecn(number, qos.priority)
    if queue.known and queue.value != qos.priority:
        summary = f"DSCP {qos.dscp} from {peer} goes to queue {queue.value}, not {qos.priority}."
        yield found("switch-misclassifies", summary, queue.source)
    if qos.lossless != KEEP and qos.priority in qos.lossless and pfc.known and qos.priority not in pfc.otherwise([]):
        summary = f"PFC is off for priority {qos.priority} on the port to {peer}."
        yield found("switch-pfc-off", summary, pfc.source)
    if needs_marks and qos.ecn != KEEP and ecn.value is False:
        summary = f"Queue {qos.priority} of the port to {peer} does not mark ECN, so senders are never slowed."
        yield found("ecn-off", summary, ecn.source)
