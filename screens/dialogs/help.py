from rich.console import Group
from rich.table import Table
from rich.text import Text

from roce_tui.screens.dialogs.basic import QuestionDialog
from roce_tui.screens.pages.page import Page
from roce_tui.screens.rendering import sign

_KEYS = [
    ("Enter", "do what the last line offers", "e", "edit the wanted values"),
    ("b  s", "back; skip this step", "c", "the switch's own CLI"),
    ("r", "retry: read again", "t", "enlarge the transcript"),
    ("u  U", "undo this step; all steps", "d", "transcript of one device"),
    ("Esc", "stop what is running", "^S", "save the profile"),
    ("↑ ↓", "scroll; choose a group", "q", "quit"),
    ("→ ←", "open a group or host; back", "/", "filter the devices"),
    ("f", "retry the failed ones alone", "f", "on Traffic: fix it"),
    ("a", "accept a finding", "m", "on Traffic: lower the MTU"),
    ("o", "find any other setting", "p", "the preflight check"),
]
_SCOPE = "Enter and r act only on the devices that you have opened or filtered."
_SIGNS = {
    "met": "as wanted",
    "planned": "will change",
    "deferred": "waits",
    "unverified": "not read back",
    "warning": "has notes",
    "differs": "differs from most",
    "failed": "failed",
    "skipped": "skipped",
}


def help_for(page: Page) -> QuestionDialog:
    keys = Table.grid(padding=(0, 2))
    for style in ("bold", "", "bold", ""):
        keys.add_column(style=style)
    for row in _KEYS:
        keys.add_row(*row)
    signs = Text("   ").join(
        Text.assemble(sign(state), f" {text}".replace(" ", "\xa0")) for state, text in _SIGNS.items()
    )
    return QuestionDialog(
        f"Help: {page.title}", Group(Text(page.purpose), Text(), keys, Text(), Text(_SCOPE), signs), ["Close"]
    )
