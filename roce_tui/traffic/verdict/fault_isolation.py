"""A pair's result implicates two ports. Each port's results with different partners say which of them it is."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median
from typing import Any, Literal

from roce_tui.findings.catalog.symptoms import BandwidthLow
from roce_tui.findings.finding import Finding
from roce_tui.findings.fix import Fix
from roce_tui.i18n import _
from roce_tui.traffic.perftest_run import AnyPerftestRun, PortUnderTest
from roce_tui.traffic.plan.partners import Around, P, Partners
from roce_tui.traffic.plan.schedule import FEW_HOSTS

Direction = Literal["sending", "receiving"]
DIRECTIONS: tuple[Direction, Direction] = ("sending", "receiving")
ODD_POINTS = 3  # below the median
_OPPOSITE: dict[Direction, Direction] = {"sending": "receiving", "receiving": "sending"}


def percent(run: AnyPerftestRun) -> float | None:
    """Of its expected bandwidth, where there is one and perftest could time the transfer."""
    timed = all(flow.measured for flow in run.flows if flow.gbps)
    return 100 * run.gbps / run.expected_gbps if run.worked and run.expected_gbps and timed else None


def is_low(run: AnyPerftestRun, min_percent: int) -> bool:
    return (reached := percent(run)) is not None and reached < min_percent


def _end(run: AnyPerftestRun, direction: Direction) -> PortUnderTest:
    return run.senders[0] if direction == "sending" else run.receiver


class FaultIsolation:
    def __init__(self, pairs: Iterable[AnyPerftestRun], min_percent: int) -> None:
        self.min_percent = min_percent
        self._runs: dict[tuple[PortUnderTest, Direction], list[AnyPerftestRun]] = defaultdict(list)
        for run in pairs:
            if not run.superseded:
                for direction in DIRECTIONS:
                    self._runs[_end(run, direction), direction].append(run)

    def runs(self, port: PortUnderTest, direction: Direction) -> list[AnyPerftestRun]:
        return self._runs.get((port, direction), [])

    def best(self, port: PortUnderTest, direction: Direction) -> AnyPerftestRun | None:
        worked = (run for run in self.runs(port, direction) if run.worked)
        return max(worked, key=lambda run: percent(run) or 0, default=None)

    def sent_and_received(self, port: PortUnderTest) -> bool:
        return all(self.best(port, direction) for direction in DIRECTIONS)

    def is_good(self, port: PortUnderTest, direction: Direction) -> bool:
        return (best := self.best(port, direction)) is not None and not is_low(best, self.min_percent)

    def is_odd(self, port: PortUnderTest, direction: Direction) -> bool:
        share = percent(best) if (best := self.best(port, direction)) else None
        return share is not None and share < self._usual - ODD_POINTS

    @cached_property
    def _usual(self) -> float:
        """A few hosts have no usual figure."""
        shares = [
            share for port, direction in self._runs if (best := self.best(port, direction)) and (share := percent(best))
        ]
        enough = len({port.device for port, _direction in self._runs}) > FEW_HOSTS
        return min(median(shares), 100) if shares and enough else 0

    def _is_settled(self, port: PortUnderTest, direction: Direction) -> bool:
        return self.is_good(port, direction) and not self.is_odd(port, direction)

    def retests(self, ports: Sequence[P], around: Around[P]) -> list[tuple[P, P]]:
        """A sender and a receiver for each way in which a port has not done well yet."""
        choices = [
            Partners(
                [port for port in ports if enough(self._is_settled(port, direction) for direction in DIRECTIONS)],
                around,
            )
            for enough in (all, any)
        ]
        wanted = []
        for port in ports:
            for direction in (direction for direction in DIRECTIONS if not self._is_settled(port, direction)):
                met: list[Any] = [_end(run, _OPPOSITE[direction]) for run in self.runs(port, direction)]
                if partner := choices[0].of(port, met) or choices[1].of(port, met):
                    wanted.append((port, partner) if direction == "sending" else (partner, port))
        return list(dict.fromkeys(wanted))

    def is_slow(self, port: PortUnderTest, direction: Direction) -> bool:
        """Never fast, and slow with two partners, of which one has been fast with another port."""
        partners = {_end(run, _OPPOSITE[direction]) for run in self._low(port, direction)}
        cleared = any(self.is_good(partner, _OPPOSITE[direction]) for partner in partners)
        return cleared and len(partners) > 1 and not self.is_good(port, direction)

    def findings(self, run: AnyPerftestRun, switch_of: Callable[[Any], Hashable], fix: str) -> Iterator[Finding]:
        """For a pair that was too slow. `fix` is the advice where nothing says which part it is."""
        ends = [(_end(run, direction), direction) for direction in DIRECTIONS]
        if slow := [port for port, direction in ends if self.is_slow(port, direction)]:
            yield from (self._of_port(port, switch_of) for port in slow)
            return
        rates = map(sum, zip(*(flow.rates for flow in run.flows), strict=False))
        evidence: list[str] = [_("each second: {rates}", rates=", ".join(f"{rate:.1f}" for rate in rates))]
        if all(self.is_good(*end) for end in ends):
            evidence += [self._line(best) for end in ends if (best := self.best(*end))]
            fix = _("Both ports are fast with other partners, so look at the links between their switches.")
        yield BandwidthLow.pair.on(
            run.senders[0],
            *evidence,
            fix=fix,
            gbps=run.gbps,
            peer=run.receiver.title,
            percent=self.min_percent,
            expected=run.expected_gbps,
        )

    def _low(self, port: PortUnderTest, direction: Direction) -> list[AnyPerftestRun]:
        return [run for run in self.runs(port, direction) if is_low(run, self.min_percent)]

    def _of_port(self, port: PortUnderTest, switch_of: Callable[[Any], Hashable]) -> Finding:
        directions = [direction for direction in DIRECTIONS if self.is_slow(port, direction)]
        low = [(run, _OPPOSITE[direction]) for direction in directions for run in self._low(port, direction)]
        partners = [(_end(run, direction), direction) for run, direction in low]
        cleared = [partner for partner in partners if self.is_good(*partner)]
        evidence = [self._line(run) for run, _direction in low]
        evidence += [_("but {result}", result=self._line(best)) for partner in cleared if (best := self.best(*partner))]
        most = int(max(percent(run) or 0 for run, _direction in low))
        found = BandwidthLow.port.on(port, *dict.fromkeys(evidence), ways=" and ".join(directions), percent=most)
        if any(switch_of(partner) == switch_of(port) for partner, _direction in cleared):
            return found
        uplinks = _("Its partners were on other switches, so the links from its switch may also be the cause.")
        return replace(found, fix=Fix.of(found.fix, uplinks))

    @staticmethod
    def _line(run: AnyPerftestRun) -> str:
        return f"{run.title}: {run.gbps:.1f} Gb/s" + (f", {int(share)}%" if (share := percent(run)) else "")
