"""From InfiniBand runs to a verdict, on the levels that Ethernet has."""

from collections.abc import Iterator, Sequence

from roce_tui.findings.catalog.symptoms import IbShareOff, PerftestNoServer, SwitchDrops, TrafficFailed
from roce_tui.findings.finding import Finding
from roce_tui.i18n import _
from roce_tui.infiniband.subnet import IbSubnet
from roce_tui.infiniband.traffic.perftest_run import Counted, IbPerftestRun
from roce_tui.profile.schema import Level, Profile
from roce_tui.profile.values import KEEP
from roce_tui.traffic.verdict.blame import Blame
from roce_tui.traffic.verdict.fault_isolation import FaultIsolation, is_low
from roce_tui.traffic.verdict.proof import MissingEvidence, Proof

TOLERANCE = 8  # percentage points; a turn is counted in whole packets
_AHEAD = 70  # percent of the link for high priority, with a limit of at least _SOME_LIMIT
_SOME_LIMIT = 8


def judge(
    profile: Profile,
    subnet: IbSubnet,
    runs: Sequence[IbPerftestRun],
    counted: Counted,
    earlier: Sequence[MissingEvidence],
    faults: Sequence[Finding],
    host_count: int,
    firewalls: Sequence[Finding],
) -> Proof:
    """`counted` is how every linked port's counters grew, over all the runs. `host_count` is of those chosen."""
    runs = [run for run in runs if not run.superseded]
    pairs = [run for run in runs if run.kind != "incast"]
    worked = [run for run in pairs if run.worked]
    isolation = FaultIsolation(worked, profile.test.min_percent)
    gaps: dict[Level, list[MissingEvidence]] = {
        "connectivity": [*earlier, *(_transfer_faults(pairs) if pairs else [_("no traffic ran")])],
        "bandwidth": [gap for run in worked for gap in _bandwidth(run, isolation)],
        "priority": [*faults, *_priority(subnet, worked, profile.test.min_percent)],
        "lossless": [*_discards(counted), *_credits_act(runs)],
    }
    proof = Proof(profile.test.require or _default_requirement(subnet, host_count), firewalls=firewalls)
    return proof.concluded(gaps, profile, _idle(worked, isolation))


def _default_requirement(subnet: IbSubnet, host_count: int) -> Level:
    if not subnet.wanted:
        return "bandwidth"
    return "lossless" if host_count > 2 else "priority"


def _idle(worked: Sequence[IbPerftestRun], isolation: FaultIsolation) -> list[str]:
    if not worked:
        return [_("no traffic got through")]
    ends = dict.fromkeys(end for run in worked for end in (*run.senders, run.receiver))
    return [
        _("{port} did not send and receive", port=end.title) for end in ends if not isolation.sent_and_received(end)
    ]


def _priority(subnet: IbSubnet, worked: Sequence[IbPerftestRun], percent: int) -> Iterator[MissingEvidence]:
    for run in worked:
        yield from _shares(subnet, run, percent)
    if not subnet.wanted:
        yield _("the profile has no traffic classes")


def did_badly(subnet: IbSubnet, run: IbPerftestRun, percent: int) -> bool:
    """Other traffic on its way would lower its rate, and would change its shares."""
    if run.kind == "incast" or not run.worked:
        return not run.worked
    return is_low(run, percent) or any(isinstance(gap, Finding) for gap in _shares(subnet, run, percent))


def _transfer_faults(runs: Sequence[IbPerftestRun]) -> Iterator[Finding]:
    blame = Blame(runs)
    for run in (run for run in runs if not run.worked):
        flow = min(run.flows, key=lambda flow: (not flow.failure, flow.gbps))  # an incast has several senders
        finding = PerftestNoServer if flow.found_no_server else TrafficFailed
        fix = _("Check that perftest is installed, and that no table maps the level to lane 15.")
        if flow.found_no_server:
            fix = _("Its handshake needs TCP from port 18515 up to {address}.", address=run.receiver.address)
        evidence = flow.failure or _("it connected, but a service level carried nothing")
        kind = "incast" if run.kind == "incast" else "shares"  # of the pairs, the one that has the retests
        if blame.falls_on_receiver(kind, flow.sender, run.receiver):
            yield finding.receiving.on(run.receiver, evidence, fix=fix, test="ib_send_bw", peer=flow.sender.title)
        else:
            yield finding.sending.on(flow.sender, evidence, fix=fix, test="ib_send_bw", peer=run.receiver.title)


def _bandwidth(run: IbPerftestRun, isolation: FaultIsolation) -> Iterator[MissingEvidence]:
    if run.expected_gbps is None:
        yield _("a link's rate could not be read")
    elif not all(flow.measured for flow in run.flows if flow.gbps):
        yield _("perftest could not time the transfer on {host}", host=run.senders[0].device)
    elif is_low(run, isolation.min_percent):
        yield from isolation.findings(
            run, lambda end: end.switch, _("Look for a slower link on the way, or other traffic.")
        )


def _shares(subnet: IbSubnet, run: IbPerftestRun, percent: int) -> Iterator[MissingEvidence]:
    sender, levels, limit = run.senders[0], run.levels(), subnet.section.high_limit
    if len(levels) < 2 or sender.port in subnet.too_narrow:
        return
    if not sender.link_gbps or run.gbps < sender.link_gbps * percent / 100:
        yield _("{port} did not fill its link, so its lanes did not have to share it", port=sender.title)
        return
    wrong = [level for level in levels if level.intended and abs((level.share or 0) - level.intended) > TOLERANCE]
    evidence = [f"{level.name} (SL {level.sl}): {level.share:.0f}%, not {level.intended:.0f}%" for level in wrong]
    high = 100 * sum(flow.gbps for flow in run.flows if flow.service.priority == "high") / run.gbps
    if run.kind == "high-first" and limit != KEEP and limit >= _SOME_LIMIT and high < _AHEAD:
        evidence.append(_("high priority: {percent:.0f}%, not most of the link", percent=high))
    if evidence:
        yield IbShareOff.measured.on(sender, *evidence)


def _discards(counted: Counted) -> Iterator[MissingEvidence]:
    for port, grown in counted.items():
        if dropped := grown.get("PortXmitDiscards"):
            yield SwitchDrops.infiniband.at(port.name, str(port.number), f"PortXmitDiscards: {dropped:,}")
        elif dropped is None:
            yield _("{port}: PortXmitDiscards could not be read, or is stuck at its highest value", port=port.title)


def _credits_act(runs: Sequence[IbPerftestRun]) -> Iterator[MissingEvidence]:
    """Each sender must have waited for credits in an incast."""
    incasts = [run for run in runs if run.kind == "incast"]
    if not incasts:
        yield _("congestion was not tested: that takes three hosts")
        return
    yield from _transfer_faults(incasts)
    waited = {sender for run in incasts if run.worked for sender in run.senders if run.waited(sender)}
    for sender in dict.fromkeys(sender for run in runs for sender in run.senders):
        if sender not in waited:
            yield _("{port} was not seen to wait for credits in an incast", port=sender.title)
