"""Driving the wizard by its keys, and reading what is on its screen."""

import asyncio
import time
from contextlib import asynccontextmanager, contextmanager

from textual.events import Key
from textual.keys import _character_to_key
from textual.pilot import Pilot

from roce_tui.screens.dialogs.basic import Checklist, PasswordDialog, QuestionDialog
from roce_tui.screens.steps_screen import StepsScreen
from tests import virtual_time

STEP_SECONDS = 0.5  # of simulated time, between two looks at the screen


class ExactPilot(Pilot):
    """Waits until the app has nothing left to do. Textual's own guesses that from the CPU's use, which load upsets."""

    async def press(self, *keys):
        """Simulated time then stands still, until the driver's `until` or `settle` moves it on."""
        if clock := virtual_time.in_use():
            clock.hold()
        for key in keys:
            event = Key(_character_to_key(key), key) if len(key) == 1 else Key(key, " " if key == "space" else None)
            event.set_sender(self.app)
            self.app._driver.send_message(event)
            await self.pause()

    async def pause(self):
        self.app.call_next(self.app.worker._deliver)
        await self._run_what_is_ready()
        if self.app._exit or not self.app.screen_stack:
            return
        if isinstance(self.app.screen, StepsScreen) and self.app.screen.is_mounted:
            self.app.screen._tick()
            await self._run_what_is_ready()
        while self.app.screen_stack and self._awaits_a_frame(self.app.screen):
            self.app.screen._on_timer_update()
            await asyncio.sleep(0)
            await self._run_what_is_ready()

    async def _run_what_is_ready(self):
        loop = asyncio.get_running_loop()
        while loop._ready:
            await asyncio.sleep(0)

    def _awaits_a_frame(self, screen):
        stale = screen._layout_required or screen._scroll_required or screen._repaint_required
        return not self.app._exit and not self.app._exception and (stale or screen._dirty_widgets or screen._callbacks)


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, ExactPilot(pilot.app)

    @property
    def page(self):
        return self.app.steps.page

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def words(self):
        """The dialog, or else the screen, as one line, so that a phrase is found wherever it wraps."""
        area = next(iter(self.app.screen.query(".dialog")), self.app.screen).content_region
        strips = self.app.screen._compositor.render_strips()[area.y : area.bottom]
        return " ".join(" ".join(strip.crop(area.x, area.right).text for strip in strips).replace("│", " ").split())

    async def until(self, condition, seconds=300):
        """Simulated time passes in steps, and stops at the first that meets the condition."""
        if not (clock := virtual_time.in_use()):
            return await self._poll(condition, seconds)
        clock.hold()
        deadline = time.monotonic() + seconds
        while True:
            await self._poll(lambda: clock.everyone_waits or condition(), deadline - time.monotonic())
            await self.pilot.pause()
            if condition():
                return None
            clock.hold(after=STEP_SECONDS)

    async def _poll(self, condition, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if condition():
                return
            await asyncio.sleep(0.02)
        raise AssertionError(f"gave up waiting at:\n{self.text}")

    async def settle(self):
        """Until the engine is idle or asks something."""

        def waits_for_a_key():
            return not self.app.worker.busy or isinstance(self.app.screen, QuestionDialog | PasswordDialog | Checklist)

        if clock := virtual_time.in_use():
            clock.release()
        await self.pilot.pause()
        while not self.app._exit and not waits_for_a_key():
            with self._spinner_stopped():
                await self._poll(waits_for_a_key, 600)
            await self.pilot.pause()

    @contextmanager
    def _spinner_stopped(self):
        """It draws by real time, so the busier the machine, the more work it would add."""
        steps = [screen for screen in self.app.screen_stack if isinstance(screen, StepsScreen)]
        timers = [timer for screen in steps for timer in screen._timers if timer._callback == screen._tick]
        for timer in timers:
            timer.pause()
        yield
        for timer in timers:
            timer.resume()

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            if not self.app._exit:
                await self.settle()

    async def type(self, text):
        self.app.focused.insert_text_at_cursor(text)
        await self.pilot.pause()

    async def fill(self, **values):
        """Replaces the text of a form's fields, whose keys have `_` for `.`, and submits it."""
        for entry in self.app.screen.query("Input"):
            entry.value = str(values.pop(entry.name.replace(".", "_"), entry.value))
        assert not values, f"no such fields: {values}"
        await self.press("ctrl+s")

    async def choose(self, text):
        """Presses Enter on the row of the Site step that shows this text."""
        rows = self.page.query_one("OptionList")
        for index, option in enumerate(rows.options):
            with self.app.console.capture() as shown:
                self.app.console.print(option.prompt, width=200)
            if text in shown.get():
                rows.highlighted = index
                return await self.press("enter")
        raise AssertionError(f"no row shows {text}:\n{self.text}")

    async def enter_until(self, key):
        for _ in range(40):
            if self.page.key == key:
                return
            await self.press("enter")
        raise AssertionError(f"Enter never led to {key}:\n{self.text}")

    async def open(self, key):
        """Without reading the steps before it, which takes a while on a large site."""
        self.app.steps.show(next(page for page in self.app.steps.pages if page.key == key))
        await self.settle()

    async def skip_to(self, key):
        await self.enter_until("driver") if self.page.key == "site" else None
        while self.page.key != key:
            await self.press("s")


@asynccontextmanager
async def driving(app, size=(80, 24)):
    app.animation_level = "none"
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(app, pilot)
        await driver.until(lambda: len(app.screen_stack) > 1)
        await driver.settle()
        yield driver
