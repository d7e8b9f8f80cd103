"""Getting past a switch that differs from what its driver expects. What the engineer says goes into the profile."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

from textual.app import App

from roce_tui.engine import obstacles
from roce_tui.engine.changes import Change, Rejection
from roce_tui.errors import RoceError
from roce_tui.i18n import _
from roce_tui.profile.corrections import PORT, Correction
from roce_tui.profile.schema import Switch
from roce_tui.screens.dialogs.basic import BACK, QuestionDialog
from roce_tui.screens.forms.draft import mistake_in
from roce_tui.screens.forms.form import Field, Form, Mistakes, Values
from roce_tui.screens.pages.page import Offer, Page
from roce_tui.screens.wizard_state import WizardState
from roce_tui.transport.cli_login import UnknownPrompt

Then = Callable[[], object]
CORRECT = _("Correct the rejected line")


def offer(page: Page, changes: Sequence[Change], errors: Iterable[RoceError]) -> Offer | None:
    """For the first obstacle. The next one is offered once the step has been read again."""
    state, again = page.state, partial(page.enter, try_again=True)
    for error in errors:
        if isinstance(error, UnknownPrompt):
            return Offer(
                _("State the prompt of {device}", device=error.device), partial(_ask_for_prompt, page, error, again)
            )
        if isinstance(error, obstacles.RefusedRead):
            correct = partial(ask_to_correct, page.app, state, error.rejection, None, again)
            return Offer(CORRECT, correct)
    if change := rejected(changes):
        assert change.rejection
        setting = change.setting.name if change.rejection.is_skippable else None
        correct = partial(ask_to_correct, page.app, state, change.rejection, setting, again)
        return Offer(CORRECT, correct)
    if state.engine and (change := next((c for c in changes if obstacles.is_misread(c, state.engine.site)), None)):
        return Offer(_("Judge the switch's output by eye"), partial(_ask_to_judge, page, change, again))
    return None


def rejected(changes: Iterable[Change]) -> Change | None:
    failed = (change for change in changes if change.status == "failed")
    return next((change for change in failed if change.rejection and not change.rejection.question), None)


def ask_to_correct(app: App[Any], state: WizardState, rejection: Rejection, setting: str | None, then: Then) -> None:
    """`setting` is what an empty line leaves out. An undo or a read cannot be left out."""
    sent = {"line": rejection.line, "undo": rejection.undo}
    fields = [Field("line", _("Line"), _("empty: leave this setting out") if setting else "")]
    if rejection.undo:
        fields.append(Field("undo", _("Its opposite") if setting is None else _("Its undo")))
    lines: list[str] = [_("{device} rejected: {line}", device=rejection.device, line=rejection.line)]
    lines += rejection.reply.splitlines()[-4:]
    if PORT in rejection.line:
        lines.append(_("{placeholder} stands for each port's name.", placeholder=PORT))

    def corrections(values: Values) -> dict[str, dict[str, str]]:
        switch = _switch(state, rejection.device)
        changed = {key: text for key, text in values.items() if text != sent[key]}
        return {key: {"line": switch.uncorrected(sent[key]), "use": text} for key, text in changed.items()}

    def check(values: Values) -> Mistakes:
        if setting and not values["line"]:
            return {}
        mistakes = {key: mistake_in(Correction, entry) for key, entry in corrections(values).items()}
        mistakes.setdefault("line", _("type the line as this switch takes it"))
        return {key: text for key, text in mistakes.items() if text}

    def take(values: Values) -> None:
        if setting and not values["line"]:
            state.note_on_switch(rejection.device, "skip", setting)
        else:
            _note_corrections(state, rejection.device, list(corrections(values).values()))
        then()

    title = _("Correct the line, for every port")
    Form(title, fields, sent, check, "\n".join(lines), footnote=rejection.help).open(app, take)


def _note_corrections(state: WizardState, device: str, entries: list[dict[str, str]]) -> None:
    replaced = {entry["line"] for entry in entries}
    kept = [each.model_dump() for each in _switch(state, device).corrections if each.line not in replaced]
    _set_on_switch(
        state, device, "corrections", [*kept, *(entry for entry in entries if entry["line"] != entry["use"])]
    )


def _ask_to_judge(page: Page, change: Change, then: Then) -> None:
    state, name = page.state, change.setting.name
    assert state.engine
    switch = state.engine.site.switches[change.device]
    read = switch.replies.get(change.setting.observed.source)

    def note(key: str) -> None:
        state.note_on_switch(change.device, key, name)
        then()

    actions: dict[str, Then] = {_("It is right"): partial(note, "by_eye"), _("Leave it out"): partial(note, "skip")}
    if read and not read.ok:
        rejection = obstacles.rejection_of(None, read, _switch(state, change.device))
        actions[_("Correct the command")] = partial(ask_to_correct, page.app, state, rejection, None, then)
    if change.reads_otherwise:
        cause = _("The switch took the lines, but roce-tui does not see them.")
    else:
        cause = _("roce-tui cannot read this, so it sends nothing for it.")
    wanted = _(
        "It should be: {value}. Your answer is saved in the profile, and the report states it.", value=change.after_text
    )
    shown = "\n".join([f"{cause} {wanted}", "", *obstacles.raw_output(switch, change.setting)])
    QuestionDialog(_("Is {setting} right?", setting=change.title), shown, [BACK, *actions]).open(page.app, actions)


def _ask_for_prompt(page: Page, error: UnknownPrompt, then: Then) -> None:
    def check(values: Values) -> Mistakes:
        if mistake := mistake_in(Switch, {"name": error.device, "prompt": values["prompt"]}):
            return {"prompt": mistake}
        fits = error.style.pattern(values["prompt"]).fullmatch(error.shown)
        return {} if fits else {"prompt": _("does not match {shown}", shown=error.shown)}

    def take(values: Values) -> None:
        _set_on_switch(page.state, error.device, "prompt", values["prompt"])
        then()

    remark = _(
        "{device} shows: {shown}\nIf that is its prompt, write it here with * for any part that "
        "changes. If it is a menu or a question, log in by hand and deal with it first.",
        device=error.device,
        shown=error.shown,
    )
    values = {"prompt": error.style.example(error.shown)}
    Form(_("The switch's prompt"), [Field("prompt", _("Prompt"))], values, check, remark).open(page.app, take)


def _switch(state: WizardState, name: str) -> Switch:
    assert state.profile
    return next(switch for switch in state.profile.switches if switch.name == name)


def _set_on_switch(state: WizardState, device: str, key: str, value: object) -> None:
    data = deepcopy(state.data)
    next(switch for switch in data["switches"] if switch["name"] == device)[key] = value
    state.data = data
