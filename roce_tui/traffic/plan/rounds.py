"""Trials in rounds, on either kind of fabric. One that does badly in company is tried again before it is blamed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from roce_tui.engine.engine import Engine
from roce_tui.findings.finding import Finding
from roce_tui.profile.schema import Profile
from roce_tui.text.phrases import counted
from roce_tui.traffic.live import Round
from roce_tui.traffic.perftest_run import AnyPerftestRun, latest_gbps
from roce_tui.traffic.plan import schedule
from roce_tui.traffic.plan.schedule import Needs
from roce_tui.traffic.run.parallel import Job

T = TypeVar("T", bound=AnyPerftestRun)
Item = TypeVar("Item")
ALONE = 2  # retests that have the whole fabric to themselves, to see whether company is the cause
EVIDENCE_LINES = 5
ATTEMPTS = 3  # at a trial that this machine interrupted


def longest_test(profile: Profile) -> int:
    """Seconds, generously. A small site runs a dozen trials for each port in turn, and a large one shares rounds."""
    ports = sum(len(host.ports) or 1 for host in profile.hosts)
    rounds = 12 * min(ports, 24) + ports // 4 + 4 * len(profile.links)
    return rounds * (profile.test.duration + 30)


class Rounds(ABC, Generic[T]):
    def __init__(self, engine: Engine) -> None:
        self.trials: list[T] = []
        self.given_up: list[str] = []  # why a trial has no result
        self.count = 0
        self.one_at_a_time = len(engine.site.hosts) <= schedule.FEW_HOSTS
        self._engine = engine
        self._next_attempt: dict[T, T] = {}

    @abstractmethod
    def needs(self, trial: T) -> Needs: ...

    @abstractmethod
    def _run_round(self, trials: Sequence[T]) -> Iterable[T]:
        """Returns those that were not lost with a host."""

    @abstractmethod
    def _did_badly(self, trial: T) -> bool:
        """In a way that the other trials of its round could have caused."""

    @abstractmethod
    def _afresh(self, trial: T) -> T: ...

    def batches(self, items: Sequence[Item]) -> list[list[Item]]:
        """What goes through its stages together."""
        return [[item] for item in items] if self.one_at_a_time else [list(items)] * bool(items)

    def plan(self, trials: Iterable[T], apart: bool = False) -> list[list[T]]:
        """Trials that are `apart` share no host either."""

        def needs(trial: T) -> Needs:
            usual = self.needs(trial)
            return replace(usual, alone=usual.alone | set(usual.streams)) if apart else usual

        if self.one_at_a_time:
            return [[trial] for trial in trials]
        return schedule.rounds(trials, needs, schedule.most_flows(self._engine.profile.rollout.parallel))

    def run_round(self, trials: Sequence[T]) -> list[T]:
        ran = []
        for _ in range(ATTEMPTS):
            attempted = self._attempt(trials)
            cut = [trial for trial in attempted if any(flow.interrupted for flow in trial.flows)]
            ran += [trial for trial in attempted if not any(trial is other for other in cut)]
            trials = list(map(self._afresh, cut))
        self.given_up += [
            f"{trial.title} has no result, because roce-tui itself was held up each time; "
            "keep this computer awake, and test again"
            for trial in trials
        ]
        self.trials += ran
        return ran

    def _attempt(self, trials: Sequence[T]) -> list[T]:
        trials = [trial for trial in trials if self.reachable(trial)]
        if not trials:
            return []
        self.count += 1
        for trial in trials:
            trial.round, trial.concurrent_with = self.count, len(trials) - 1
        return list(self._run_round(trials))

    def run_once(self, trials: Iterable[T], apart: bool = False) -> list[T]:
        return [trial for planned in self.plan(trials, apart) for trial in self.run_round(planned)]

    def run(self, trials: Iterable[T]) -> list[T]:
        """Returns the trials that stand: for each, the last attempt."""
        first = len(self.trials)
        suspects = self._suspects(self.run_once(trials))
        alone = [again for trial in suspects[:ALONE] for again in self._again([trial])]
        still = self._suspects(self._again(suspects[ALONE:]))
        if not all(map(self._did_badly, alone)):
            self._halve(still)
        return [trial for trial in self.trials[first:] if not trial.superseded]

    def supersede(self, trials: Sequence[T], afresh: Callable[[T], T], apart: bool = False) -> dict[T, T]:
        """Runs each again, and gives the attempts that have superseded them."""
        ran = {(later.rung, later.title): later for later in self.run_once(map(afresh, trials), apart)}
        replaced = {trial: ran[trial.rung, trial.title] for trial in trials if (trial.rung, trial.title) in ran}
        for earlier in replaced:
            earlier.superseded = True
        return replaced

    def reachable(self, trial: T) -> bool:
        return not any(port.device in self._engine.fleet.errors for port in (*trial.senders, trial.receiver))

    def findings(self) -> Iterator[Finding]:
        """Doing well at the second attempt clears a port, yet a real job will meet what the first one met."""
        mended = [first for first, later in self._next_attempt.items() if not self._did_badly(later)]
        if mended:
            yield Finding(
                "worse-together",
                "warning",
                None,
                None,
                f"{counted(len(mended), 'trial')} did badly while others ran, and well when tested again.",
                tuple(f"{t.title} ({t.rung}), at first: {t.result}" for t in mended[:EVIDENCE_LINES]),
                "Look for what they share, such as an uplink or a PCIe switch, or for a fault that comes and goes.",
            )

    def _suspects(self, trials: Iterable[T]) -> list[T]:
        return [trial for trial in trials if trial.concurrent_with and self._did_badly(trial)]

    def _halve(self, suspects: Sequence[T]) -> None:
        """Company has been seen to matter, so it is thinned until each does well, or is alone."""
        while suspects:
            size = (max(trial.concurrent_with for trial in suspects) + 1) // 2
            parts = [suspects[start : start + size] for start in range(0, len(suspects), size)]
            suspects = self._suspects([again for part in parts for again in self._again(part)])

    def _again(self, trials: Sequence[T]) -> list[T]:
        replaced = self.supersede(trials, self._afresh, apart=True)
        self._next_attempt |= replaced
        return list(replaced.values())

    def _shown(self, trials: Sequence[T], jobs: Sequence[Job], now: int) -> int:
        """The live view stays with one trial while that runs, unless another is clearly slower."""
        running = [at for at, job in enumerate(jobs) if job.began and not job.ended]
        shares = {at: share for at in running if (share := _latest_share(trials[at])) is not None}
        slowest = min(shares, key=shares.__getitem__, default=now)
        if shares and shares[slowest] < shares.get(now, 1) - 0.1:
            return slowest
        return now if now in running or not running else running[-1]

    def _progress(self, trials: Sequence[T], jobs: Sequence[Job]) -> Round | None:
        if len(trials) == 1:
            return None
        least = self._engine.profile.test.min_percent / 100
        slow = sum((share := _latest_share(trial)) is not None and share < least for trial in trials)
        running = sum(bool(job.began) and not job.ended for job in jobs)
        return Round(self.count, len(trials), running, sum(job.ended for job in jobs), slow)


def _latest_share(trial: AnyPerftestRun) -> float | None:
    gbps, ceiling = latest_gbps(trial.flows), trial.ceiling
    return gbps / ceiling if ceiling and gbps is not None else None
