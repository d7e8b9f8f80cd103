"""The last line of a screen, which names its keys. Textual's Footer builds a widget for each key at every change."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.screen import Screen
from textual.widget import Widget


class KeyBar(Widget):
    ALLOW_SELECT = False
    COMPONENT_CLASSES = {"key-bar--key"}
    DEFAULT_CSS = """
    KeyBar {
        dock: bottom;
        height: 1;
        color: $footer-description-foreground;
        background: $footer-background;
        text-wrap: nowrap;
        text-overflow: clip;
    }
    KeyBar > .key-bar--key { color: $footer-key-foreground; text-style: bold; }
    """

    _shown: tuple[tuple[Binding, bool], ...] = ()  # with whether each is enabled

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._bindings_changed)
        self._bindings_changed(self.screen)

    def _bindings_changed(self, screen: Screen[object]) -> None:
        by_action: dict[str, tuple[Binding, bool]] = {}
        for _, binding, enabled, _ in screen.active_bindings.values():
            if binding.show:
                by_action.setdefault(binding.action, (binding, enabled))
        if (shown := tuple(by_action.values())) != self._shown:
            self._shown = shown
            self.refresh()

    def render(self) -> Text:
        key_style, line = self.get_component_rich_style("key-bar--key"), Text()
        for binding, enabled in self._shown:
            entry = Text.assemble((self.app.get_key_display(binding), key_style), f" {binding.description}")
            entry.stylize(Style(dim=not enabled, meta={"key": binding.key}))
            line += entry + " "
        return line

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)
