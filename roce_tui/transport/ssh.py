"""SSH connections, directly or through jump hosts, which are shared."""

import logging
import resource
import shlex
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import paramiko

from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.transport import host_keys
from roce_tui.transport.authentication import Authenticator
from roce_tui.transport.credentials import Credentials, Wanted
from roce_tui.transport.targets import Target

CONNECT_SECONDS = 15
UNACKNOWLEDGED_SECONDS = 120
OPEN_FILES = 8192
RESTING_SECONDS = 5
READ_AHEAD_BYTES = 32768
SIMULATOR_VERSION = "roce-tui_simulator"
NETWORK_ERRORS = (OSError, EOFError, paramiko.SSHException)

# Without a handler, paramiko's own tracebacks would be printed over the screen.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


def allow_many_connections() -> None:
    """Each device holds a socket, and macOS starts a program with room for 256."""
    now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= now < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most if 0 <= most < OPEN_FILES else OPEN_FILES, most))


class _ReadAhead(socket.socket):
    """paramiko reads each packet in two pieces, and each system call hands the interpreter to another thread."""

    _ahead = memoryview(b"")

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        ahead = self._ahead or memoryview(super().recv(READ_AHEAD_BYTES, flags))
        self._ahead = ahead[size:] or memoryview(b"")  # an empty slice would still hold all of it
        return bytes(ahead[:size])


class _Transport(paramiko.Transport):
    def rest(self) -> None:
        """paramiko's reader wakes ten times a second to see whether it was closed, which hundreds cannot afford."""
        if isinstance(self.sock, paramiko.Channel):
            self.sock.settimeout(RESTING_SECONDS)
        elif isinstance(self.sock, socket.socket):
            # Python's own timeout would poll before each read and write. paramiko takes the kernel's EAGAIN for one.
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                self.sock.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", RESTING_SECONDS, 0))
            self.sock.settimeout(None)

    def close(self) -> None:
        if isinstance(self.sock, socket.socket):
            with suppress(OSError):
                self.sock.shutdown(socket.SHUT_RDWR)  # wakes the reader, which keeps the connection open meanwhile
        super().close()


class Connector:
    def __init__(self, credentials: Credentials) -> None:
        self.credentials = credentials
        self._authenticator = Authenticator(credentials)
        self._jumps: dict[Target, paramiko.Transport] = {}
        self._failed_jumps: dict[Target, tuple[float, Unreachable]] = {}
        self._jumping = threading.RLock()

    def connect(self, target: Target, password: Wanted) -> paramiko.Transport:
        device = password.device
        route = self.route(device, target)
        transport = _Transport(_ReadAhead(fileno=route.detach()) if isinstance(route, socket.socket) else route)
        try:
            self._negotiate(transport, target)
            host_keys.verify(device, target, transport.get_remote_server_key(), self.credentials.operator)
            self._authenticator.log_in(transport, target, password)
        except paramiko.ssh_exception.IncompatiblePeer as error:
            transport.close()
            advice = "for an old switch, set `legacy_ssh: true` under its login"
            raise LoginRefused(device, f"{target} offers only outdated SSH algorithms ({error}); {advice}") from None
        except NETWORK_ERRORS as error:
            transport.close()
            cause = str(error) or "it hung up"
            raise Unreachable(device, f"no SSH login at {target} ({cause}); check the port, then try again") from None
        except BaseException:
            transport.close()
            raise
        transport.set_keepalive(15)
        transport.rest()
        return transport

    def forget_refusals(self) -> None:
        self.credentials.forget_refusals()
        self._authenticator.forget_skipped_keys()

    def close(self) -> None:
        """Drops the jump connections; the next login makes new ones."""
        for transport in reversed(list(self._jumps.values())):
            transport.close()

    @staticmethod
    def _negotiate(transport: paramiko.Transport, target: Target) -> None:
        # Ask for a kind of key that is on record, or a second key of the same host would look like a changed one.
        known = {key.kind for key in host_keys.known_keys(target)}
        options = transport.get_security_options()
        options.key_types = sorted(
            options.key_types, key=lambda kind: ("ssh-rsa" if kind.startswith("rsa-") else kind) not in known
        )
        options.ciphers = sorted(options.ciphers, key=lambda name: "gcm" not in name)  # others are checked in Python
        transport.banner_timeout = CONNECT_SECONDS
        transport.start_client(timeout=2 * CONNECT_SECONDS)
        if not transport.initial_kex_done:  # paramiko returns quietly when the time is up
            raise TimeoutError("no answer in time")

    def route(self, device: str, target: Target) -> Any:
        """A socket, or what stands for one, to the target's SSH port."""
        try:
            if target.through:
                return self._jump(device, target.through).open_channel(
                    "direct-tcpip", (target.host, target.port), ("127.0.0.1", 0), timeout=CONNECT_SECONDS
                )
            if target.proxy_command:
                line = target.proxy_command
                for token, value in (("%h", target.host), ("%p", str(target.port)), ("%r", target.user)):
                    line = line.replace(token, shlex.quote(value))
                return paramiko.ProxyCommand(line)
            connection = socket.create_connection((target.host, target.port), CONNECT_SECONDS)
        except NETWORK_ERRORS as error:
            route = f" from the jump host {target.through}" if target.through else ""
            raise Unreachable(device, f"cannot reach {target}{route}: {_advice(error)}") from None
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each command waits 40 ms
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # paramiko itself retries a blocked write without end
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNACKNOWLEDGED_SECONDS * 1000)
        return connection

    def _jump(self, device: str, jump: Target) -> paramiko.Transport:
        asked = time.monotonic()
        with self._jumping:
            # Devices that queued behind a failed attempt share its result, or each would add its own wait.
            when, failure = self._failed_jumps.get(jump, (asked, None))
            if failure and when > asked:
                raise type(failure)(device, failure.message)
            if jump not in self._jumps or not self._jumps[jump].is_active():
                password = Wanted(device, f"password of {jump.user} on the jump host {jump.host}", jump.password_env)
                try:
                    self._jumps[jump] = self.connect(jump, password)
                except Unreachable as error:
                    failure = type(error)(device, f"at its jump host: {error.message}")
                    self._failed_jumps[jump] = time.monotonic(), failure
                    raise failure from None
            return self._jumps[jump]


class _TimedEvent(threading.Event):
    def wait(self, timeout: float | None = None) -> bool:
        if not super().wait(timeout or CONNECT_SECONDS):
            raise TimeoutError(f"no answer in {CONNECT_SECONDS} s")
        return True


@contextmanager
def session_on(transport: paramiko.Transport) -> Iterator[paramiko.Channel]:
    """A new channel, with a time limit on the requests made in the block, for which paramiko has none."""
    # sshd answers only once PAM has set the session up, and pam_systemd alone may wait 25 s.
    channel = transport.open_session(timeout=4 * CONNECT_SECONDS)
    channel.settimeout(60)
    channel.event = _TimedEvent()  # on which a request waits for its answer
    try:
        yield channel
    except TimeoutError:
        with suppress(*NETWORK_ERRORS):
            channel.close()
        raise


def _advice(error: BaseException) -> str:
    if isinstance(error, socket.gaierror):
        return "the name is unknown; check its spelling, or use the IP address"
    if isinstance(error, ConnectionRefusedError):
        return "connection refused; check the port, and that SSH is enabled"
    if isinstance(error, TimeoutError):
        return f"no answer in {CONNECT_SECONDS} s; check the address, the cable and the power"
    return f"{error}; check the address and the route to it"
