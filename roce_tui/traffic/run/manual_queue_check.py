"""Where a switch's table of queues is not understood, the operator can read it."""

from collections.abc import Sequence

from roce_tui.engine.engine import Engine
from roce_tui.i18n import _
from roce_tui.text.redaction import without_secrets
from roce_tui.traffic.counters import Readings, by_priority, switch_of
from roce_tui.traffic.perftest_run import JUDGED, PerftestRun, priority_of
from roce_tui.traffic.verdict import marking


def _question(run: PerftestRun, before: str, after: str) -> str:
    return _(
        "Before the test:\n{before}\n\nAfter it:\n{after}\n\n"
        "At least {size} went out of {switch} port {port}. Did queue {queue}, and no other, grow by that much?",
        before=before,
        after=after,
        size=marking.size(run.flows[0].least_bytes),
        switch=run.receiver.primary.switch,
        port=run.receiver.primary.switch_port,
        queue=priority_of(run.receiver),
    )


class ManualQueueCheck:
    """One question for a round. After a no to a round of several, the proof cannot be reached, so none follows."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._declined = False

    def before(self, runs: Sequence[PerftestRun], counters: Readings) -> dict[PerftestRun, str]:
        def unread(run: PerftestRun) -> bool:
            egress = switch_of(run.receiver.primary)
            return bool(egress and not by_priority(counters.get(egress, {}), "tx_bytes"))

        judged = [run for run in runs if run.kind in JUDGED and priority_of(run.receiver) is not None]
        judged = [run for run in judged if len(run.receiver.members) == 1]  # a member's part of the bytes is not known
        return {} if self._declined else self._raw(list(filter(unread, judged)))

    def confirm(self, runs: Sequence[PerftestRun], before: dict[PerftestRun, str]) -> None:
        after = self._raw([run for run in runs if run.worked and run in before])
        if not after:
            return
        parts = [_question(run, before[run], raw) for run, raw in after.items()]
        if len(after) > 1:
            parts.append(_("Is that so for all {count} ports?", count=len(after)))
        confirmed = self._engine.operator.confirm("\n\n".join(parts))
        self._declined = not confirmed and any(run.concurrent_with for run in after)
        for run in after:
            run.queue_confirmed = confirmed

    def _raw(self, runs: Sequence[PerftestRun]) -> dict[PerftestRun, str]:
        sessions, switches = self._engine.sessions, self._engine.site.switches

        def read(name: str) -> dict[PerftestRun, str]:
            own = [run for run in runs if run.receiver.primary.switch == name]
            lines = {
                t: line for t in own if (line := switches[name].raw_counters(t.receiver.primary.switch_port or ""))
            }
            replies = sessions.switch(name).read(list(lines.values())) if lines else []
            return {
                run: without_secrets(reply.output)
                for run, reply in zip(lines, replies, strict=True)
                if reply.ok and reply.output
            }

        names = dict.fromkeys(name for run in runs if (name := run.receiver.primary.switch or "") in switches)
        return {run: raw for found in sessions.each(names, read).values() for run, raw in found.items()}
