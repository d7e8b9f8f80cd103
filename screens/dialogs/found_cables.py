"""Where the switches see each port, and the question whether to put that into the profile."""

from collections.abc import Mapping
from itertools import islice

from roce_tui.checks.cabling import SeenAt
from roce_tui.engine.find_cables import describe, differs
from roce_tui.i18n import _
from roce_tui.screens.dialogs.basic import CLOSE, QuestionDialog
from roce_tui.site.port import PhysicalPort

Found = Mapping[PhysicalPort, SeenAt | None]
MAX_LISTED = 64


def question_about(found: Found) -> QuestionDialog:
    shown = found
    if len(found) > MAX_LISTED:  # those that are where the profile has them would bury the others
        shown = {port: place for port, place in found.items() if not place or differs(port, place)}
    lines = [describe(port, place) for port, place in islice(shown.items(), MAX_LISTED)]
    if more := len(shown) - len(lines):
        lines.append(_("… and {count} more", count=more))
    if in_place := len(found) - len(shown):
        lines.append(_("{count} ports are where the profile has them.", count=in_place))
    if any(differs(port, place) for port, place in found.items()):
        return QuestionDialog(_("Put these into the profile?"), "\n".join(lines))
    return QuestionDialog(_("Nothing to change in the profile"), "\n".join(lines), [CLOSE])
