"""Reading devices. Readers only ask; this sends what they asked for, in as few batches as their questions allow."""

import socket
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from roce_tui import clock
from roce_tui.engine import obstacles
from roce_tui.engine.sessions import Sessions
from roce_tui.errors import DeviceError, LoginRefused, Unreachable
from roce_tui.linux import ping
from roce_tui.model.command import Command, Replies, Reply, RunCommand
from roce_tui.model.fact import Fact
from roce_tui.model.host import HostFacts
from roce_tui.model.parse_log import Outputs
from roce_tui.profile.schema import Switch
from roce_tui.site.inventory import read_host
from roce_tui.site.site import Site
from roce_tui.steps.reading import read_for_steps
from roce_tui.steps.step import Step
from roce_tui.switches.base import SwitchDriver
from roce_tui.switches.corrections import corrected, read_switch
from roce_tui.switches.wanted_config import named_ports

T = TypeVar("T")
Fresh = Mapping[str, Replies]  # by host, what it has just answered along with something else; emptied once parsed


def _try(reader: Callable[[RunCommand], T], replies: Replies) -> tuple[T, list[Command]]:
    asked: dict[Command, None] = {}

    def ask(command: Command) -> Reply:
        asked[command] = None
        return replies.get(command) or Reply(command, -1, "")

    return reader(ask), list(asked)


def read(sessions: Sessions, device: str, reader: Callable[[RunCommand], T]) -> T:
    return _read(sessions, device, reader, {})


def _read(sessions: Sessions, device: str, reader: Callable[[RunCommand], T], replies: Replies) -> T:
    """Adds to `replies` until the reader asks for nothing more."""
    result, asked = _try(reader, replies)
    while pending := [command for command in asked if command not in replies]:
        replies.update(zip(pending, _send(sessions, device, pending), strict=True))
        result, asked = _try(reader, replies)
    return result


def _read_inventory(ask: RunCommand) -> Fact[HostFacts]:
    inventory, arping = read_host(ask), ask(ping.ARPING_VERSION)
    if inventory.value:
        inventory.value.tools = ping.with_arping_identified(inventory.value.tools, arping.output)
    return inventory


def first_questions() -> list[Command]:
    """Those that every reading of a host begins with."""
    return _try(_read_inventory, {})[1]


def _send(sessions: Sessions, device: str, commands: list[Command]) -> list[Reply]:
    session = sessions.session(device)
    if isinstance(spec := sessions.profile.device(device), Switch):
        commands = corrected(commands, spec)
    try:
        return session.read(commands)
    except LoginRefused:
        raise
    except Unreachable:  # a session can die while idle, and a read is safe to repeat
        return sessions.session(device).read(commands)


class Collector:
    """Reads one device into its facts. It keeps the questions, to ask them all at once the next time."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self.outputs: dict[str, Outputs] = defaultdict(Outputs)  # of each device's last reading
        self._read_for: dict[str, Sequence[Step]] = {}

    def host(self, name: str, steps: Sequence[Step], blank: Site, fresh: Fresh) -> HostFacts:
        def reader(ask: RunCommand) -> HostFacts | str:
            inventory = _read_inventory(ask)
            if inventory.value is None:
                return inventory.reason
            read_for_steps(steps, Site(blank.profile, {name: inventory.value}, remembered=blank.remembered), name, ask)
            return inventory.value

        outputs, replies = self.outputs[name], fresh.get(name) or {}
        if not replies and outputs.states and all(step in steps for step in self._read_for[name]):
            replies.update(zip(outputs.states, _send(self._sessions, name, list(outputs.states)), strict=True))
        self._read_for[name] = steps
        facts = _read(self._sessions, name, outputs.watching(reader), replies)
        replies.clear()
        if isinstance(facts, str):
            raise DeviceError(name, f"its network could not be read: {facts}; it needs iproute2 5 or later")
        login = self._sessions.host(name).login
        facts.locked_memory = login.locked_memory
        facts.client_address, facts.server_address = login.client_address, login.server_address
        return facts

    def switch(self, spec: Switch) -> SwitchDriver:
        """What a timer is about to take back must not be read as the switch's state."""
        sessions, start = self._sessions, clock.now()
        sessions.session(spec.name)
        platform, named = sessions.platforms[spec.name], named_ports(sessions.profile, spec)
        seconds = sessions.profile.undo_after * 1.5 + sessions.profile.link_wait
        reader = self.outputs[spec.name].watching(lambda ask: read_switch(platform, spec, named, ask))
        while (state := read(sessions, spec.name, reader)).timer_runs:
            if (waited := clock.now() - start) > seconds:
                raise DeviceError(
                    spec.name, "someone's change is waiting to be confirmed; try again once it is settled"
                )
            sessions.operator.progress(f"Waiting for {spec.name} to take back an unconfirmed change", waited, seconds)
            sessions.pause(min(0.2 + waited / 5, 3))
        if state.unreadable and spec.is_read_only and platform.access:
            advice = f"The login needs {platform.access.login_needs}. Ask for that, or set `access: none`"
            raise DeviceError(spec.name, f"its ports and configuration could not be read: {state.unreadable}. {advice}")
        if state.unreadable:
            raise obstacles.unreadable(state)
        return state


def numeric(address: str) -> str:
    """The address as this machine resolves it, or unchanged if it does not."""
    with suppress(OSError, UnicodeError):
        return str(socket.getaddrinfo(address, None)[0][4][0])
    return address
