"""One run at a time on a device.

A host holds a link in /run that names the run's machine and a file there, which is locked while the run lives.
A switch cannot hold anything, so its lock is a file on this machine.
"""

import fcntl
import re
import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from roce_tui.engine.collect import Fresh, first_questions
from roce_tui.engine.push_host import SHOW_TIMERS, shows_timer, wait_for_timers
from roce_tui.engine.sessions import Sessions
from roce_tui.errors import ConsentMissing, DeviceError, RoceError
from roce_tui.model.command import Command, Replies, Reply, command
from roce_tui.runs.journal import JournalError
from roce_tui.storage.data_dir import data_home

LOCK = "/run/roce-tui.lock"
SHOW_HOLDER = command("readlink", LOCK)


class InUse(RoceError):
    def __init__(self, device: str) -> None:
        super().__init__(f"{device}: another roce-tui on this machine is changing it; wait until that ends")


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def _this_machine() -> str:
    return re.sub(r"[^\w.-]", "", socket.gethostname()) + "-" + _digest(str(data_home().absolute()))[:8]


def _file(name: str) -> Path:
    return data_home() / "locks" / name


@contextmanager
def _held(name: str, device: str) -> Iterator[None]:
    try:
        _file(name).parent.mkdir(parents=True, exist_ok=True)
        file = _file(name).open("a")
    except OSError as error:
        raise JournalError(f"{data_home()} cannot be written ({error.strerror}); set $ROCE_TUI_HOME") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InUse(device) from None
        yield


@dataclass(frozen=True)
class Holder:
    machine: str
    is_here: bool


def live_holder(shown: Reply) -> Holder | None:
    """From the reply to SHOW_HOLDER. Whether a run on another machine still lives cannot be seen."""
    if not shown.ok:
        return None
    machine, _, name = shown.output.strip().partition(":")
    if machine != _this_machine() or not name.isalnum():
        return Holder(machine, is_here=False)
    try:
        with _held(name, machine) if _file(name).exists() else nullcontext():
            return None
    except InUse:
        return Holder(machine, is_here=True)


@contextmanager
def holding_free_switches(sessions: Sessions, names: Sequence[str]) -> Iterator[list[str]]:
    """Yields the others, which a run on this machine holds."""
    identities = {name: sessions.switch(name).identity for name in names}
    with ExitStack() as stack:
        in_use = set()
        for identity in set(identities.values()):
            try:
                stack.enter_context(_held(_digest(identity), identity))
            except InUse:
                in_use.add(identity)
        yield [name for name in names if identities[name] in in_use]


class Locks:
    """The locks of one apply, rollback or test."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._name = secrets.token_hex(8)
        self._token = f"{_this_machine()}:{self._name}"
        self._hosts: set[str] = set()

    @contextmanager
    def holding(self, devices: Sequence[str], collecting: bool = False) -> Iterator[Fresh]:
        """With `collecting`, a reading's first questions travel with the lock, and their replies are yielded."""
        with ExitStack() as stack:
            stack.enter_context(_held(self._name, "this run"))
            stack.callback(_file(self._name).unlink)
            stack.callback(self._release)
            opened = self._sessions.each(devices, self._sessions.session)
            # Two switches can look the same, as with a factory host key or prompt.
            names = [switch.name for switch in self._sessions.profile.switches if switch.name in opened]
            switches = {self._sessions.switch(name).identity: name for name in names}
            for identity, device in switches.items():
                stack.enter_context(_held(_digest(identity), device))
            hosts = [host.name for host in self._sessions.profile.hosts if host.name in opened]
            questions = [SHOW_TIMERS, *first_questions()] if collecting else [SHOW_TIMERS]
            taken = self._sessions.each(hosts, lambda host: self._take(host, "-sT", questions))
            others = {host: holder for host, (holder, _) in taken.items() if holder != self._token}
            self._take_over(others)
            replies = {host: answers for host, (_, answers) in taken.items()}
            timed = [host for host in replies if host in others or shows_timer(replies[host][SHOW_TIMERS])]
            self._sessions.each(timed, lambda host: wait_for_timers(self._sessions, host))
            yield {} if timed else replies  # after a question or a wait, they are out of date

    def take_again(self, host: str, flags: str = "-sT") -> None:
        """After a reboot, which empties /run."""
        if self._take(host, flags, ())[0] != self._token:
            raise DeviceError(host, "another run has locked it meanwhile; resume when that has ended")

    def _take(self, host: str, flags: str, questions: Sequence[Command]) -> tuple[str, Replies]:
        """Returns who holds the lock afterwards, and the replies to the questions."""
        self._hosts.add(host)
        locking = [command("ln", flags, self._token, LOCK), SHOW_HOLDER]
        made, holder, *replies = self._sessions.host(host).read([*locking, *questions])
        if not holder.ok:
            raise DeviceError(host, f"could not be locked: {made.complaint}")
        if holder.output.strip() != self._token:
            self._hosts.discard(host)
        return holder.output.strip(), dict(zip(questions, replies, strict=True))

    def _take_over(self, holders: dict[str, str]) -> None:
        foreign = []
        for host, holder in holders.items():
            machine, _, name = holder.partition(":")
            if machine == _this_machine() and name.isalnum():
                with _held(name, host):  # free, so its run has died
                    _file(name).unlink()
            else:
                foreign.append(f"{host}: a run on {machine} is changing it, or died while it was")
        if foreign and not self._sessions.operator.consent("conflict", foreign):
            raise ConsentMissing("\n".join([*foreign, "If that run has ended, go on with --allow conflict."]))
        self._sessions.each(holders, lambda host: self.take_again(host, "-sfT"))

    def _release(self) -> None:
        unless_taken_over = command("find", LOCK, "-maxdepth", 0, "-lname", self._token, "-delete")

        def release(host: str) -> None:
            with suppress(DeviceError):  # the next run from this machine sees that it is stale
                self._sessions.host(host).read([unless_taken_over])

        self._sessions.each(self._hosts, release)
