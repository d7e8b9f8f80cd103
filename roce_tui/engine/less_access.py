"""What follows from a switch that roce-tui may not change: what it still lacks, and what cannot be shown. Pure."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from roce_tui.engine.changes import Change
from roce_tui.findings.catalog.remarks import NotPersistent
from roce_tui.findings.catalog.switch_commands import HAND_OVER, ChangeRequested
from roce_tui.findings.finding import Finding, OpenPoint
from roce_tui.i18n import _, fill
from roce_tui.model.setting import Setting
from roce_tui.profile.schema import Profile, Switch
from roce_tui.site.site import Site
from roce_tui.text.summarize import grouped

_SAVE = _("Ask the network team to save the switch's configuration.")
_SHOWN_SETTINGS = 8


def access_of(switch: Switch) -> str:
    return "none" if switch.is_by_hand else switch.access


def by_switch(profile: Profile) -> dict[str, str]:
    return {switch.name: access_of(switch) for switch in profile.switches}


def with_access_of(older: Profile, present: Profile) -> Profile:
    """Access that has been taken away since is not got back by going back to an older profile."""
    read_only = {switch.name for switch in present.switches if access_of(switch) != "manage"}
    switches = [
        switch.model_copy(update={"access": "read-only"})
        if switch.name in read_only and access_of(switch) == "manage"
        else switch
        for switch in older.switches
    ]
    return older if switches == older.switches else older.model_copy(update={"switches": switches})


def requested(change: Change, setting: Setting) -> Change:
    """With its commands, which go into the change request and never to the switch."""
    change.needs = dict(setting.risk.needs)
    if setting.move and (setting.observed.known or setting.doubtful):
        change.render(setting)
    return change.becomes("requested", "" if setting.is_certain else "the switch does not show whether it has this")


def findings(site: Site, changes: Iterable[Change]) -> Iterator[Finding]:
    """One for each switch. It is an error only for what was read for certain, and lies on the traffic's path."""
    waiting = (change for change in changes if change.status == "requested" and not change.setting.saves_config)
    for own in grouped(waiting, lambda change: change.device):
        device = own[0].device
        if needed := [change for change in own if change.setting.is_certain and _is_on_path(site, change)]:
            yield ChangeRequested.needed.at(device, None, *_listed(needed))
        else:
            yield ChangeRequested.not_urgent.at(device, None, *_listed(own))


def _is_on_path(site: Site, change: Change) -> bool:
    wanted = site.switch_configs[change.device]
    ports = [change.setting.port] if change.setting.port in wanted.qos else change.switch_ports
    return not ports or any(port in wanted.cabled for port in ports)


def _listed(changes: Sequence[Change]) -> tuple[str, ...]:
    settings = (change.setting for change in changes)
    lines = [f"{' '.join(filter(None, (setting.port, setting.name)))}: {setting.observed_text}" for setting in settings]
    more = len(lines) - _SHOWN_SETTINGS
    return (*lines[:_SHOWN_SETTINGS], f"and {more} more") if more > 0 else tuple(lines)


def unready(findings: Iterable[Finding]) -> set[str]:
    """The switches that no host may be moved onto yet."""
    return {str(found.device) for found in findings if (found.id, found.severity) == (ChangeRequested.id, "error")}


def for_the_network_team(profile: Profile, findings: Iterable[Finding]) -> list[Finding]:
    """No step can fix a read-only switch, so a finding on one does not advise a step."""
    read_only = {switch.name for switch in profile.switches if switch.is_read_only}
    return [
        replace(found, fix=_SAVE if found.id == NotPersistent.id else fill(HAND_OVER, {}))
        if found.device in read_only and found.fixing_steps
        else found
        for found in findings
    ]


def open_points(profile: Profile) -> Iterator[OpenPoint]:
    summary = (
        "roce-tui had no login to this switch. Its configuration, queues and drop counters were not read, "
        "so any proof rests on the hosts' counters."
    )
    fix = "To have the switch checked too, get a login that can read it, and set `access: read-only`."
    for switch in profile.switches:
        if switch.access == "none" and switch.platform != "manual":
            yield OpenPoint("switch-not-read", switch.name, None, summary, fix)
