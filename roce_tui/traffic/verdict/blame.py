"""Which end of a pair that failed is at fault."""

from collections import defaultdict
from collections.abc import Iterable

from roce_tui.traffic.perftest_run import AnyPerftestRun, PortUnderTest


class Blame:
    """A port that has worked with others is less likely the cause than one that has not."""

    def __init__(self, runs: Iterable[AnyPerftestRun]) -> None:
        self._directions: dict[tuple[str, PortUnderTest], set[str]] = defaultdict(set)
        for run in (run for run in runs if run.worked):
            self._directions[run.kind, run.receiver].add("received")
            for sender in run.senders:
                self._directions[run.kind, sender].add("sent")

    def falls_on_receiver(self, kind: str, sender: PortUnderTest, receiver: PortUnderTest) -> bool:
        """Where nothing tells them apart, the sender answers for the pair."""
        return len(self._directions[kind, receiver]) < len(self._directions[kind, sender])
