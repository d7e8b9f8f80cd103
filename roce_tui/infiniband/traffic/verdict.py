"""From InfiniBand trials to a verdict, on the levels that Ethernet has."""

from collections.abc import Iterator, Sequence

from roce_tui.findings.finding import Finding
from roce_tui.infiniband.subnet import IbSubnet
from roce_tui.infiniband.traffic.perftest_run import Counted, IbEndpoint, IbPerftestRun
from roce_tui.profile.schema import Level, Profile
from roce_tui.profile.values import KEEP
from roce_tui.traffic.verdict.blame import Blame
from roce_tui.traffic.verdict.fault_isolation import WAYS, FaultIsolation, is_low
from roce_tui.traffic.verdict.marking import MissingEvidence
from roce_tui.traffic.verdict.proof import Proof

TOLERANCE = 8  # percentage points; a turn is counted in whole packets
_AHEAD = 70  # percent of the link for high priority, with a limit of at least _SOME_LIMIT
_SOME_LIMIT = 8


def judge(
    profile: Profile,
    subnet: IbSubnet,
    trials: Sequence[IbPerftestRun],
    counted: Counted,
    earlier: Sequence[MissingEvidence],
    faults: Sequence[Finding],
    host_count: int,
    firewalls: Sequence[Finding],
) -> Proof:
    """`counted` is how every linked port's counters grew, over all the trials. `host_count` is of those chosen."""
    by_shape: Level = "bandwidth" if not subnet.wanted else "lossless" if host_count > 2 else "priority"
    trials = [trial for trial in trials if not trial.superseded]
    pairs = [trial for trial in trials if trial.rung != "incast"]
    worked, percent = [trial for trial in pairs if trial.worked], profile.test.min_percent
    standings = FaultIsolation(worked, percent)
    doubts: dict[Level, list[MissingEvidence]] = {
        "connectivity": [*earlier, *_transfers(pairs), *["no traffic ran"] * (not pairs)],
        "bandwidth": [doubt for trial in worked for doubt in _bandwidth(trial, standings)],
        "priority": [*faults, *(doubt for trial in worked for doubt in _shares(subnet, trial, percent))],
        "lossless": list(_lossless(trials, counted)),
    }
    ends = dict.fromkeys(end for trial in worked for end in (*trial.senders, trial.receiver))
    one_way = (end for end in ends if not all(standings.best(end, way) for way in WAYS))
    idle = [f"{end.title} did not send and receive" for end in one_way] if worked else ["no traffic got through"]
    if not subnet.wanted:
        doubts["priority"].append("the profile has no traffic classes")
    return Proof(profile.test.require or by_shape, firewalls=firewalls).concluded(doubts, profile, idle)


def did_badly(subnet: IbSubnet, trial: IbPerftestRun, percent: int) -> bool:
    """Other traffic on its way would lower its rate, and would change its shares."""
    if trial.rung == "incast" or not trial.worked:
        return not trial.worked
    return is_low(trial, percent) or any(isinstance(doubt, Finding) for doubt in _shares(subnet, trial, percent))


def _finding(end: IbEndpoint, id: str, summary: str, *evidence: str, fix: str) -> Finding:
    return Finding(id, "error", end.device, end.label, summary, evidence, fix)


def _transfers(trials: Sequence[IbPerftestRun]) -> Iterator[Finding]:
    blame = Blame(trials)
    for trial in (trial for trial in trials if not trial.worked):
        flow = min(trial.flows, key=lambda flow: (not flow.failure, flow.gbps))  # an incast has several senders
        failure = flow.failure
        id, fix = "traffic-failed", "Check that perftest is installed, and that no table maps the level to lane 15."
        if "Couldn't connect" in failure:
            id, fix = "perftest-no-server", f"Its handshake needs TCP from port 18515 up to {trial.receiver.address}."
        end, summary = flow.sender, f"ib_send_bw to {trial.receiver.title} did not run."
        rung = "incast" if trial.rung == "incast" else "shares"  # of the pairs, the one that has the retests
        if blame.falls_on_receiver(rung, end, trial.receiver):
            end, summary = trial.receiver, f"ib_send_bw from {end.title} did not run."
        yield _finding(end, id, summary, failure or "it connected, but a service level carried nothing", fix=fix)


def _bandwidth(trial: IbPerftestRun, standings: FaultIsolation) -> Iterator[MissingEvidence]:
    if trial.ceiling is None:
        yield "a link's rate could not be read"
    elif not all(flow.measured for flow in trial.flows if flow.gbps):
        yield f"perftest could not time the transfer on {trial.senders[0].device}"
    elif is_low(trial, standings.min_percent):
        yield from standings.findings(
            trial, lambda end: end.switch, "Look for a slower link on the way, or other traffic."
        )


def _shares(subnet: IbSubnet, trial: IbPerftestRun, percent: int) -> Iterator[MissingEvidence]:
    sender, levels, limit = trial.senders[0], trial.levels(), subnet.section.high_limit
    if len(levels) < 2 or sender.port in subnet.too_narrow:
        return
    if not sender.link_gbps or trial.gbps < sender.link_gbps * percent / 100:
        yield f"{sender.title} did not fill its link, so its lanes did not have to share it"
        return
    wrong = [level for level in levels if level.intended and abs((level.share or 0) - level.intended) > TOLERANCE]
    evidence = [f"{level.name} (SL {level.sl}): {level.share:.0f}%, not {level.intended:.0f}%" for level in wrong]
    high = 100 * sum(flow.gbps for flow in trial.flows if flow.service.priority == "high") / trial.gbps
    if trial.rung == "high-first" and limit != KEEP and limit >= _SOME_LIMIT and high < _AHEAD:
        evidence.append(f"high priority: {high:.0f}%, not most of the link")
    if evidence:
        fix = "If the tables read back as wanted, look at the adapter's driver: mlx4 needs enable_qos."
        yield _finding(sender, "ib-share-off", "The service levels did not get their shares.", *evidence, fix=fix)


def _lossless(trials: Sequence[IbPerftestRun], counted: Counted) -> Iterator[MissingEvidence]:
    for port, grown in counted.items():
        if dropped := grown.get("PortXmitDiscards"):
            fix = "Look for a stalled receiver behind this port, or a link that went down."
            yield Finding(
                "switch-drops",
                "error",
                port.name,
                str(port.number),
                "The port discarded packets.",
                (f"PortXmitDiscards: {dropped:,}",),
                fix,
            )
        elif dropped is None:
            yield f"{port.title}: PortXmitDiscards could not be read, or is stuck at its highest value"
    incasts = [trial for trial in trials if trial.rung == "incast"]
    if not incasts:
        yield "congestion was not tested: that takes three hosts"
    yield from _transfers(incasts)
    waited = {s for t in incasts if t.worked for s in t.senders if t.counted.get(s.port, {}).get("PortXmitWait")}
    for sender in dict.fromkeys(sender for trial in trials if incasts for sender in trial.senders):
        if sender not in waited:
            yield f"{sender.title} was not seen to wait for credits in an incast"
