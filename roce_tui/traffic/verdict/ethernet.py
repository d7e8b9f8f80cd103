"""From the runs on Ethernet to the gaps in each level of proof."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from roce_tui.findings.finding import Finding, OpenPoint
from roce_tui.profile.schema import Host, Level, Network, Profile, joined
from roce_tui.site.site import Site, SitePort
from roce_tui.text.hostlist import fold_names
from roce_tui.traffic.perftest_run import CONGESTING, JUDGED, PerftestRun, priority_of
from roce_tui.traffic.plan.routed_networks import routed_groups
from roce_tui.traffic.run import disable_dcqcn, nic_pause
from roce_tui.traffic.verdict import losses, marking
from roce_tui.traffic.verdict.blame import Blame
from roce_tui.traffic.verdict.coverage import Coverage
from roce_tui.traffic.verdict.fault_isolation import FaultIsolation, is_low
from roce_tui.traffic.verdict.marking import MissingEvidence
from roce_tui.traffic.verdict.proof import LEVELS, NO_INCAST, Proof, acceptance

_CONGESTION_UNTESTED = OpenPoint(
    "congestion-untested",
    None,
    None,
    "Congestion was not tested, so the network is not shown to be lossless.",
    "Test with three hosts, or with `--allow stress` on a switch that has a shaper.",
)


def default_requirement(profile: Profile, tested: Sequence[Host]) -> Level:
    """The highest level that a site of this shape can show."""
    ports = [(host.name, port) for host in tested for port in host.ports]
    if profile.test.rate_limit or any(port.adapter == "rxe" for _, port in ports):
        return "connectivity"
    if not all(port.switch for _, port in ports):
        return "bandwidth"
    by_hand = {switch.name for switch in profile.switches if switch.is_by_hand}

    def highest(group: list[Network]) -> Level:
        names = {network.name for network in group}
        hosts = {name for name, port in ports if profile.network_of(port).name in names}
        switches = {port.switch for _, port in ports if port.switch and profile.network_of(port).name in names}
        switches |= {network.gateway_on for network in group if network.gateway_on}
        can_congest = len(hosts) >= 3 and profile.qos_of(group[0]).lossless != []
        if not hosts:
            return "lossless"
        if switches & by_hand:
            return "lossless" if can_congest and len(switches) == 1 else "bandwidth"
        listed = switches <= joined(min(switches), profile.links) and all(n.gateway_on or not group[1:] for n in group)
        return "lossless" if can_congest and listed else "priority"

    return min(map(highest, routed_groups(profile)), key=LEVELS.index)


def judge(
    site: Site,
    coverage: Coverage,
    runs: Sequence[PerftestRun],
    before_traffic: Sequence[MissingEvidence],
    faults: Sequence[Finding],
    firewalls: Sequence[Finding],
) -> Proof:
    """`faults` are the errors found in any other way. With one of them, nothing is lossless."""
    profile, test = site.profile, site.profile.test
    proof = Proof(test.require or default_requirement(profile, coverage.hosts), firewalls=firewalls)
    proof.hosts_only = any(site.is_by_hand(port.spec.switch) for port in site.ports)
    pairs = [run for run in runs if run.kind in (*JUDGED, "routing") and not run.superseded]
    worked = [run for run in pairs if run.worked and run.kind in JUDGED]
    incasts = [run for run in runs if run.kind in CONGESTING and not run.superseded]
    # A retest makes up for a low rate or a failed start. What was counted against the first attempt still stands.
    repeated = [run for run in runs if run.superseded and run.kind in (*JUDGED, "incast")]
    pausing = [run for run in runs if run.kind == "pausing"]
    rated = [run for run in worked if run.kind in ("verbs", "marking")]
    isolation = FaultIsolation(rated, test.min_percent)
    paused = {port for run in incasts if run.worked for port in run.senders if run.pauses_received(port)}
    carried = [*worked, *(run for run in repeated if run.worked and run.kind in JUDGED)]
    stopping = [*before_traffic, *transfer_faults(pairs)]
    # A port that is accepted as out of order owes no evidence. The others owe all of theirs.
    excused = {(d.device, d.port) for d in stopping if isinstance(d, Finding) and acceptance(profile, d)}
    ports = [port for port in site.ports if (port.device, port.label) not in excused]
    gaps: dict[Level, list[MissingEvidence]] = {
        "connectivity": stopping,
        "bandwidth": [gap for run in rated for gap in _bandwidth(run, isolation, faults)],
        "priority": [gap for t in carried for gap in marking.gaps(t, _paused_by_hand(site, t, paused))],
        "lossless": [
            *faults,
            *(gap for run in (*worked, *repeated, *incasts) for gap in losses.gaps(site, run)),
            # A loopback that does not run is a failure of our method. A packet that was dropped meanwhile is not.
            *(d for run in pausing for d in losses.gaps(site, run) if run.worked or isinstance(d, Finding)),
            *(_pfc_acts(site, ports, incasts, paused) if incasts else [NO_INCAST]),
            *coverage.gaps(runs),
        ],
    }
    both = {run.senders[0] for run in rated} & {run.receiver for run in rated}
    idle = [f"{port.title} did not send and receive" for port in ports if port not in both]
    if test.rate_limit:
        proof.marking_shown = not gaps["priority"]
    proof.concluded(gaps, profile, idle if rated else ["no traffic ran"])
    if not proof.errors:
        proof.open_points += nic_pause.open_points(ports, runs) if incasts else [_congestion_untested(site)]
    return proof


def _congestion_untested(site: Site) -> OpenPoint:
    switches = {port.spec.switch for port in site.ports}
    others = [spec.name for spec in site.profile.switches if spec.name in switches and spec.access != "manage"]
    if not others:
        return _CONGESTION_UNTESTED
    cause = f"Two hosts can congest a port only with a shaper, and roce-tui may not set one on {fold_names(others)}."
    return replace(_CONGESTION_UNTESTED, fix=f"Test with three hosts or more. {cause}")


def _paused_by_hand(site: Site, run: PerftestRun, paused: Collection[SitePort]) -> bool:
    """A switch that cannot be read shows its queue by pausing the sender on that very priority."""
    return run.senders[0] in paused and losses.on_one_by_hand(site, run)


def transfer_faults(runs: Sequence[PerftestRun]) -> Iterator[Finding]:
    blame = Blame(runs)
    for run in runs:
        # One flow's failure ends its neighbours too, before they have anything to show.
        failed = [flow for flow in run.flows if flow.failure]
        for flow in failed or [flow for flow in run.flows if not flow.gbps and not run.options.is_latency]:
            no_server = "Couldn't connect" in flow.failure
            at_receiver = blame.falls_on_receiver(run.kind, flow.sender, run.receiver)
            port = run.receiver if at_receiver else flow.sender
            other = f"to {run.receiver.title}" if port is flow.sender else f"from {flow.sender.title}"
            dropped = f"TCP {flow.tcp_port}" if no_server else "UDP 4791 (RoCE v2)"
            fix = f"Look for a firewall or an ACL that drops {dropped}."
            if run.kind == "crossing" and not no_server:
                fix = "Some of its queue pairs may take a broken link: check the MTU and the routes on each one."
            yield port.finding(
                "perftest-no-server" if no_server else "traffic-failed",
                "error",
                f"{run.options.program} ({run.kind}) {other} did not run.",
                flow.failure or "it connected, but no RDMA packet got through",
                fix=fix,
            )


def _bandwidth(run: PerftestRun, isolation: FaultIsolation, faults: Sequence[Finding]) -> Iterator[MissingEvidence]:
    flow = run.flows[0]
    if run.options.rate_limit:
        yield "the test was rate-limited, so bandwidth was not judged"
    elif run.expected_gbps is None:
        yield (
            "Soft-RoCE has no line rate to compare with"
            if any(p.is_soft_roce for p in run.ports)
            else "a link's speed could not be read"
        )
    elif not flow.measured:
        yield f"perftest could not time the transfer on {flow.sender.device}, whose clock or processor is unsteady"
    elif is_low(run, isolation.min_percent):
        places = {(port.device, port.label) for port in run.ports}
        narrow = [found for found in faults if found.id == "pcie-degraded" and (found.device, found.port) in places]
        fix = "Look for discards, other traffic, a rate limit, or a processor far from the card."
        explained = run.fills_slot(isolation.min_percent) and narrow
        yield from explained or isolation.findings(run, lambda port: port.spec.switch, fix)


def _pfc_acts(
    site: Site, ports: Sequence[SitePort], incasts: Sequence[PerftestRun], paused: Collection[SitePort]
) -> Iterator[MissingEvidence]:
    yield from transfer_faults(incasts)
    for port in ports:
        priority, switch = priority_of(port), site.switches.get(port.spec.switch or "")
        if priority not in port.nic.qos.pfc.otherwise([]):
            yield f"PFC was not read back on {port.title}"
        read_back = switch and priority in switch.pfc(port.switch_port or "").otherwise([])
        if not read_back and not site.is_by_hand(port.spec.switch):
            yield f"PFC was not read back on the switch port of {port.title}"
        if port not in paused:
            advice = disable_dcqcn.advice(port, incasts)
            yield f"{port.title} received no pauses in an incast, so PFC was not seen to act; {advice}"
