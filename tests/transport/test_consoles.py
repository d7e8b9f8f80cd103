import os
import socket
import threading
import tty
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import pytest

from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.model.command import show
from roce_tui.simulator.model import HangUp
from roce_tui.simulator.terminal import Terminal
from roce_tui.switches.inspur import DIALECT
from roce_tui.transport import cli_login, cli_session
from tests.transport.support import Person, altered, eventually


@pytest.fixture
def console(lab, stack):
    """Makes the simulated switch's console, and notes all that is typed at it."""
    lab.manners["sw1"].console_login = ("ops", "hunter2")
    state = SimpleNamespace(typed=b"", logouts=0)

    def serve(read, write):
        def noted(size):
            data = read(size)
            state.typed += data
            return data

        with suppress(OSError, HangUp):
            while True:
                Terminal(lab.fabric, lab.fabric.switches["sw1"], lab.manners["sw1"], noted, write).serve()
                state.logouts += 1

    def serial():
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        thread = threading.Thread(target=serve, args=(partial(os.read, ours), partial(os.write, ours)), daemon=True)
        thread.start()
        stack.callback(os.close, ours)
        stack.callback(thread.join, 10)
        stack.callback(os.close, theirs)
        return os.ttyname(theirs)

    def telnet():
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))

        def accept():
            with suppress(OSError), listener.accept()[0] as line:
                line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                line.sendall(b"\xff")  # WILL ECHO, cut in two by the wait for a key
                line.recv(1, socket.MSG_PEEK)
                line.sendall(b"\xfb\x01")

                def read(size):
                    while data := line.recv(size):
                        state.agreed = getattr(state, "agreed", False) or b"\xff\xfd\x01" in data
                        if keys := data.replace(b"\xff\xfd\x01", b"").replace(b"\r\0", b"\r"):
                            return keys
                    return b""

                serve(read, line.sendall)

        threading.Thread(target=accept, daemon=True).start()
        return f"telnet://127.0.0.1:{listener.getsockname()[1]}"

    def ssh():
        lab.servers["sw1"].serve = lambda channel, _: serve(channel.recv, channel.sendall)
        return f"ssh://port7@127.0.0.1:{lab.servers['sw1'].port}"

    state.profile = lambda kind: altered(
        lab.profile, {"address": None, "console": {"serial": serial, "telnet": telnet, "ssh": ssh}[kind]()}
    )
    return state


@pytest.mark.parametrize("kind", ["serial", "telnet", "ssh"])
def test_log_in_configure_and_log_out(lab, console, open_sessions, kind):
    lab.manners["sw1"].enable_password = "hunter3"
    person = Person("hunter2", "hunter3")
    sessions = open_sessions(console.profile(kind), person)
    session = sessions.switch("sw1")
    assert session.on_console
    assert all(reply.ok for reply in session.write(DIALECT.block("vlan 7")))
    assert "vlan 7" in session.read([show("show running-config")])[0].output
    session.type("configure terminal")
    sessions.close()
    eventually(lambda: console.logouts == 1)
    assert "hunter" not in str(person.saw)
    assert kind != "telnet" or console.agreed


def test_a_wrong_password_is_typed_once(console, open_sessions):
    sessions = open_sessions(console.profile("serial"), Person("tpyo", "hunter2"))
    for cause in ("refused the switch password of ops", "the switch password of ops was not tried again"):
        with pytest.raises(LoginRefused, match=f"sw1: {cause}"):
            sessions.switch("sw1")
    assert console.typed.count(b"tpyo") == 1
    sessions.try_again()
    assert sessions.switch("sw1").prompt == "switch#"


def test_what_someone_left_half_typed_is_not_run(lab, console, open_sessions):
    lab.manners["sw1"].console_login = None
    lab.manners["sw1"].questions["vlan 7"] = "Sure? [y/n] "
    profile = console.profile("serial")
    line = os.open(profile.switches[0].console, os.O_RDWR | os.O_NOCTTY)
    os.write(line, b"configure terminal\rvlan 7\ry")
    os.close(line)
    eventually(lambda: console.typed.endswith(b"y"))
    (reply,) = open_sessions(profile).switch("sw1").read([show("show running-config")])
    assert reply.ok
    assert "vlan 7" not in reply.output


def test_a_serial_line_has_one_user(console, open_sessions):
    profile = console.profile("serial")
    open_sessions(profile, Person("hunter2")).switch("sw1")
    with pytest.raises(Unreachable, match=r"sw1: the console .* is in use"):
        open_sessions(profile).switch("sw1")


def test_a_missing_and_a_dead_line(lab, open_sessions, tmp_path, stack, monkeypatch):
    with pytest.raises(Unreachable, match=r"sw1: cannot open the console.*check the cable"):
        open_sessions(altered(lab.profile, {"console": f"{tmp_path}/ttyUSB0"})).switch("sw1")
    monkeypatch.setattr(cli_session, "LOGIN_SECONDS", 0.1)
    monkeypatch.setattr(cli_login, "WAKE_SECONDS", 0.1)
    ends = os.openpty()
    for end in ends:
        stack.callback(os.close, end)
    with pytest.raises(Unreachable, match=r"sw1: no prompt.*baud rate"):
        open_sessions(altered(lab.profile, {"console": os.ttyname(ends[1])})).switch("sw1")
