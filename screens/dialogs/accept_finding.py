"""Accepting a finding, with a reason that goes into the profile."""

from collections.abc import Callable, Sequence

from roce_tui.findings.finding import Finding
from roce_tui.findings.order import causes_first
from roce_tui.i18n import _
from roce_tui.profile.accept import Accepted
from roce_tui.screens.forms.draft import mistake_in
from roce_tui.screens.forms.form import Field, Form, Values
from roce_tui.screens.pages.page import Page
from roce_tui.text.summarize import SharedFinding, fold_findings, fold_places

_REMARK = _(
    "An accepted finding fails nothing, and proves nothing either. The report lists it as an open point, "
    "with your reason. It is saved with the profile, under `accept`."
)


def acceptable(page: Page, findings: Sequence[Finding]) -> list[Finding]:
    """A finding is accepted for a device of the profile."""
    profile = page.state.profile
    devices = {device.name for device in profile.devices} if profile else set()
    faults = (found for found in findings if found.severity != "info" and found.device in devices)
    return [found for found in faults if profile and not profile.accepted(found.id, found.device, found.port)]


def ask_to_accept(page: Page, findings: Sequence[Finding], then: Callable[[], object]) -> None:
    """Findings that the page shows as one are accepted together, each for its own place."""
    ordered = sorted(causes_first(acceptable(page, findings)), key=lambda found: found.severity != "error")
    choices = fold_findings(ordered)
    if not choices:
        return
    fields = [Field("reason", _("Reason"), _("such as: riser on order"))]
    if choices[1:]:
        labels = {str(at): f"{fold_places(each.places)}: {each.finding.summary}" for at, each in enumerate(choices)}
        fields.insert(0, Field("finding", _("Finding"), choices=labels))
        remark: str = _REMARK
    else:
        remark = f"{fold_places(choices[0].places)}: {choices[0].finding.summary}\n\n{_REMARK}"

    def entries(values: Values) -> list[dict[str, str]]:
        return _entries(choices[int(values.get("finding", 0))], values["reason"])

    def check(values: Values) -> dict[str, str]:
        if not values["reason"]:
            return {"reason": _("say why the site can live with it")}
        mistake = mistake_in(Accepted, entries(values)[0])
        return {"reason": mistake} if mistake else {}

    def take(values: Values) -> None:
        data = page.state.data
        page.state.data = data | {"accept": [*data.get("accept", []), *entries(values)]}
        then()

    Form(_("Accept a finding"), fields, {}, check, remark).open(page.app, take)


def _entries(shared: SharedFinding, reason: str) -> list[dict[str, str]]:
    entries = []
    for device, port in dict.fromkeys(shared.places):
        place = {"device": str(device), "port": port} if port else {"device": str(device)}
        entries.append({"finding": shared.finding.id, **place, "reason": reason})
    return entries
