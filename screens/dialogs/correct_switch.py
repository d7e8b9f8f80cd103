"""Getting past a switch that differs from what its driver expects. What the engineer says goes into the profile."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

from pydantic import ValidationError
from textual.app import App

from roce_tui.engine import obstacles
from roce_tui.engine.changes import Change, Rejection
from roce_tui.errors import RoceError
from roce_tui.profile.corrections import PORT, Correction
from roce_tui.profile.schema import Switch
from roce_tui.screens.dialogs.basic import QuestionDialog
from roce_tui.screens.forms.form import Field, Form, Mistakes, Values
from roce_tui.screens.pages.page import Offer, Page
from roce_tui.screens.wizard_state import WizardState
from roce_tui.switches.corrections import text_of
from roce_tui.transport import prompts
from roce_tui.transport.cli_login import UnknownPrompt

Then = Callable[[], object]
_BACK, _RIGHT, _SKIP, _COMMAND = "Back", "It is right", "Leave it out", "Correct the command"


def offer(page: Page, changes: Sequence[Change], errors: Iterable[RoceError]) -> Offer | None:
    """For the first obstacle. The next one is offered once the step has been read again."""
    state, again = page.state, partial(page.enter, try_again=True)
    for error in errors:
        if isinstance(error, UnknownPrompt):
            return Offer(f"State the prompt of {error.device}", partial(_ask_for_prompt, page, error, again))
        if isinstance(error, obstacles.RefusedRead):
            correct = partial(ask_to_correct, page.app, state, error.rejection, None, again)
            return Offer("Correct the rejected line", correct)
    if change := rejected(changes):
        assert change.rejection
        setting = change.setting.name if change.rejection.is_skippable else None
        correct = partial(ask_to_correct, page.app, state, change.rejection, setting, again)
        return Offer("Correct the rejected line", correct)
    if state.engine and (change := next((c for c in changes if obstacles.is_misread(c, state.engine.site)), None)):
        return Offer("Judge the switch's output by eye", partial(_ask_to_judge, page, change, again))
    return None


def rejected(changes: Iterable[Change]) -> Change | None:
    failed = (change for change in changes if change.status == "failed")
    return next((change for change in failed if change.rejection and not change.rejection.question), None)


def ask_to_correct(app: App[Any], state: WizardState, rejection: Rejection, setting: str | None, then: Then) -> None:
    """`setting` is what an empty line leaves out. An undo or a read cannot be left out."""
    sent = {"line": rejection.line, "undo": rejection.undo}
    fields = [Field("line", "Line", "empty: leave this setting out" if setting else "")]
    fields += [Field("undo", "Its opposite" if setting is None else "Its undo")] * bool(rejection.undo)
    remarks = [f"{rejection.device} rejected: {rejection.line}", *rejection.reply.splitlines()[-4:]]
    remarks += [f"{PORT} stands for each port's name."] * (PORT in rejection.line)

    def corrections(values: Values) -> dict[str, dict[str, str]]:
        switch = _switch(state, rejection.device)
        changed = {key: text for key, text in values.items() if text != sent[key]}
        return {key: {"line": switch.uncorrected(sent[key]), "use": text} for key, text in changed.items()}

    def check(values: Values) -> Mistakes:
        if setting and not values["line"]:
            return {}
        mistakes = {key: _mistake(Correction, entry) for key, entry in corrections(values).items()}
        mistakes.setdefault("line", "type the line as this switch takes it")
        return {key: text for key, text in mistakes.items() if text}

    def take(values: Values | None) -> None:
        if values is None:
            return
        if setting and not values["line"]:
            state.note_on_switch(rejection.device, "skip", setting)
        else:
            _note_corrections(state, rejection.device, list(corrections(values).values()))
        then()

    title = "Correct the line, for every port"
    app.push_screen(Form(title, fields, sent, check, "\n".join(remarks), footnote=rejection.help), take)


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
    refused = read if read and not read.ok else None
    told = "The switch took the lines, but roce-tui does not see them." if change.reads_otherwise else ""
    wanted = f"It should be: {change.after_text}. Your answer is saved in the profile, and the report states it."
    body = "\n".join([f"{told or 'roce-tui cannot read this, so it sends nothing for it.'} {wanted}", ""])

    def take(answer: str | None) -> None:
        if answer == _COMMAND and refused:
            rejection = Rejection(change.device, text_of(refused.command), "", refused.said)
            ask_to_correct(page.app, state, rejection, None, then)
        elif answer in (_RIGHT, _SKIP):
            state.note_on_switch(change.device, "by_eye" if answer == _RIGHT else "skip", name)
            then()

    answers = [_BACK, _RIGHT, _SKIP, *[_COMMAND] * bool(refused)]
    shown = "\n".join([body, *obstacles.raw_output(switch, change.setting)])
    page.app.push_screen(QuestionDialog(f"Is {change.title} right?", shown, answers), take)


def _ask_for_prompt(page: Page, error: UnknownPrompt, then: Then) -> None:
    def check(values: Values) -> Mistakes:
        if mistake := _mistake(Switch, {"name": error.device, "prompt": values["prompt"]}):
            return {"prompt": mistake}
        fits = prompts.stated(values["prompt"]).fullmatch(error.shown)
        return {} if fits else {"prompt": f"does not match {error.shown}"}

    def take(values: Values | None) -> None:
        if values is not None:
            _set_on_switch(page.state, error.device, "prompt", values["prompt"])
            then()

    remark = (
        f"{error.device} shows: {error.shown}\nIf that is its prompt, write it here with * for any part that changes. "
        "If it is a menu or a question, log in by hand and deal with it first."
    )
    values = {"prompt": prompts.example(error.shown)}
    page.app.push_screen(Form("The switch's prompt", [Field("prompt", "Prompt")], values, check, remark), take)


def _switch(state: WizardState, name: str) -> Switch:
    assert state.profile
    return next(switch for switch in state.profile.switches if switch.name == name)


def _set_on_switch(state: WizardState, device: str, key: str, value: object) -> None:
    data = deepcopy(state.data)
    next(switch for switch in data["switches"] if switch["name"] == device)[key] = value
    state.data = data


def _mistake(section: type[Correction] | type[Switch], data: dict[str, str]) -> str:
    try:
        section.model_validate(data)
    except ValidationError as error:
        return error.errors()[0]["msg"].removeprefix("Value error, ")
    return ""
