"""Telling apart the ports that received in the same rounds.

Were the cables of two such ports swapped, each one's switch port would count the other's bytes, and vouch for it. So
unless a switch names them, any two ports must differ in some round: one received, and the other did not.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def alike(ports: Iterable[T], received: Iterable[tuple[T, int]]) -> list[list[T]]:
    """The sets of ports that nothing tells apart yet. `received` has each receiver with its round."""
    rounds: dict[T, set[int]] = defaultdict(set)
    for port, number in received:
        rounds[port].add(number)
    sets: dict[frozenset[int], list[T]] = defaultdict(list)
    for port in ports:
        sets[frozenset(rounds[port])].append(port)
    return [same for same in sets.values() if same[1:]]


def halves(sets: Iterable[Sequence[T]], place: Callable[[T], Hashable]) -> list[T]:
    """Half of each set, to receive next. They are spread over the switches, so that each finds a sender on its own."""
    load: Counter[Hashable] = Counter()
    chosen = []
    for same in sets:
        for pair in zip(same[::2], same[1::2], strict=False):
            chosen.append(min(pair, key=lambda port: load[place(port)]))
            load[place(chosen[-1])] += 1
    return chosen
