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
from roce_tui.linux.host_facts import read_host
from roce_tui.model.command import Command, Replies, Reply, RunCommand
from roce_tui.model.fact import Fact
from roce_tui.model.host import HostFacts
from roce_tui.model.parse_log import Outputs
from roce_tui.profile.schema import Switch
from roce_tui.site.site import Site
from roce_tui.steps import ip_routes
from roce_tui.steps.step import Step
from roce_tui.switches.base import SwitchState
from roce_tui.switches.corrections import corrected, read_switch
from roce_tui.switches.registry import LIMITED_ACCESS
from roce_tui.switches.wanted_config import named_ports

T = TypeVar("T")
Fresh = Mapping[str, Replies]  # by host, what it has just answered along with something else


def _try(reader: Callable[[RunCommand], T], replies: Replies) -> tuple[T, list[Command]]:
    asked: dict[Command, None] = {}

    def ask(command: Command) -> Reply:
        asked[command] = None
        return replies.get(command) or Reply(command, -1, "")

    return reader(ask), list(asked)


def read(fleet: Sessions, device: str, reader: Callable[[RunCommand], T]) -> T:
    return _read(fleet, device, reader, {}, {})[0]


def _read(
    fleet: Sessions, device: str, reader: Callable[[RunCommand], T], earlier: Replies, fresh: Replies
) -> tuple[T, Replies]:
    """`earlier` only predicts the later questions, so that they travel with the first. No result rests on it."""
    replies = dict(fresh)
    result, asked = _try(reader, earlier | replies)
    while pending := [command for command in asked if command not in replies]:
        replies |= dict(zip(pending, _send(fleet, device, pending), strict=True))
        result, asked = _try(reader, replies)
    return result, {command: replies[command] for command in asked}


def _read_inventory(ask: RunCommand) -> Fact[HostFacts]:
    inventory, arping = read_host(ask), ask(ping.ARPING_VERSION)
    if inventory.value:
        inventory.value.tools = ping.with_arping_identified(inventory.value.tools, arping.output)
    return inventory


def first_questions() -> list[Command]:
    """Those that every survey of a host begins with."""
    return _try(_read_inventory, {})[1]


def _send(fleet: Sessions, device: str, commands: list[Command]) -> list[Reply]:
    session = fleet.session(device)
    if isinstance(spec := fleet.profile.device(device), Switch):
        commands = corrected(commands, spec)
    try:
        return session.read(commands)
    except LoginRefused:
        raise
    except Unreachable:  # a session can die while idle, and a read is safe to repeat
        return fleet.session(device).read(commands)


class Collector:
    def __init__(self, fleet: Sessions) -> None:
        self._fleet = fleet
        self.asked: dict[str, list[Command]] = {}  # in each host's last survey
        self.outputs: dict[str, Outputs] = defaultdict(Outputs)  # of each device's last survey
        self._replies: dict[str, Replies] = {}

    def host(self, name: str, steps: Sequence[Step], blank: Site, fresh: Fresh) -> HostFacts:
        # Routes are always read, to be put back if a change bounces the link.
        readers = dict.fromkeys([*(reader for step in steps for reader in step.readers), ip_routes.read_routing])
        host_readers = dict.fromkeys(reader for step in steps for reader in step.host_readers)

        def reader(ask: RunCommand) -> HostFacts | str:
            inventory = _read_inventory(ask)
            if inventory.value is None:
                return inventory.reason
            site = Site(blank.profile, {name: inventory.value}, remembered=blank.remembered)
            for port in site.all_ports:
                for read_port in readers if not port.problem else ():
                    read_port(port, ask)
            for read_more in host_readers:
                read_more(site, name, ask)
            return inventory.value

        earlier = self._replies.setdefault(name, {})
        facts, replies = _read(self._fleet, name, self.outputs[name].watching(reader), earlier, fresh.get(name, {}))
        earlier |= replies
        self.asked[name] = list(replies)
        if isinstance(facts, str):
            raise DeviceError(name, f"its network could not be read: {facts}; it needs iproute2 5 or later")
        login = self._fleet.host(name).login
        facts.locked_memory = login.locked_memory
        facts.client_address, facts.server_address = login.client_address, login.server_address
        return facts

    def switch(self, spec: Switch) -> SwitchState:
        """What a timer is about to take back must not be read as the switch's state."""
        fleet, start = self._fleet, clock.now()
        fleet.session(spec.name)
        platform, named = fleet.platforms[spec.name], named_ports(fleet.profile, spec)
        seconds = fleet.profile.undo_after * 1.5 + fleet.profile.link_wait
        reader = self.outputs[spec.name].watching(lambda ask: read_switch(platform, spec, named, ask))
        while (state := read(fleet, spec.name, reader)).timer_runs:
            if (waited := clock.now() - start) > seconds:
                raise DeviceError(
                    spec.name, "someone's change is waiting to be confirmed; try again once it is settled"
                )
            fleet.operator.progress(f"Waiting for {spec.name} to take back an unconfirmed change", waited, seconds)
            fleet.pause(min(0.2 + waited / 5, 3))
        if state.unreadable and spec.is_read_only:
            advice = f"The login needs {LIMITED_ACCESS[platform.name].login_needs}. Ask for that, or set `access: none`"
            raise DeviceError(spec.name, f"its ports and configuration could not be read: {state.unreadable}. {advice}")
        if state.unreadable:
            raise obstacles.unreadable(state)
        return state


def numeric(address: str) -> str:
    """The address as this machine resolves it, or unchanged if it does not."""
    with suppress(OSError, UnicodeError):
        return str(socket.getaddrinfo(address, None)[0][4][0])
    return address
