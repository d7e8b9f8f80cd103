"""A root shell on a host, and the framing that gives each command its own output and status."""

import re
import secrets
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol

from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.model.command import Command, Reply
from roce_tui.text.sanitize import last_line, printable
from roce_tui.transport.credentials import Credentials, Wanted
from roce_tui.transport.ssh import NETWORK_ERRORS

HEARTBEAT_LIMIT = 15
LOGIN_SECONDS = 30
MAX_REPLY_BYTES = 32_000_000

# What follows the mark on a marked line.
_LOGIN = re.compile(rb"login (.*)\n")
_SUDO = re.compile(rb"(ready\n|password )")
_READY = re.compile(rb"(ready)\n")
_STATUS = re.compile(rb"status (\d+)\n")
_END = re.compile(rb"(end)\n")

# sudo finishes before anything else is sent, so a password can never be read as a command, or the reverse.
# It is one line because the login shell may be csh.
_START = (
    'echo; echo "$1 login $(ulimit -l) $SSH_CONNECTION"; root="echo; echo $1 ready; exec sh -s"; '
    '[ "$(id -u)" = 0 ] && exec sh -c "$root"; exec sudo -k -S -p "$1 password " sh -c "$root"'
)
_START_AS_USER = 'echo; echo "$1 login $(ulimit -l) $SSH_CONNECTION"; echo; echo $1 ready; exec sh -s'

# `stream` ends its command, and that command's children, when the client closes the channel or falls silent.
# `receive` reads to the end even when it cannot write, so that the client gets to hear why.
_FUNCTIONS = r"""
PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin LC_ALL=C; export PATH LC_ALL; umask 022; cd /
run() {
    input=$1; shift
    if [ -n "$input" ]; then errors=$(printf %s "$input" | "$@" 2>&1 >&3 3>&-)
    else errors=$("$@" </dev/null 2>&1 >&3 3>&-); fi 3>&1
    status=$?
    printf '\n%s status %s\n%s\n%s end\n' "$mark" "$status" "$errors" "$mark"
}
must() {
    [ -z "$failed" ] || return 0
    accepted=$1 false_alarm=$2; shift 2; run "$@"
    [ -z "$errors" ] || [ "$errors" != "$false_alarm" ] || return 0
    case ,$accepted, in *,$status,*) ;; *) failed=1 ;; esac
}
stream() {
    silence=$1; shift; exec 4<&0
    setsid "$@" </dev/null 2>&1 4<&- & job=$!
    {
        while timeout "$silence" sh -c 'read -r _' <&4; do :; done
        kill -TERM -$job || kill -TERM $job; sleep 2; kill -KILL -$job
    } >/dev/null 2>&1 & watcher=$!
    wait $job 2>/dev/null; status=$?; kill -KILL $watcher -$job 2>/dev/null
    printf '\n%s status %s\n' "$mark" "$status"; exit
}
receive() {
    echo "$mark ready"; cat >"$1"; status=$?; cat >/dev/null
    printf '\n%s status %s\n' "$mark" "$status"; exit
}
# end of functions
"""


class Pipe(Protocol):
    """What a socket and a paramiko channel have in common."""

    def sendall(self, data: bytes, /) -> None: ...
    def recv(self, size: int, /) -> bytes: ...
    def settimeout(self, seconds: float, /) -> None: ...
    def shutdown(self, how: int, /) -> None: ...
    def close(self) -> None: ...


class Silent(Unreachable):
    pass


@dataclass(frozen=True)
class LoginFacts:
    """Seen before sudo, so they describe the user's own session."""

    locked_memory: str
    client_address: str | None
    server_address: str | None


class RootShell:
    def __init__(
        self, start: Callable[[str], Pipe], credentials: Credentials, password: Wanted, as_root: bool = True
    ) -> None:
        self.device = password.device
        self._mark = f"@@{secrets.token_hex(8)}"
        self.before_waiting: Callable[[], None] = lambda: None
        self._buffer = bytearray()
        self._pipe = start(shlex.join(["sh", "-c", _START if as_root else _START_AS_USER, "roce-tui", self._mark]))
        try:
            words = self._greeting().split() or ["unknown"]
            self.login = LoginFacts(words[0], *((words[1], words[3]) if len(words) == 5 else (None, None)))
            if self._sudo_asks():
                credentials.offer(replace(password, use=" for sudo"), self._sudo_takes)
            self.send(f"mark={self._mark}{_FUNCTIONS}".encode())
        except BaseException:
            self.close()
            raise

    def send_batch(self, writes: Sequence[Command], reads: Sequence[Command]) -> None:
        """The writes stop at their first failure. The reads follow in any case."""

        def line(command: Command, *verb: str) -> str:
            return f"{shlex.join([*verb, command.stdin])} {command.words}\n"

        lines = [line(write, "must", ",".join(map(str, write.accepts)), write.false_alarm) for write in writes]
        lines += [line(read, "run") for read in reads]
        # The braces make the shell read all of it first, so that a batch cut short in transit runs nothing.
        self.send(("{ failed=\n" + "".join(lines) + "}\n").encode())

    def start_stream(self, command: Command) -> None:
        self.send(f"stream {HEARTBEAT_LIMIT} {command.words}\n".encode())

    def next_line(self, seconds: float) -> str | int | None:
        """A streamed command's next line, its exit status, or None if it has said nothing in this time."""
        try:
            while b"\n" not in self._buffer:
                self._fill(seconds)
        except Silent:
            return None
        line, _, self._buffer = self._buffer.partition(b"\n")
        text = _decoded(line)
        return int(text.split()[-1]) if text.startswith(f"{self._mark} status") else text

    def receive_file(self, path: str, chunks: Iterator[bytes], on_output: Callable[[str], None] | None = None) -> int:
        self.send(f"receive {shlex.quote(path)}\n".encode())
        self._read_through(_READY, 30)
        for chunk in chunks:
            self.send(chunk)
        self.end_input()
        return int(self._read_through(_STATUS, 120, on_output)[1])

    def send(self, data: bytes) -> None:
        try:
            self._pipe.settimeout(60)
            self._pipe.sendall(data)
        except NETWORK_ERRORS:
            raise self._lost() from None

    def end_input(self) -> None:
        try:
            self._pipe.shutdown(1)
        except NETWORK_ERRORS:
            raise self._lost() from None

    def close(self) -> None:
        with suppress(*NETWORK_ERRORS):
            self._pipe.shutdown(2)  # closing alone does nothing while another thread reads
        with suppress(*NETWORK_ERRORS):
            self._pipe.close()

    def reply_to(self, command: Command, on_output: Callable[[str], None]) -> Reply:
        try:
            output, status = self._read_through(_STATUS, command.timeout, on_output)
        except Silent:
            advice = "look at the host's console and `dmesg`, then try again"
            raise Silent(self.device, f"no answer to `{command.words}` in {command.timeout:.0f} s; {advice}") from None
        errors, _ = self._read_through(_END, 30, on_output)
        return Reply(command, int(status), output.removesuffix("\n"), errors.strip())

    def _greeting(self) -> str:
        try:
            return self._read_through(_LOGIN, LOGIN_SECONDS)[1]
        except Unreachable:
            said = last_line(_decoded(self._buffer))[:200] or "nothing"
            advice = "check that it is a Linux host and that the account has a shell"
            raise Unreachable(self.device, f"the login gave no shell (it said: {said}); {advice}") from None

    def _sudo_asks(self) -> bool:
        try:
            return self._read_through(_SUDO, 60)[1] == "password "
        except Silent:
            raise
        except Unreachable:
            if not (said := last_line(_decoded(self._buffer))):  # sudo always says why, so this was the network
                raise
            raise LoginRefused(self.device, f"cannot become root ({said}); use root or a user with sudo") from None

    def _sudo_takes(self, password: str) -> bool:
        self.send(password.encode(errors="surrogateescape") + b"\n")
        return not self._sudo_asks()

    def _read_through(
        self, ending: re.Pattern[bytes], seconds: float, on_output: Callable[[str], None] | None = None
    ) -> tuple[str, str]:
        """The text before the next marked line, and the pattern's group. Whole lines go to `on_output` as they come."""
        deadline, parts = time.monotonic() + seconds, []
        shown = 0
        while True:
            start, match = self._find_marked(ending, shown)
            complete = start if match else self._buffer.rfind(b"\n") + 1
            if complete > shown:
                parts.append(text := _decoded(self._buffer[shown:complete]))
                if on_output and (fresh := text.strip("\n")):
                    on_output(fresh)
            shown = complete
            if match:
                group = _decoded(match[1])
                del self._buffer[: match.end()]
                return "".join(parts), group
            self._fill(deadline - time.monotonic())

    def _find_marked(self, ending: re.Pattern[bytes], start: int) -> tuple[int, re.Match[bytes] | None]:
        """The mark is not part of the pattern, since compiling one for each shell costs more than using it."""
        mark = f"{self._mark} ".encode()
        while (start := self._buffer.find(mark, start)) >= 0:
            if match := ending.match(self._buffer, start + len(mark)):
                return start, match
            start += 1
        return start, None

    def _fill(self, seconds: float) -> None:
        self.before_waiting()
        if len(self._buffer) > MAX_REPLY_BYTES:
            raise Unreachable(self.device, "a command's output has no end; look at the transcript")
        try:
            if seconds <= 0:
                raise TimeoutError
            self._pipe.settimeout(seconds)
            data = self._pipe.recv(65536)
        except TimeoutError:
            raise Silent(self.device, "the host stopped answering; look at its console, then try again") from None
        except NETWORK_ERRORS:
            raise self._lost() from None
        if not data:
            raise self._lost()
        self._buffer += data

    def _lost(self) -> Unreachable:
        return Unreachable(self.device, "the connection was lost; check that the host is up, then try again")


def _decoded(data: bytes | bytearray) -> str:
    return printable(data.decode(errors="replace"))
