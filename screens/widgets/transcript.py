"""Every command and reply, for all devices or one. Only the lines in view are drawn."""

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from roce_tui.i18n import _
from roce_tui.screens.widgets.recent_lines import RecentLines, TranscriptLine
from roce_tui.text.hostlist import in_natural_order
from roce_tui.text.sanitize import printable

_LONGEST = 2000
_STYLES = {"sent": ("$ ", "bold"), "received": ("  ", "dim"), "note": ("! ", "dark_orange3")}


class Transcript(ScrollView, can_focus=True):
    def __init__(self, recent: RecentLines) -> None:
        super().__init__()
        self.device: str | None = None
        self._recent = recent
        self._lines: list[TranscriptLine] = []
        self._seen = 0

    @property
    def enlarged(self) -> bool:
        return self.screen.has_class("-transcript")

    def catch_up(self) -> None:
        """It holds still while earlier lines are being read."""
        if self._seen != self._recent.added and (not self.enlarged or self.is_vertical_scroll_end):
            self._load()

    def show_device(self, device: str | None) -> None:
        if device != self.device:
            self.device = device
            self.redraw()

    def show_next_device(self) -> None:
        devices = [None, *sorted(self._recent.devices, key=in_natural_order)]
        self.show_device(devices[(devices.index(self.device) + 1) % len(devices)] if self.device in devices else None)

    def redraw(self) -> None:
        keys = _("d: next device  t: back") if self.enlarged else _("t: enlarge")
        self.border_title = Text(
            printable(_("Transcript: {device} ─ {keys}", device=self.device or _("all devices"), keys=keys))
        )
        self._load()

    def on_resize(self) -> None:
        self.redraw()

    def _load(self) -> None:
        self._seen = self._recent.added
        self._lines = self._recent.last(None if self.enlarged else self.size.height, self.device)
        if self.enlarged:
            widest = max((len(device) + len(text) + 3 for device, _, text in self._lines), default=0)
            self.virtual_size = Size(min(widest, _LONGEST), len(self._lines))
            self.scroll_end(animate=False, x_axis=False)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        left, top = self.scroll_offset if self.enlarged else (0, 0)
        if top + y >= len(self._lines):
            return Strip.blank(self.size.width, self.rich_style)
        device, way, text = self._lines[top + y]
        mark, style = _STYLES[way]
        segments = [
            Segment(printable(f"{device} "), Style.parse("cyan")),
            Segment(mark + printable(text[:_LONGEST]).expandtabs(), Style.parse(style)),
        ]
        return Strip(segments).apply_style(self.rich_style).crop_extend(left, left + self.size.width, self.rich_style)
