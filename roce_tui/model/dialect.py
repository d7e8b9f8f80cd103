"""How one platform's CLI is spoken. The session code knows no vendor's words but these."""

import re
from dataclasses import dataclass

from roce_tui.model.command import Command, config_line
from roce_tui.model.prompts import PromptStyle

_WORDS = r"[^|;&<>`$\x00-\x1f]*"


@dataclass(frozen=True)
class Dialect:
    """A CLI's prompts, modes and messages."""

    prompt: PromptStyle
    configure: str  # enters configuration mode
    end: str  # leaves it, from inside any block
    exit: str  # leaves one block
    log_out: tuple[str, ...]  # tried in turn, on a console
    show: str  # the word that begins a read
    version: str  # the read whose output tells the platform
    rejection: re.Pattern[str]  # in the reply to a line that was refused
    log_line: re.Pattern[str]  # the start of a message that comes unasked; without flags
    reads: str  # a pattern for the first words of a line that changes nothing
    pipes: str  # a pattern for what may follow `|` in such a line; other pipes can write a file on the switch
    comment: str  # begins a line that the switch ignores
    log_sign: str = ""  # text that is in every log line, and far quicker to search for
    enable: str = ""  # gives the right to configure, where a login may start without it
    setup: tuple[str, ...] = ()  # typed after each login, to turn paging off and the like

    def block(self, context: str | None, *lines: str | Command) -> list[Command]:
        """The lines inside the block that `context` opens, or with None at the top of configuration mode."""
        inner = [config_line(line) if isinstance(line, str) else line for line in lines]
        return [config_line(context, enters=True), *inner, config_line(self.exit, exits=True)] if context else inner

    def only_reads(self, line: str) -> bool:
        pattern = rf"(?:{self.reads}) {_WORDS}(?:\| *(?:{self.pipes})(?: {_WORDS})?)*|"
        return bool(re.fullmatch(pattern, line.strip()))
