"""`resume` and `rollback`, which carry on with a stored run."""

from roce_tui.cli.apply import apply
from roce_tui.cli.invocation import Invocation
from roce_tui.cli.stored_runs import choose_run
from roce_tui.engine import open_points
from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.engine.rollback import Rollback, Tidying
from roce_tui.errors import BadInput
from roce_tui.i18n import _, ngettext
from roce_tui.profile.schema import Profile
from roce_tui.runs.journal import Journal


def resume(call: Invocation, run: str | None) -> None:
    journal = choose_run(run, lambda each: each.unfinished or each.test_cut_short, _("no run is unfinished"))
    if journal.test_cut_short or journal.shapers_left:
        with call.engine(_profile(call, journal)) as engine:
            _undo(call, engine, Tidying(engine, journal))
        call.outcome.summary.append(_("The test was interrupted, and proves nothing. Run `roce-tui test` again."))
        if journal.outcome in ("done", "undone") or not call.outcome.as_required:
            return
    if journal.undoing:
        raise BadInput(_("run {run} was being undone; finish that with `roce-tui rollback {run}`", run=journal.id))
    if journal.outcome == "done":
        raise BadInput(_("run {run} is finished, so there is nothing to resume", run=journal.id))
    with call.engine(_profile(call, journal), journal.limit) as engine:
        engine.attach(journal)
        apply(call, engine, call.steps(journal.steps))


def rollback(call: Invocation, run: str | None) -> None:
    journal = choose_run(run, lambda each: each.changes_in_effect > 0, _("no run has changes to undo"))
    with call.engine(_profile(call, journal)) as engine:
        _undo(call, engine, Rollback(engine, journal, call.steps()))


def _profile(call: Invocation, journal: Journal) -> Profile:
    return journal.profile().knowing(call.profile()) if call.flags.profile else journal.profile()


def _undo(call: Invocation, engine: Engine, work: Rollback) -> None:
    def approve(plan: Plan) -> None:
        call.approve(plan, ngettext("Undo {count} change?", "Undo {count} changes?", len(plan.to_send)))

    try:
        work.run(approve)
    finally:
        call.record(engine, work.result)
    findings = open_points.with_acceptances(engine.profile, work.result.findings)
    call.outcome.as_required = work.result.achieved and not Plan(findings=findings).has_errors
