"""Findings from pasted output. It needs no profile and no device."""

import re
from dataclasses import replace

from rich.console import RenderableType
from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Static, TextArea
from textual.widgets.text_area import Edit, EditResult
from textual.worker import get_current_worker

from roce_tui.diagnose.diagnosis import MAX_BYTES, Diagnosis, examine
from roce_tui.errors import BadInput
from roce_tui.findings.finding import Finding
from roce_tui.i18n import _
from roce_tui.screens.dialogs.basic import plain
from roce_tui.screens.rendering import errors_view, findings_view, sections
from roce_tui.screens.widgets.key_bar import KeyBar
from roce_tui.text.sanitize import printable

_MAX_FINDINGS = 200  # more would take seconds to lay out
_SOURCE = "paste"
_NEXT = _(
    "Paste more output to add it. After a fix, press Ctrl+N and paste afresh. "
    "To have roce-tui make the changes and test them, press Esc and choose New site."
)


class _Editor(TextArea):
    def edit(self, edit: Edit) -> EditResult:
        """Escapes in a paste would otherwise reach the terminal when the text is drawn."""
        edit.text = printable(re.sub(r"\r\n?", "\n", edit.text))
        return super().edit(edit)


class PasteScreen(Screen[None]):
    BINDINGS = [
        Binding("ctrl+s", "diagnose", _("Diagnose"), priority=True, id="paste.diagnose"),
        Binding("ctrl+n", "clear", _("Clear"), priority=True, id="paste.clear"),
        Binding("tab", "app.focus_next", _("Text or findings"), id="paste.next"),
        Binding("escape", "dismiss(None)", _("Back"), priority=True, id="paste.back"),
    ]
    AUTO_FOCUS = "TextArea"
    DEFAULT_CSS = """
    PasteScreen #paste-title { height: 1; padding: 0 1; background: $panel; text-style: bold; }
    PasteScreen TextArea, PasteScreen TextArea:focus { height: 1fr; padding: 0 1; border: none; }
    PasteScreen #result { display: none; height: 1fr; padding: 0 1; border-top: solid $panel-lighten-2; }
    PasteScreen #result:focus { border-top: solid $primary; }
    PasteScreen.-diagnosed #result { display: block; }
    PasteScreen.-diagnosed TextArea { height: 3; }
    """

    def compose(self) -> ComposeResult:
        yield Static(_("Diagnose pasted output"), id="paste-title")
        hint = _("Paste a log or a forum post: mlnx_qos, ethtool, show_gids, perftest…\nThen press Ctrl+S.")
        yield _Editor(placeholder=hint, soft_wrap=False, show_line_numbers=True, highlight_cursor_line=False)
        with VerticalScroll(id="result"):
            yield Static()
        yield KeyBar()

    def on_text_area_changed(self) -> None:
        """Findings for other text would mislead."""
        self.workers.cancel_node(self)
        self.remove_class("-diagnosed")

    def on_paste(self, event: events.Paste) -> None:
        """While the findings have the focus, a paste is what they asked for."""
        editor = self.query_one(TextArea)
        if not editor.has_focus:
            editor.focus().move_cursor(editor.document.end)
            editor.insert(f"\n{event.text}")

    def action_clear(self) -> None:
        self.query_one(TextArea).focus().clear()

    def action_diagnose(self) -> None:
        self._show(plain(_("Reading…"), "dim"))
        self._examine(self.query_one(TextArea).text)

    @work(thread=True, exclusive=True)
    def _examine(self, text: str) -> None:
        try:
            if len(text) > MAX_BYTES:
                raise BadInput(
                    _("the text is over {number} MB; paste only the part that matters", number=MAX_BYTES // 10**6)
                )
            view = _view(examine([(_SOURCE, text)]))
        except BadInput as error:
            view = sections(errors_view([error]))
        if not get_current_worker().is_cancelled:
            self.app.call_from_thread(self._show, view)

    def _show(self, view: RenderableType) -> None:
        self.add_class("-diagnosed")
        result = self.query_one("#result", VerticalScroll)
        result.query_one(Static).update(view)
        result.scroll_home(animate=False)
        result.focus()


def _view(diagnosis: Diagnosis) -> RenderableType:
    findings = list(findings_view([_by_line(found) for found in diagnosis.findings[:_MAX_FINDINGS]]))
    if diagnosis.findings[_MAX_FINDINGS:]:
        findings.append(
            plain(
                _(
                    "These are the first {max_findings}; `roce-tui diagnose` prints them all.",
                    max_findings=_MAX_FINDINGS,
                )
            )
        )
    notes = [plain(note.replace(f"  {_SOURCE} ", "  ", 1)) for note in diagnosis.notes]
    return sections(
        [plain(diagnosis.headline, "bold")], *([each] for each in findings), notes, [plain(_NEXT, "italic")]
    )


def _by_line(found: Finding) -> Finding:
    """There is one text, so its name says nothing."""
    evidence = tuple(re.sub(rf"\b{_SOURCE}:(?=\d)", "line ", line) for line in found.evidence)
    return replace(found, device=None if found.device == _SOURCE else found.device, evidence=evidence)
