"""`apply`, `test` and `replay`."""

from collections.abc import Callable, Sequence
from pathlib import Path

from roce_tui.cli.invocation import Invocation
from roce_tui.cli.operator import say
from roce_tui.cli.preflight import BeforeReplay
from roce_tui.cli.report import write_report
from roce_tui.cli.stored_runs import tell_of_shapers, tell_unfinished
from roce_tui.engine import change_request, end_state, rollout
from roce_tui.engine.apply import Apply
from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.errors import ConsentMissing
from roce_tui.i18n import _, ngettext
from roce_tui.steps.step import Step
from roce_tui.traffic.live import Frame
from roce_tui.traffic.with_report import run_test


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


def test(call: Invocation, engine: Engine) -> None:
    terminal, outcome = call.terminal, call.outcome
    if not terminal.yes and not terminal.present:
        raise ConsentMissing(_("there is no terminal to ask on, so no traffic was sent; add --yes"))

    def on_frame(frame: Frame) -> None:
        if frame.gbps is not None:
            say(f"  {frame.elapsed:3.0f} s  {frame.gbps:.2f} Gb/s")

    def approve() -> None:
        if not engine.journal and (earlier := engine.history.unfinished(engine.identities)):
            tell_of_shapers(earlier)
        terminal.approve(_("Fill each link with test traffic?"))

    result = run_test(engine, on_frame, approve)
    outcome.test, outcome.as_required = result, result.passed
    # The test has read the site again, so its findings take the place of those of an apply before it.
    outcome.findings, outcome.open_points = result.findings, result.open_points


def replay(call: Invocation, folder: Path | None, lang: str, no_preflight: bool) -> None:
    with call.engine() as engine:
        steps = call.steps_before_traffic()
        preflight = BeforeReplay(engine, steps, call.wants_traffic, call.terminal, call.outcome)
        apply(call, engine, steps, None if no_preflight else preflight, folder)
        if not call.outcome.as_required or engine.fleet.errors:
            call.outcome.summary.append(_("The test was not run."))
        elif call.wants_traffic:
            test(call, engine)
    if engine.journal:
        write_report(engine.journal, folder, lang, call.outcome)
