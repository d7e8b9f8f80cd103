"""Turning DCQCN off for one round, so that congestion reaches PFC. Each host holds a timer that turns it on again."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from roce_tui import clock
from roce_tui.engine import collect
from roce_tui.engine.engine import Engine
from roce_tui.errors import DeviceError
from roce_tui.linux import systemd
from roce_tui.model.command import Command
from roce_tui.nics.nvidia import dcqcn
from roce_tui.nics.nvidia.cc_facts import files_of
from roce_tui.site.port import PhysicalPort
from roce_tui.text.hostlist import fold_names
from roce_tui.traffic.counters import nic_of
from roce_tui.traffic.perftest_run import PerftestRun, priority_of

MARGIN_SECONDS = 120


def can_turn_off(port: PhysicalPort) -> bool:
    slows_down = port.nic.control.roles.otherwise({}).get(f"sender {priority_of(port.interface)}", False)
    return slows_down and files_of(port).in_sysfs and "systemd-run" in port.host.tools


def still_controlled(run: PerftestRun) -> list[PhysicalPort]:
    """The senders of a stress run that went on handling CNPs, so that DCQCN was not off whatever its files said."""
    senders = filter(can_turn_off, run.sending_ports) if run.kind == "stress" else ()
    return [port for port in senders if run.at(nic_of(port)).get("cnps_handled")]


def advice(port: PhysicalPort, runs: Sequence[PerftestRun]) -> str:
    """For a port that was never paused. It does not ask for a consent that was given."""
    stressed = [run for run in runs if run.kind == "stress" and port in run.sending_ports]
    if not can_turn_off(port):
        slowed = any(run.shaped_to and port in run.sending_ports for run in runs)
        option = "" if slowed else "allow `stress` if the switch has a shaper, or else "
        return f"DCQCN cannot be turned off on this port, so {option}settle for `test: {{require: priority}}`"
    if not stressed:
        return "allow `stress`"
    if any(port in still_controlled(run) for run in stressed):
        return "its firmware went on handling CNPs with DCQCN turned off, so update the firmware"
    return "DCQCN was off, so check PFC on its switch port"


def _as_read(port: PhysicalPort) -> dict[str, bool]:
    """All eight priorities, since some firmware has one value for them all."""
    roles = port.nic.control.roles.otherwise({})
    return {name: roles[name] for name in dcqcn.switches_of("sender")}


def _turning_off(port: PhysicalPort) -> list[Command]:
    return [files_of(port).set_role(name, False) for name in _as_read(port)]


def _restoring(port: PhysicalPort) -> list[Command]:
    """By way of all eight on, since firmware with one value for them all may ignore a mixed mask, and stay off."""
    files, before = files_of(port), _as_read(port)
    turning_on = [files.set_role(name, True) for name in before]
    return turning_on + [files.set_role(name, False) for name, on in before.items() if not on]


def _as_line(commands: Sequence[Command]) -> str:
    return "; ".join(map(str, commands))


def is_allowed(engine: Engine, senders: Sequence[PhysicalPort], seconds: int) -> bool:
    hosts: dict[str, list[str]] = defaultdict(list)
    for port in filter(can_turn_off, senders):
        hosts[port.label].append(port.device)
    runs = "one run" if len(set(senders)) == len(senders) else "a few runs"
    what = f"congestion control is turned off for {runs} of {seconds} s, under a timed undo"
    return engine.operator.consent("stress", [f"{fold_names(names)} {label}: {what}" for label, names in hosts.items()])


@contextmanager
def without_dcqcn(engine: Engine, senders: Sequence[PhysicalPort], seconds: int) -> Iterator[None]:
    """On those that have a switch to turn, and a timer. A host that fails is noted in the fleet's errors."""
    timers = {port: f"roce-tui-stress-{secrets.token_hex(4)}" for port in senders if can_turn_off(port)}
    touched: list[PhysicalPort] = []

    def turn_off(port: PhysicalPort) -> None:
        engine.fleet.pause(0)
        touched.append(port)
        timer = systemd.arm_timer(timers[port], seconds + MARGIN_SECONDS, _restoring(port))
        *_, last = engine.fleet.host(port.device).write([*timer, *_turning_off(port)])
        if not last.ok:
            raise DeviceError(port.device, f"DCQCN could not be turned off for the test: {last.complaint}")

    for port in timers:
        off, on = _as_line(_turning_off(port)), _as_line(_restoring(port))
        engine.open_journal().add({"kind": "temporary", "device": port.device, "command": off, "undo": on})
    try:
        _on_each(engine, list(timers), turn_off)
        yield
    finally:
        _on_each(engine, touched, lambda port: _restore(engine, port, timers[port]))


def _on_each(engine: Engine, ports: Sequence[PhysicalPort], work: Callable[[PhysicalPort], None]) -> None:
    """Unlike `Fleet.each`, also on a host that has failed: DCQCN must come back there too."""
    with clock.Pool(engine.profile.rollout.parallel) as pool:
        jobs = [pool.submit(work, port) for port in ports]
    for job in jobs:
        try:
            job.result()
        except DeviceError as error:
            engine.fleet.errors[error.device] = error


def _restore(engine: Engine, port: PhysicalPort, timer: str) -> None:
    """The timer is cancelled only once all eight priorities read back as they were."""
    restore = _restoring(port)
    engine.fleet.host(port.device).read(restore)
    roles, _ = collect.read(engine.fleet, port.device, files_of(port).read)
    if not _as_read(port).items() <= roles.otherwise({}).items():
        raise DeviceError(
            port.device, f"DCQCN is still off after the test; its timer will try again, or run: {_as_line(restore)}"
        )
    engine.fleet.host(port.device).read(systemd.cancel_timer(timer))
