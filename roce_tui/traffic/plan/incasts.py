"""Congesting each port. Congestion control can keep queues short, so the load grows until PFC fires."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from roce_tui.engine.consents import Consents
from roce_tui.engine.engine import Engine
from roce_tui.errors import ConsentMissing
from roce_tui.linux.perftest import Options
from roce_tui.site.site import SitePort
from roce_tui.traffic.counters import Place
from roce_tui.traffic.perftest_run import Flow, PerftestRun, RunKind, card_of, priority_of
from roce_tui.traffic.plan import schedule
from roce_tui.traffic.run import disable_dcqcn, shaper, temporary_routes
from roce_tui.traffic.run.ethernet import RUN_OVERHEAD_SECONDS, EthernetRounds
from roce_tui.traffic.verdict import cc_feedback
from roce_tui.traffic.verdict.coverage import Coverage

INCASTS = ((2, 8), (4, 128))  # senders, and queue pairs for each
MOST_SENDERS = INCASTS[-1][0]
GENTLE_INCAST = (2, 1)  # ZTR-CC shows only in senders that slow down without a pause


@dataclass(frozen=True)
class IncastTarget:
    receiver: SitePort
    senders: list[SitePort]
    shaped_to: int | None = None
    links: frozenset[Place] = frozenset()  # the directions that are to be paused


def too_few_hosts(ring: Sequence[SitePort]) -> bool:
    return len({port.device for port in ring}) < 3


def _dropped(run: PerftestRun) -> bool:
    return any(counters.get(f"discards.{priority_of(run.receiver)}") for counters in run.counted.values())


class Incasts:
    def __init__(self, engine: Engine, rounds: EthernetRounds) -> None:
        self._engine = engine
        self._rounds = rounds
        self._algorithms = cc_feedback.algorithms_at(engine.site)
        self._paused: set[SitePort] = set()

    def congest(self, rings: Sequence[list[SitePort]]) -> None:
        small = [ring for ring in rings if too_few_hosts(ring)]
        targets = [
            IncastTarget(receiver, schedule.following(ring, position, MOST_SENDERS, card_of))
            for ring in rings
            if ring not in small
            for position, receiver in enumerate(ring)
        ]
        for batch in self._rounds.batches(targets):
            self._escalate(batch)
        pairs = [
            [IncastTarget(to, [port]) for port, to in zip(ring, ring[1:] + ring[:1], strict=True)] for ring in small
        ]
        self._by_shaper([*pairs, *([target] for target in self._out_of_reach(targets))])

    def congest_links(self, targets: Sequence[IncastTarget], coverage: Coverage) -> None:
        """Under the heaviest load at once, so that every one of the equal links gets its part."""
        pairs = [(sender, target.receiver) for target in targets for sender in target.senders]
        seconds = 2 * len(targets) * (self._engine.profile.test.duration + RUN_OVERHEAD_SECONDS)
        with temporary_routes.with_routes(self._engine, pairs, seconds):
            ran = self._rounds.run(self._new_run("incast", target, INCASTS[-1]) for target in targets)
            paused, unsound = coverage.paused(ran), {t.receiver for t in ran if not t.worked or _dropped(t)}
            due = [target for target in targets if target.links - paused and target.receiver not in unsound]
            self._stress([self._new_run("stress", target, INCASTS[-1]) for target in due])

    def _out_of_reach(self, targets: Sequence[IncastTarget]) -> list[IncastTarget]:
        """Enough of them to load each sender that was not paused, and whose DCQCN cannot be turned off."""
        incasts = [run for run in self._rounds.runs if run.kind == "incast" and not run.superseded]
        if not all(run.worked and not _dropped(run) for run in incasts):
            return []
        due = {port for run in incasts for port in run.senders if not disable_dcqcn.can_turn_off(port)} - self._paused
        chosen = []
        for target in targets:
            if due.intersection(target.senders):
                due.difference_update(target.senders)
                chosen.append(target)
        return chosen

    def _by_shaper(self, groups: Sequence[list[IncastTarget]]) -> None:
        """A group is of use only if all of its receivers' switch ports can be slowed."""
        engine = self._engine
        plans = [(group, [c for t in group if (c := shaper.plan_shaper(engine, t.receiver))]) for group in groups]
        plans = [(group, changes) for group, changes in plans if len(changes) == len(group)]
        try:
            Consents(engine.operator).require(change for _, changes in plans for change in changes)
        except ConsentMissing:
            return
        for target in (target for group, _ in plans for target in group):
            if any(port.device in engine.fleet.errors for port in (target.receiver, *target.senders)):
                continue
            change = shaper.plan_shaper(engine, target.receiver)  # afresh, as the last one may have moved things
            with shaper.shaped(engine, target.receiver, change) if change else nullcontext(False) as took:
                if took:
                    self._escalate([replace(target, shaped_to=shaper.limit_for(target.receiver))])

    def _new_run(self, kind: RunKind, target: IncastTarget, step: tuple[int, int]) -> PerftestRun:
        test, flows = self._engine.profile.test, list(map(Flow, target.senders[: step[0]]))
        options = Options("ib_write_bw", test.duration, test.size, step[1])
        algorithm = self._algorithms[target.receiver] if kind == "incast" else ""
        return PerftestRun(kind, flows, target.receiver, options, shaped_to=target.shaped_to, algorithm=algorithm)

    def _escalate(self, targets: list[IncastTarget]) -> None:
        for step in (GENTLE_INCAST, *INCASTS):
            due = [t for t in targets if step != GENTLE_INCAST or self._algorithms[t.receiver] == "ztr"]
            ran = self._rounds.run(self._new_run("incast", target, step) for target in due)
            self._note_pauses(ran)
            settled = {target.receiver for target in due} - {run.receiver for run in ran if self._needs_more(run)}
            targets = [target for target in targets if target.receiver not in settled]
        self._stress([self._new_run("stress", target, INCASTS[-1]) for target in targets])

    def _note_pauses(self, runs: Sequence[PerftestRun]) -> None:
        self._paused |= {port for t in runs if t.worked for port in t.senders if t.pauses_received(port)}

    def _needs_more(self, run: PerftestRun) -> bool:
        """In rounds it is enough that the receiver's queue caused a pause, and that each sender has had one."""
        pauses = list(map(run.pauses_received, run.senders))
        enough = all(pauses) if self._rounds.one_at_a_time else any(pauses) and self._paused.issuperset(run.senders)
        return run.worked and not _dropped(run) and not enough

    def _stress(self, runs: list[PerftestRun]) -> None:
        """Consent is asked once. Congestion control is off only on the senders of the round that runs."""
        runs = [run for run in runs if any(map(disable_dcqcn.can_turn_off, run.senders))]
        senders, seconds = [port for run in runs for port in run.senders], self._engine.profile.test.duration
        if not runs or not disable_dcqcn.is_allowed(self._engine, senders, seconds):
            return
        for planned in self._rounds.plan(runs):
            planned = list(filter(self._rounds.reachable, planned))
            with disable_dcqcn.without_dcqcn(self._engine, [port for run in planned for port in run.senders], seconds):
                self._rounds.run_round(planned)
