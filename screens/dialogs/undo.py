"""Undo, for one step or all: it shows what it will send, and asks first."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.console import RenderableType
from textual.app import App

from roce_tui.engine.changes import Plan, Rejection
from roce_tui.engine.engine import Engine
from roce_tui.engine.rollback import Rollback
from roce_tui.errors import ConsentMissing, RoceError
from roce_tui.screens import rendering
from roce_tui.screens.dialogs import correct_switch
from roce_tui.screens.dialogs.basic import QuestionDialog
from roce_tui.screens.dialogs.review_changes import approves
from roce_tui.screens.wizard_state import WizardState
from roce_tui.steps.step import Step
from roce_tui.text.phrases import counted

_Ending = tuple[str, RenderableType | None]  # what to say, and what is left
_CORRECT = "Correct the rejected line"


class _Declined(ConsentMissing):
    pass


def undo(app: App[Any], state: WizardState, steps: Sequence[Step], then: Callable[[set[str]], None]) -> None:
    """`then` is given the steps that were touched."""
    journal, names = state.journal, {step.name for step in steps}
    if not journal or not any(entry.step in names for entry in journal.in_effect):
        app.notify(
            "This run has changed nothing here. For an earlier one, start roce-tui alone and choose Resume a run."
        )
        return
    in_effect = list(journal.in_effect)
    rejections: list[Rejection] = []

    def approve(plan: Plan) -> None:
        title = f"Undo {counted(len(plan.to_send), 'change')}?"
        if plan.to_send and not approves(state.worker, title, plan.changes):
            raise _Declined("declined")

    def work(engine: Engine) -> _Ending:
        plan, failure = Plan(), None
        try:
            plan = Rollback(engine, journal, steps).run(approve)
        except RoceError as error:
            failure = error
        errors = [*engine.fleet.errors.values(), *filter(None, [failure])]
        left = [change for change in plan.changes if change.status != "undone"]
        if (change := correct_switch.rejected(left)) and change.rejection:
            rejections.append(change.rejection)
        if isinstance(failure, _Declined):
            return "Nothing was undone.", None
        if isinstance(failure, ConsentMissing):
            return "Consent was not given, so that was not undone.", None
        if not (errors or left or plan.findings):
            return f"{counted(len(plan.changes), 'change')} undone and read back.", None
        title = "Undone, except for this" if plan.achieved and not errors else "Not everything was undone"
        return title, rendering.sections(
            rendering.errors_view(errors), rendering.changes_view(left), rendering.findings_view(plan.findings)
        )

    def go_on(answer: str | None) -> None:
        if answer == _CORRECT:
            correct_switch.ask_to_correct(app, state, rejections[0], None, lambda: undo(app, state, steps, then))

    def done(ending: _Ending) -> None:
        title, body = ending
        app.push_screen(
            QuestionDialog(title, body, ["Close", *[_CORRECT] * bool(rejections)]), go_on
        ) if body else app.notify(title)
        then({entry.step for entry in in_effect if entry.status != "verified"})

    state.run(work, done, lambda error: done(("Not everything was undone", str(error))), changing=True, try_again=True)
