"""Sending one device its changes, and getting back to it afterwards."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from roce_tui import clock
from roce_tui.engine.changes import Change
from roce_tui.engine.sessions import Sessions
from roce_tui.errors import DeviceError, LoginRefused, Unreachable
from roce_tui.linux import systemd
from roce_tui.linux.sysfs import BOOT_ID
from roce_tui.model.command import Command, Replies, Reply, Restart, Upload, command
from roce_tui.model.setting import SettingKey

REBOOT_SECONDS = 1200
RESET_SECONDS = 180
RECONNECT_SECONDS = 20
TIMER_PREFIX = "roce-tui-undo-"
SHOW_TIMERS = systemd.is_active(f"{TIMER_PREFIX}*")
AFTER_CUT_OFF = "Some changes may have been made: `resume` finishes the run, `rollback` undoes it"


@dataclass
class Delivery:
    """What sending one device its changes came to, before anything is read back."""

    rejected: dict[SettingKey, str] = field(default_factory=dict)
    unsent: set[SettingKey] = field(default_factory=set)
    taken_back: set[SettingKey] = field(default_factory=set)  # those of the unsent that were sent, and then aborted
    cut_off: str = ""  # set when the connection went, so that any of the changes may or may not have been made
    why_unsent: str = "an earlier command failed"
    restarted: bool = False
    undone_by_timer: bool = False
    read_back: Replies = field(default_factory=dict)  # what was read straight after the last change
    refusal: Reply | None = None  # the line behind `rejected`, where a correction could cure it


def deliver(
    sessions: Sessions, device: str, changes: Sequence[Change], boot_id: str, then_read: Sequence[Command] = ()
) -> Delivery:
    """`then_read` travels with the changes, where nothing has to happen between."""
    if danger := next(filter(None, (change.timed_undo for change in changes)), ""):
        return _under_timer(sessions, device, changes, danger)
    plain = not any(isinstance(line, Restart | Upload) for change in changes for line in change.commands)
    delivery = send(sessions, device, changes, then_read=then_read if plain else ())
    if not delivery.rejected and not delivery.cut_off:
        _restart(sessions, device, changes, boot_id, delivery)
    elif delivery.cut_off and not sessions.log_in_again(device, RECONNECT_SECONDS):
        raise Unreachable(device, f"{delivery.cut_off}. {AFTER_CUT_OFF}")
    # A network file that its manager refuses could take the host's other addresses with it at the next boot.
    for change in changes:
        if change.setting.read_back.needs_validation and change.goal == "verified" and change.key in delivery.rejected:
            list(sessions.session(device).write(change.undo))
    return delivery


def shows_timer(reply: Reply) -> bool:
    return "active" in reply.output.split()


def wait_for_timers(sessions: Sessions, device: str) -> None:
    """A run that died can leave its timed undo armed, which would take back what the next run has read back."""
    start, seconds = clock.now(), sessions.profile.undo_after * 1.5 + sessions.profile.link_wait
    while shows_timer(sessions.host(device).read([SHOW_TIMERS])[0]):
        if (waited := clock.now() - start) > seconds:
            raise DeviceError(device, "an earlier run's timed undo is still armed; see `systemctl list-timers`")
        sessions.operator.progress(f"Waiting for an earlier run's timed undo on {device}", waited, seconds)
        sessions.pause(0.5)


def _restart(sessions: Sessions, device: str, changes: Sequence[Change], boot_id: str, delivery: Delivery) -> None:
    """Each once, though several ports of a card or a host may ask for it."""
    for restart in dict.fromkeys(line for change in changes for line in change.commands if isinstance(line, Restart)):
        try:
            (reply,) = sessions.host(device).write([restart])
        except LoginRefused:
            raise
        except Unreachable:
            if not restart.reboots and not sessions.log_in_again(device, RESET_SECONDS):
                raise Unreachable(device, "has not come back after the card's reset; use its console") from None
        else:
            if not reply.ok and not (restart.reboots and reply.status > 128):  # killed by the shutdown itself
                delivery.rejected = {change.key: reply.complaint for change in changes if restart in change.commands}
                return
        delivery.restarted = True
        sessions.note_restart()
        if restart.reboots:
            wait_for_reboot(sessions, device, boot_id)


def wait_for_reboot(sessions: Sessions, device: str, boot_id: str) -> None:
    def booted() -> bool:
        # Its own boot scripts must have had their turn before anything is read.
        now, state = sessions.host(device).read([command("cat", BOOT_ID), command("systemctl", "is-system-running")])
        return now.ok and now.output.strip() != boot_id and state.output.strip() not in ("initializing", "starting")

    if not sessions.log_in_again(device, REBOOT_SECONDS, booted):
        raise Unreachable(device, f"is not back {REBOOT_SECONDS // 60} minutes after its reboot; look at its console")


def send(
    sessions: Sessions,
    device: str,
    changes: Sequence[Change],
    patience: float = math.inf,
    first: Sequence[Command] = (),
    then_read: Sequence[Command] = (),
) -> Delivery:
    owned = [(line, changes[0].key) for line in first]
    owned += [
        (replace(line, timeout=patience) if line.timeout > patience else line, change.key)
        for change in changes
        for line in change.commands
        if not isinstance(line, Restart)
    ]
    lines = [line for line, _ in owned]
    try:
        if then_read:
            replies, read_back = sessions.host(device).write_and_read(lines, then_read)
        else:
            replies, read_back = list(sessions.session(device).write(lines)), {}
    except LoginRefused:
        raise
    except Unreachable as error:
        return Delivery(cut_off=error.message)
    if not replies or replies[-1].ok:
        return Delivery(read_back=read_back)
    begun = [key for _, key in owned[: len(replies)]]
    unsent = {change.key for change in changes} - set(begun)
    return Delivery({begun[-1]: replies[-1].complaint}, unsent, refusal=replies[-1])


def link_seconds(sessions: Sessions, changes: Sequence[Change]) -> int:
    """What a timed undo allows besides `undo_after`, so that it does not fire on a link that is still training."""
    if sessions.profile.model_fields_set & {"undo_after", "link_wait"} == {"undo_after"}:
        return 0  # the profile has said how long a lock-out may last
    return sessions.profile.link_wait if any(c.timed_undo and c.setting.bounces_link for c in changes) else 0


def _under_timer(sessions: Sessions, device: str, changes: Sequence[Change], danger: str) -> Delivery:
    """The host undoes the changes by itself, unless a new login works in time."""
    delay = sessions.profile.undo_after
    seconds = delay + link_seconds(sessions, changes)
    name = TIMER_PREFIX + secrets.token_hex(4)
    arm = systemd.arm_timer(name, seconds, [line for change in reversed(changes) for line in change.unattended_undo])
    sessions.operator.transcript(device, "note", f"{danger}: arming an undo for {seconds} s from now")
    behind = list(sessions.jump_hosts().get(device, ()))
    start = clock.now()
    armed = list(sessions.host(device).write(arm))[-1]
    if not armed.ok:
        sessions.host(device).read(systemd.cancel_timer(name))
        keys = [change.key for change in changes]
        return Delivery({keys[0]: f"not sent, because no timed undo could be armed: {armed.complaint}"}, set(keys[1:]))
    delivery = send(sessions, device, changes, patience=delay / 3)

    def left(margin: float) -> float:
        return start + seconds - margin - clock.now()

    sessions.drop_jumps()
    try:
        back = all(sessions.log_in_again(name, left(delay / 4)) for name in (device, *behind))
        # Too near its time, the undo could begin between the cancelling and the reading back.
        if back and left(delay / 10) > 0 and sessions.host(device).read(systemd.cancel_timer(name))[0].ok:
            return delivery
    except Unreachable:
        pass
    while left(-delay / 5) > 0:
        sessions.operator.progress(f"Waiting for {device} to undo the change itself", clock.now() - start, seconds)
        sessions.pause(min(1, left(-delay / 5)))
    if not sessions.log_in_again(device, seconds):
        raise Unreachable(device, f"{danger}, and it has not come back after its timed undo; use its console")
    sessions.host(device).read(systemd.cancel_timer(name)[1:])
    delivery.undone_by_timer = True
    return delivery
