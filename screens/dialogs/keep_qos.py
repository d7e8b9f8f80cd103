"""Keeping the QoS of a switch that is already lossless in its own way."""

from collections.abc import Callable, Sequence
from copy import deepcopy

from roce_tui.findings.catalog.remarks import SwitchAlreadyLossless
from roce_tui.findings.finding import Finding
from roce_tui.i18n import _
from roce_tui.profile.values import KEEP
from roce_tui.screens.pages.page import Page

HINT = _("Keep the switch's own QoS: press k. It is then tested, and not changed.")


def keepable(findings: Sequence[Finding]) -> list[str]:
    return [found.device for found in findings if found.id == SwitchAlreadyLossless.id and found.device]


def keep(page: Page, findings: Sequence[Finding], then: Callable[[], object]) -> None:
    data, names = deepcopy(page.state.data), keepable(findings)
    for switch in data.get("switches", []):
        if switch["name"] in names:
            switch["qos"] = KEEP
    page.state.data = data
    then()
