"""What a switch's terminal shows: its lines as a person would see them, and what it is waiting for."""

import re
import time
from collections.abc import Collection, Sequence
from typing import Any

import pexpect

from roce_tui.model.dialect import Dialect
from roce_tui.text.sanitize import printable

# Text that looks like a prompt may be the start of a longer line, so it counts only if it stays for this long.
SETTLE_SECONDS = 0.1
DOUBT_SECONDS = 3.0  # likewise, for text that only may be a prompt or a question
MAX_REPLY_BYTES = 32_000_000

PAGER = re.compile(r"(?i)[ <(]*-+ ?\(?more.{0,60}?--.{0,40}")
PASSWORD = re.compile(r"(?i).*password(?: for .*)?:")
USER = re.compile(r"(?i)(?:\S+ )?(?<!last )(?:login|user ?name):")
_MOVES = re.compile(r"(\r|\x08|\x1b\[\d{0,4}[DJK])")


class Screen:
    def __init__(self, spawn: Any, dialect: Dialect, slow: bool) -> None:
        self.lines: list[str] = []  # finished since the echo of what was last typed, without log lines
        self.logged = False  # a log line came among them
        self._spawn = spawn
        self._log_line, self._log_sign = dialect.log_line, dialect.log_sign
        self._slow = slow
        self._unfinished = b""
        self._log_is_last = False
        self._awaited_echo: str | None = None
        self._echoed = ""
        self._typed = ""
        self._size = 0

    @property
    def cursor_line(self) -> str:
        return displayed(self._unfinished[-4096:])

    def type(self, keys: str, echo: str = "") -> None:
        """Starts a new reply, which begins after the line that ends in `echo`."""
        self.drain()
        for _ in range(1000):  # a log line that is under way has to end, or the echo would pass for part of it
            if not self._has_log(self.cursor_line):
                break
            if not self._read(SETTLE_SECONDS):
                self._take(b"\n")
        self.lines, self.logged, self._log_is_last, self._size = [], False, False, 0
        # A CLI scrolls or redraws a long command, so only its end is sure to be intact.
        self._typed, self._awaited_echo, self._echoed = echo, echo.replace(" ", "")[-3:], ""
        self.press(keys)

    def press(self, keys: str) -> None:
        self._spawn.send(keys.encode(errors="surrogateescape"))

    def answer(self, keys: str) -> None:
        """Answers a pager or a question, whose text is not part of the reply."""
        self._unfinished = b""
        self.press(keys)

    def drain(self) -> None:
        """Takes in what came unasked."""
        for _ in range(100):
            if not self._read(0.001 if self._slow else 0):  # at 0, a telnet socket raises another error
                return

    def wait(
        self,
        patterns: Sequence[re.Pattern[str]],
        seconds: float,
        at_once: Collection[re.Pattern[str]] = (),
        doubtful: Sequence[re.Pattern[str]] = (),
    ) -> re.Match[str]:
        """Reads until the switch rests at one of the patterns. Raises pexpect's TIMEOUT or EOF."""
        deadline = time.monotonic() + seconds
        settled: float | None = None
        earlier = None
        while True:
            match = self._resting_at([*patterns, *doubtful])
            if not match:
                settled = None
            elif match.re in at_once and not self.logged and not self._slow:
                return match
            elif settled is None or earlier != (match.re, match[0]):
                settled = time.monotonic() + (DOUBT_SECONDS if match.re in doubtful else SETTLE_SECONDS)
            earlier = match and (match.re, match[0])
            now = time.monotonic()
            if self._size > MAX_REPLY_BYTES or (not match and now > deadline):
                raise pexpect.TIMEOUT("no prompt")
            heard = self._read(max((settled or deadline) - now, 0.001))
            if match and settled and time.monotonic() >= settled and (not heard or now > deadline):
                return match
            if now > deadline + 2 * DOUBT_SECONDS:  # it never comes to rest
                raise pexpect.TIMEOUT("no prompt")

    def _resting_at(self, patterns: Sequence[re.Pattern[str]]) -> re.Match[str] | None:
        if self._awaited_echo is not None:
            return None
        line = self.cursor_line
        if self._has_log(line):
            self.logged = True
        if self._log_line.match(line) or (not line and self._log_is_last):
            line = next(filter(None, reversed(self.lines)), "")  # not every CLI draws its prompt again after a log
        for pattern in patterns:
            if match := pattern.match(line[:400]):
                rest = line[match.end() :].strip()
                if not rest or self._log_line.match(rest):
                    return match
        return None

    def _has_log(self, line: str) -> bool:
        return self._log_sign in line and bool(self._log_line.search(line))

    def _read(self, seconds: float) -> bool:
        try:
            data = self._spawn.read_nonblocking(65536, seconds)
        except pexpect.TIMEOUT:
            return False
        self._size += len(data)
        self._take(data)
        return True

    def _take(self, data: bytes) -> None:
        *finished, self._unfinished = (self._unfinished + data).split(b"\n")
        for raw in finished:
            line = displayed(raw)
            has_log = self._has_log(line)
            self.logged = self.logged or has_log
            self._log_is_last = has_log or (self._log_is_last and not line)
            if has_log and self._log_line.match(line):
                continue
            if self._awaited_echo is None:
                self.lines.append(line)
                continue
            self._echoed = (self._echoed + printable(raw.decode(errors="replace")).replace(" ", ""))[-8:]
            if self._echoed.endswith(self._awaited_echo) or (has_log and self._typed in line):
                self._awaited_echo = None


def displayed(raw: bytes) -> str:
    """One line after its carriage returns, backspaces and erasures, with which a pager wipes its own text."""
    decoded = raw.decode(errors="replace").rstrip("\r")
    if decoded.isprintable():
        return decoded.rstrip()
    line, column = "", 0
    for piece in _MOVES.split(decoded):
        if not _MOVES.fullmatch(piece):
            text = printable(piece)
            line = line[:column].ljust(column) + text + line[column + len(text) :]
            column += len(text)
        elif piece == "\r":
            column = 0
        elif piece[-1] in "JK":
            line = "" if piece[2] == "2" else line[:column]
        else:
            column = max(column - int(piece[2:-1] or 1), 0)
    return line.rstrip()
