"""The first screen. It loads none of the engine, so that it is there at once."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import Screen
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from roce_tui.i18n import _
from roce_tui.screens.widgets.key_bar import KeyBar

CHOICES = {
    "new": (_("New site"), _("enter the hosts and the switch")),
    "open": (_("Open a profile"), _("commission or check a saved site")),
    "reuse": (_("New site from a profile"), _("with its QoS, tests and switch commands")),
    "resume": (_("Resume a run"), _("finish it, or undo it")),
    "paste": (_("Diagnose"), _("from pasted terminal output")),
    "practise": (_("Practise"), _("on a simulated fabric; touches nothing")),
}


class StartScreen(Screen[None]):
    BINDINGS = [Binding("q", "app.quit", _("Quit"), id="start.quit")]

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static("roce-tui", classes="heading")
            yield Static(_("Commissions a RoCE v2 network, and reads back all that it changes."), classes="purpose")
            yield OptionList(
                *(
                    Option(Text.assemble((f" {name:25}", "bold"), text), id=key)
                    for key, (name, text) in CHOICES.items()
                ),
                compact=True,
                classes="menu",
            )
            yield Static(id="unfinished")
        yield KeyBar()

    def warn(self, text: Text) -> None:
        line = self.query_one("#unfinished", Static)
        line.update(text)
        line.display = True
        self.query_one(OptionList).highlighted = list(CHOICES).index("resume")
