"""What has become of a change that was sent. Success is what was read back, never an exit status."""

from roce_tui.engine.changes import Change
from roce_tui.engine.push_host import Delivery
from roce_tui.i18n import _, joined
from roce_tui.model.setting import SettingSummary, read_value


def judge_change(change: Change, delivery: Delivery, now: SettingSummary | None) -> None:
    """`now` is None where the device no longer has the setting."""
    seen, advice = _seen(now), change.setting.read_back.advice
    is_as_before = read_value(now) == [change.before]
    if change.key in delivery.taken_back and not is_as_before:
        change.becomes("failed", _("was not taken back after a later command failed: it is now {seen}", seen=seen))
    elif change.key in delivery.taken_back:
        change.becomes("skipped", _("taken back, because a later command failed"))
    elif change.key in delivery.unsent:
        change.becomes("skipped", _("not sent, because {reason}", reason=delivery.why_unsent))
    elif delivery.undone_by_timer:
        why = _("no new login worked in time, so it was undone: {seen}", seen=seen)
        change.becomes("undone" if is_as_before else "failed", why)
    elif change.key in delivery.rejected:
        change.becomes("failed", f"{delivery.rejected[change.key].rstrip('.')}. {advice}".strip())
    elif now and now.met and now.observed.known and not (delivery.cut_off and now.read_back.needs_validation):
        change.becomes("verified")
    elif delivery.cut_off:
        change.becomes("failed", _("{problem} (it is now {seen})", problem=delivery.cut_off, seen=seen))
    else:
        _judge_unconfirmed(change, now, was_taken=not delivery.rejected)


def _judge_unconfirmed(change: Change, now: SettingSummary | None, was_taken: bool) -> None:
    """It was sent, and does not read back as wanted."""
    if change.by_hand:
        change.becomes("unverified", _("ticked off by hand"))
    elif was_taken and now and now.read_back.by_eye:
        change.becomes("unverified", _("the switch took the commands; look at the switch to confirm them"))
    elif was_taken and now and now.doubtful and not now.read_back.shown_plainly:
        change.becomes("unverified", _("the switch took the commands, but what it shows is: {seen}", seen=_seen(now)))
    else:
        change.reads_otherwise = was_taken
        why = joined(" ", [_("reads back as {seen}.", seen=_seen(now)), change.setting.read_back.advice])
        change.becomes("failed", why, "read-back-differs")


def judge_undo(change: Change, delivery: Delivery, now: SettingSummary | None, is_restored: bool) -> None:
    complaint, is_blind = delivery.rejected.get(change.key) or delivery.cut_off, "unverified" in change.needs
    if delivery.undone_by_timer:
        change.becomes("failed", _("no new login worked after the undo, so it was taken back"))
    elif is_blind and not complaint:
        change.accepted = True
        change.becomes("unverified", _("the undo was sent, and cannot be read back"))
    elif is_restored and not is_blind:
        change.becomes("undone")
    else:
        change.becomes("failed", complaint or _("reads back as {seen}", seen=_seen(now)))


def _seen(now: SettingSummary | None) -> str:
    return now.observed_text if now else _("gone")
