"""The traffic test on InfiniBand: each port sends all service levels to the next, and then into an incast."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from roce_tui.engine import collect
from roce_tui.engine.engine import Engine
from roce_tui.engine.guards import busy_reason
from roce_tui.errors import BadInput
from roce_tui.findings.finding import Finding
from roce_tui.findings.order import causes_first
from roce_tui.infiniband import diags, topology
from roce_tui.infiniband.facts import FabricPort
from roce_tui.infiniband.qos_tables import Service, services
from roce_tui.infiniband.subnet import IbSubnet
from roce_tui.infiniband.traffic.perftest_run import Counted, IbEndpoint, IbFlow, IbPerftestRun
from roce_tui.infiniband.traffic.verdict import did_badly, judge
from roce_tui.linux import perftest
from roce_tui.profile.schema import Profile
from roce_tui.steps.catalog import INFINIBAND
from roce_tui.traffic.counters import growth
from roce_tui.traffic.live import Frame, OnFrame
from roce_tui.traffic.perftest_run import latest_gbps
from roce_tui.traffic.plan import schedule
from roce_tui.traffic.plan.rounds import Rounds, longest_test
from roce_tui.traffic.plan.schedule import Needs
from roce_tui.traffic.result import TestResult
from roce_tui.traffic.run import firewall
from roce_tui.traffic.run.parallel import Job, together
from roce_tui.traffic.run.perftest_pair import TCP_PORTS, Side
from roce_tui.traffic.verdict.fault_isolation import WAYS, FaultIsolation
from roce_tui.traffic.verdict.heat_map import Listed, heat_map
from roce_tui.traffic.verdict.marking import MissingEvidence
from roce_tui.traffic.verdict.proof import distinct


def _counters(engine: Engine, wanted: Iterable[tuple[IbEndpoint, Sequence[FabricPort]]]) -> Counted:
    """Each list of ports is read through its own endpoint, the hosts in parallel."""
    by_host: dict[str, list[tuple[diags.Diags, FabricPort]]] = defaultdict(list)
    for through, ports in wanted:
        by_host[through.device] += [(diags.Diags(through.local), port) for port in ports]

    def read(device: str) -> Counted:
        return collect.read(engine.fleet, device, lambda ask: {p: d.read_counters(p, ask) for d, p in by_host[device]})

    return {port: counters for found in engine.fleet.each(by_host, read).values() for port, counters in found.items()}


class IbRounds(Rounds[IbPerftestRun]):
    def __init__(self, engine: Engine, subnet: IbSubnet, on_frame: OnFrame) -> None:
        super().__init__(engine)
        self._subnet = subnet
        self._on_frame = on_frame

    def needs(self, trial: IbPerftestRun) -> Needs:
        """The routes are not read, so a trial that leaves its switch has the uplinks of its switches to itself."""
        ends = [*trial.senders, trial.receiver]
        uplinks = {("uplinks", end.switch) for end in ends}
        hosts = tuple(end.device for flow in trial.flows for end in (flow.sender, trial.receiver))
        return Needs(frozenset([*(end.card for end in ends), *(uplinks if len(uplinks) > 1 else ())]), hosts)

    def _did_badly(self, trial: IbPerftestRun) -> bool:
        return did_badly(self._subnet, trial, self._engine.profile.test.min_percent)

    def _afresh(self, trial: IbPerftestRun) -> IbPerftestRun:
        return IbPerftestRun(trial.rung, [IbFlow(flow.sender, flow.service) for flow in trial.flows], trial.receiver)

    def _run_round(self, trials: Sequence[IbPerftestRun]) -> Iterable[IbPerftestRun]:
        engine, seconds = self._engine, self._engine.profile.test.duration
        last_hops = {trial: self._subnet.fabric.peer_of(trial.receiver.port) for trial in trials}
        watched = {t: [*(sender.port for sender in t.senders), *filter(None, [last_hops[t]])] for t in trials}
        before = _counters(engine, ((trial.receiver, watched[trial]) for trial in trials))

        def count(some: Sequence[IbPerftestRun]) -> None:
            now = _counters(engine, ((trial.receiver, watched[trial]) for trial in some))
            for trial in some:
                trial.counted = {port: growth(before.get(port, {}), now.get(port, {})) for port in watched[trial]}

        if not (trials := list(filter(self.reachable, trials))):
            return []
        jobs, at = list(map(self._job, trials)), 0
        with together(engine, jobs) as ticks:
            for _ in ticks:
                trial = trials[at := self._shown(trials, jobs, at)]
                count([trial])
                title, elapsed = f"{trial.title} ({trial.rung})", jobs[at].elapsed
                progress = self._progress(trials, jobs)
                rates, levels = (latest_gbps(trial.flows), trial.ceiling), trial.levels(latest=True)
                self._on_frame(Frame(title, elapsed, seconds, *rates, None, (), "", levels, trial.waits, progress))
                doing = f"round {self.count}, {len(trials)} trials ({trial.rung})" if progress else title
                engine.operator.progress(f"ib_send_bw: {doing}", min(elapsed, seconds), seconds)
        if trials[1:]:  # one alone has just been counted
            count(trials)
        return [trial for trial, job in zip(trials, jobs, strict=True) if not job.lost]

    def _job(self, trial: IbPerftestRun) -> Job:
        def side(end: IbEndpoint, flow: IbFlow) -> Side:
            return end.device, perftest.PerftestEnd(end.local.rdma, end.local.number, None, 0, None, flow.service.sl)

        test = self._engine.profile.test
        options = perftest.Options("ib_send_bw", test.duration, test.size, test.queue_pairs)
        clients, servers = [side(f.sender, f) for f in trial.flows], [side(trial.receiver, f) for f in trial.flows]
        return Job(options, trial.flows, clients, servers, trial.receiver.address)


def _pair(sender: IbEndpoint, receiver: IbEndpoint, classes: Sequence[Service], mixed: bool = False) -> IbPerftestRun:
    return IbPerftestRun("high-first" if mixed else "shares", [IbFlow(sender, each) for each in classes], receiver)


def _others(ring: Sequence[IbEndpoint], position: int, count: int) -> list[IbEndpoint]:
    """The next ports around the ring, on other hosts and on separate cards."""
    own = ring[position].device
    return schedule.following(ring, position, count, lambda end: own if end.device == own else end.card)


def require_plain_test(profile: Profile) -> None:
    if profile.test.rate_limit or profile.test.options or profile.test.program != "ib_send_bw":
        raise BadInput("on InfiniBand the test is ib_send_bw at full rate; remove test.rate_limit, options and program")


class IbTest:
    def __init__(self, engine: Engine, on_frame: OnFrame) -> None:
        self.doubts: list[MissingEvidence] = []
        self._engine = engine
        self._on_frame = on_frame
        self._rounds: IbRounds | None = None
        self._counted: Counted = {}
        self._firewalls: list[Finding] = []  # that stayed closed
        self._ends: list[IbEndpoint] = []

    def read(self) -> None:
        require_plain_test(self._engine.profile)
        assert self._engine.profile.infiniband
        self._subnet = next(IbSubnet.of(self._engine.survey(INFINIBAND)), IbSubnet(self._engine.profile.infiniband, {}))

    def busy(self) -> list[str]:
        nics = ((end.device, end.local.nic) for end in self._endpoints())
        return [f"{device}: {reason}" for device, nic in nics if nic and (reason := busy_reason(nic))]

    def send(self) -> None:
        engine, self._ends = self._engine, list(self._endpoints())
        addresses = {end.device: end.address for end in self._ends}
        with firewall.opened_between(engine, addresses, TCP_PORTS, longest_test(engine.profile)) as self._firewalls:
            self._climb()

    def _climb(self) -> None:
        engine, subnet = self._engine, self._subnet
        rounds = IbRounds(engine, subnet, self._on_frame)
        self._rounds = rounds
        ring = schedule.ring(self._ends, lambda end: end.device, lambda end: not rounds.one_at_a_time and end.switch)
        if len({end.device for end in ring}) < 2:
            self.doubts.append("fewer than two hosts have an active port")
            return
        wanted = services(subnet.section)
        by_priority = [own for kind in ("low", "high") if (own := [each for each in wanted if each.priority == kind])]
        before = self._all_counters(rounds)
        for pairs in rounds.batches([(end, _others(ring, at, 1)[0]) for at, end in enumerate(ring)]):
            for group in (group for group in by_priority if group[1:] or group is by_priority[0]):
                rounds.run(_pair(*pair, group) for pair in pairs)
            if by_priority[1:]:
                rounds.run(_pair(*pair, wanted, mixed=True) for pair in pairs)
        if not rounds.one_at_a_time or all(trial.worked for trial in rounds.trials):
            ring = self._with_good_partners(rounds, ring, by_priority[0])
            if len({end.device for end in ring}) > 2:
                senders = ((_others(ring, at, 2), end) for at, end in enumerate(ring))
                rounds.run(
                    IbPerftestRun("incast", [IbFlow(s, by_priority[0][0]) for s in some], end) for some, end in senders
                )
        after = self._all_counters(rounds)
        self._counted = {port: growth(before.get(port, {}), after.get(port, {})) for port in subnet.fabric.data_ports}

    def _with_good_partners(
        self, rounds: IbRounds, ring: list[IbEndpoint], classes: Sequence[Service]
    ) -> list[IbEndpoint]:
        """Retests the ports of pairs that did badly. Returns those that have both sent and received."""
        alive = [end for end in ring if end.device not in self._engine.fleet.errors]
        percent = self._engine.profile.test.min_percent
        wanted = FaultIsolation(rounds.trials, percent).retests(alive, lambda end: [("on", end.switch), "subnet"])
        rounds.run_once((_pair(sender, receiver, classes) for sender, receiver in wanted), apart=True)
        standings = FaultIsolation(rounds.trials, percent)
        return [end for end in alive if all(standings.best(end, way) for way in WAYS)]

    def _all_counters(self, rounds: IbRounds) -> Counted:
        """A large fabric's ports are shared out among a few hosts, since each takes a query of its own."""
        ports, errors = list(self._subnet.fabric.data_ports), self._engine.fleet.errors
        readers = list({end.device: end for end in reversed(self._ends) if end.device not in errors}.values())[::-1]
        readers = readers[: 1 if rounds.one_at_a_time else 8]
        return _counters(self._engine, ((end, ports[at :: len(readers)]) for at, end in enumerate(readers)))

    def conclude(self) -> TestResult:
        site, subnet = self._engine.site, self._subnet
        trials, mended = (self._rounds.trials, list(self._rounds.findings())) if self._rounds else ([], [])
        found = [finding for step in INFINIBAND for finding in step.findings(site)]
        errors = [finding for finding in found if finding.severity == "error"]
        # A port that could not take part has not been shown to connect.
        earlier = [
            *self.doubts,
            *(self._rounds.given_up if self._rounds else ()),
            *(error for error in errors if error.id in ("driver-missing", "port-unusable", "link-down")),
        ]
        chosen = sum(host.name in self._engine.devices for host in site.profile.hosts)
        proof = judge(site.profile, subnet, trials, self._counted, earlier, errors, chosen, self._firewalls)
        pairs, percent = [trial for trial in trials if trial.rung != "incast"], site.profile.test.min_percent
        findings = distinct([*found, *proof.findings, *mended])
        result = TestResult(proof, causes_first(findings), trials)
        hosts: dict[str, list[Listed]] = {host.name: [] for host in site.profile.hosts}
        for end in self._ends:
            hosts[end.device].append(("", end.label, end))
        hosts = {name: ports or [("", "", None)] for name, ports in hosts.items()}
        result.heat_map = heat_map(hosts, FaultIsolation(pairs, percent), ())
        result.fabric = topology.as_data(subnet) if subnet.hosts else None
        return result

    def _endpoints(self) -> Iterator[IbEndpoint]:
        subnet, hosts = self._subnet, self._engine.site.hosts
        by_guid = {port.guid: port for port in reversed(subnet.fabric.ports.values())}
        for spec in (spec for spec in self._engine.profile.hosts if spec.name in subnet.hosts):
            for local in subnet.hosts[spec.name].ports:
                if (port := by_guid.get(local.guid)) and subnet.fabric.master:
                    yield IbEndpoint(spec.name, local, port, hosts[spec.name].server_address or spec.address)
