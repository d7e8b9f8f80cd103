"""The person at the keyboard, as the engine sees them. This base class is nobody: it answers no."""

from collections.abc import Sequence
from typing import Literal

from roce_tui.transport.questions import Question

Direction = Literal["sent", "received", "note"]


class Operator:
    def secret(self, prompt: str) -> str | None:
        return None

    def confirm(self, question: str) -> bool:
        return False

    def answer(self, device: str, question: Question) -> str | None:
        """To what a switch asks unexpectedly. None declines."""
        return None

    def consent(self, kind: str, reasons: Sequence[str]) -> bool:
        """Whether something beyond an ordinary, reversible change may be done."""
        return False

    def checklist(self, device: str, tasks: Sequence[str]) -> Sequence[str]:
        """Those that have been done by hand. Where there is no list to tick, the consent `unverified` says so."""
        return tasks if self.consent("unverified", [f"{device}, by hand: {task}" for task in tasks]) else ()

    def transcript(self, device: str, direction: Direction, text: str) -> None:
        """Told every command and reply, from any thread."""

    def transcribe_all(self, device: str, entries: Sequence[tuple[Direction, str]]) -> None:
        """As `transcript`, for replies that arrived together and their commands."""
        for direction, text in entries:
            self.transcript(device, direction, text)

    def progress(self, text: str, done: float = 0, total: float | None = None) -> None:
        """Told what long work is under way, from any thread."""

    def batch(self, title: str) -> None:
        """Told which hosts a roll-out has come to. The progress that follows is theirs."""
