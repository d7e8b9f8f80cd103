"""The operator of a headless command: flags first, then the terminal if there is one."""

import getpass
import re
import sys
import threading
import time
from collections.abc import Collection, Sequence
from itertools import takewhile

from roce_tui.errors import ConsentMissing
from roce_tui.i18n import _
from roce_tui.runs.transcript import MARKS
from roce_tui.text.sanitize import printable
from roce_tui.text.summarize import fold_lines, fold_lists, wording
from roce_tui.transport.operator import Direction, Operator
from roce_tui.transport.questions import Question

_REPEATS = 16  # of one wording, before it is held to one line in each pause
_PAUSE_SECONDS = 10


def say(text: str) -> None:
    print(f"{printable(text)}\n", end="", file=sys.stderr, flush=True)  # in one piece, since threads print at once


class TerminalOperator(Operator):
    def __init__(self, yes: bool, allowed: Collection[str], verbose: bool) -> None:
        self.yes = yes
        self._allowed = allowed
        self._verbose = verbose
        self._last_progress = ("", 0.0)
        self._said: dict[tuple[str, ...], tuple[int, float]] = {}  # by wording: how often, and when last
        self._saying = threading.Lock()

    @property
    def present(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty()

    def ask(self, question: str) -> str:
        print(printable(question), end=" ", file=sys.stderr, flush=True)
        try:
            return sys.stdin.readline().strip().lower()
        except (OSError, UnicodeError):  # the terminal has gone, or sent half a character
            return ""

    def approve(self, question: str) -> None:
        if self.yes:
            return
        if not self.present:
            raise ConsentMissing(_("there is no terminal to ask on, so nothing was done; add --yes"))
        if not self.confirm(question):
            raise ConsentMissing(_("declined, so nothing was done"))

    def secret(self, prompt: str) -> str | None:
        try:
            return getpass.getpass(f"{printable(prompt)}: ") if self.present else None
        except (EOFError, OSError, UnicodeError):
            return None

    def confirm(self, question: str) -> bool:
        return self.present and self.ask(f"{question} [y/N]") in ("y", "yes")

    def answer(self, device: str, question: Question) -> str | None:
        asked = f"After `{question.line}`, {device} asks:\n{question.text}\nAnswer yes?"
        return "yes" if question.is_yes_or_no and not self.yes and self.confirm(asked) else None

    def consent(self, kind: str, reasons: Sequence[str]) -> bool:
        # A firewall rule that expires is an ordinary, reversible change.
        if kind in self._allowed or (self.yes and kind == "firewall"):
            return True
        return not self.yes and self.confirm("\n".join([*fold_lines(reasons), f"Allow this ({kind})?"]))

    def checklist(self, device: str, tasks: Sequence[str]) -> Sequence[str]:
        if self.yes or not self.present:
            return super().checklist(device, tasks)
        return list(takewhile(lambda task: self.confirm(f"{device}: {task}. Done?"), tasks))

    def transcript(self, device: str, direction: Direction, text: str) -> None:
        if self._verbose or (direction == "note" and self._is_news(text)):
            say("\n".join(f"{device} {MARKS[direction]} {line}" for line in text.splitlines()))

    def progress(self, text: str, done: float = 0, total: float | None = None) -> None:
        """A line that differs only in its numbers is repeated every ten seconds."""
        text = fold_lists(text)
        shape, (last_shape, then) = re.sub(r"\b\d+\b", "", text), self._last_progress
        if (shape != last_shape or time.monotonic() - then > _PAUSE_SECONDS) and self._is_news(text):
            self._last_progress = shape, time.monotonic()
            say(text)

    def batch(self, title: str) -> None:
        say(title)

    def _is_news(self, text: str) -> bool:
        """Hundreds of devices say the same, each with its own name."""
        key = wording(re.sub(r"\[[-,0-9]+\]", "0", text))
        with self._saying:
            count, then = self._said.get(key, (0, 0.0))
            if count >= _REPEATS and time.monotonic() - then <= _PAUSE_SECONDS:
                return False
            self._said[key] = count + 1, time.monotonic()
            return True
