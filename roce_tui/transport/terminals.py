"""The ways to a switch's terminal, each under pexpect: SSH, the system's ssh, a terminal server, a serial line."""

import fcntl
import os
import re
import socket
import sys
import termios
import tty
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import paramiko
import pexpect
from pexpect.fdpexpect import fdspawn
from pexpect.socket_pexpect import SocketSpawn

from roce_tui.errors import Unreachable
from roce_tui.i18n import _
from roce_tui.profile.schema import Login, Switch
from roce_tui.profile.validate import CONSOLE
from roce_tui.transport.credentials import Wanted
from roce_tui.transport.openssh import spawn_ssh
from roce_tui.transport.ssh import CONNECT_SECONDS, NETWORK_ERRORS, SIMULATOR_VERSION, Connector, session_on
from roce_tui.transport.targets import Target, resolve

# select() fails on the descriptors past 1023 that a large site brings, and macOS cannot poll() a terminal.
_USE_POLL = sys.platform != "darwin"


@dataclass
class Terminal:
    spawn: Any
    close: Callable[[], None]
    password: Wanted
    user: str | None
    target: Target | None = None
    host_key: str | None = None
    is_console: bool = False
    simulated: bool = False


def open_terminal(switch: Switch, login: Login, connector: Connector) -> Terminal:
    def password_of(user: str | None) -> Wanted:
        return Wanted(switch.name, f"switch password of {user or 'the console'}", login.password_env)

    if switch.console:
        spawn, close = _console(switch, switch.console, login, connector)
        return Terminal(spawn, close, password_of(login.user), login.user, is_console=True)
    assert switch.address
    target = resolve(switch.name, switch.address, login)
    if login.legacy_ssh:
        spawn = spawn_ssh(switch.name, switch.address, target, connector, use_poll=_USE_POLL)
        return Terminal(spawn, lambda: spawn.close(force=True), password_of(target.user), target.user, target)
    return _ssh(target, password_of(target.user), connector)


def _ssh(target: Target, password: Wanted, connector: Connector) -> Terminal:
    transport = connector.connect(target, password)
    try:
        with session_on(transport) as channel:
            channel.get_pty("vt100", width=511, height=1000)
            channel.invoke_shell()
    except NETWORK_ERRORS as error:
        transport.close()
        raise Unreachable(
            password.device, _("gave no terminal ({error}); check the account's rights", error=error)
        ) from None
    return Terminal(
        _ChannelSpawn(channel),
        transport.close,
        password,
        target.user,
        target,
        host_key=transport.get_remote_server_key().fingerprint,
        simulated=SIMULATOR_VERSION in transport.remote_version,
    )


def _console(switch: Switch, console: str, login: Login, connector: Connector) -> tuple[Any, Callable[[], None]]:
    url = CONSOLE.fullmatch(console)
    assert url
    if url["ssh"]:
        stated = {"user": url["user"] or login.user, "port": int(url["ssh_port"] or 0) or None}
        server = resolve(switch.name, url["ssh"], login.model_copy(update=stated))
        password = Wanted(switch.name, f"password of {server.user} on {server.host}", login.password_env)
        terminal = _ssh(server, password, connector)
        return terminal.spawn, terminal.close
    try:
        if url["telnet"]:
            connection = socket.create_connection((url["telnet"], int(url["telnet_port"])), CONNECT_SECONDS)
            return _Telnet(connection), connection.close
        line = _serial_line(console, switch.baud)
    except BlockingIOError:
        raise Unreachable(
            switch.name, _("the console {console} is in use; close the program that has it", console=console)
        ) from None
    except (OSError, OverflowError, AttributeError, termios.error) as error:
        advice = _("check the cable, the port, the baud rate and your right to use it")
        raise Unreachable(
            switch.name,
            _("cannot open the console {console} ({error}); {advice}", console=console, error=error, advice=advice),
        ) from None
    return fdspawn(line, use_poll=_USE_POLL), lambda: os.close(line)


def _serial_line(device: str, baud: int) -> int:
    speed = getattr(termios, f"B{baud}")
    line = os.open(device, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        fcntl.flock(line, fcntl.LOCK_EX | fcntl.LOCK_NB)  # two readers would each get part of every reply
        tty.setraw(line)
        modes = termios.tcgetattr(line)
        modes[tty.CFLAG] |= termios.CLOCAL | termios.CREAD
        modes[tty.CFLAG] &= ~termios.CRTSCTS  # a console cable has no such wires, so a write would wait for ever
        modes[tty.ISPEED] = modes[tty.OSPEED] = speed
        termios.tcsetattr(line, termios.TCSANOW, modes)
    except (OSError, termios.error):
        os.close(line)
        raise
    os.set_blocking(line, True)
    return line


class _ChannelSpawn:
    """pexpect's own asks a channel for a descriptor, and paramiko then signals each packet through a pipe."""

    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel
        self._send_timeout = channel.gettimeout()

    def send(self, data: bytes) -> None:
        self._channel.settimeout(self._send_timeout)
        self._channel.sendall(data)

    def read_nonblocking(self, size: int, timeout: float) -> bytes:
        self._channel.settimeout(timeout)
        try:
            data = self._channel.recv(size)
        except TimeoutError:
            raise pexpect.TIMEOUT("no output") from None
        if not data:
            raise pexpect.EOF("the channel is closed")
        return data


class _Telnet(SocketSpawn):  # type: ignore[type-arg]
    """Lets the server echo, and declines every other telnet option."""

    _NEGOTIATION = re.compile(rb"\xff(?:([\xfb-\xfe])(.)|\xfa.*?\xff\xf0|[^\xfa-\xfe])", re.DOTALL)
    _CUT_SHORT = re.compile(rb"\xff(?:[\xfb-\xfe]|\xfa(?:(?!\xff\xf0).){0,200})?\Z", re.DOTALL)
    _held = b""

    def send(self, s: str | bytes) -> int:
        data = s.encode() if isinstance(s, str) else s
        return super().send(data.replace(b"\r", b"\r\0"))  # a server may hold a bare CR until the next byte

    def read_nonblocking(self, size: int = 1, timeout: float | None = -1) -> bytes:
        data: bytes = self._held + super().read_nonblocking(size, timeout)
        cut = self._CUT_SHORT.search(data)
        data, self._held = (data[: cut.start()], cut[0]) if cut else (data, b"")
        for verb, option in self._NEGOTIATION.findall(data):
            if verb == b"\xfb":  # WILL: DO for echo and suppress-go-ahead, else DONT
                self.socket.sendall(b"\xff" + (b"\xfd" if option in b"\x01\x03" else b"\xfe") + option)
            elif verb == b"\xfd":  # DO: WONT
                self.socket.sendall(b"\xff\xfc" + option)
        return self._NEGOTIATION.sub(b"", data)
