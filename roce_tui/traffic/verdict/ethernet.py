"""From the trials on Ethernet to the doubts about each level of proof."""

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
    trials: Sequence[PerftestRun],
    before_traffic: Sequence[MissingEvidence],
    faults: Sequence[Finding],
    firewalls: Sequence[Finding],
) -> Proof:
    """`faults` are the errors found in any other way. With one of them, nothing is lossless."""
    profile, test = site.profile, site.profile.test
    proof = Proof(test.require or default_requirement(profile, coverage.hosts), firewalls=firewalls)
    proof.hosts_only = any(site.is_by_hand(port.spec.switch) for port in site.ports)
    pairs = [trial for trial in trials if trial.rung in (*JUDGED, "routing") and not trial.superseded]
    worked = [trial for trial in pairs if trial.worked and trial.rung in JUDGED]
    incasts = [trial for trial in trials if trial.rung in CONGESTING and not trial.superseded]
    # A retest makes up for a low rate or a failed start. What was counted against the first attempt still stands.
    repeated = [trial for trial in trials if trial.superseded and trial.rung in (*JUDGED, "incast")]
    pausing = [trial for trial in trials if trial.rung == "pausing"]
    rated = [trial for trial in worked if trial.rung in ("verbs", "marking")]
    standings = FaultIsolation(rated, test.min_percent)
    paused = {port for trial in incasts if trial.worked for port in trial.senders if trial.pauses_received(port)}
    carried = [*worked, *(trial for trial in repeated if trial.worked and trial.rung in JUDGED)]
    stopping = [*before_traffic, *transfer_faults(pairs)]
    # A port that is accepted as out of order owes no evidence. The others owe all of theirs.
    excused = {(d.device, d.port) for d in stopping if isinstance(d, Finding) and acceptance(profile, d)}
    ports = [port for port in site.ports if (port.device, port.label) not in excused]
    doubts: dict[Level, list[MissingEvidence]] = {
        "connectivity": stopping,
        "bandwidth": [doubt for trial in rated for doubt in _bandwidth(trial, standings, faults)],
        "priority": [doubt for t in carried for doubt in marking.doubts(t, _paused_by_hand(site, t, paused))],
        "lossless": [
            *faults,
            *(doubt for trial in (*worked, *repeated, *incasts) for doubt in losses.doubts(site, trial)),
            # A loopback that does not run is a failure of our method. A packet that was dropped meanwhile is not.
            *(d for trial in pausing for d in losses.doubts(site, trial) if trial.worked or isinstance(d, Finding)),
            *(_pfc_acts(site, ports, incasts, paused) if incasts else [NO_INCAST]),
            *coverage.gaps(trials),
        ],
    }
    both = {trial.senders[0] for trial in rated} & {trial.receiver for trial in rated}
    idle = [f"{port.title} did not send and receive" for port in ports if port not in both]
    if test.rate_limit:
        proof.marking_shown = not doubts["priority"]
    proof.concluded(doubts, profile, idle if rated else ["no traffic ran"])
    if not proof.errors:
        proof.open_points += nic_pause.open_points(ports, trials) if incasts else [_congestion_untested(site)]
    return proof


def _congestion_untested(site: Site) -> OpenPoint:
    switches = {port.spec.switch for port in site.ports}
    others = [spec.name for spec in site.profile.switches if spec.name in switches and spec.access != "manage"]
    if not others:
        return _CONGESTION_UNTESTED
    cause = f"Two hosts can congest a port only with a shaper, and roce-tui may not set one on {fold_names(others)}."
    return replace(_CONGESTION_UNTESTED, fix=f"Test with three hosts or more. {cause}")


def _paused_by_hand(site: Site, trial: PerftestRun, paused: Collection[SitePort]) -> bool:
    """A switch that cannot be read shows its queue by pausing the sender on that very priority."""
    return trial.senders[0] in paused and losses.on_one_by_hand(site, trial)


def transfer_faults(trials: Sequence[PerftestRun]) -> Iterator[Finding]:
    blame = Blame(trials)
    for trial in trials:
        # One flow's failure ends its neighbours too, before they have anything to show.
        failed = [flow for flow in trial.flows if flow.failure]
        for flow in failed or [flow for flow in trial.flows if not flow.gbps and not trial.options.is_latency]:
            no_server = "Couldn't connect" in flow.failure
            at_receiver = blame.falls_on_receiver(trial.rung, flow.sender, trial.receiver)
            port = trial.receiver if at_receiver else flow.sender
            other = f"to {trial.receiver.title}" if port is flow.sender else f"from {flow.sender.title}"
            dropped = f"TCP {flow.tcp_port}" if no_server else "UDP 4791 (RoCE v2)"
            fix = f"Look for a firewall or an ACL that drops {dropped}."
            if trial.rung == "crossing" and not no_server:
                fix = "Some of its queue pairs may take a broken link: check the MTU and the routes on each one."
            yield port.finding(
                "perftest-no-server" if no_server else "traffic-failed",
                "error",
                f"{trial.options.program} ({trial.rung}) {other} did not run.",
                flow.failure or "it connected, but no RDMA packet got through",
                fix=fix,
            )


def _bandwidth(trial: PerftestRun, standings: FaultIsolation, faults: Sequence[Finding]) -> Iterator[MissingEvidence]:
    flow = trial.flows[0]
    if trial.options.rate_limit:
        yield "the test was rate-limited, so bandwidth was not judged"
    elif trial.ceiling is None:
        yield (
            "Soft-RoCE has no line rate to compare with"
            if any(p.is_soft_roce for p in trial.ports)
            else "a link's speed could not be read"
        )
    elif not flow.measured:
        yield f"perftest could not time the transfer on {flow.sender.device}, whose clock or processor is unsteady"
    elif is_low(trial, standings.min_percent):
        places = {(port.device, port.label) for port in trial.ports}
        narrow = [found for found in faults if found.id == "pcie-degraded" and (found.device, found.port) in places]
        fix = "Look for discards, other traffic, a rate limit, or a processor far from the card."
        explained = trial.fills_slot(standings.min_percent) and narrow
        yield from explained or standings.findings(trial, lambda port: port.spec.switch, fix)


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
