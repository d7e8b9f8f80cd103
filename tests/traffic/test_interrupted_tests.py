"""A test that is cut short while it has slowed a switch port."""

import errno
import io
import signal
import sys
import threading
from contextlib import contextmanager

import pytest

from roce_tui.cli import streams
from roce_tui.cli.main import main
from roce_tui.engine.sessions import Sessions
from roce_tui.errors import Stopped
from roce_tui.simulator.lab import standard_site
from roce_tui.traffic.run import shaper
from roce_tui.transport.operator import Operator
from tests.engine.support import state

ALL = ("--yes", "--allow", "all")


class Killed(BaseException):
    pass


class Pipe(io.StringIO):
    """Its reader dies, or stops reading, when it is told to."""

    def __init__(self):
        super().__init__()
        self.on_write = lambda: None

    def write(self, text):
        self.on_write()
        return super().write(text)


def broken():
    raise BrokenPipeError(errno.EPIPE, "Broken pipe")


def while_shaped(monkeypatch, event, afterwards=lambda: None):
    shaped = shaper.shaped

    @contextmanager
    def watched(*arguments):
        try:
            with shaped(*arguments) as took:
                assert took
                event()
                yield took
        finally:
            afterwards()

    monkeypatch.setattr(shaper, "shaped", watched)


def killed_while_shaped(roce, *words):
    def die(*_):
        raise Killed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        while_shaped(patch, lambda: patch.setattr(Sessions, "unstoppable", die))
        roce(*words, *ALL)


def states(roce):
    return [run["state"] for run in roce("runs").data["runs"]]


@pytest.mark.parametrize("ending", ["ctrl-c under tee", "ctrl-c under a pager", "closed terminal"])
def test_the_shaper_is_removed_whatever_has_become_of_the_terminal(commissioned, roce, monkeypatch, ending):
    lab = commissioned(standard_site(2, "eos"))
    start, pipe, reading = state(lab), Pipe(), threading.Event()
    signals = [signal.SIGHUP] * 2 if ending == "closed terminal" else [signal.SIGINT]

    def end():
        pipe.on_write = reading.wait if "pager" in ending else broken
        for number in signals:
            assert callable(signal.getsignal(number))
            signal.raise_signal(number)

    with pytest.MonkeyPatch.context() as patch:
        while_shaped(patch, end, afterwards=reading.set)
        patch.setattr(streams, "STALL_SECONDS", 0.01)
        patch.setattr(sys, "stderr", pipe)
        assert main(["test", str(lab.path), "-v", *ALL]) == 1
    assert (state(lab), states(roce)) == (start, ["interrupted"])
    assert (roce("resume", "--yes").code, states(roce)) == (0, ["done"])


def test_a_stop_does_not_cut_the_tidying_short():
    sessions = Sessions(standard_site(2), Operator())
    with sessions.unstoppable():
        sessions.stopping.set()
        sessions.pause(1)
    with pytest.raises(Stopped):
        sessions.pause(1)


@pytest.mark.parametrize(
    ("platform", "way_out"), [("eos", "rollback"), *((name, "resume") for name in ("eos", "nxos", "cumulus", "sonic"))]
)
def test_a_killed_test_is_unfinished_until_its_shaper_is_gone(commissioned, roce, platform, way_out):
    lab = commissioned(standard_site(2, platform))
    start = state(lab)
    killed_while_shaped(roce, "test", lab.path)
    assert (lab.fabric.switches["sw1"].shaped(2, 3), states(roce)) == (25, ["interrupted"])
    assert "roce-tui resume" in roce("plan", lab.path, "--steps", "switch-qos").stderr
    assert (roce(way_out, "--yes").code, state(lab)) == (0, start)
    assert states(roce) != ["interrupted"] and roce("resume", "--yes").code == 2


@pytest.mark.parametrize("way_out", ["resume", "apply"])
def test_a_replay_that_was_killed_in_its_test_keeps_its_changes(make_lab, roce, way_out):
    lab = make_lab(standard_site(2, "nxos"))
    start = state(lab)
    killed_while_shaped(roce, "replay", lab.path)
    assert roce(*([way_out] if way_out == "resume" else [way_out, lab.path]), *ALL).code == 0
    assert (roce("check", lab.path).code, states(roce)) == (0, ["done"])
    assert (roce("rollback", *ALL).code, state(lab)) == (0, start)
