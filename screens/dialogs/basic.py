"""The plain dialogs: a question, a checklist and a password."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Input, OptionList, Static

from roce_tui.i18n import _
from roce_tui.text.sanitize import printable

YES, NO, BACK, CLOSE = _("Yes"), _("No"), _("Back"), _("Close")


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


class QuestionDialog(ModalScreen[str | None]):
    """Gives the chosen answer, or None for Escape. The first answer has the focus, so it is the safe one."""

    BINDINGS = [
        Binding("escape", "dismiss(None)", id="question.cancel"),
        Binding("left", "app.focus_previous", id="question.previous"),
        Binding("right", "app.focus_next", id="question.next"),
        Binding("up", "scroll(-1)", id="question.scroll-up"),
        Binding("down", "scroll(1)", id="question.scroll-down"),
        Binding("pageup", "scroll(-10)", id="question.page-up"),
        Binding("pagedown", "scroll(10)", id="question.page-down"),
        Binding("y", "yes", id="question.yes"),
        Binding("n", "no", id="question.no"),
    ]
    AUTO_FOCUS = "Button"

    def __init__(self, title: str, body: RenderableType = "", answers: Sequence[str] = (NO, YES)) -> None:
        super().__init__()
        self.heading, self.body, self.answers = title, body, answers

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static(plain(self.heading), classes="heading")
            if self.body:
                with VerticalScroll(can_focus=False):
                    yield Static(plain(self.body) if isinstance(self.body, str) else self.body)
            with Horizontal(classes="answers"):
                for answer in self.answers:
                    yield Button(plain(answer), name=answer, compact=True)

    def action_scroll(self, lines: int) -> None:
        for body in self.query(VerticalScroll):
            body.scroll_relative(y=lines, animate=False)

    def open(self, app: App[Any], actions: Mapping[str, Callable[[], object]]) -> None:
        """Does what `actions` has for the chosen answer, if anything."""

        def take(answer: str | None) -> None:
            if answer is not None and answer in actions:
                actions[answer]()

        app.push_screen(self, take)

    def action_yes(self) -> None:
        if YES in self.answers:
            self.dismiss(YES)

    def action_no(self) -> None:
        if NO in self.answers:
            self.dismiss(NO)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.name)


class Checklist(ModalScreen[str | None]):
    """What must be set by hand. `ticked` holds what the engineer has marked as done."""

    BINDINGS = [
        Binding("escape", "dismiss(None)", id="checklist.cancel"),
        Binding("enter", "tick", priority=True, id="checklist.tick"),
        Binding("ctrl+s", "dismiss('')", id="checklist.stop-here"),
    ]

    def __init__(self, device: str, tasks: Sequence[str]) -> None:
        super().__init__()
        self.device, self.tasks = device, tasks
        self.ticked: list[str] = []

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static(plain(_("Set these on {device}, and tick each off", device=self.device)), classes="heading")
            yield OptionList(*map(self._row, self.tasks), compact=True, classes="menu")
            yield Static(_("Enter: tick  Ctrl+S: stop here, keeping the ticks  Esc: cancel"), classes="hint")

    def _row(self, task: str) -> Table:
        row = Table.grid(padding=(0, 1))
        row.add_column(width=3)
        row.add_column(overflow="fold")
        row.add_row(Text("[✓]" if task in self.ticked else "[ ]"), plain(task))
        return row

    def action_tick(self) -> None:
        options = self.query_one(OptionList)
        task = self.tasks[index := options.highlighted or 0]
        if task in self.ticked:
            self.ticked.remove(task)
        else:
            self.ticked.append(task)
        options.replace_option_prompt_at_index(index, self._row(task))
        if left := [at for at, other in enumerate(self.tasks) if other not in self.ticked]:
            options.highlighted = next((at for at in left if at >= index), left[0])
        else:
            self.dismiss("")


class PasswordDialog(ModalScreen[str | None]):
    BINDINGS = [Binding("escape", "dismiss(None)", id="password.cancel")]

    def __init__(self, prompt: str) -> None:
        super().__init__()
        self.prompt = prompt

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static(plain(self.prompt), classes="heading")
            yield Input(password=True, compact=True)
            yield Static(_("It is kept in memory only.  Enter: send  Esc: cancel"), classes="hint")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.dismiss(event.value)
