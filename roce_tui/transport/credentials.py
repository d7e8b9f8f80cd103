"""Passwords: asked for once, kept in memory only, and never tried again after a refusal."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from roce_tui.errors import LoginRefused
from roce_tui.transport.operator import Operator


@dataclass(frozen=True)
class Wanted:
    """A password that one device asks for. Devices share the answer when `account` is equal."""

    device: str
    account: str
    env: str | None = None
    use: str = ""  # such as " for sudo", which tries the login's password first but may have its own


@dataclass
class _Password:
    text: str | None = field(default=None, repr=False)
    source: str = ""
    proven: bool = False
    withheld: bool = False
    refused_by: str | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)


class Credentials:
    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        self._passwords: dict[Wanted, _Password] = {}
        self._refusals: set[Wanted] = set()
        self._odd_ones: set[Wanted] = set()  # refused a password that other devices took
        self._to_be_typed: set[Wanted] = set()  # its variable, if it has one, was refused

    def offer(self, wanted: Wanted, accepts: Callable[[str], bool]) -> None:
        """Gives the password to `accepts` once, and raises unless it is taken."""
        key = wanted if wanted in self._odd_ones else Wanted("", wanted.account, wanted.env)
        password = self._passwords.setdefault(key, _Password())
        # Until one device has taken it, the others wait, so that a typo costs one failed login and not one each.
        with password.lock:
            if password.refused_by or wanted in self._refusals:
                by = password.refused_by or wanted.device
                advice = "check it and try again"
                raise LoginRefused(
                    wanted.device, f"the {wanted.account} was not tried again after {by} did not take it; {advice}"
                )
            if password.text is None:
                password.text = self._obtain(wanted, key, password)
            if not password.proven:
                try:
                    password.proven = accepts(password.text)
                except LoginRefused:
                    password.refused_by = wanted.device
                    raise
                except BaseException:
                    self._refusals.add(wanted)  # it may have counted as a failed login there
                    raise
                if password.proven:
                    return
                password.refused_by = wanted.device
                raise _refusal(wanted, password)
        if not accepts(password.text):
            self._refusals.add(wanted)
            raise _refusal(wanted, password)

    def lend(self, wanted: Wanted) -> str:
        """For a program on the device, whose verdict on it is not seen here."""
        key = Wanted("", wanted.account, wanted.env)
        password = self._passwords.setdefault(key, _Password())
        with password.lock:
            if password.text is None:
                password.text = self._obtain(wanted, key, password)
            return password.text

    def forget_refusals(self) -> None:
        """For when the operator asks to try again."""
        self._odd_ones |= self._refusals
        self._to_be_typed |= self._refusals | {key for key, password in self._passwords.items() if password.refused_by}
        self._passwords = {
            key: password for key, password in self._passwords.items() if password.proven and key not in self._refusals
        }
        self._refusals = set()

    def _obtain(self, wanted: Wanted, key: Wanted, password: _Password) -> str:
        text = None
        if wanted.env and wanted.env in os.environ and key not in self._to_be_typed:
            text, password.source = os.environ[wanted.env], f" from ${wanted.env}"
        elif not password.withheld:
            text = self.operator.secret(f"{wanted.device} asks for the {wanted.account}{wanted.use}")
        if text is None:
            password.withheld = True  # one "cancel" answers for every device
            advice = (
                f"set ${wanted.env}" if wanted.env else "type it in a terminal, or name a variable as `password_env`"
            )
            raise LoginRefused(wanted.device, f"needs the {wanted.account}{wanted.use}; {advice}")
        text = text.rstrip("\r\n")
        if any(character < " " for character in text):  # what follows a line break would be run as a command
            password.withheld = True
            raise LoginRefused(wanted.device, f"the {wanted.account} holds a control character; enter it again")
        return text


def _refusal(wanted: Wanted, password: _Password) -> LoginRefused:
    what = f"{wanted.account}{wanted.use}{password.source}"
    return LoginRefused(wanted.device, f"refused the {what}; check it and try again")
