"""The installed program in a real terminal."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time

import pytest

from roce_tui.runs.history import History
from tests.engine.support import behave, on, state

pytestmark = [pytest.mark.real_time, pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")]


class Tmux:
    """A server of its own, with one window of 80x24."""

    def __init__(self, socket):
        self.socket = socket

    def __call__(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *words]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout

    def start(self, *arguments):
        program = shlex.join([sys.executable, "-m", "roce_tui", *map(str, arguments)])
        self("respawn-pane", "-k", "sh", "-c", f'{program}; echo "exit $?"; read _')

    def press(self, key, until):
        self("send-keys", key)
        return self.wait_for(until)

    def wait_for(self, pattern):
        deadline = time.monotonic() + 240
        while not re.search(pattern, text := self("capture-pane", "-p"), re.DOTALL):
            assert time.monotonic() < deadline, f"gave up waiting for {pattern} at:\n{text}"
            time.sleep(0.2)
        print(text)  # so that a failure shows the way there
        return text


@pytest.fixture
def terminal():
    with tempfile.TemporaryDirectory() as folder:  # tmp_path is too long for a socket
        tmux = Tmux(f"{folder}/tmux")
        tmux("new-session", "-d", "-x", "80", "-y", "24", "cat")
        yield tmux
        tmux("kill-server")


def test_quit_in_the_middle_then_resume_undo_a_step_and_undo_everything(lab, terminal):
    before, ports = state(lab), [host.ports[0] for host in lab.fabric.hosts.values()]
    reached, go_on = threading.Event(), threading.Event()
    on(lab.fabric.hosts["node2"], "tee /sys/class/infiniband", lambda: reached.set() or go_on.wait(240))
    terminal.start(lab.path)
    terminal.wait_for("Enter  Next step")
    terminal.press("Enter", "Driver check  Nothing to change.*Enter  Next")
    terminal.press("Enter", "Link mode  Nothing to change.*Enter  Next")
    terminal.press("Enter", "IP  4 changes to make.*Enter  Apply")
    terminal.press("Enter", "IP  4 changes made.*Enter  Next")
    terminal.press("Enter", "v2 mode  4 changes to make.*Enter  Apply")
    try:
        terminal("send-keys", "Enter")
        assert reached.wait(240)
        terminal.press("q", "q again quits at once")
        terminal.press("q", r"did not finish.*roce-tui rollback \d.*exit 1")
    finally:
        behave(lab.fabric.hosts["node2"])
        go_on.set()

    terminal.start(lab.path)
    terminal.wait_for("node2: .*perhaps sent.*Decide later")
    terminal.press("Enter", "✓ IP .*▸→ NIC QoS .*Enter  Apply 8 changes")
    assert History().unfinished() is None, "what was sent got through, and has now been read back"
    terminal.press("b", "v2 mode  Nothing to change.*Enter  Next")

    terminal.press("u", r"Undo 4 changes\?.*Yes")
    terminal.press("y", "Enter  Apply 4 changes")
    assert [(port.state.forced_class, len(port.netdev.addresses)) for port in ports] == [(None, 1)] * 2
    terminal.press("U", r"Undo 4 changes\?.*Yes")
    terminal.press("y", "· IP .*Enter  Apply 4 changes")
    assert "rollback" not in terminal.press("q", "exit 0")
    assert state(lab) == before
