"""A question about the changes of many devices, which can be opened down to each command."""

from collections.abc import Sequence

from rich.console import Group
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import Static

from roce_tui.display.device_groups import SettingRow
from roce_tui.engine.changes import Change
from roce_tui.i18n import _
from roce_tui.screens import rendering
from roce_tui.screens.dialogs.basic import YES, QuestionDialog, plain
from roce_tui.screens.pages.device_browser import Browser
from roce_tui.screens.pages.step_rows import Contents
from roce_tui.screens.worker import Worker


class Review(QuestionDialog):
    BINDINGS = [Binding("escape", "back", id="review.back"), Binding("enter", "no", id="review.no")]
    AUTO_FOCUS = "VirtualList"

    def __init__(self, title: str, contents: Contents) -> None:
        super().__init__(title)
        self._browser = Browser(filters=False)  # the answer is for all, so a filter would mislead
        self._browser.contents = contents

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static(plain(self.heading), classes="heading")
            yield self._browser
            yield Static(_("y: yes, all of them  n or Enter: no  →: open  ←: back"), classes="hint")

    def action_back(self) -> None:
        if not self._browser.action_back():
            self.dismiss(None)


def approves(worker: Worker, title: str, changes: Sequence[Change]) -> bool:
    """Asks from the engine's thread."""
    contents = Contents([SettingRow.of_change(change) for change in changes])
    if contents.overview.crowded:
        return worker.ask(lambda: Review(title, contents)) == YES
    return worker.choose(title, Group(*rendering.changes_view(changes)))
