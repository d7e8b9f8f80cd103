"""What is sent to a device, and what comes back. Every word is quoted here and nowhere else."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from roce_tui.text.redaction import without_secrets
from roce_tui.text.sanitize import is_one_line, last_line


class Pattern(str):
    """A path whose `*` the host's shell expands."""

    def __new__(cls, text: str) -> "Pattern":
        if not re.fullmatch(r"/[A-Za-z0-9_/.:*-]+", text):
            raise ValueError(f"not a plain path pattern: {text!r}")
        return super().__new__(cls, text)


@dataclass(frozen=True, slots=True)
class Secret:
    """Names a password. The session looks it up when it sends the command."""

    account: str
    env: str | None


@dataclass(frozen=True, slots=True)
class Command:
    argv: tuple[str, ...]
    stdin: str = ""
    timeout: float = 60
    accepts: tuple[int, ...] = (0,)
    refusal: str = ""  # what a status outside `accepts` means, where the command itself does not say
    secret: Secret | None = None  # takes the place of stdin
    false_alarm: str = ""  # an error that it can give when it has worked, so that only reading back can tell
    error_summary: str = ""  # what it ends its errors with, after the line that gives the cause
    _words: str = field(default_factory=str, init=False, compare=False, repr=False)  # kept, since quoting is slow

    @property
    def words(self) -> str:
        if not self._words:
            quoted = (word if isinstance(word, Pattern) else shlex.quote(word) for word in self.argv)
            object.__setattr__(self, "_words", " ".join(quoted))
        return self._words

    def __str__(self) -> str:
        """As an operator would retype it."""
        if self.secret:
            return f'printf %s "${self.secret.env or "PASSWORD"}" | {self.words}'
        if not self.stdin:
            return self.words
        if re.fullmatch(r"(?!-)[^\n\\]*\n", self.stdin):  # all that every shell's echo prints as it is
            return f"echo {shlex.quote(self.stdin[:-1])} | {self.words}"
        return f"printf %s {shlex.quote(self.stdin)} | {self.words}"


def command(*argv: object, timeout: float = 60) -> Command:
    return _shared(timeout, *(word if isinstance(word, str) else str(word) for word in argv))


@lru_cache(maxsize=4096, typed=True)
def _shared(timeout: float, *argv: str) -> Command:
    """The hosts of a cluster are sent much the same."""
    return Command(argv, timeout=timeout)


@dataclass(frozen=True, slots=True)
class Upload(Command):
    """Copies the file `argv[0]` from this machine to `argv[1]` on the host."""

    def __str__(self) -> str:
        return f"# upload {shlex.quote(self.argv[0])} to {shlex.quote(self.argv[1])}"


@dataclass(frozen=True, slots=True)
class Restart(Command):
    """Resets a card or the host. It goes last in its batch, once, and may take the connection with it."""

    reboots: bool = False
    reloads: bool = False  # the driver, and so every card


@dataclass(frozen=True, slots=True)
class CliLine(Command):
    """One line for a switch's CLI."""

    configures: bool = True
    enters: bool = False  # opens a block, so the prompt must change
    exits: bool = False  # closes one
    pipe: str = ""  # a filter for its output, such as `json`
    agrees: str = ""  # a pattern for the one question that is answered yes

    def __post_init__(self) -> None:
        if not is_one_line(str(self)) or re.search(r"[?;|`]|&&|\$\(", " ".join((*self.argv, self.pipe))):
            raise ValueError(f"not a single switch command: {self.argv!r}")

    def __str__(self) -> str:
        return " ".join((*self.argv, "|", self.pipe) if self.pipe else self.argv)


@dataclass(frozen=True, slots=True)
class Instruction(Command):
    """For a person to carry out."""

    @property
    def words(self) -> str:
        return self.argv[0]


def shown(planned: Command) -> str:
    return f"[ ] {planned}" if isinstance(planned, Instruction) else f"$ {planned}"


def show(text: str, pipe: str = "") -> CliLine:
    return CliLine((text,), configures=False, pipe=pipe)


@lru_cache(maxsize=4096)
def config_line(line: str, enters: bool = False, exits: bool = False) -> CliLine:
    return CliLine((line,), enters=enters, exits=exits)


class Complaint(str):
    """A tool's own words for why it failed, after its command."""


@dataclass(frozen=True, slots=True)
class Reply:
    command: Command
    status: int
    output: str
    errors: str = ""
    help: str = ""  # what a switch offers in place of a line that it rejected
    question: str = ""  # what a switch asked, and was told no

    @property
    def ok(self) -> bool:
        return self.status in self.command.accepts or (bool(self.errors) and self.errors == self.command.false_alarm)

    @property
    def said(self) -> str:
        errors = self.errors.removesuffix(self.command.error_summary)
        line = without_secrets(last_line(errors) or last_line(self.output))
        return (self.command.refusal or line or f"exit {self.status}")[:300]

    @property
    def complaint(self) -> Complaint:
        sent = self.command.words if self.command.stdin else str(self.command)
        return Complaint(f"`{without_secrets(sent) if isinstance(self.command, CliLine) else sent}`: {self.said}")


# Looks up a command's reply. Readers are run again once the commands that they asked for have been sent.
RunCommand = Callable[[Command], Reply]
Replies = dict[Command, Reply]
