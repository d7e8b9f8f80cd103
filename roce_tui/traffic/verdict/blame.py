"""Which end of a pair that failed is at fault."""

from collections import defaultdict
from collections.abc import Iterable

from roce_tui.traffic.perftest_run import AnyPerftestRun, PortUnderTest


class Blame:
    """A port that has worked with others is less likely the cause than one that has not."""

    def __init__(self, trials: Iterable[AnyPerftestRun]) -> None:
        self._ways: dict[tuple[str, PortUnderTest], set[str]] = defaultdict(set)
        for trial in (trial for trial in trials if trial.worked):
            self._ways[trial.rung, trial.receiver].add("received")
            for sender in trial.senders:
                self._ways[trial.rung, sender].add("sent")

    def falls_on_receiver(self, rung: str, sender: PortUnderTest, receiver: PortUnderTest) -> bool:
        """Where nothing tells them apart, the sender answers for the pair."""
        return len(self._ways[rung, receiver]) < len(self._ways[rung, sender])
