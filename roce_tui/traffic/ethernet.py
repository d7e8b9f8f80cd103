"""The traffic test on Ethernet: read the site, run the tests on each network, and judge."""

import re
from collections.abc import Sequence
from dataclasses import replace

from roce_tui.checks.audit import audit
from roce_tui.engine import less_access
from roce_tui.engine.engine import Engine
from roce_tui.engine.guards import busy_reason
from roce_tui.engine.plan import port_findings
from roce_tui.findings.finding import Finding
from roce_tui.findings.order import causes_first
from roce_tui.model.command import RunCommand, command
from roce_tui.model.fact import known
from roce_tui.site.site import Site, SitePort
from roce_tui.steps import congestion, driver_check, ip, link_mode, nic_qos, roce_mode, switch
from roce_tui.steps.step import Step
from roce_tui.traffic.live import OnFrame
from roce_tui.traffic.perftest_run import PerftestRun
from roce_tui.traffic.plan.rounds import longest_test
from roce_tui.traffic.plan.routed_networks import routed_groups
from roce_tui.traffic.plan.sequence import RunSequence
from roce_tui.traffic.result import TestResult
from roce_tui.traffic.run import firewall, ping_check
from roce_tui.traffic.run.perftest_pair import TCP_PORTS
from roce_tui.traffic.verdict import cc_feedback, drift, side_findings
from roce_tui.traffic.verdict.coverage import Coverage
from roce_tui.traffic.verdict.ethernet import judge
from roce_tui.traffic.verdict.fault_isolation import FaultIsolation
from roce_tui.traffic.verdict.heat_map import HeatMap, Listed, heat_map
from roce_tui.traffic.verdict.marking import MissingEvidence
from roce_tui.traffic.verdict.priority_trace import traces
from roce_tui.traffic.verdict.proof import Proof, distinct


def _read_near_cpus(port: SitePort, ask: RunCommand) -> None:
    """perftest is pinned to the card's NUMA node, if the login may run there."""
    if port.nic.pci and not port.is_soft_roce:
        cpus = ask(command("cat", f"/sys/bus/pci/devices/{port.nic.pci}/local_cpulist")).output.strip()
        if re.fullmatch(r"\d[\d,-]*", cpus) and ask(command("taskset", "-c", cpus, "true")).ok:
            port.nic.near_cpus = known(cpus)


READ_FIRST = (
    replace(driver_check.STEP, readers=(*driver_check.STEP.readers, _read_near_cpus)),
    *(step.STEP for step in (link_mode, ip, nic_qos, roce_mode, congestion)),
    switch.VLAN,
)


def _as_error(slow_link: Finding) -> Finding:
    """Its own low speed would otherwise be the bar that it is measured against."""
    fix = f"{slow_link.fix} If the link is meant to run at this speed, state that `speed` for it in the profile."
    return replace(slow_link, severity="error", fix=fix)


def _heat_map(site: Site, pairs: Sequence[PerftestRun], findings: Sequence[Finding]) -> HeatMap:
    profile, found = site.profile, {id(port.spec): port for port in site.all_ports}
    hosts: dict[str, list[Listed]] = {}
    for host in profile.hosts:
        ports = ((spec, found.get(id(spec))) for spec in host.ports)
        hosts[host.name] = [(profile.network_of(spec).name, (port or spec).label, port) for spec, port in ports]
    faulty = {(finding.device, finding.port) for finding in findings if finding.severity == "error"}
    return heat_map(hosts, FaultIsolation(pairs, profile.test.min_percent), faulty)


class EthernetTest:
    def __init__(self, engine: Engine, on_frame: OnFrame, also_check: Sequence[Step]) -> None:
        self._engine = engine
        self._steps = (*READ_FIRST, *also_check)
        self._on_frame = on_frame
        self._sequence: RunSequence | None = None  # once the site is as it will be tested
        self._firewalls: list[Finding] = []  # that stayed closed
        self.gaps: list[MissingEvidence] = []

    def read(self) -> None:
        self._engine.survey(self._steps)

    def busy(self) -> list[str]:
        return [f"{port.device}: {reason}" for port in self._engine.site.ports if (reason := busy_reason(port.nic))]

    def send(self) -> None:
        ping_check.wait_for_links(self._engine, self._steps)
        site = self._engine.site
        unready = ping_check.unready(site)
        self.gaps += [*port_findings(site), *unready.values()]
        ready = [port for port in site.ports if port not in unready]
        self.gaps += ping_check.address_clashes(self._engine, ready)
        groups = ({network.name for network in group} for group in routed_groups(site.profile))
        self._sequence = RunSequence(self._engine, self._on_frame, self.gaps, Coverage(site, self._engine.devices))
        with firewall.opened(self._engine, ready, TCP_PORTS, longest_test(site.profile)) as self._firewalls:
            self._sequence.run_all([port for port in ready if port.network.name in names] for names in groups)

    def conclude(self) -> TestResult:
        site, sequence = self._engine.site, self._sequence
        coverage = Coverage(site, self._engine.devices)
        runs, short_paths = (sequence.runs, sequence.short_paths) if sequence else ([], {})
        pairs = [run for run in runs if run.kind in ("verbs", "marking")]
        others = [*audit(site), *(finding for step in self._steps for finding in step.findings(site))]
        others = [_as_error(found) if found.id == "link-slow" else found for found in others]
        others += [
            *side_findings.findings(runs, site.profile.test.min_percent),
            *(sequence.findings() if sequence else ()),
        ]
        gaps = [*self.gaps, *(sequence.given_up if sequence else ())]

        def judged(found: Sequence[Finding]) -> Proof:
            errors = [each for each in found if each.severity == "error"]
            return judge(site, coverage, runs, gaps, errors, self._firewalls)

        others = [found for found in others if coverage.concerns(found.device, found.port)]
        proof = judged(others)
        drifted = list(drift.findings(site, coverage, [*proof.findings, *others]))
        gaps = ping_check.blamed_on_switches(gaps, drifted)
        proof = judged([*others, *drifted]) if any(found.severity == "error" for found in drifted) else proof
        proof.open_points += sequence.open_points if sequence else ()
        # Where the switch's map can be read, a step can mend it, which the counters alone do not say.
        mapped = [found for found in others if found.id == "switch-misclassifies"]
        notes = [found for found in drifted if found.id == "not-as-profile"]
        named = distinct([*mapped, *proof.findings, *(found for found in others if not proof.hides(found))])
        findings = causes_first([*(found for found in named if found.id != "not-as-profile"), *notes])
        findings = less_access.for_the_network_team(site.profile, findings)
        feedback = cc_feedback.feedback(runs)
        state, heat = cc_feedback.state(site, feedback, findings), _heat_map(site, pairs, findings)
        followed = traces(site, runs, feedback)
        return TestResult(proof, findings, runs, followed, list(feedback.values()), state, short_paths, heat_map=heat)
