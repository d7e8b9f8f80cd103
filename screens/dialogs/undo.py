"""Undo, for one step or all: it shows what it will send, and asks first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from rich.console import RenderableType
from textual.app import App

from roce_tui.engine.changes import Plan, Rejection
from roce_tui.engine.engine import Engine
from roce_tui.engine.rollback import Rollback
from roce_tui.errors import ConsentMissing, RoceError
from roce_tui.i18n import _, ngettext
from roce_tui.screens import rendering
from roce_tui.screens.dialogs.basic import CLOSE, QuestionDialog
from roce_tui.screens.dialogs.correct_switch import CORRECT, ask_to_correct, rejected
from roce_tui.screens.dialogs.review_changes import approves
from roce_tui.screens.wizard_state import WizardState
from roce_tui.steps.step import Step

_INCOMPLETE = _("Not everything was undone")


class _Declined(ConsentMissing):
    pass


@dataclass(frozen=True)
class _Outcome:
    title: str
    left: RenderableType | None = None
    rejection: Rejection | None = None  # a line that can be corrected, for another try


def undo(app: App[Any], state: WizardState, steps: Sequence[Step], then: Callable[[set[str]], None]) -> None:
    """`then` is given the steps that were touched."""
    journal, names = state.journal, {step.name for step in steps}
    if not journal or not any(entry.step in names for entry in journal.in_effect):
        app.notify(
            _("This run has changed nothing here. For an earlier one, start roce-tui alone and choose Resume a run.")
        )
        return
    in_effect = list(journal.in_effect)

    def approve(plan: Plan) -> None:
        title = ngettext("Undo {count} change?", "Undo {count} changes?", len(plan.to_send))
        if plan.to_send and not approves(state.worker, title, plan.changes):
            raise _Declined("declined")

    def work(engine: Engine) -> _Outcome:
        try:
            return _outcome(Rollback(engine, journal, steps).run(approve), list(engine.sessions.errors.values()))
        except _Declined:
            return _Outcome(_("Nothing was undone."))
        except ConsentMissing:
            return _Outcome(_("Consent was not given, so that was not undone."))
        except RoceError as error:
            return _outcome(Plan(), [*engine.sessions.errors.values(), error])

    def done(outcome: _Outcome) -> None:
        actions: dict[str, Callable[[], None]] = {}
        if outcome.rejection:
            again = partial(undo, app, state, steps, then)
            actions[CORRECT] = partial(ask_to_correct, app, state, outcome.rejection, None, again)
        if outcome.left:
            QuestionDialog(outcome.title, outcome.left, [CLOSE, *actions]).open(app, actions)
        else:
            app.notify(outcome.title)
        then({entry.step for entry in in_effect if entry.status != "verified"})

    state.run(work, done, lambda error: done(_Outcome(_INCOMPLETE, str(error))), changing=True, try_again=True)


def _outcome(plan: Plan, errors: Sequence[RoceError]) -> _Outcome:
    left = [change for change in plan.changes if change.status != "undone"]
    if not (errors or left or plan.findings):
        count = len(plan.changes)
        return _Outcome(
            ngettext("{count} change undone and read back.", "{count} changes undone and read back.", count)
        )
    title = _("Undone, except for this") if plan.achieved and not errors else _INCOMPLETE
    view = rendering.sections(
        rendering.errors_view(errors), rendering.changes_view(left), rendering.findings_view(plan.findings)
    )
    change = rejected(left)
    return _Outcome(title, view, change.rejection if change else None)
