import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from roce_tui import clock
from roce_tui.cli.operator import say
from roce_tui.i18n import _


@contextmanager
def stopping_on_signals(stopping: clock.Event) -> Iterator[None]:
    """The first Ctrl-C lets a batch finish and be journalled. The second ends the process.

    A terminal that closes counts as the first, however often it is signalled, unless `nohup` has said to go on.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(number: int, _frame: object) -> None:
        stopping.set()
        signal.signal(number, signal.SIG_DFL)
        say(_("Stopping once each device has finished what it began. Press Ctrl-C again to stop at once."))

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        earlier[signal.SIGHUP] = signal.signal(signal.SIGHUP, lambda _number, _frame: stopping.set())
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
