"""From a journal's entries, and the setting as it is now, to the change that undoes them. Pure."""

from collections.abc import Collection, Sequence

from roce_tui.engine.changes import Change
from roce_tui.engine.guards import Guards
from roce_tui.i18n import N_, _, fill
from roce_tui.model.consent import Consent
from roce_tui.model.fact import UNREAD
from roce_tui.model.setting import Setting, Stage
from roce_tui.runs.entry import Entry

BLIND = _("the undo cannot be read back")
_AS_IT_WAS = _("already as it was")


def unplanned(entries: Sequence[Entry]) -> Change:
    """Stands for an undo whose setting has not been read."""
    first = entries[0]
    setting = Setting(first.device, first.setting, UNREAD, port=first.port, subject=first.subject, step=first.step)
    return Change(setting, entries[-1].after, first.before, goal="undone")


def plan_undo(entries: Sequence[Entry], setting: Setting | None, guards: Guards, ours: Collection[str]) -> Change:
    """`ours` are the addresses that this rollback removes anyway. The status `skipped` is for what must stay."""
    first, last = entries[0], entries[-1]
    # A port's files are named after its netdev, so under a new name it shows none.
    renamed = setting and setting.stage == Stage.PERSISTENCE and setting.port != last.port
    if setting is None or setting.move is None or renamed:
        return unplanned(entries).becomes("failed", _("cannot be found; by hand: {undo}", undo=" ; ".join(first.undo)))
    blind = _is_blind(entries, setting)
    goal = setting.wanted if setting.saves_config else first.before
    change = Change(setting, last.after if blind else setting.observed.value, goal, goal="undone")
    if not blind and not setting.observed.known:
        return _of_unread(change, setting)
    if not blind and restored(goal, setting):
        return change.becomes("undone", _AS_IT_WAS)
    if _held_back(change, setting, ours):
        return change
    if guards.site.is_read_only(change.device):
        change.commands = setting.move(change.before, change.after)
        why = N_("the switch is now read-only; set `access: manage`, or by hand: {undo}")
        return change.becomes("failed", fill(why, {"undo": " ; ".join(map(str, change.commands))}))
    change.render(setting)
    change.needs |= _consents_for_blind(setting, goal) if blind else _conflict(setting, last)
    guards.check(change, setting.undo.disturbs or setting.risk.disturbs, undoing=True)
    return change


def _of_unread(change: Change, setting: Setting) -> Change:
    if setting.deferred_reason and Stage.LINK <= setting.stage < Stage.PERSISTENCE:
        return change.becomes("undone", _("gone with its device"))
    reason = setting.observed.reason or setting.deferred_reason
    return change.becomes("failed", _("cannot be read: {reason}", reason=reason))


def _held_back(change: Change, setting: Setting, ours: Collection[str]) -> bool:
    """Gives an undo that is not going to be sent the status that says why."""
    rules = setting.undo
    foreign = [item for item in rules.dependents if item not in ours]
    if rules.impossible_reason:
        change.becomes("skipped", rules.impossible_reason)
    elif rules.deferred_reason:
        change.becomes("deferred", rules.deferred_reason)
    elif foreign and (not change.after or rules.goes_first):
        change.becomes("failed", _("would also remove {items}; remove that yourself first", items=", ".join(foreign)))
    return change.status != "planned"


def _consents_for_blind(setting: Setting, goal: object) -> dict[Consent, str]:
    needs: dict[Consent, str] = {"unverified": BLIND}
    if setting.undo.deletes_block and goal is None:
        needs["irreversible"] = _("the switch never showed it, so it may have been there before the run")
    return needs


def _conflict(setting: Setting, last: Entry) -> dict[Consent, str]:
    if setting.saves_config or not _changed_since(last, setting.observed.value):
        return {}
    then = (last.read_back or [last.after])[0]
    was, now = "none" if then is None else setting.describe(then), setting.observed_text
    return {"conflict": _("someone has changed it since the run, from {was} to {now}", was=was, now=now)}


def restored(goal: object, now: Setting) -> bool:
    if now.undo.has_value:
        return now.observed.known and now.undo.has_value(goal)
    return now.observed.known and (now.met if now.saves_config else now.observed.value == goal)


def _is_blind(entries: Sequence[Entry], setting: Setting) -> bool:
    """Where the device does not show a change, it is taken to be there."""
    hidden = entries[-1].unseen and (setting.saves_config or setting.observed.value == entries[0].before)
    return (setting.doubtful or setting.read_back.by_eye) and (hidden or not setting.observed.known)


def _changed_since(last: Entry, now: object) -> bool:
    if last.status in ("sending", "undoing"):
        # Several commands that were cut short can leave any value between the two.
        return len(last.commands) == len(last.undo) == 1 and now not in (last.before, last.after, *last.read_back)
    return last.in_effect and last.read_back not in ([], [now])
