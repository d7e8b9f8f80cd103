"""Where a switch's table of queues is not understood, the operator can read it."""

from collections.abc import Sequence

from roce_tui.engine.engine import Engine
from roce_tui.text.redaction import without_secrets
from roce_tui.traffic.counters import Readings, by_priority, switch_of
from roce_tui.traffic.perftest_run import JUDGED, PerftestRun, priority_of
from roce_tui.traffic.verdict import marking


class ByEye:
    """One question for a round. After a no to a round of several, the proof cannot be reached, so none follows."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._declined = False

    def before(self, trials: Sequence[PerftestRun], counters: Readings) -> dict[PerftestRun, str]:
        def unread(trial: PerftestRun) -> bool:
            egress = switch_of(trial.receiver)
            return bool(egress and not by_priority(counters.get(egress, {}), "tx_bytes"))

        judged = [trial for trial in trials if trial.rung in JUDGED and priority_of(trial.receiver) is not None]
        return {} if self._declined else self._raw(list(filter(unread, judged)))

    def confirm(self, trials: Sequence[PerftestRun], before: dict[PerftestRun, str]) -> None:
        after = self._raw([trial for trial in trials if trial.worked and trial in before])
        if not after:
            return
        parts = [
            f"Before the test:\n{before[trial]}\n\nAfter it:\n{raw}\n\n"
            f"At least {marking.size(trial.flows[0].least_bytes)} went out of {trial.receiver.spec.switch} port "
            f"{trial.receiver.switch_port}. Did queue {priority_of(trial.receiver)}, and no other, grow by that much?"
            for trial, raw in after.items()
        ]
        parts += [f"Is that so for all {len(after)} ports?"] * (len(after) > 1)
        confirmed = self._engine.operator.confirm("\n\n".join(parts))
        self._declined = not confirmed and any(trial.concurrent_with for trial in after)
        for trial in after:
            trial.queue_confirmed = confirmed

    def _raw(self, trials: Sequence[PerftestRun]) -> dict[PerftestRun, str]:
        fleet, switches = self._engine.fleet, self._engine.site.switches

        def read(name: str) -> dict[PerftestRun, str]:
            own = [trial for trial in trials if trial.receiver.spec.switch == name]
            lines = {t: line for t in own if (line := switches[name].raw_counters(t.receiver.switch_port or ""))}
            replies = fleet.switch(name).read(list(lines.values())) if lines else []
            return {
                trial: without_secrets(reply.output)
                for trial, reply in zip(lines, replies, strict=True)
                if reply.ok and reply.output
            }

        names = dict.fromkeys(name for trial in trials if (name := trial.receiver.spec.switch or "") in switches)
        return {trial: raw for found in fleet.each(names, read).values() for trial, raw in found.items()}
