"""The switch's own command line, inside the wizard. Lines that the engineer keeps go into the profile."""

from collections.abc import Callable
from copy import deepcopy

from pydantic import ValidationError
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.widgets import Input, RichLog, Static

from roce_tui.engine.engine import Engine
from roce_tui.errors import DeviceError, RoceError
from roce_tui.i18n import _
from roce_tui.profile.schema import Switch
from roce_tui.screens.dialogs.basic import YES, QuestionDialog, plain
from roce_tui.screens.forms import draft
from roce_tui.screens.forms.edit import Edit
from roce_tui.screens.forms.form import Field
from roce_tui.screens.widgets.key_bar import KeyBar
from roce_tui.screens.wizard_state import WizardState
from roce_tui.switches.registry import PLATFORMS
from roce_tui.text.redaction import without_secrets
from roce_tui.transport.cli_session import SwitchSession
from roce_tui.transport.read_only import ReadOnlyCli

_FIELDS = [
    Field("context", _("Inside"), _("the top level")),
    Field("command", _("Command")),
    Field("undo", _("Undo"), _("none")),
]


class _Line(Input):
    def check_consume_key(self, key: str, character: str | None) -> bool:
        return character != "?" and super().check_consume_key(key, character)


class SwitchCli(ModalScreen[None]):
    BINDINGS = [
        Binding("question_mark", "help", _("What can follow"), key_display="?", priority=True, id="switch-cli.help"),
        Binding("ctrl+k", "keep", _("Keep last line in the profile"), priority=True, id="switch-cli.keep"),
        Binding("escape", "dismiss", _("Back"), id="switch-cli.back"),
        Binding("pageup", "scroll(-1)", show=False, id="switch-cli.scroll-up"),
        Binding("pagedown", "scroll(1)", show=False, id="switch-cli.scroll-down"),
    ]
    AUTO_FOCUS = "Input"

    def __init__(self, state: WizardState, index: int) -> None:
        super().__init__()
        self._state, self._index = state, index
        self._device: str = state.data["switches"][index]["name"]
        self._opened_by = ""
        self._accepted: tuple[str, str] | None = None  # the mode and the line

    def compose(self) -> ComposeResult:
        warning = _("What you type acts at once, and Undo leaves it.")
        if self._state.data["switches"][self._index].get("access") == "read-only":
            warning = _("The switch is read-only, so only `show` commands are sent.")
        yield Static(plain(_("{device}: live CLI. {warning}", device=self._device, warning=warning)), id="top")
        yield RichLog(wrap=True, min_width=20)
        with Horizontal(id="line"):
            yield Static(id="prompt")
            yield _Line(compact=True, select_on_focus=False)
        yield KeyBar()

    def on_mount(self) -> None:
        self.query_one(RichLog).can_focus = False
        self._send(lambda session: "", try_again=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        line = event.value.strip()
        event.input.clear()

        def type_line(session: SwitchSession) -> str:
            self._echo(session, line)
            may_change = line and session.dialect.show not in line.split()[:2]
            if may_change and not isinstance(session, ReadOnlyCli):
                self._state.typed_lines += 1
                if journal := self._state.journal:  # a test that came before no longer speaks for the switch
                    journal.add({"kind": "typed", "device": self._device, "line": without_secrets(line)})
            mode, reply = session.mode, session.type(line)
            if session.mode != mode:
                self._opened_by = line
            elif reply.ok and may_change:
                self._accepted = mode, line
            return reply.output

        self._send(type_line)

    def action_help(self) -> None:
        typed = self.query_one(Input).value

        def ask(session: SwitchSession) -> str:
            self._echo(session, f"{typed}?")
            return session.help(typed)

        self._send(ask)

    def action_scroll(self, pages: int) -> None:
        log = self.query_one(RichLog)
        log.scroll_relative(y=pages * (log.size.height - 1), animate=False)

    def action_keep(self) -> None:
        if not self._accepted:
            self._print(_("Type a command that the switch accepts first."), "dark_orange3")
            return
        mode, line = self._accepted
        if without_secrets(line) != line:
            self._print(
                _("Not kept: the line seems to hold a password or a key, which a profile never does"), "dark_orange3"
            )
            return
        old = Switch.model_validate(self._state.data["switches"][self._index])
        platform = PLATFORMS.get(old.platform)
        if not platform or not platform.keep:
            self._print(
                _("Not kept: this platform's commands are all known, so the profile holds none."), "dark_orange3"
            )
            return
        try:
            new = platform.keep(old, mode, line, None)
        except ValidationError as invalid:
            self._print(_("Not kept: the line {problem}", problem=draft.first_message(invalid)), "dark_orange3")
            return
        if new.extra and new.extra[-1].command == line:
            self._keep_with_undo(new)
        else:
            title = _("Keep `{line}` as the command that saves the configuration?", line=line)
            if mode:
                title = _("Keep `{line}` as a line of this profile?", line=line)
            QuestionDialog(title).open(self.app, {YES: lambda: self._keep(new)})

    def _keep(self, new: Switch) -> None:
        data = deepcopy(self._state.data)
        data["switches"][self._index] = new.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        self._store(data)

    def _keep_with_undo(self, new: Switch) -> None:
        extra, data = new.extra[-1], deepcopy(self._state.data)
        context = self._opened_by if (extra.context or "").startswith("(") else extra.context or ""
        earlier = [kept.model_dump(exclude_none=True) for kept in new.extra[:-1]]
        data["switches"][self._index]["extra"] = earlier
        undo = extra.command.removeprefix("no ") if extra.command.startswith("no ") else f"no {extra.command}"
        proposed = {"context": context, "command": extra.command, "undo": undo}
        edit = Edit(
            data,
            _("Keep in the profile; check the undo"),
            ("switches", self._index, "extra", len(earlier)),
            _FIELDS,
            proposed,
        )
        edit.form().open(self.app, lambda values: self._store(edit.result(values)))

    def _store(self, data: draft.Data) -> None:
        if problems := draft.problems(data):
            self._print(_("Not kept: the line {problem}", problem=problems[0].message), "dark_orange3")
        else:
            self._state.data = data
            self._print(_("Kept in the profile."), "green")

    def _echo(self, session: SwitchSession, line: str) -> None:
        self._state.worker.on_screen(self._print, without_secrets(f"{session.prompt} {line}"), "bold")

    def _print(self, text: str, style: str = "") -> None:
        if text:
            for log in self.query(RichLog):  # there is none once the screen has begun to close
                log.write(plain(text, style))

    def _send(self, work: Callable[[SwitchSession], str], try_again: bool = False) -> None:
        def job(engine: Engine) -> tuple[str, str]:
            session = engine.sessions.switch(self._device)
            if not isinstance(session, SwitchSession):
                raise DeviceError(
                    self._device, _("has no command line that the wizard can show; use your own terminal")
                )
            return work(session), session.prompt

        def done(result: tuple[str, str]) -> None:
            self._print(without_secrets(result[0]))
            for prompt in self.query("#prompt").results(Static):
                prompt.update(plain(f"{result[1]} "))

        def failed(error: RoceError) -> None:
            self._print(str(error), "red")

        self._state.run(job, done, failed, try_again=try_again)
