import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

from roce_tui.adopt.adopt import adopt_site
from roce_tui.cli.result import Outcome
from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.errors import BadInput
from roce_tui.i18n import _, ngettext
from roce_tui.profile.load import read_profile, read_text
from roce_tui.profile.save import save_profile
from roce_tui.profile.schema import Profile
from roce_tui.text.hostlist import fold_names


def adopt(engine: Engine, path: Path, outcome: Outcome) -> None:
    if engine.profile.infiniband:
        raise BadInput(_("InfiniBand cannot be adopted; `roce-tui plan` shows what its subnet manager has now"))
    if not {host.name for host in engine.profile.hosts} & set(engine.devices):
        raise BadInput(_("a profile is adopted from its hosts, and --limit names none"))
    outcome.extra |= {"disagreements": [], "kept": []}
    adoption = adopt_site(engine, read_profile(path), path.parent)
    plan, notes = adoption.plan, adoption.notes
    errors = [finding for finding in plan.findings if finding.severity == "error"]
    outcome.profile = _text(adoption.profile, path)
    outcome.changes, outcome.findings = plan.changes, [*errors, *notes.findings()]
    outcome.extra |= {"disagreements": list(map(asdict, notes.disagreements)), "kept": notes.kept}
    outcome.as_required = not (plan.changes or errors or notes.disagreements)
    if unread := {device.name for device in engine.profile.devices} - set(engine.devices):
        outcome.summary.append(_("Outside --limit, and not compared: {devices}", devices=fold_names(unread)))
    if odd := fold_names(entry.device for entry in notes.disagreements):
        outcome.summary.append(_("These devices disagree: {odd}", odd=odd))
    outcome.summary.append(_conclusion(plan, len(notes.kept)))


def _conclusion(plan: Plan, unchecked: int) -> str:
    if plan.changes:
        return ngettext(
            "The plan of this profile is not empty: {count} change on {devices}.",
            "The plan of this profile is not empty: {count} changes on {devices}.",
            len(plan.changes),
            devices=fold_names(change.device for change in plan.changes),
        )
    if unchecked:
        return ngettext(
            "The plan of this profile is empty, with {count} setting left unchecked.",
            "The plan of this profile is empty, with {count} settings left unchecked.",
            unchecked,
        )
    return _("The plan of this profile is empty.")


def _text(profile: Profile, original: Path) -> str:
    """As if it were saved over the original, so that the comments stay."""
    with tempfile.TemporaryDirectory() as folder:
        save_profile(profile, copy := Path(shutil.copyfile(original, Path(folder, "profile.yaml"))))
        return read_text(copy)
