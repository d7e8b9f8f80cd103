"""Host keys: a known one passes, an unknown one is shown for approval, a changed one is refused."""

import base64
import hashlib
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import paramiko

from roce_tui.errors import LoginRefused
from roce_tui.transport.operator import Operator
from roce_tui.transport.targets import Target

_approving = threading.Lock()


@dataclass(frozen=True)
class KnownKey:
    kind: str
    base64: str
    revoked: bool
    file: Path


def known_keys(target: Target) -> list[KnownKey]:
    found = []
    for file in filter(Path.is_file, target.known_hosts):
        for line in file.read_text(errors="replace").splitlines():
            entry = re.match(r"\s*(@revoked\s+)?([^#@\s]\S*)\s+(\S+)\s+(\S+)", line)
            if entry and _names(entry[2].split(","), target.key_name):
                found.append(KnownKey(entry[3], entry[4], bool(entry[1]), file))
    return found


def recorded_key(target: Target | None) -> str | None:
    """The fingerprint on record, for a login whose key the system's ssh checked."""
    if not target:
        return None
    for key in known_keys(target):
        with suppress(ValueError):
            digest = hashlib.sha256(base64.b64decode(key.base64)).digest()
            if not key.revoked:
                return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")
    return None


def _names(patterns: list[str], name: str) -> bool:
    def matches(pattern: str) -> bool:
        if re.fullmatch(r"\|1\|[\w+/]{27}=\|\S+", pattern):
            return paramiko.HostKeys.hash_host(name, pattern) == pattern
        if "*" not in pattern and "?" not in pattern:  # a large site has too many names to compile each
            return pattern.lower() == name.lower()
        wildcards = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
        return bool(re.fullmatch(wildcards, name, re.IGNORECASE))

    return any(map(matches, patterns)) and not any(matches(p[1:]) for p in patterns if p.startswith("!"))


def verify(device: str, target: Target, key: paramiko.PKey, operator: Operator) -> None:
    if _is_known(device, target, key):
        return
    with _approving:
        if _is_known(device, target, key):  # approved meanwhile, as a shared jump host is
            return
        shown = f"{target} has an unknown host key: {key.get_name()} {key.fingerprint}"
        if not operator.confirm(f"{device}: {shown}\nCompare it with the device's own. Trust it?"):
            raise LoginRefused(device, f"{shown}; approve it in a terminal, or add it to {target.known_hosts[0]}")
        store = target.known_hosts[0]
        try:
            store.parent.mkdir(parents=True, exist_ok=True)
            unfinished = store.exists() and store.read_bytes()[-1:] not in b"\n"
            with store.open("a") as file:
                if unfinished:
                    file.write("\n")
                file.write(f"{target.key_name} {key.get_name()} {key.get_base64()}\n")
        except OSError as error:
            raise LoginRefused(device, f"could not store the host key in {store}: {error.strerror}") from None


def _is_known(device: str, target: Target, key: paramiko.PKey) -> bool:
    known = known_keys(target)
    same = [entry for entry in known if entry.base64 == key.get_base64()]
    if any(entry.revoked for entry in same):
        raise LoginRefused(device, f"the host key of {target} is revoked; give the device a new one")
    others = [entry for entry in known if not entry.revoked]
    if others and not same:
        raise LoginRefused(
            device,
            f"the host key of {target} has changed to {key.fingerprint}, so this may be another machine. "
            f"If it was reinstalled, run: ssh-keygen -f '{others[0].file}' -R '{target.key_name}'",
        )
    return bool(same)
