"""`roce-tui watch`: the live pane alone."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from roce_tui.engine.engine import Engine
from roce_tui.errors import RoceError, Stopped
from roce_tui.i18n import _
from roce_tui.profile.schema import Profile
from roce_tui.screens import rendering
from roce_tui.screens.base import EngineApp
from roce_tui.screens.dialogs.basic import plain
from roce_tui.screens.widgets.key_bar import KeyBar
from roce_tui.screens.widgets.live_pane import LivePane
from roce_tui.traffic.live import Frame
from roce_tui.traffic.watch import watch


class Watch(EngineApp):
    BINDINGS = [Binding("q,escape", "quit", _("Quit"), key_display="q", id="watch.quit")]

    def __init__(self, profile: Profile, limit: list[str] | None, seconds: int | None) -> None:
        super().__init__()
        self._engine = Engine(profile, self.worker, "watch", limit)
        self._seconds = seconds
        self._failure: RoceError | None = None

    def compose(self) -> ComposeResult:
        yield Static(plain(f"roce-tui  {self._engine.profile.name}  {_('connecting…')}"), id="top")
        yield Static(id="faults")
        yield LivePane(classes="alone")
        yield KeyBar()

    def on_mount(self) -> None:
        def end(error: RoceError | None) -> None:
            self._failure = None if isinstance(error, Stopped) else error
            self.exit(0)

        def work() -> None:
            watch(self._engine, lambda frame: self.worker.on_screen(self._show, frame), self._seconds)

        self.worker.submit(work, end, end)

    def _show(self, frame: Frame) -> None:
        sessions = self._engine.sessions
        kind = _("SIMULATED") if sessions.simulated else ""
        self.query_one("#top", Static).update(plain(f"roce-tui  {sessions.profile.name}  {kind}"))
        self.query_one("#faults", Static).update(rendering.sections(rendering.errors_view(sessions.errors.values())))
        self.query_one("#faults").display = bool(sessions.errors)
        self.query_one(LivePane).show(frame)

    def stop_work(self) -> None:
        self._engine.sessions.stopping.set()

    def release(self) -> None:
        self.stop_work()
        self._engine.close()

    def run_to_end(self) -> int:
        """Raises what went wrong, as the headless commands do."""
        code = super().run_to_end()
        if failure := self._failure or next(iter(self._engine.sessions.errors.values()), None):
            raise failure
        return code
