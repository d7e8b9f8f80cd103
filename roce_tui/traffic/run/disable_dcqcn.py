"""Turning DCQCN off for one round, so that congestion reaches PFC. Each host holds a timer that turns it on again."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from roce_tui import clock
from roce_tui.engine import collect
from roce_tui.engine.engine import Engine
from roce_tui.errors import DeviceError
from roce_tui.i18n import _
from roce_tui.linux import systemd
from roce_tui.model.command import Command
from roce_tui.site.port import PhysicalPort
from roce_tui.text.hostlist import fold_names
from roce_tui.traffic.counters import nic_of
from roce_tui.traffic.perftest_run import PerftestRun, priority_of

MARGIN_SECONDS = 120


def can_turn_off(port: PhysicalPort) -> bool:
    priority = priority_of(port.interface)
    has_timer = "systemd-run" in port.host.tools
    return has_timer and priority is not None and port.driver.congestion.can_turn_off(port, priority)


def advice(port: PhysicalPort, runs: Sequence[PerftestRun]) -> str:
    """For a port that was never paused. It does not ask for a consent that was given."""
    own = [run for run in runs if port.interface in run.senders]
    stressed = [run for run in own if run.kind == "stress"]
    if not can_turn_off(port):
        if any(run.shaped_to for run in own):
            return _("DCQCN cannot be turned off on this port, so settle for `test: {{require: priority}}`")
        return _(
            "DCQCN cannot be turned off on this port, so allow `stress` if the switch has a shaper, "
            "or else settle for `test: {{require: priority}}`"
        )
    if not stressed:
        return _("allow `stress`")
    if any(run.at(nic_of(port)).get("cnps_handled") for run in stressed):
        return _("its firmware went on handling CNPs with DCQCN turned off, so update the firmware")
    return _("DCQCN was off, so check PFC on its switch port")


def _as_line(commands: Sequence[Command]) -> str:
    return "; ".join(map(str, commands))


def is_allowed(engine: Engine, senders: Sequence[PhysicalPort], seconds: int) -> bool:
    hosts: dict[str, list[str]] = defaultdict(list)
    for port in filter(can_turn_off, senders):
        hosts[port.label].append(port.device)
    runs = _("one run") if len(set(senders)) == len(senders) else _("a few runs")
    what = _(
        "congestion control is turned off for {runs} of {seconds} s, under a timed undo", runs=runs, seconds=seconds
    )
    return engine.operator.consent("stress", [f"{fold_names(names)} {label}: {what}" for label, names in hosts.items()])


@contextmanager
def without_dcqcn(engine: Engine, senders: Sequence[PhysicalPort], seconds: int) -> Iterator[None]:
    """On those that have a switch to turn, and a timer. A host that fails is noted in `Sessions.errors`."""
    timers = {port: f"roce-tui-stress-{secrets.token_hex(4)}" for port in senders if can_turn_off(port)}
    touched: list[PhysicalPort] = []

    def turn_off(port: PhysicalPort) -> None:
        engine.sessions.pause(0)
        touched.append(port)
        timer = systemd.arm_timer(timers[port], seconds + MARGIN_SECONDS, port.driver.congestion.restoring(port))
        *_earlier, last = engine.sessions.host(port.device).write([*timer, *port.driver.congestion.turning_off(port)])
        if not last.ok:
            raise DeviceError(
                port.device, _("DCQCN could not be turned off for the test: {reason}", reason=last.complaint)
            )

    for port in timers:
        off, on = _as_line(port.driver.congestion.turning_off(port)), _as_line(port.driver.congestion.restoring(port))
        engine.open_journal().add({"kind": "temporary", "device": port.device, "command": off, "undo": on})
    try:
        _on_each(engine, list(timers), turn_off)
        yield
    finally:
        _on_each(engine, touched, lambda port: _restore(engine, port, timers[port]))


def _on_each(engine: Engine, ports: Sequence[PhysicalPort], work: Callable[[PhysicalPort], None]) -> None:
    """Unlike `Sessions.each`, also on a host that has failed: DCQCN must come back there too."""
    with clock.Pool(engine.profile.rollout.parallel) as pool:
        jobs = [pool.submit(work, port) for port in ports]
    for job in jobs:
        try:
            job.result()
        except DeviceError as error:
            # In place of an earlier error, since this one may say how to turn DCQCN on again.
            engine.sessions.errors = engine.sessions.errors | {error.device: error}


def _restore(engine: Engine, port: PhysicalPort, timer: str) -> None:
    """The timer is cancelled only once DCQCN reads back as it was."""
    restore = port.driver.congestion.restoring(port)
    engine.sessions.host(port.device).read(restore)
    if not collect.read(engine.sessions, port.device, partial(port.driver.congestion.is_restored, port)):
        raise DeviceError(
            port.device,
            _(
                "DCQCN is still off after the test; its timer will try again, or run: {commands}",
                commands=_as_line(restore),
            ),
        )
    engine.sessions.host(port.device).read(systemd.cancel_timer(timer))
