"""A simulated switch's terminal: echo, line editing, `?`, paging, and the logins of a console."""

from collections.abc import Callable
from dataclasses import dataclass, field

from roce_tui.simulator.fabric import Fabric
from roce_tui.simulator.model import HangUp, Interference, Refused
from roce_tui.simulator.switches.cli.engine import CliSwitch


@dataclass
class CliQuirks:
    """How the CLI behaves, apart from what it configures."""

    page_lines: int | None = None
    enable_password: str | None = None
    console_login: tuple[str, str] | None = None
    shows_unprivileged: bool = False  # a login that may only read
    banner: str = ""
    prompt: Callable[[str, str], str] | None = None  # from the mode and the level
    questions: dict[str, str] = field(default_factory=dict)  # by command; it runs only if the answer is yes
    rewrite: Callable[[str, str], str] = lambda _line, output: output
    interfere: Interference = lambda _line: None
    is_reachable: Callable[[], bool] = lambda: True


class Terminal:
    def __init__(
        self,
        fabric: Fabric,
        switch: CliSwitch,
        quirks: CliQuirks,
        read: Callable[[int], bytes],
        write: Callable[[bytes], object],
    ) -> None:
        self._fabric = fabric
        self._quirks = quirks
        self._switch = switch
        self._cli = switch.cli()
        self._read, self._send = read, write
        self._typed_ahead = b""
        self._unsent = b""
        self._privileged = quirks.enable_password is None

    def serve(self) -> None:
        if self._quirks.console_login:
            self._key()  # a console says nothing until it is spoken to
            self._typed_ahead = b""
        while self._quirks.console_login:
            user = self._line("switch login: ")
            if user and (user, self._line("Password: ", echo=False)) == self._quirks.console_login:
                break
            self._write("Login incorrect\n" if user else "")
        self._write(f"\n{self._switch.banner}\n\n")
        self._write(self._quirks.banner)
        while True:
            level = "#" if self._privileged else ">"
            prompt = (self._quirks.prompt or self._switch.prompt)(self._cli.mode, level)
            line = self._line(prompt + self._switch.dialect.after_prompt).strip()
            if line == self._switch.dialect.exit and not self._cli.mode:
                return
            if line:
                self._page(self._answer(line))

    def _answer(self, line: str) -> str:
        if not self._privileged and not (self._quirks.shows_unprivileged and line.startswith(("show ", "terminal "))):
            if line == "enable":
                self._privileged = self._line("Password: ", echo=False) == self._quirks.enable_password
            return "" if self._privileged else "% Permission denied"
        question = self._quirks.questions.get(line) or self._switch.question(self._cli.mode, line)
        if question and self._line(question) not in ("y", "yes"):
            return ""
        with self._fabric.lock:
            self._fabric.advance()
            try:
                self._quirks.interfere(line)
                output = self._cli.run(line)
            except Refused as refusal:
                output = refusal.errors
        if not self._quirks.is_reachable():
            raise HangUp
        return self._quirks.rewrite(line, output)

    def _page(self, output: str) -> None:
        lines = output.splitlines()
        size = self._quirks.page_lines or len(lines) or 1
        for start in range(0, len(lines), size):
            if start:
                self._write(self._switch.dialect.pager)
                self._key()
                self._write(f"\r{' ' * len(self._switch.dialect.pager)}\r")
            self._write("".join(f"{line}\n" for line in lines[start : start + size]))

    def _line(self, prompt: str, echo: bool = True) -> str:
        self._write(prompt)
        typed = b""
        while (key := self._key()) not in b"\r\n":
            if key == b"\x03":
                self._write("^C\n")
                return ""
            if key == b"?" and echo:
                text = typed.decode(errors="replace")
                self._write(f"?\n{self._cli.help(text)}\n{prompt}{text}")
            elif key in b"\x15\x7f\x08":
                kept = b"" if key == b"\x15" else typed[:-1]
                if echo:
                    self._write("\b \b" * (len(typed) - len(kept)))
                typed = kept
            else:
                typed += key
                self._unsent += key if echo else b""
        self._write("\n")
        return typed.decode(errors="replace")

    def _key(self) -> bytes:
        if not self._typed_ahead:
            self._send(self._unsent)
            self._unsent = b""
            self._typed_ahead = self._read(4096)
            if not self._typed_ahead:
                raise HangUp
        key, self._typed_ahead = self._typed_ahead[:1], self._typed_ahead[1:]
        return key

    def _write(self, text: str) -> None:
        self._unsent += text.replace("\n", "\r\n").encode()
