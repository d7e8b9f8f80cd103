from contextlib import closing

from roce_tui import clock
from roce_tui.engine import sessions
from roce_tui.transport.operator import Operator
from tests.engine.support import site


def test_the_device_that_holds_the_others_up_is_named():
    named = clock.Event()

    class Listening(Operator):
        def progress(self, text, done=0, total=None):
            if text == "Waiting for node3":
                named.set()

    with closing(sessions.Sessions(site(4), Listening())) as devices:
        results = devices.each([f"node{n}" for n in range(1, 5)], lambda name: name != "node3" or named.wait(60))
    assert results["node3"]
