"""What the wizard and the watch pane share: the stylesheet, the engine's thread, and a clean end."""

import gc
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from importlib.resources import files
from typing import Any

from textual.app import App
from textual.binding import Binding

from roce_tui.i18n import _
from roce_tui.screens.dialogs.basic import plain
from roce_tui.screens.robustness import close_only_from_the_top, has_no_room_for
from roce_tui.screens.worker import Worker
from roce_tui.storage import debug_log

TIDYING_SECONDS = 600  # for the work in hand to stop and clean up, when nobody is there to quit at once


class EngineApp(App[int]):
    """An app whose devices are driven by one worker thread."""

    CSS = (files("roce_tui.assets") / "wizard.tcss").read_text(encoding="utf-8")
    BINDINGS = [Binding("ctrl+c", "quit", show=False, id="app.quit")]
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker(self)
        self.farewell = ""  # printed once the terminal is back
        self._unattended = False

    def push_screen(self, screen: Any, *arguments: Any, **options: Any) -> Any:
        close_only_from_the_top(screen)
        return super().push_screen(screen, *arguments, **options)

    async def run_action(self, action: Any, default_namespace: Any = None, namespaces: Any = None) -> bool:
        return has_no_room_for(action, default_namespace) or await super().run_action(
            action, default_namespace, namespaces
        )

    def stop_work(self) -> None:
        """Asks the engine to stop."""

    def release(self) -> None:
        """Closes whatever the app opened."""

    def on_unmount(self) -> None:
        self.worker.close()
        if self._unattended:  # the sessions are still needed to take a test's shaper away
            self.stop_work()
            self.worker.join(TIDYING_SECONDS)
        self.release()

    def run_to_end(self) -> int:
        # Walking a large site's objects stalls the screen, so the collector does it after a job, not between keys.
        gc.set_threshold(2000, 10, 500)
        self.worker.after_work = gc.collect
        for number in (signal.SIGHUP, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._end_on_signal)
        code = self.run()
        if self.farewell:
            print(self.farewell, flush=True)
        code = self.return_code or code or 0
        if not self.worker.join(2):
            # Python would wait for a device that does not answer. The journal is on disk, and hosts end perftest.
            sys.stdout.flush()
            os._exit(code)
        return code

    def _end_on_signal(self, _number: int, _frame: object) -> None:
        """In a thread, since the screen may hang for good once its terminal has gone."""

        def end() -> None:
            self.worker.close()
            self.stop_work()
            self.worker.join(TIDYING_SECONDS)
            with suppress(RuntimeError):  # the screen has ended already
                if self._loop:
                    self._loop.call_soon_threadsafe(self.exit, 1)
            time.sleep(3)
            os._exit(1)

        if not self._unattended:
            self._unattended = True
            threading.Thread(target=end, daemon=True).start()

    def _fatal_error(self) -> None:
        """Textual's own prints every frame's variables, which could include a password."""
        self._unattended = True
        told = debug_log.note_fault(self._exception or RuntimeError(), "showing the wizard")
        self._exit_renderables.append(plain(_("{told}. `roce-tui runs` lists what it has changed.", told=told)))
        self._close_messages_no_wait()
