"""A pair's result implicates two ports. Each port's results with different partners say which of them it is."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from statistics import median
from typing import Any, Literal

from roce_tui.findings.finding import Finding
from roce_tui.traffic.perftest_run import AnyPerftestRun, PortUnderTest
from roce_tui.traffic.plan.partners import Around, P, Partners
from roce_tui.traffic.plan.schedule import FEW_HOSTS

Way = Literal["sending", "receiving"]
WAYS: tuple[Way, Way] = ("sending", "receiving")
ODD_POINTS = 3  # below the median
_OPPOSITE: dict[Way, Way] = {"sending": "receiving", "receiving": "sending"}


def percent(trial: AnyPerftestRun) -> float | None:
    """Of its ceiling, where there is one and perftest could time the transfer."""
    timed = all(flow.measured for flow in trial.flows if flow.gbps)
    return 100 * trial.gbps / trial.ceiling if trial.worked and trial.ceiling and timed else None


def is_low(trial: AnyPerftestRun, min_percent: int) -> bool:
    return (reached := percent(trial)) is not None and reached < min_percent


def _end(trial: AnyPerftestRun, way: Way) -> PortUnderTest:
    return trial.senders[0] if way == "sending" else trial.receiver


class FaultIsolation:
    def __init__(self, pairs: Iterable[AnyPerftestRun], min_percent: int) -> None:
        self.min_percent = min_percent
        self._trials: dict[tuple[PortUnderTest, Way], list[AnyPerftestRun]] = defaultdict(list)
        for trial in pairs:
            for way in WAYS if not trial.superseded else ():
                self._trials[_end(trial, way), way].append(trial)

    def trials(self, port: PortUnderTest, way: Way) -> list[AnyPerftestRun]:
        return self._trials.get((port, way), [])

    def best(self, port: PortUnderTest, way: Way) -> AnyPerftestRun | None:
        worked = (trial for trial in self.trials(port, way) if trial.worked)
        return max(worked, key=lambda trial: percent(trial) or 0, default=None)

    def is_good(self, port: PortUnderTest, way: Way) -> bool:
        return (best := self.best(port, way)) is not None and not is_low(best, self.min_percent)

    def is_odd(self, port: PortUnderTest, way: Way) -> bool:
        share = percent(best) if (best := self.best(port, way)) else None
        return share is not None and share < self._usual - ODD_POINTS

    @cached_property
    def _usual(self) -> float:
        """A few hosts have no usual figure."""
        shares = [share for port, way in self._trials if (best := self.best(port, way)) and (share := percent(best))]
        enough = len({port.device for port, _ in self._trials}) > FEW_HOSTS
        return min(median(shares), 100) if shares and enough else 0

    def _is_settled(self, port: PortUnderTest, way: Way) -> bool:
        return self.is_good(port, way) and not self.is_odd(port, way)

    def retests(self, ports: Sequence[P], around: Around[P]) -> list[tuple[P, P]]:
        """A sender and a receiver for each way in which a port has not done well yet."""
        choices = [
            Partners([port for port in ports if enough(self._is_settled(port, way) for way in WAYS)], around)
            for enough in (all, any)
        ]
        wanted = []
        for port in ports:
            for way in (way for way in WAYS if not self._is_settled(port, way)):
                met: list[Any] = [_end(trial, _OPPOSITE[way]) for trial in self.trials(port, way)]
                if partner := choices[0].of(port, met) or choices[1].of(port, met):
                    wanted.append((port, partner) if way == "sending" else (partner, port))
        return list(dict.fromkeys(wanted))

    def is_slow(self, port: PortUnderTest, way: Way) -> bool:
        """Never fast, and slow with two partners, of which one has been fast with another port."""
        partners = {_end(trial, _OPPOSITE[way]) for trial in self._low(port, way)}
        cleared = any(self.is_good(partner, _OPPOSITE[way]) for partner in partners)
        return cleared and len(partners) > 1 and not self.is_good(port, way)

    def findings(self, trial: AnyPerftestRun, switch_of: Callable[[Any], Hashable], fix: str) -> Iterator[Finding]:
        """For a pair that was too slow. `fix` is the advice where nothing says which part it is."""
        slow = [_end(trial, way) for way in WAYS if self.is_slow(_end(trial, way), way)]
        yield from (self._of_port(port, switch_of) for port in slow)
        if slow:
            return
        rates = map(sum, zip(*(flow.rates for flow in trial.flows), strict=False))
        evidence = [f"each second: {', '.join(f'{rate:.1f}' for rate in rates)}"]
        if all(self.is_good(_end(trial, way), way) for way in WAYS):
            evidence += [self._line(best) for way in WAYS if (best := self.best(_end(trial, way), way))]
            fix = "Both ports are fast with other partners, so look at the links between their switches."
        sender, limit = trial.senders[0], f"{self.min_percent}% of {trial.ceiling:.1f} Gb/s"
        summary = f"{trial.gbps:.1f} Gb/s to {trial.receiver.title} is below {limit}."
        yield Finding("bandwidth-low", "error", sender.device, sender.label, summary, tuple(evidence), fix)

    def _low(self, port: PortUnderTest, way: Way) -> list[AnyPerftestRun]:
        return [trial for trial in self.trials(port, way) if is_low(trial, self.min_percent)]

    def _of_port(self, port: PortUnderTest, switch_of: Callable[[Any], Hashable]) -> Finding:
        ways = [way for way in WAYS if self.is_slow(port, way)]
        low = [(trial, _end(trial, _OPPOSITE[way]), _OPPOSITE[way]) for way in ways for trial in self._low(port, way)]
        cleared = [(partner, way) for _, partner, way in low if self.is_good(partner, way)]
        evidence = [self._line(trial) for trial, _, _ in low]
        evidence += [f"but {self._line(best)}" for partner, way in cleared if (best := self.best(partner, way))]
        most = max(percent(trial) or 0 for trial, _, _ in low)
        summary = f"This is the slow port: {' and '.join(ways)}, it reaches only {int(most)}% of its ceiling."
        fix = "Look at this port's cable, slot and processor, and for a rate limit or other traffic on it."
        if all(switch_of(partner) != switch_of(port) for partner, _ in cleared):
            fix += " Its partners were on other switches, so the links from its switch may also be the cause."
        return Finding("bandwidth-low", "error", port.device, port.label, summary, tuple(dict.fromkeys(evidence)), fix)

    @staticmethod
    def _line(trial: AnyPerftestRun) -> str:
        return f"{trial.title}: {trial.gbps:.1f} Gb/s" + (f", {int(share)}%" if (share := percent(trial)) else "")
