"""A switch's question that wants more than yes or no."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from roce_tui.i18n import _
from roce_tui.screens.dialogs.basic import plain


class SwitchQuestion(ModalScreen[str | None]):
    BINDINGS = [Binding("escape", "dismiss(None)", id="switch-question.cancel")]

    def __init__(self, title: str, question: str) -> None:
        super().__init__()
        self.heading, self.question = title, question

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static(plain(self.heading), classes="heading")
            yield Static(plain(self.question))
            yield Input(compact=True, max_length=80, restrict=r"[^?\x00-\x1f\x7f]*")
            yield Static(
                _("It is saved in the profile, so type no password.  Enter: send  Esc: decline"), classes="hint"
            )

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.dismiss(event.value.strip())
