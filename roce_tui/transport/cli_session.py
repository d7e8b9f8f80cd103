"""A switch's command line: type a line, and read up to the next prompt."""

import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from itertools import filterfalse

import pexpect

from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.i18n import _
from roce_tui.model.command import CliLine, Command, Reply, show
from roce_tui.model.dialect import Dialect
from roce_tui.model.prompts import lasting_name
from roce_tui.profile.schema import Login, Switch
from roce_tui.text.redaction import without_secrets
from roce_tui.text.sanitize import last_line, printable
from roce_tui.transport import questions
from roce_tui.transport.cli_login import SwitchLogin, UnknownPrompt
from roce_tui.transport.credentials import Wanted
from roce_tui.transport.host_keys import recorded_key
from roce_tui.transport.operator import Operator
from roce_tui.transport.questions import Question
from roce_tui.transport.ssh import NETWORK_ERRORS, Connector
from roce_tui.transport.terminals import open_terminal
from roce_tui.transport.vt100 import PAGER, USER, Screen

LOGIN_SECONDS = 30
HELP_SECONDS = 30
MAX_QUESTIONS = 10  # after one line
MAX_PAGES = 20_000
_shown = lru_cache(maxsize=1024)(without_secrets)  # the ports of a switch are sent much the same
_GONE = (pexpect.EOF, ValueError, *NETWORK_ERRORS)  # pexpect raises ValueError on a closed file


class SwitchSession:
    """One login to a switch's CLI. It is given several dialects only while the platform is being detected."""

    def __init__(
        self, switch: Switch, login: Login, dialects: Sequence[Dialect], connector: Connector, operator: Operator
    ) -> None:
        self.dialect = dialects[0]
        self.name = switch.name
        self.prompt = ""
        self.mode = ""
        self._open = True
        self._spec = switch
        self._credentials = connector.credentials
        self._operator = operator
        self._busy = threading.RLock()
        self._pending: Question | None = None  # what the switch is asking of the engineer who typed a line
        self._declined: Question | None = None  # after the last line
        self._terminal = open_terminal(switch, login, connector)
        self.target = self._terminal.target
        self.simulated = self._terminal.simulated
        self.on_console = self._terminal.is_console
        self._screen = Screen(self._terminal.spawn, self.dialect, slow=self.on_console)
        with self._talking("the login"):
            enable = Wanted(self.name, "enable password", login.enable_password_env)
            logging_in = SwitchLogin(
                self._terminal, self._screen, connector.credentials, LOGIN_SECONDS, dialects, switch.prompt
            )
            prompt = logging_in.run(enable, needs_privilege=not switch.is_read_only)
        self.dialect = logging_in.dialect
        self._terminal.spawn.delaybeforesend = None  # only password prompts need it
        name = self._learn_prompt(prompt)
        self.identity = self._terminal.host_key or recorded_key(self.target) or f"prompt {name}"
        self.read([show(switch.corrected(line)) for line in self.dialect.setup])

    def _learn_prompt(self, first: re.Match[str]) -> str:
        """Gives the switch's name, which not every CLI sets apart from the block that a console was left in."""
        style = self.dialect.prompt
        self._own_prompt, self._changed_prompt = first.re, style.changed(first)
        self._note_prompt(first)
        self._leave_configuration()
        if self._spec.prompt:
            return self._spec.prompt
        top = first.re.fullmatch(self.prompt) or first
        self._own_prompt = style.like(top)
        return lasting_name(top)

    @property
    def alive(self) -> bool:
        """False also once the switch has ended an idle session."""
        if self._open and self._busy.acquire(blocking=False):
            try:
                with suppress(Unreachable), self._talking("a pause"):
                    self._screen.drain()
                    if USER.fullmatch(self._screen.cursor_line):
                        raise EOFError
            finally:
                self._busy.release()
        return self._open

    def read(self, commands: Sequence[Command]) -> list[Reply]:
        with self._busy:
            return [self._read_undisturbed(command) for command in commands]

    def write(self, commands: Sequence[Command]) -> Iterator[Reply]:
        """Stops after the first line that is rejected."""
        replies: list[Reply] = []
        with self._busy:
            self._leave_configuration()  # someone may have left it inside a block
            for command in commands:
                if replies and not self.mode and _configures(command) and _configures(replies[-1].command):
                    # Entering it again would put the line outside the session that it was meant for.
                    replies.append(Reply(command, 1, "", "the switch has left configuration mode"))
                    break
                replies.append(self._run(command))
                if not replies[-1].ok:
                    replies[-1] = self._with_help(replies[-1])
                    break
            if self._open:
                self._leave_configuration()
        return iter(replies)

    def _with_help(self, refusal: Reply) -> Reply:
        """What `?` prints after the most words of the line that the switch knows. It depends on the present mode."""
        if refusal.question:
            return refusal
        words = str(refusal.command).split()
        with suppress(Unreachable):  # the refusal matters more
            for count in reversed(range(len(words))):
                typed = "".join(f"{word} " for word in words[:count])
                if (text := self.help(typed)) and not self.dialect.rejection.search(text):
                    return replace(refusal, help=f"{self.prompt} {typed}?\n{text}")
        return refusal

    def type(self, line: str) -> Reply:
        """One line as the engineer typed it. A question from the switch is left for them to answer."""
        words, asks_for_help, _ = _as_keys(line).partition("?")
        if asks_for_help:  # the switch would show its help, and Enter would then run the words before it
            return Reply(Command((f"{words}?",)), 0, self.help(words))
        return self._exchange(Command((words,)), answer_questions=False)

    def help(self, partial: str) -> str:
        """What `?` prints after these words."""
        words = _as_keys(partial).partition("?")[0]
        with self._talking("`?`"):
            self._decline()
            self._operator.transcript(self.name, "sent", without_secrets(f"{self.prompt} {words}?"))
            self._screen.type(f"{words}?")
            text = self._read_to(re.compile(f"{self._own_prompt.pattern}.*"), HELP_SECONDS)
            # The switch has typed the words again. Backspaces clear them where Ctrl-U does not.
            self._screen.type("\x15" + "\x08" * (len(words) + 1) + "\r")
            self._read_to(self._own_prompt, HELP_SECONDS)
        self._operator.transcript(self.name, "received", text)
        return text

    def close(self) -> None:
        if self._open:
            self._open = False
            if self.on_console and self.prompt:  # a console stays logged in when the cable is pulled
                with suppress(pexpect.TIMEOUT, *_GONE):
                    self._log_out()
            with suppress(pexpect.ExceptionPexpect, *_GONE):
                self._terminal.close()

    def _log_out(self) -> None:
        if self._pending:
            self._screen.press(self._pending.keys(None))
        if self.mode:
            self._screen.press(f"{self.dialect.end}\r")
        first, *others = self.dialect.log_out
        self._screen.type(f"{first}\r", echo=first)
        for line in others:
            if self._screen.wait([self._own_prompt, USER], 1).re is USER:
                return
            self._screen.type(f"{line}\r", echo=line)

    def _read_undisturbed(self, command: Command) -> Reply:
        """A log line can cut a line of output in two, so a `show` that met one is repeated."""
        reply = self._run(command)
        for _turn in range(2):
            if self._screen.logged and isinstance(command, CliLine) and not command.configures:
                reply = self._run(command)
        return reply

    def _run(self, command: Command) -> Reply:
        assert isinstance(command, CliLine)
        self._decline()
        if not command.configures:
            self._leave_configuration()
        elif not self.mode:
            entered = self._run_line(CliLine((self._spec.corrected(self.dialect.configure),), enters=True))
            if not entered.ok:
                return entered
        return self._run_line(command)

    def _run_line(self, line: CliLine) -> Reply:
        before = self.mode
        reply = self._exchange(line, answer_questions=True)
        if reply.ok and line.enters and self.mode == before:
            # What follows was meant for the block, and could mean something else outside it.
            return Reply(line, 1, reply.output, last_line(reply.output) or "the prompt did not change")
        return reply

    def _decline(self) -> None:
        if question := self._pending:
            with self._talking("a question"):
                self._screen.type(question.keys(None))
                self._screen.answer("")
                self._read_to(self._own_prompt, HELP_SECONDS)

    def _leave_configuration(self) -> None:
        self._decline()
        if self.mode:
            self._exchange(CliLine((self.dialect.end,)), answer_questions=True)

    def _exchange(self, command: Command, answer_questions: bool) -> Reply:
        line = str(command) if isinstance(command, CliLine) else command.argv[0]
        agrees = command.agrees if isinstance(command, CliLine) else ""
        shown = _shown(line)
        self._operator.transcript(self.name, "sent", f"{self.prompt} {shown}")
        with self._talking(f"`{shown}`"):
            self._screen.type(f"{line}\r", echo="" if self._pending else line)
            output = self._read_to(self._own_prompt, command.timeout, answer_questions, line, agrees)
        if output:
            self._operator.transcript(self.name, "received", without_secrets(output))
        if question := self._declined:
            return Reply(command, 1, output, f"{question.asking} (answered no)", question=question.text)
        rejection = self.dialect.rejection.search(output)
        return Reply(command, 1, output, rejection[0].strip()) if rejection else Reply(command, 0, output)

    def _read_to(
        self, prompt: re.Pattern[str], seconds: float, answer_questions: bool = True, typed: str = "", agrees: str = ""
    ) -> str:
        screen, deadline, asked = self._screen, time.monotonic() + seconds, 0
        self._pending = self._declined = None
        for _turn in range(MAX_PAGES):
            seen = self._rest(prompt, deadline - time.monotonic())
            if seen.re is prompt:
                self._note_prompt(seen)
                return self._output(typed)
            if seen.re is PAGER:
                screen.answer(" ")
                deadline = max(deadline, time.monotonic() + min(seconds, 10))  # a slow line is still making progress
                continue
            if seen.re is self._changed_prompt:
                shown = seen[0].strip()
                what = f"its prompt has changed from `{self.prompt}` to `{shown}`"
                raise UnknownPrompt(self.name, shown, what, self.dialect.prompt)
            if (asked := asked + 1) > MAX_QUESTIONS:
                break
            question = Question.after(typed, screen.lines, seen[0])
            if seen.re is questions.SUDO:
                self._give_password(again=asked > 1 and any(map(questions.SUDO.match, screen.lines)))
                screen.lines.append(seen[0])
            elif answer_questions:
                self._answer(question, agrees)
            else:
                self._pending = question
                screen.lines.append(seen[0])
                return self._output(typed)
            deadline = time.monotonic() + seconds
        raise pexpect.TIMEOUT("no end")

    def _rest(self, prompt: re.Pattern[str], seconds: float) -> re.Match[str]:
        """Text that the switch has stayed at for all this time is taken for a question, whatever its form."""
        stops = [prompt, PAGER, questions.YES_OR_NO, questions.SUDO]
        try:
            return self._screen.wait(
                stops, seconds, at_once=(prompt, PAGER), doubtful=[questions.OPEN, self._changed_prompt]
            )
        except pexpect.TIMEOUT:
            return self._screen.wait([questions.FIELD], 0)

    def _answer(self, question: Question, agrees: str) -> None:
        answer = "yes" if agrees and re.search(agrees, question.text) else None
        if answer is None and question.line and not self._declined:
            answer = self._spec.answer_to(question.text, question.line)
            answer = self._operator.answer(self.name, question) if answer is None else answer
        if answer is None:
            self._declined = self._declined or question
        self._screen.lines.append(f"{question.asking} (answered {'no' if answer is None else answer or 'with Enter'})")
        self._screen.answer(question.keys(answer))

    def _give_password(self, again: bool) -> None:
        """A second wrong one could lock the account."""
        if again:
            raise LoginRefused(self.name, _("sudo did not take the login's password; use an account that may use sudo"))
        self._screen.answer(f"{self._credentials.lend(self._terminal.password)}\r")

    def _output(self, typed: str) -> str:
        def redrawn(line: str) -> bool:
            if not (prompt := self._own_prompt.match(line)):
                return False
            rest = line[prompt.end() :].strip()
            return rest in ("", typed) or bool(self.dialect.log_line.match(rest))

        lines = self._screen.lines
        return "\n".join(filterfalse(redrawn, lines) if self._screen.logged else lines).strip("\n")

    def _note_prompt(self, match: re.Match[str]) -> None:
        self.mode = match["mode"] or ""
        self.prompt = match["prompt"]
        heading, lines = self.dialect.prompt.heading, self._screen.lines
        if heading and lines and re.fullmatch(heading, lines[-1]):
            above = lines.pop()
            self.mode = self.mode and above

    @contextmanager
    def _talking(self, what: str) -> Iterator[None]:
        with self._busy:
            try:
                if not self._open:  # its descriptor may be another file's by now
                    raise EOFError
                yield
            except BaseException as error:
                self.prompt = ""
                self.close()  # a late reply would be taken for the next line's
                if isinstance(error, pexpect.TIMEOUT):
                    raise Unreachable(
                        self.name, _("no prompt after {what}; look at the switch's console", what=what)
                    ) from None
                if isinstance(error, _GONE):
                    advice = _("check the switch, then try again")
                    raise Unreachable(
                        self.name, _("the connection was lost during {what}; {advice}", what=what, advice=advice)
                    ) from None
                raise


def _configures(command: Command) -> bool:
    return isinstance(command, CliLine) and command.configures


def _as_keys(text: str) -> str:
    """Without the keys that would run or complete a line."""
    return re.sub(r"[\n\t]", " ", printable(text))
