"""Logging in over an SSH transport: agent, key files, then password or keyboard-interactive."""

import base64
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import paramiko
from paramiko.pkey import UnknownKeyType

from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.text.sanitize import printable
from roce_tui.transport.credentials import Credentials, Wanted
from roce_tui.transport.targets import Target

# sshd hangs up after six failures, which must leave room for the password.
MAX_KEYS_BEFORE_PASSWORD = 4


class Authenticator:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._keys: dict[Path, paramiko.PKey | None] = {}
        self._unlocking = threading.Lock()

    def forget_skipped_keys(self) -> None:
        self._keys = {file: key for file, key in self._keys.items() if key}

    def log_in(self, transport: paramiko.Transport, target: Target, password: Wanted) -> None:
        try:
            methods = transport.auth_none(target.user)
        except paramiko.BadAuthenticationType as refusal:
            methods = list(refusal.allowed_types)
        except paramiko.AuthenticationException:
            methods = ["publickey", "password"]
        if "publickey" in methods:
            methods = self._try_keys(transport, target, password.device, methods)
        if transport.is_authenticated():
            return
        if not transport.is_active():  # not a refusal: a host that is still booting does this too
            advice = "try again; if the agent holds many keys, name the right one in login.key_file"
            raise Unreachable(password.device, f"{target} hung up during the login; {advice}")
        if not {"password", "keyboard-interactive"} & set(methods):
            skipped = [str(file) for file in target.key_files if self._keys.get(file, True) is None]
            raise LoginRefused(
                password.device,
                f"{target} took none of the keys for {target.user}, and takes no password; "
                + (f"{', '.join(skipped)} could not be unlocked; " if skipped else "")
                + "check login.user and login.key_file",
            )

        def accepts(text: str) -> bool:
            with suppress(paramiko.AuthenticationException):
                if "password" in methods:
                    transport.auth_password(target.user, text, fallback=False)
                else:
                    self._converse(transport, target, password.device, text)
            return transport.is_authenticated()

        self._credentials.offer(password, accepts)

    def _converse(self, transport: paramiko.Transport, target: Target, device: str, password: str) -> None:
        unused = [password]

        def answer(_title: str, _instructions: str, prompts: Sequence[tuple[str, bool]]) -> list[str]:
            return [
                unused.pop()
                if unused and re.search("(?i)password|密码|口令", prompt)
                else self._credentials.operator.secret(f"{device} asks: {printable(prompt).strip(': ')}") or ""
                for prompt, _ in prompts
            ]

        transport.auth_timeout = 300  # a person may be looking up a one-time code
        transport.auth_interactive(target.user, answer)

    def _try_keys(self, transport: paramiko.Transport, target: Target, device: str, methods: list[str]) -> list[str]:
        """Returns the methods that are still open, which after a partial success are those now required."""
        with closing(paramiko.Agent()) as agent:
            for tried, key in enumerate(self._candidates(agent, target, device), 1):
                with suppress(paramiko.AuthenticationException):
                    return transport.auth_publickey(target.user, key)
                if not transport.is_active() or (tried == MAX_KEYS_BEFORE_PASSWORD and len(methods) > 1):
                    break
        return methods

    def _candidates(self, agent: paramiko.Agent, target: Target, device: str) -> Iterator[paramiko.PKey]:
        in_agent = {key.asbytes(): key for key in agent.get_keys()}
        files = {file: _public_half(file, in_agent) for file in target.key_files if file.is_file()}
        yield from (in_agent[public] for public in files.values() if public in in_agent)
        if not target.only_these_keys:
            yield from (key for public, key in in_agent.items() if public not in files.values())
        for file, public in files.items():
            if public not in in_agent and (key := self._load(file, device, target.only_these_keys)):
                yield key

    def _load(self, file: Path, device: str, required: bool) -> paramiko.PKey | None:
        with self._unlocking:
            if file not in self._keys:
                try:
                    self._keys[file] = self._unlock(file, device, required)
                except (OSError, ValueError, paramiko.SSHException, UnknownKeyType):
                    if required:
                        raise LoginRefused(
                            device, f"{file} is not a private key that can be read; check login.key_file"
                        ) from None
                    self._keys[file] = None
            return self._keys[file]

    def _unlock(self, file: Path, device: str, required: bool) -> paramiko.PKey:
        try:
            return paramiko.PKey.from_path(file)
        except TypeError:  # how the loader says that the key is encrypted
            pass
        if not required:
            passphrase = self._credentials.operator.secret(f"Passphrase for {file} (empty to skip this key)")
            if not passphrase:
                raise ValueError("skipped")
            return _decrypt(file, passphrase)
        return unlock(file, device, self._credentials)[1]


def unlock(file: Path, device: str, credentials: Credentials) -> tuple[str, paramiko.PKey]:
    """The passphrase of an encrypted key, and the key."""
    unlocked = []

    def opens(passphrase: str) -> bool:
        with suppress(ValueError, TypeError, paramiko.SSHException):
            unlocked.append((passphrase, _decrypt(file, passphrase)))
        return bool(unlocked)

    credentials.offer(Wanted(device, f"passphrase of {file}"), opens)
    return unlocked[0]


def _decrypt(file: Path, passphrase: str) -> paramiko.PKey:
    return paramiko.PKey.from_path(file, passphrase.encode())  # type: ignore[arg-type]  # it does want bytes


def _public_half(file: Path, candidates: Iterable[bytes]) -> bytes:
    """Which of the keys the file belongs to. OpenSSH's own format holds the public half unencrypted."""
    for source in (file, file.with_name(f"{file.name}.pub")):
        with suppress(OSError, ValueError):
            text = source.read_text(errors="replace")
            body = base64.b64decode(
                re.sub("-----.*-----", "", text) if text.startswith("-----") else "".join(text.split()[1:2])
            )
            if found := next((key for key in candidates if key in body), None):
                return found
    return b""
