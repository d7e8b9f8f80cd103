"""Faults that show in how much one NIC port's counters grew."""

from collections.abc import Iterator, Mapping

from roce_tui.findings.catalog.link import LinkErrors
from roce_tui.findings.catalog.symptoms import PauseStorm, ReceiverDrops
from roce_tui.findings.finding import Finding
from roce_tui.i18n import N_, _, fill

_DAMAGE = {"link_errors": N_("CRC or symbol errors: {count:,}"), "link_flaps": N_("losses of link: {count:,}")}


def from_counters(device: str, port: str | None, counted: Mapping[str, int], priority: int | None) -> Iterator[Finding]:
    if evidence := [fill(line, {"count": counted[name]}) for name, line in _DAMAGE.items() if counted.get(name)]:
        yield LinkErrors.counted.at(device, port, *evidence)
    if storms := counted.get("pause_storms"):
        yield PauseStorm.counted.at(device, port, _("pause storm events: {count:,}", count=storms))
    if dropped := counted.get(f"discards.{priority}"):
        yield ReceiverDrops.lossless_priority.at(device, port, discards(dropped), priority=priority)
    elif dropped is None and (dropped := counted.get("rx_discards")):
        yield ReceiverDrops.unknown_priority.at(device, port, discards(dropped))


def discards(count: int) -> str:
    return _("discards: {count:,}", count=count)
