"""Running a round on Ethernet: start all ends, follow them, stop them, and read the counters before and after."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from roce_tui import clock
from roce_tui.engine.engine import Engine
from roce_tui.linux import perftest
from roce_tui.site.site import SitePort
from roce_tui.text.hostlist import fold_names
from roce_tui.traffic.counters import (
    CounterPoller,
    Readings,
    growth,
    links_between,
    nic_of,
    places_of,
    switch_of,
    total,
)
from roce_tui.traffic.live import Frame, OnFrame, columns
from roce_tui.traffic.perftest_run import Flow, PerftestRun, card_of, latest_gbps, priority_of, tos_of
from roce_tui.traffic.plan.rounds import Rounds
from roce_tui.traffic.plan.schedule import Needs
from roce_tui.traffic.run import manual_queue_check, source_binding
from roce_tui.traffic.run.parallel import Job, together
from roce_tui.traffic.run.perftest_pair import Side
from roce_tui.traffic.verdict import isl_counters, losses, marking
from roce_tui.traffic.verdict.fault_isolation import is_low

TRIAL_OVERHEAD_SECONDS = 60  # at most, for starting, stopping and a switch's counters


class EthernetRounds(Rounds[PerftestRun]):
    def __init__(self, engine: Engine, on_frame: OnFrame) -> None:
        super().__init__(engine)
        self._on_frame = on_frame
        self._ways = isl_counters.Ways(engine.site)
        self._queues = manual_queue_check.ByEye(engine)

    def needs(self, trial: PerftestRun) -> Needs:
        """A link's counters can speak for one trial only, and its bandwidth is judged for one."""
        hosts = [port.device for sender in trial.senders for port in (sender, trial.receiver)]
        return Needs(frozenset(map(card_of, trial.ports)) | self._ways.links_of(trial), tuple(hosts))

    def _did_badly(self, trial: PerftestRun) -> bool:
        if not trial.worked or (trial.rung == "verbs" and is_low(trial, self._engine.profile.test.min_percent)):
            return True
        if trial.rung == "incast" and is_low(trial, losses.COLLAPSED_PERCENT):
            return True
        strayed = trial.others_links and not trial.options.is_latency
        return bool(strayed and any(isl_counters.unaccounted(self._engine.site, trial)))

    def _afresh(self, trial: PerftestRun) -> PerftestRun:
        flows = list(map(Flow, trial.senders))
        return replace(trial, flows=flows, counted={}, queue_confirmed=False, others_links=frozenset())

    def _run_round(self, trials: Sequence[PerftestRun]) -> Iterable[PerftestRun]:
        engine = self._engine
        self._ways.share_out(trials)
        links = {
            trial: [e for e in links_between(engine.site, trial.ports) if e not in trial.others_links]
            for trial in trials
        }
        ports = [port for trial in trials for port in trial.ports]
        meter = CounterPoller(engine.fleet, engine.site, ports, [end for own in links.values() for end in own])
        engine.operator.progress(f"Starting {self._doing(trials)}")
        before = meter.read()
        raw_before = self._queues.before(trials, before)
        jobs = {trial: _job(trial) for trial in trials if self.reachable(trial)}
        if jobs:
            self._follow(list(jobs), list(jobs.values()), meter)
        ran = [trial for trial, job in jobs.items() if not job.lost]
        ended, after = clock.now(), meter.read()
        self._await_switches(ran, meter, before, after, ended)
        for trial in ran:
            own = [place for place in (*places_of(trial.ports), *links[trial]) if place in after]
            trial.counted = {place: growth(before.get(place, {}), after[place]) for place in own}
            trial.link_directions = engine.site.link_directions
            trial.latency_us = perftest.parse_latency(jobs[trial].first_lines) if trial.options.is_latency else None
        self._queues.confirm(ran, raw_before)
        return ran

    def _doing(self, trials: Sequence[PerftestRun]) -> str:
        what = f"round {self.count}, {len(trials)} trials" if trials[1:] else trials[0].title
        return f"{trials[0].options.program} ({trials[0].rung}): {what}"

    def _follow(self, trials: Sequence[PerftestRun], jobs: Sequence[Job], meter: CounterPoller) -> None:
        """Only the trial that is shown has its counters read each second."""
        at = 0
        with together(self._engine, jobs) as ticks, meter.sampling() as follow:
            follow(trials[at].ports if not trials[at].options.is_latency else [])
            for _ in ticks:
                trial = trials[at := self._shown(trials, jobs, at)]
                if trial.options.is_latency:
                    continue
                follow(trial.ports)
                seconds, view = trial.options.seconds, columns(meter, trial.senders, trial.receiver)
                title, elapsed = trial.title + f" ({trial.rung})" * (trial.rung != "verbs"), jobs[at].elapsed
                rates = latest_gbps(trial.flows), trial.ceiling, priority_of(trial.receiver)
                frame = Frame(title, elapsed, seconds, *rates, view, trial.algorithm)
                aside = trial.rung in ("unmarked", "own-options")
                self._on_frame(replace(frame, round=self._progress(trials, jobs), aside=aside))
                done = sum(seconds if job.ended else min(job.elapsed, seconds) for job in jobs) / len(jobs)
                self._engine.operator.progress(self._doing(trials), done, seconds)

    def _await_switches(
        self, trials: Sequence[PerftestRun], meter: CounterPoller, before: Readings, after: Readings, ended: float
    ) -> None:
        """A switch polls its counters, so they are read again until they have caught up, or had the time to."""
        engine = self._engine
        loaded = [trial for trial in trials if not trial.options.is_latency and (trial.worked or trial.concurrent_with)]
        loaded = [trial for trial in loaded if switch_of(trial.receiver) in after]
        in_company = any(trial.concurrent_with for trial in trials)

        def behind(trial: PerftestRun) -> set[str]:
            """With several switches, there is no telling how much each should count, so each is given its time."""
            egress, nic = switch_of(trial.receiver), nic_of(trial.receiver)
            assert egress
            received = total(growth(before.get(nic, {}), after.get(nic, {})), "rx_bytes")
            counted = growth(before.get(egress, {}), after[egress])
            passed = (total(counted, "tx_bytes") or 0) - (marking.unlisted_bytes(counted) or 0)
            places = [*places_of(trial.ports), *links_between(engine.site, trial.ports)]
            switches = {place[0] for place in places if place in after and place[0] in engine.site.switches}
            return switches - {egress[0]} if received and passed >= 0.99 * received else switches

        read_at = 0.0  # when the last reading began, after the traffic ended
        while late := {name for trial in loaded for name in behind(trial) if read_at < meter.lag(name)}:
            engine.operator.progress(f"Waiting for the counters of {fold_names(late)}")
            # Reading hundreds of ports is slow, so a round waits all the time out, and reads once.
            due = max(map(meter.lag, late)) if in_company else read_at + 1
            engine.fleet.pause(max(ended + due - clock.now(), 0))
            read_at = max(clock.now() - ended, due)
            after |= meter.read(late)


def _job(trial: PerftestRun) -> Job:
    server, clients = trial.receiver, trial.senders
    if trial.options.client_receives:
        server, clients = trial.senders[0], [trial.receiver]
    sides = [_side(port, bound=trial.rung == "rdma-cm" and source_binding.is_needed(port)) for port in clients]
    return Job(trial.options, trial.flows, sides, [_side(server)] * len(clients), server.ip)


def _side(port: SitePort, bound: bool = False) -> Side:
    assert port.gid
    level, cpus = priority_of(port) if port.by_pcp else None, port.nic.near_cpus.value
    source = port.ip if bound else None
    return port.device, perftest.PerftestEnd(
        port.rdma, port.rdma_port, port.gid.index, tos_of(port), cpus, level, source
    )
