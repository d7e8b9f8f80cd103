import time

from rich.text import Text
from textual.widgets import Static

from roce_tui.screens.dialogs.basic import plain
from roce_tui.screens.worker import Worker
from roce_tui.text.summarize import fold_lists

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_BAR = 10


class StatusLine(Static):
    """The work under way, or else what Enter does."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._engine_worker = worker
        self._shown = Text()

    def show(self, offer: str) -> None:
        text = Text.assemble((" Enter ", "bold reverse"), plain(f" {offer}", "bold")) if offer else Text()
        if self._engine_worker.busy:
            doing, done, total = self._engine_worker.doing
            doing = self._engine_worker.stopping or doing
            filled = round(min(done / total, 1) * _BAR) if total else 0
            bar = f"{'█' * filled}{'░' * (_BAR - filled)} " if total and not self._engine_worker.stopping else ""
            text = Text.assemble(
                (f"{_SPINNER[int(time.monotonic() * 10) % 10]} {bar}", "cyan"), plain(fold_lists(doing))
            )
        if text != self._shown:
            self._shown = text
            self.update(text, layout=False)
