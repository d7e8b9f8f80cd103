"""Changes and findings as lines for a person."""

from collections.abc import Sequence

from roce_tui.display.device_groups import alike_changes, on_many_devices
from roce_tui.engine.changes import Change
from roce_tui.engine.open_points import alike_points, is_open
from roce_tui.findings.finding import Finding, OpenPoint
from roce_tui.i18n import _
from roce_tui.model.command import shown
from roce_tui.text.phrases import counted
from roce_tui.text.summarize import fold_findings, fold_places, one_for_all

INDENT = " " * 13


def changes(listed: Sequence[Change]) -> list[str]:
    if not on_many_devices(change.setting for change in listed):
        return [line for change in listed for line in _change([change])]
    lines = [line for alike, odd in alike_changes(listed) for line in _change(alike, odd)]
    return [*lines, "Changes that are alike are shown once. --limit NAME shows all of one device's, and --json all."]


def _change(alike: Sequence[Change], odd: bool = False) -> list[str]:
    first = alike[0]
    place = fold_places((change.device, change.setting.port) for change in alike)
    before, after = (one_for_all(texts) for texts in ([c.before_text for c in alike], [c.after_text for c in alike]))
    remarks = [counted(len(alike), "change")] if len(alike) > 1 else []
    if odd:
        remarks.append(_("DIFFERS from most"))
    line = f"{first.status:<10} {place} {first.setting.name}: {before} → {after}"
    notes = _notes(first)
    if len(alike) > 1 and any(_notes(change) != notes for change in alike):
        notes.insert(0, f"for {fold_places([(first.device, first.setting.port)])}; the others likewise:")
    if remarks:
        line += f"  ({'; '.join(remarks)})"
    return [line, *(INDENT + note for note in notes)]


def _notes(change: Change) -> list[str]:
    notes = [change.detail] if change.detail else []
    if change.status in ("planned", "requested"):
        notes += [line for command in change.commands for line in shown(command).splitlines()]
    if change.status == "planned":
        notes += [f"needs {kind}: {reason}" for kind, reason in change.needs.items()]
        if change.timed_undo:
            notes.append(_("warning: {risk}; a timed undo protects it", risk=change.timed_undo))
    return notes


def findings(listed: Sequence[Finding], points: Sequence[OpenPoint] = ()) -> list[str]:
    """Without those that are listed as open points."""
    lines = []
    for shared in fold_findings([found for found in listed if not (points and is_open(found))]):
        finding = shared.finding
        said = ": ".join(filter(None, (fold_places(shared.places), finding.summary)))
        lines.append(f"{finding.severity:<10} {said} [{finding.id}]")
        lines += [INDENT + line for line in finding.evidence]
        if finding.fix:
            lines.append(INDENT + _("fix: {fix}", fix=finding.fix))
    return lines


def open_points(points: Sequence[OpenPoint], found: Sequence[Finding]) -> list[str]:
    evidence = {(each.id, each.device, each.port, each.summary): each.evidence for each in found}
    lines = []
    for point, places in alike_points(points):
        said = ": ".join(filter(None, (fold_places(places), point.summary)))
        lines.append(f"{'accepted' if point.accepted else 'open point':<10} {said} [{point.id}]")
        notes = list(evidence.get((point.id, point.device, point.port, point.summary), ())) if not places[1:] else []
        if point.accepted:
            notes.append(f"reason: {point.accepted}")
        elif point.fix:
            notes.append(f"fix: {point.fix}")
        lines += [INDENT + note for note in notes]
    return lines
