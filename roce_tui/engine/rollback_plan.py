"""From a journal's entries, and the setting as it is now, to the change that undoes them. Pure."""

from collections.abc import Collection, Sequence

from roce_tui.engine.changes import Change
from roce_tui.engine.guards import Guards
from roce_tui.model.fact import UNREAD
from roce_tui.model.setting import Setting, Stage
from roce_tui.runs.journal import Entry

BLIND = "the undo cannot be read back"


def unplanned(entries: Sequence[Entry]) -> Change:
    """Stands for an undo whose setting has not been read."""
    first = entries[0]
    setting = Setting(first.device, first.setting, UNREAD, port=first.port, subject=first.subject, step=first.step)
    return Change(setting, entries[-1].after, first.before, goal="undone")


def plan_undo(entries: Sequence[Entry], setting: Setting | None, guards: Guards, ours: Collection[str]) -> Change:
    """`ours` are the addresses that this rollback removes anyway. The status `skipped` is for what must stay."""
    first, last = entries[0], entries[-1]
    # A port's files are named after its netdev, so under a new name it shows none.
    renamed = setting and setting.wave == Stage.PERSISTENCE and setting.port != last.port
    if setting is None or setting.move is None or renamed:
        return unplanned(entries).becomes("failed", f"cannot be found; by hand: {' ; '.join(first.undo)}")
    now, blind = setting.observed, _is_blind(entries, setting)
    goal = setting.wanted if setting.saves_config else first.before
    change = Change(setting, last.after if blind else now.value, goal, goal="undone")
    if not blind and not now.known:
        if setting.deferred_reason and Stage.LINK <= setting.wave < Stage.PERSISTENCE:
            return change.becomes("undone", "gone with its device")
        return change.becomes("failed", f"cannot be read: {now.reason or setting.deferred_reason}")
    if not blind and restored(goal, setting):
        return change.becomes("undone", "already as it was")
    if setting.undo.impossible_reason:
        return change.becomes("skipped", setting.undo.impossible_reason)
    if setting.undo.deferred_reason:
        return change.becomes("deferred", setting.undo.deferred_reason)
    if (not goal or setting.undo.goes_first) and (
        foreign := [item for item in setting.undo.dependents if item not in ours]
    ):
        return change.becomes("failed", f"would also remove {', '.join(foreign)}; remove that yourself first")
    change.render(setting)
    if guards.site.is_read_only(change.device):
        change.undo, change.needs = (), {}
        lines = " ; ".join(map(str, change.commands))
        return change.becomes("failed", f"the switch is now read-only; set `access: manage`, or by hand: {lines}")
    if blind:
        change.needs["unverified"] = BLIND
        if setting.undo.deletes_block and goal is None:
            change.needs["irreversible"] = "the switch never showed it, so it may have been there before the run"
    elif not setting.saves_config and _changed_since(last, now.value):
        then = (last.read_back or [last.after])[0]
        was = "none" if then is None else setting.describe(then)
        change.needs["conflict"] = f"someone has changed it since the run, from {was} to {setting.observed_text}"
    guards.check(change, setting.undo.disturbs or setting.risk.disturbs, undoing=True)
    return change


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
