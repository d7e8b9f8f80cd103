"""The order of the tests. Each kind runs only where the one before worked, so a broken fabric is not flooded."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from roce_tui import clock
from roce_tui.checks.cabling import locate
from roce_tui.engine.engine import Engine
from roce_tui.findings.finding import Finding, OpenPoint
from roce_tui.linux.perftest import Options
from roce_tui.site.site import SitePort
from roce_tui.text.phrases import counted
from roce_tui.traffic.counters import switch_of
from roce_tui.traffic.live import OnFrame
from roce_tui.traffic.perftest_run import JUDGED, Flow, PerftestRun, RunKind, location_of
from roce_tui.traffic.plan import routed_networks, schedule
from roce_tui.traffic.plan.incasts import Incasts, too_few_hosts
from roce_tui.traffic.plan.partners import Partners
from roce_tui.traffic.plan.routes_and_isls import RouteAndIslTests
from roce_tui.traffic.run import nic_pause, ping_check, source_binding, temporary_routes
from roce_tui.traffic.run.ethernet import RUN_OVERHEAD_SECONDS, EthernetRounds
from roce_tui.traffic.verdict import cable_swap, marking
from roce_tui.traffic.verdict.blame import Blame
from roce_tui.traffic.verdict.coverage import Coverage
from roce_tui.traffic.verdict.fault_isolation import DIRECTIONS, FaultIsolation, is_low
from roce_tui.traffic.verdict.marking import MissingEvidence

SHORT_SECONDS = 2  # for a run that shows a priority and not a rate
MORE_QUEUE_PAIRS = 8  # some cards cannot fill a fast link with one
Ring = list[SitePort]  # the ports of one network, or of several that route to each other


class RunSequence:
    """On a small site one failure ends its ring's tests. On a large one the other ports go on without it."""

    def __init__(self, engine: Engine, on_frame: OnFrame, gaps: list[MissingEvidence], coverage: Coverage) -> None:
        self.open_points: list[OpenPoint] = []
        self.short_paths: dict[str, int] = {}  # network to the MTU that does pass
        self._engine = engine
        self._gaps = gaps
        self._coverage = coverage
        self._with_more_qps: dict[PerftestRun, PerftestRun] = {}
        self._rounds = EthernetRounds(engine, on_frame)
        self.runs, self.given_up = self._rounds.runs, self._rounds.given_up
        self._ring_of: dict[SitePort, int] = {}
        test = self._test = engine.profile.test
        self._first: RunKind = "marking" if test.rate_limit else "verbs"
        self._usual = Options(test.program, test.duration, test.size, test.queue_pairs, rate_limit=test.rate_limit)
        self._short = replace(self._usual, seconds=min(test.duration, SHORT_SECONDS))

    def run_all(self, groups: Iterable[Sequence[SitePort]]) -> None:
        by_switch = not self._rounds.one_at_a_time
        rings = [schedule.ring(ports, lambda p: p.device, lambda p: by_switch and location_of(p)) for ports in groups]
        self._ring_of = {port: number for number, ring in enumerate(rings) for port in ring}
        self._gaps += [f"{r[0].title} has no working peer on {r[0].network.name}" for r in rings if len(r) == 1]
        incasts, working, congested = Incasts(self._engine, self._rounds), [], []
        for batch in self._rounds.batches([ring for ring in rings if ring[1:]]):
            held = self._first_transfers(batch)
            if not self._test.rate_limit:
                self._other_ways_of_sending(held)
            self._rule_out_swapped_cables(held)
            if not self._test.rate_limit:
                # Where faults left too few hosts, slowing a switch port could not make the site pass.
                fit = self._fit_to_congest(held)
                fit = [ring for ring in fit if not too_few_hosts(ring) or too_few_hosts(rings[self._ring_of[ring[0]]])]
                incasts.congest(fit)
                self._rounds.run_once(nic_pause.runs(_pairs(fit), self.runs, self._short.seconds))
                working += [port for ring in held for port in ring]
                congested += [port for ring in fit for port in ring]
        across = RouteAndIslTests(self._engine, self._coverage)
        self._cross(across.transfers(self._alive(working), self.runs, self._short))
        if all(run.worked for run in self.runs if run.kind == "crossing" and not run.superseded):
            incasts.congest_links(across.incasts(self._alive(congested), self.runs), self._coverage)

    def findings(self) -> Iterator[Finding]:
        yield from self._rounds.findings()
        for first, later in self._with_more_qps.items():
            if later.worked and not is_low(later, self._test.min_percent):
                few, more = first.options.queue_pairs, later.options.queue_pairs
                yield first.senders[0].finding(
                    "one-queue-pair-slow",
                    "info",
                    f"This port reaches its bandwidth with {more} queue pairs, but not with {few}, as some cards do.",
                    *(f"{t.title}, {counted(t.options.queue_pairs, 'queue pair')}: {t.result}" for t in (first, later)),
                    fix=f"Have applications use several. `test: {{queue_pairs: {more}}}` skips the first attempt.",
                )

    def _alive(self, ports: Iterable[SitePort]) -> list[SitePort]:
        return [port for port in ports if port.device not in self._engine.fleet.errors]

    def _cross(self, runs: Sequence[PerftestRun]) -> None:
        pairs = [(run.senders[0], run.receiver) for run in runs]
        with temporary_routes.with_routes(
            self._engine, pairs, len(runs) * (self._short.seconds + RUN_OVERHEAD_SECONDS)
        ):
            passing = self._answering(runs)
            mtus = self._path_mtus([run for run in runs if run not in passing], clock.now())
            short = {run: passed for run, passed in mtus.items() if passed < ping_check.mtu_of(run.senders[0])}
            self._rounds.run(run for run in runs if run not in short)
        # The profile does not promise that a temporary route works. If it does not, its links are named as untested.
        due = {t: passed for t, passed in short.items() if passed or routed_networks.leads_to(t.senders[0], t.receiver)}
        self._note_short_paths(due, Blame(()))

    def _with_more_queue_pairs(self, results: Sequence[PerftestRun]) -> list[PerftestRun]:
        least = self._test.min_percent
        low = [t for t in results if t.options.queue_pairs < MORE_QUEUE_PAIRS and is_low(t, least)]
        if low := [run for run in low if not run.fills_slot(least)]:
            self._usual = replace(self._usual, queue_pairs=MORE_QUEUE_PAIRS)
            self._with_more_qps |= self._rounds.supersede(
                low, lambda t: _new_run(t.kind, t.senders[0], t.receiver, self._usual)
            )
        return [self._with_more_qps.get(run, run) for run in results]

    def _around(self, port: SitePort) -> tuple[Hashable, ...]:
        return location_of(port), self._ring_of[port]

    def _without(self, rings: Iterable[Ring], unfit: set[SitePort]) -> list[Ring]:
        if self._rounds.one_at_a_time:
            return [ring for ring in rings if unfit.isdisjoint(ring)]
        errors = self._engine.fleet.errors
        kept = ([port for port in ring if port not in unfit and port.device not in errors] for ring in rings)
        return [ring for ring in kept if ring[1:]]

    def _first_transfers(self, rings: Sequence[Ring]) -> list[Ring]:
        """Returns the ports that have both sent and received."""
        runs = [_new_run(self._first, *pair, self._usual) for pair in _pairs(rings)]
        deadline = clock.now() + ping_check.PING_SECONDS
        passing = self._answering(runs)
        results = self._rounds.run(run for run in runs if run in passing)
        mtus = self._path_mtus([run for run in runs if run not in passing], deadline)
        short = {run: passed for run, passed in mtus.items() if passed < ping_check.mtu_of(run.senders[0])}
        results += self._rounds.run(run for run in mtus if run not in short)  # their paths came up after all
        results = self._with_more_queue_pairs(results)
        ports = [port for ring in rings for port in ring]
        going_on = not self._rounds.one_at_a_time or sum(run.worked for run in results) == len(runs)
        results += self._with_other_partners(ports, results) if going_on else []
        self._note_short_paths(short, Blame(results))
        isolation = FaultIsolation(results, self._test.min_percent)
        unfit = {port for port in ports if not all(isolation.best(port, direction) for direction in DIRECTIONS)}
        return self._without(rings, unfit) if going_on else []

    def _with_other_partners(self, ports: Sequence[SitePort], results: Sequence[PerftestRun]) -> list[PerftestRun]:
        alive = self._alive(ports)
        isolation = FaultIsolation(results, self._test.min_percent)
        retests = [_new_run(self._first, *pair, self._usual) for pair in isolation.retests(alive, self._around)]
        passing = self._answering(retests)
        # A port that failed with its first partner has a finding already. Between two that worked, this is news.
        blocked = [
            t for t in retests if t not in passing and all(isolation.best(p, w) for p in t.ports for w in DIRECTIONS)
        ]
        mtus = self._path_mtus(blocked, clock.now())
        short = {run: passed for run, passed in mtus.items() if passed < ping_check.mtu_of(run.senders[0])}
        self._note_short_paths(short, Blame(results))
        passing |= mtus.keys() - short.keys()
        return self._rounds.run_once((run for run in retests if run in passing), apart=True)

    def _answering(self, runs: Sequence[PerftestRun]) -> set[PerftestRun]:
        passed = ping_check.whole_packets_pass(self._engine, [(run.senders[0], run.receiver) for run in runs])
        return {run for run in runs if (run.senders[0], run.receiver) in passed}

    def _path_mtus(self, runs: Sequence[PerftestRun], deadline: float) -> dict[PerftestRun, int]:
        by_pair = {(run.senders[0], run.receiver): run for run in runs if self._rounds.reachable(run)}
        return {
            by_pair[pair]: passed
            for pair, passed in ping_check.path_mtus(self._engine, list(by_pair), deadline).items()
        }

    def _note_short_paths(self, short: Mapping[PerftestRun, int], blame: Blame) -> None:
        for run, passed in short.items():
            sender, receiver = run.senders[0], run.receiver
            ends = (receiver, sender) if blame.falls_on_receiver(run.kind, sender, receiver) else (sender, receiver)
            self._gaps.append(ping_check.path_finding(*ends, passed))  # a ping goes both ways
            if passed:
                name = sender.network.name
                self.short_paths[name] = min(passed, self.short_paths.get(name, passed))

    def _other_ways_of_sending(self, rings: Sequence[Ring]) -> None:
        over_cm = replace(self._short, rdma_cm=True)
        unable = source_binding.unable(self._engine, [port for ring in rings for port in ring])
        for pairs in self._rounds.batches(_pairs(rings)):
            clients = {pair: pair[over_cm.client_receives] for pair in pairs}
            self.open_points += [source_binding.left_out(port) for port in clients.values() if port in unable]
            self._rounds.run(_new_run("rdma-cm", *pair, over_cm) for pair in pairs if clients[pair] not in unable)
            self._rounds.run(_new_run("latency", *pair, Options("ib_send_lat")) for pair in pairs)
        self._rounds.run(_new_run("unmarked", ring[0], ring[1], replace(self._short, marked=False)) for ring in rings)
        if self._test.options:
            own = Options(self._test.program, self._short.seconds, marked=False, own=tuple(self._test.options.split()))
            self._rounds.run(_new_run("own-options", ring[0], ring[1], own) for ring in rings)

    def _rule_out_swapped_cables(self, rings: Sequence[Ring]) -> None:
        if not any(run.concurrent_with for run in self.runs):
            return
        seen = locate(self._engine.site)
        named = {port for port, place in seen.items() if (place.switch, place.port) == switch_of(port)}
        vouched = {t.receiver for t in self.runs if t.kind in JUDGED and t.worked and marking.seen_in_queue(t)}
        failed: set[SitePort] = set()
        while True:
            ports = [port for ring in self._without(rings, failed) for port in ring]
            received = ((t.receiver, t.round) for t in self.runs if t.kind in JUDGED and t.worked)
            sets = cable_swap.alike((port for port in ports if port not in named), received)
            halves = dict.fromkeys(cable_swap.halves((s for s in sets if vouched.intersection(s)), location_of))
            if not halves:
                return
            idle, anyone = (
                Partners([p for p in ports if p not in halves], self._around),
                Partners(ports, self._around),
            )
            pairs = ((idle.of(port) or anyone.of(port), port) for port in halves)
            ran = self._rounds.run(_new_run("cabling", sender, port, self._short) for sender, port in pairs if sender)
            if not (worked := {run.receiver for run in ran if run.worked}):
                self._gaps += [f"{port.title} could not be told apart from other ports" for port in halves]
                return
            failed |= {port for run in ran if run.receiver not in worked for port in run.ports}

    def _fit_to_congest(self, rings: Sequence[Ring]) -> list[Ring]:
        unfit = {port for ring in rings for port in ring if port.is_soft_roce or port.qos.lossless == []}
        for run in (run for run in self.runs if run.kind in JUDGED and not run.superseded):
            if (run.worked and any(isinstance(gap, Finding) for gap in marking.gaps(run))) or (
                not run.worked and run.kind != self._first
            ):
                unfit.update(run.ports)
        return self._without(rings, unfit)


def _new_run(kind: RunKind, sender: SitePort, receiver: SitePort, options: Options) -> PerftestRun:
    return PerftestRun(kind, [Flow(sender)], receiver, options)


def _pairs(rings: Iterable[Ring]) -> list[tuple[SitePort, SitePort]]:
    return [pair for ring in rings for pair in zip(ring, ring[1:] + ring[:1], strict=True)]
