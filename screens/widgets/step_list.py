from collections.abc import Sequence

from rich.text import Text

from roce_tui.screens.pages.page import Page, StepStatus
from roce_tui.screens.rendering import sign


def status_sign(status: StepStatus) -> Text:
    return Text("·", "dim") if status == "new" else sign(status)


def step_list(pages: Sequence[Page], current: Page, spaced: bool) -> Text:
    def line(page: Page) -> Text:
        if page is current:
            return Text.assemble("▸", status_sign(page.status), (f" {page.title}", "bold"))
        return Text.assemble(" ", status_sign(page.status), (f" {page.title}", "dim" if page.status == "new" else ""))

    return Text("\n\n" if spaced else "\n").join(map(line, pages))
