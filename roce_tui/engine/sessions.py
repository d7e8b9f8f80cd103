"""The sessions to a profile's devices: opened when first needed, and again when they drop."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakSet

from roce_tui import clock
from roce_tui.engine.parser_errors import contained
from roce_tui.errors import DeviceError, LoginRefused, Stopped, Unreachable
from roce_tui.profile.schema import Host, Login, Profile, Switch
from roce_tui.switches.detect import AnySwitchSession, Opener
from roce_tui.switches.platform import Platform
from roce_tui.text.hostlist import fold_names
from roce_tui.transport.credentials import Credentials
from roce_tui.transport.host_session import HostSession
from roce_tui.transport.operator import Operator
from roce_tui.transport.ssh import Connector, allow_many_connections

NAMING_SECONDS = 5.0  # after which the few devices that hold the others up are named
_OF_A_SESSION = {"console", "baud", "platform", "access", "prompt", "corrections", "answers"}
T = TypeVar("T")
Session = HostSession | AnySwitchSession


class _Pools(threading.local):
    """One for each calling thread, so that no job waits on its own pool."""

    pool: clock.Pool | None = None
    size = 0
    running: Collection[Future[Any]] = ()


class Sessions:
    """Opens the devices' sessions, works on devices in parallel, and knows which have failed. Any thread may use it."""

    def __init__(self, profile: Profile, operator: Operator) -> None:
        allow_many_connections()
        self.profile = profile
        self.operator = operator
        self.errors: dict[str, DeviceError] = {}  # replaced, never changed, so any thread can go through it
        self.simulated = False
        self.restarts = 0  # of cards and hosts, which then lose what was not stored
        self.platforms: dict[str, Platform] = {}  # of the switches that have been opened
        self.stopping = clock.Event()
        self._tidying = 0
        self._noting = threading.Lock()
        self._pools = _Pools()
        self._connector = Connector(Credentials(operator))
        self._sessions: dict[str, Session] = {}
        self._opening: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def use(self, profile: Profile) -> None:
        """Keeps the sessions that the new profile would open in the same way."""
        for name in {*self._sessions, *self.errors}:
            if _login_details(self.profile, name) != _login_details(profile, name):
                self.drop(name)
                self._forget_failures([name])
                self.platforms.pop(name, None)
                self._sessions.pop(name, None)
        self.profile = profile

    def note_failure(self, error: DeviceError) -> None:
        """The device is left out from now on. Its first failure is the one that is reported."""
        with self._noting:
            self.errors = self.errors | {error.device: self.errors.get(error.device, error)}

    def note_restart(self) -> None:
        with self._noting:
            self.restarts += 1

    def _forget_failures(self, names: Collection[str]) -> None:
        with self._noting:
            self.errors = {name: error for name, error in self.errors.items() if name not in names}

    def try_again(self, names: Collection[str] | None = None) -> None:
        """For these devices, or for all."""
        self._forget_failures(self.errors if names is None else names)
        self.stopping.clear()
        self._connector.forget_refusals()

    def session(self, name: str) -> Session:
        with self._opening[name]:
            if name not in self._sessions or not self._sessions[name].alive:
                self._sessions[name] = self._open(name)
                self.simulated |= self._sessions[name].simulated
            return self._sessions[name]

    def host(self, name: str) -> HostSession:
        session = self.session(name)
        assert isinstance(session, HostSession)
        return session

    def switch(self, name: str) -> AnySwitchSession:
        session = self.session(name)
        assert isinstance(session, AnySwitchSession)
        return session

    @property
    def opened(self) -> dict[str, Session]:
        return dict(self._sessions)

    def each(self, names: Iterable[str], work: Callable[[str], T]) -> dict[str, T]:
        """Works on the devices in parallel. One that fails is noted in `errors`, and left out from then on."""
        return self.collect(self.begin(names, work))

    def begin(self, names: Iterable[str], work: Callable[[str], T]) -> dict[str, Future[T]]:
        def work_on(name: str) -> T:
            with contained(name):
                return work(name)

        own, parallel = self._pools, self.profile.rollout.parallel
        # Devices that were left behind keep the old pool. They could hold every thread of it.
        if not own.pool or own.size != parallel or not all(job.done() for job in own.running):
            own.pool, own.size = clock.Pool(parallel), parallel
        jobs = {name: own.pool.submit(work_on, name) for name in names if name not in self.errors}
        own.running = WeakSet(jobs.values())  # a finished job holds its result
        return jobs

    def collect(self, jobs: dict[str, Future[T]]) -> dict[str, T]:
        while waiting := clock.unfinished(jobs.values(), NAMING_SECONDS):
            if len(waiting) <= len(jobs) // 4:
                self.operator.progress(f"Waiting for {fold_names([name for name in jobs if jobs[name] in waiting])}")
        results = {}
        for name, job in jobs.items():
            try:
                results[name] = job.result()
            except DeviceError as error:
                with self._noting:
                    self.errors = self.errors | {name: error}
                self.operator.transcript(name, "note", error.message)
        return results

    def log_in_again(self, name: str, seconds: float, ready: Callable[[], bool] = lambda: True) -> bool:
        """Tries a fresh login until one works and `ready` holds. False if the time runs out."""
        start = clock.now()
        while True:
            self.drop(name)
            try:
                self.session(name)
                if ready():
                    return True
            except LoginRefused:
                raise
            except Unreachable:
                pass
            waited = clock.now() - start
            if waited > seconds:
                return False
            self.operator.progress(f"Waiting for {name}: {waited:.0f} s of at most {seconds:.0f}", waited, seconds)
            self.pause(min(0.2 + waited / 5, 3))

    def pause(self, seconds: float) -> None:
        if self._tidying:
            clock.sleep(seconds)
        elif self.stopping.wait(seconds):
            raise Stopped

    @contextmanager
    def unstoppable(self) -> Iterator[None]:
        """For tidying up after a stop, or when one comes meanwhile."""
        stopped = self.stopping.is_set()
        self.stopping.clear()
        self._tidying += 1
        try:
            yield
        finally:
            self._tidying -= 1
            if stopped:
                self.stopping.set()

    def jump_hosts(self) -> dict[str, dict[str, str]]:
        """For each host that other devices are reached through, those devices with their addresses."""
        sessions, addresses = self.opened, {}
        by_jump: dict[tuple[str | None, int], list[str]] = defaultdict(list)
        for name, session in sessions.items():
            if session.target:
                seen = isinstance(session, HostSession) and session.login.server_address
                addresses[name] = seen or session.target.host
                for jump in session.target.jumps:
                    by_jump[jump.host, jump.port].append(name)
        found = {}
        for name, host in sessions.items():
            if isinstance(host, HostSession):
                behind: Iterable[str] = addresses  # this machine carries every session
                if target := host.target:
                    behind = [*by_jump[host.login.server_address, target.port], *by_jump[target.host, target.port]]
                found[name] = {other: addresses[other] for other in behind if other != name}
        return {name: devices for name, devices in found.items() if devices}

    def drop(self, name: str) -> None:
        if session := self._sessions.get(name):
            session.close()

    def drop_jumps(self) -> None:
        self._connector.close()

    def close(self) -> None:
        for name in list(self._sessions):
            self.drop(name)
        self.drop_jumps()
        self._pools = _Pools()  # their threads end with them

    def _open(self, name: str) -> Session:
        device = self.profile.device(name)
        login = self.profile.login_of(device)
        if isinstance(device, Host):
            return HostSession(name, device.address, login, self._connector, self.operator)
        opener = Opener(device, login, self._connector, self.operator, self.profile.name)
        if name in self.platforms:
            return opener.open(self.platforms[name])
        self.platforms[name], session = opener.identify()
        return session


def _login_details(profile: Profile, name: str) -> tuple[str | None, object, Login] | None:
    try:
        device = profile.device(name)
    except KeyError:
        return None
    manner = device.model_dump(include=_OF_A_SESSION) if isinstance(device, Switch) else None
    return device.address, manner, profile.login_of(device)
