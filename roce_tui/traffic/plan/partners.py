"""Choosing a partner for a port."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

from roce_tui.traffic.perftest_run import PortUnderTest

P = TypeVar("P", bound=PortUnderTest)
Around = Callable[[P], Sequence[Hashable]]  # what a port is a part of, nearest first: its switch, then its network


class Partners(Generic[P]):
    """Hands ports out in turn, so that their runs can share a round."""

    def __init__(self, ports: Iterable[P], around: Around[P]) -> None:
        self._around = around
        self._within: dict[Hashable, list[P]] = defaultdict(list)
        self._turns: Counter[Hashable] = Counter()
        for port in ports:
            for area in around(port):
                self._within[area].append(port)

    def of(self, port: P, other_than: Collection[P] = ()) -> P | None:
        """As near as can be, and on another host."""
        for area in self._around(port):
            for _ in (candidates := self._within[area]):
                candidate = candidates[self._turns[area] % len(candidates)]
                self._turns[area] += 1
                if candidate.device != port.device and candidate not in other_than:
                    return candidate
        return None
