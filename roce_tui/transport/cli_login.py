"""From a freshly opened terminal to a switch's privileged prompt."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import pexpect

from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.i18n import _
from roce_tui.model.dialect import Dialect
from roce_tui.model.prompts import PromptStyle
from roce_tui.transport.authentication import unlock
from roce_tui.transport.credentials import Credentials, Wanted
from roce_tui.transport.terminals import Terminal
from roce_tui.transport.vt100 import PAGER, PASSWORD, USER, Screen

WAKE_SECONDS = 1
_TRUST = re.compile(r".*continue connecting \(yes/no[^)]*\)\?")
_PASSPHRASE = re.compile(r"Enter passphrase for key '(.+)':")
_EXPIRED = re.compile(r"(?i).*\b(?:new|old|current)\b.{0,12}password.*:")
_ANY_KEY = re.compile(r"(?i).*press any key.*")
_BASH = re.compile(r"[\w.-]+@[\w.-]+:\S*[~/]\S*[$#]")
_ANY_PROMPT = re.compile(r".*[#>$%:\]]")  # where a login comes to rest at this, waiting longer is in vain
_STOPS = [_BASH, _PASSPHRASE, _EXPIRED, PASSWORD, USER, _TRUST, PAGER, _ANY_KEY]


class LinuxPrompt(LoginRefused):
    def __init__(self, device: str) -> None:
        super().__init__(device, "gives a Linux shell, not a switch's CLI; check its `platform`")


class UnknownPrompt(LoginRefused):
    def __init__(self, device: str, shown: str, what: str, style: PromptStyle) -> None:
        super().__init__(device, f"{what}; {style.advice(shown)}")
        self.shown, self.style = shown, style


class SwitchLogin:
    """Answers what a login asks. Given several dialects, it goes on in the one whose prompt appears."""

    def __init__(
        self,
        terminal: Terminal,
        screen: Screen,
        credentials: Credentials,
        seconds: float,
        dialects: Sequence[Dialect],
        stated_prompt: str | None,
    ) -> None:
        self.dialect = dialects[0]
        self._prompts = {dialect.prompt.pattern(stated_prompt): dialect for dialect in dialects}
        self._stops = [*self._prompts, *_STOPS] if stated_prompt else [_BASH, *self._prompts, *_STOPS]
        self._device = terminal.password.device
        self._terminal = terminal
        self._screen = screen
        self._credentials = credentials
        self._seconds = seconds
        self._secrets: list[str] = []
        self._seen: re.Match[str]

    def run(self, enable: Wanted, needs_privilege: bool) -> re.Match[str]:
        """The prompt that it ends at."""
        try:
            self._log_in()
            self._choose_dialect()
            if needs_privilege and _is_unprivileged(self._seen):
                self._enable(enable)
            elif _is_unprivileged(self._seen):
                self._try_to_enable(enable)
        except pexpect.EOF:
            raise self._hung_up() from None
        except pexpect.TIMEOUT:
            advice: str = (
                _("check the cable and the baud rate") if self._terminal.is_console else _("try the login by hand")
            )
            if shown := self._hidden(self._screen.cursor_line):
                advice += f", or {self.dialect.prompt.advice(shown)}"
            raise Unreachable(
                self._device,
                _(
                    "no prompt in {seconds:.0f} s{said}; {advice}",
                    seconds=self._seconds,
                    said=self._said(),
                    advice=advice,
                ),
            ) from None
        return self._seen

    def _log_in(self) -> None:
        self._seen = self._wake() if self._terminal.is_console else self._wait()
        for _turn in range(20):
            stop = self._seen.re
            if stop in self._prompts:
                return
            if stop is _BASH:
                raise LinuxPrompt(self._device)
            if stop is PASSWORD:
                self._credentials.offer(self._terminal.password, partial(self._takes, refusals=(PASSWORD, USER)))
            elif stop is _PASSPHRASE:
                self._type_secret(self._passphrase(self._seen[1]))
            elif stop is _EXPIRED:
                raise LoginRefused(self._device, "wants its password changed; log in by hand once and change it")
            elif stop is USER:
                if not self._terminal.user:
                    raise LoginRefused(self._device, "asks for a user name; set login.user")
                self._type(self._terminal.user, self._terminal.user)
            elif stop is _TRUST:
                self._trust()
            else:
                self._screen.answer(" ")
                self._seen = self._wait()
        raise LoginRefused(self._device, "the login never reached a prompt; try it by hand")

    def _choose_dialect(self) -> None:
        """Of several that fit, one that has nothing to type, since that could be another platform's language."""
        fitting = [match for pattern in self._prompts if (match := pattern.fullmatch(self._seen[0]))]
        self._seen = min(fitting, key=lambda match: bool(match["mode"]) or _is_unprivileged(match))
        self.dialect = self._prompts[self._seen.re]
        self._prompts = {self._seen.re: self.dialect}
        self._stops = [stop for stop in self._stops if stop in _STOPS or stop in self._prompts]

    def _wait(self) -> re.Match[str]:
        seen = self._screen.wait(self._stops, self._seconds, doubtful=[_ANY_PROMPT])
        if seen.re is _ANY_PROMPT:
            shown = self._hidden(seen[0].strip())
            what = f"the login ends at `{shown}`, which is no prompt that roce-tui knows. Try the login by hand"
            raise UnknownPrompt(self._device, shown, what, self.dialect.prompt)
        return seen

    def _wake(self) -> re.Match[str]:
        # Ctrl-C first: Enter would run a half-typed line, or confirm a question that someone left open.
        self._screen.press("\x03")
        with suppress(pexpect.TIMEOUT):
            return self._screen.wait(self._stops, WAKE_SECONDS)
        self._screen.press("\x15\r")
        return self._wait()

    def _enable(self, wanted: Wanted) -> None:
        enable = self.dialect.enable
        self._type(enable, enable)
        if self._seen.re is PASSWORD:
            self._credentials.offer(wanted, lambda text: self._takes(text, ()) and self._privileged())
        if not self._privileged():
            raise LoginRefused(
                self._device, _("`{enable}` was refused; use an account that may configure the switch", enable=enable)
            )

    def _try_to_enable(self, wanted: Wanted) -> None:
        """A login that may only read is still of use without it."""
        try:
            self._enable(wanted)
        except LoginRefused:
            if self._seen.re is PASSWORD:  # Ctrl-C, since an empty password would count as a failed login
                self._screen.type("\x03")
                self._screen.answer("")
                self._seen = self._wait()
            if self._seen.re not in self._prompts:
                raise

    def _privileged(self) -> bool:
        return self._seen.re in self._prompts and not _is_unprivileged(self._seen)

    def _takes(self, password: str, refusals: tuple[re.Pattern[str], ...]) -> bool:
        try:
            self._type_secret(password)
        except pexpect.EOF:
            return False
        return self._seen.re not in refusals

    def _type_secret(self, secret: str) -> None:
        self._secrets.append(secret)
        self._type(secret, "")

    def _type(self, text: str, echo: str) -> None:
        self._screen.type(f"{text}\r", echo)
        self._seen = self._wait()

    def _passphrase(self, shown: str) -> str:
        target = self._terminal.target
        files = target.key_files if target else ()
        for file in files:
            if str(file)[:100] == shown:  # ssh cuts the name there
                return unlock(file, self._device, self._credentials)[0]
        return ""  # ssh goes on to its next key

    def _trust(self) -> None:
        shown = "\n".join(self._screen.lines[-4:]).strip()
        if not self._credentials.operator.confirm(
            f"{self._device}: {shown}\nCompare it with the device's own. Trust it?"
        ):
            raise LoginRefused(self._device, _("has an unknown host key; approve it in a terminal"))
        self._type("yes", "")

    def _hung_up(self) -> Unreachable:
        said, target = "\n".join(self._screen.lines), self._terminal.target
        if target and "HOST IDENTIFICATION HAS CHANGED" in said:
            file = re.search(r"Offending .*key in (.+):\d+", said)
            return LoginRefused(
                self._device,
                f"the host key of {target} has changed, so this may be another machine. If it was replaced, run: "
                f"ssh-keygen -f '{file[1] if file else target.known_hosts[0]}' -R '{target.key_name}'",
            )
        if "Permission denied" in said:
            return LoginRefused(
                self._device, _("refused the login{said}; check login.user and login.key_file", said=self._said())
            )
        return Unreachable(
            self._device, _("hung up during the login{said}; check the address and the port", said=self._said())
        )

    def _said(self) -> str:
        line = next(filter(None, reversed([*self._screen.lines, self._screen.cursor_line])), "")
        return f" (it said: {self._hidden(line)})" if line else ""

    def _hidden(self, line: str) -> str:
        for secret in filter(None, self._secrets):  # a terminal server may echo everything
            line = line.replace(secret, "<hidden>")
        return line[:200]


def _is_unprivileged(prompt: re.Match[str]) -> bool:
    return prompt.groupdict().get("level") == ">"
