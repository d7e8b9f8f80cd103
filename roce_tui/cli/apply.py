from collections.abc import Callable, Sequence
from pathlib import Path

from roce_tui.cli.invocation import Invocation
from roce_tui.cli.operator import say
from roce_tui.cli.stored_runs import tell_unfinished
from roce_tui.engine import change_request, end_state, rollout
from roce_tui.engine.apply import Apply
from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.i18n import _, ngettext
from roce_tui.steps.step import Step


def apply(
    call: Invocation,
    engine: Engine,
    steps: Sequence[Step],
    preflight: Callable[[Plan], None] | None = None,
    folder: Path | None = None,
) -> None:
    """`folder` takes the change requests for the network team, in place of the run's own."""

    def approve(plan: Plan) -> None:
        if not engine.journal:
            tell_unfinished(engine)
        if any(step.name.startswith("switch-") for step in steps):
            _write_requests(call, engine, folder)
        if preflight:
            preflight(plan)
        if plan.to_send and (outline := rollout.RolloutProgress(engine.profile, plan).outline):
            say(outline)
        call.approve(plan, ngettext("Make {count} change?", "Make {count} changes?", len(plan.to_send)))

    work = Apply(engine, steps)
    try:
        result = end_state.after_apply(engine, steps, work.run(approve))
    except BaseException:
        call.record(engine, work.result)
        raise
    left = end_state.left_to_do(engine, steps, result)
    call.record(engine, result, left)
    end_state.note(engine, steps, left)
    call.outcome.as_required = result.achieved and not result.has_errors
    if engine.journal and engine.journal.in_effect:
        call.outcome.summary.append(_("To undo: roce-tui rollback {run}", run=engine.journal.id))


def _write_requests(call: Invocation, engine: Engine, folder: Path | None) -> None:
    if files := change_request.write_requests(engine, folder):
        call.outcome.extra["switch_files"] = files
        call.outcome.summary += change_request.where(engine, files)
        if call.terminal.present and not call.terminal.yes:  # before the questions that are about them
            say("\n".join(change_request.where(engine, files)))
