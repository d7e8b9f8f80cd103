"""From a site to its changes. Pure: nothing here talks to a device."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from roce_tui.engine import less_access, obstacles
from roce_tui.engine.changes import Change, Plan
from roce_tui.engine.guards import Guards
from roce_tui.findings.finding import Finding
from roce_tui.linux import systemd
from roce_tui.model.command import Restart
from roce_tui.model.setting import Risk, Setting, SettingKey, Stage
from roce_tui.runs.journal import Entry
from roce_tui.site.site import Site
from roce_tui.steps import switch
from roce_tui.steps.step import Step


def make_plan(
    site: Site, steps: Sequence[Step], guards: Guards, sent: Mapping[SettingKey, Entry], left_out: Collection[str] = ()
) -> Plan:
    """`sent` holds the last that earlier runs sent for each setting, oldest first. `left_out` were only read."""
    with site.planning({*site.hosts, *site.switches} - {*left_out} if left_out else None):
        plan = _plan(site, steps, guards, sent, with_findings=True)
    findings = [*plan.findings, *less_access.findings(site, plan.changes)]
    plan.findings = less_access.for_the_network_team(site.profile, (f for f in findings if f.device not in left_out))
    return _stop_if_impossible(plan)


def amend_plan(
    earlier: Plan,
    devices: Collection[str],
    site: Site,
    steps: Sequence[Step],
    guards: Guards,
    sent: Mapping[SettingKey, Entry],
) -> Plan:
    """These devices are planned afresh. The other devices, and all findings, are as they were."""
    with site.planning(devices):
        plan = _plan(site, steps, guards, sent, with_findings=False)
    settings = [s for s in earlier.settings if s.device not in devices] + [
        s for s in plan.settings if s.device in devices
    ]
    changes = [c for c in earlier.changes if c.device not in devices] + [c for c in plan.changes if c.device in devices]
    return _stop_if_impossible(Plan(settings, changes, earlier.findings))


def _plan(
    site: Site, steps: Sequence[Step], guards: Guards, sent: Mapping[SettingKey, Entry], with_findings: bool
) -> Plan:
    plan = Plan(findings=port_findings(site))
    site.pending_steps = frozenset()
    for step in steps:
        settings = step.settings(site)
        for setting in settings:
            _end_stress(setting, sent.get(setting.key))
        unmet = [setting for setting in settings if not setting.met or _unchecked(setting, sent)]
        changes = [change for setting in unmet if (change := _change(setting, guards, sent))]
        changes += [_reboot(setting, guards) for setting in settings if _owes_reboot(setting, site, sent)]
        plan.settings += [setting.summary() for setting in settings]
        plan.changes += changes
        plan.findings += step.findings(site) if with_findings else ()
        site.pending_steps |= {(change.device, step.name) for change in changes if change.status == "planned"}
    _hold_saving(plan, site, sent)
    plan.findings += obstacles.findings(site, plan.changes) if with_findings else ()
    return replace(plan, findings=list(dict.fromkeys(plan.findings)))


def _stop_if_impossible(plan: Plan) -> Plan:
    if impossible := next((c for c in plan.changes if c.status == "failed" and c.setting.stops_run), None):
        for change in plan.to_send:
            change.becomes("skipped", f"not sent, because of {impossible.title}")
    return plan


def port_findings(site: Site) -> list[Finding]:
    fix = "Correct the port in the profile. Naming it by `pci` also works where its name differs or moves."
    return [
        port.finding("port-unusable", "error", f"{port.problem[0].upper()}{port.problem[1:]}.", fix=fix)
        for port in site.all_ports
        if port.problem
    ]


def _end_stress(setting: Setting, earlier: Entry | None) -> None:
    """What a test set for its own length, and was cut short before it could take back."""
    if earlier and earlier.in_effect and "stress" in earlier.needs and setting.observed.value == earlier.after:
        setting.wanted, setting.undo.impossible_reason = earlier.before, "it took away what a test had left behind"


def _unchecked(setting: Setting, sent: Mapping[SettingKey, Entry]) -> bool:
    earlier = sent.get(setting.key) if setting.read_back.needs_validation else None
    return bool(earlier and setting.managed and earlier.status in ("sending", "failed"))


def _owes_reboot(setting: Setting, site: Site, sent: Mapping[SettingKey, Entry]) -> bool:
    """A new driver stack reads as installed while the old one is still loaded."""
    earlier = sent.get(setting.key) if setting.wave == Stage.SOFTWARE else None
    if not earlier or not (setting.managed and setting.met):
        return False
    same_boot = earlier.boot_id == site.hosts[setting.device].boot_id
    return same_boot and earlier.in_effect and earlier.commands[-1:] == [str(systemd.REBOOT)]


def _reboot(setting: Setting, guards: Guards) -> Change:
    change = Change(setting, setting.before, setting.wanted, commands=[systemd.REBOOT])
    guards.check(change, None)
    return change.becomes("planned", "installed, but the host has not been rebooted since")


def _change(setting: Setting, guards: Guards, sent: Mapping[SettingKey, Entry]) -> Change | None:
    change = Change(setting, setting.before, setting.wanted)
    if setting.deferred_reason:
        change.foreseen_risk = Risk(setting.risk.needs, setting.risk.disturbs)
        return change.becomes("deferred", setting.deferred_reason)
    if setting.blocked:
        if (state := guards.site.switches.get(setting.device)) and not state.spec.is_read_only:
            change.rejection = obstacles.refused_read(state, setting.blocked)
        return change.becomes("failed", setting.blocked)
    is_plannable = setting.observed.known or setting.doubtful
    if guards.site.is_read_only(setting.device) and (is_plannable or setting.saves_config):
        guards.check(
            less_access.requested(change, setting), None
        )  # for what the request tells the network team to mind
        return change
    if not is_plannable:
        return change.becomes("failed", f"cannot be read, so it is left alone: {setting.observed.reason}")
    earlier = sent.get(setting.key)
    if earlier and _still_stands(earlier, setting, sent):
        change.needs["unverified"] = "was sent before and cannot be read back"
        return None if earlier.accepted else change.becomes("unverified", change.needs["unverified"])
    change.render(setting)
    if earlier and earlier.status in ("sending", "failed") and "switch-wide" not in earlier.needs:
        change.needs.pop("switch-wide", None)  # the other values are those of our own half-made block
    if earlier and _rebooted_in_vain(earlier, change):
        return change.becomes("failed", f"a reboot has been tried. {setting.read_back.advice}")
    if not setting.observed.known:
        why = "is set by hand" if change.by_hand else "prints what is not understood"
        change.needs["unverified"] = f"the switch {why}, so this cannot be read back"
        if not setting.saves_config and not change.by_hand:
            change.needs.setdefault("irreversible", "the present value is not known, so undo can only clear it")
    guards.check(change, setting.risk.disturbs)
    return change


def _still_stands(earlier: Entry, setting: Setting, sent: Mapping[SettingKey, Entry]) -> bool:
    """An unverified change is not sent again, unless what is wanted or what can be seen has changed."""
    if setting.saves_config and earlier is not [e for e in sent.values() if e.device == setting.device][-1]:
        return False
    seen = [setting.observed.value] if setting.observed.known else []
    return (earlier.status, earlier.after, earlier.read_back) == ("unverified", setting.wanted, seen)


def _rebooted_in_vain(earlier: Entry, change: Change) -> bool:
    reboots = [str(c) for c in change.commands if isinstance(c, Restart) and c.reboots]
    # Only when the reboot is all that is left to do: then it would be the same again.
    same = len(change.commands) == 1 and reboots == earlier.commands[-1:] and earlier.read_back == [change.before]
    return same and earlier.status == "failed" and earlier.detail.startswith("reads back")


def _hold_saving(plan: Plan, site: Site, sent: Mapping[SettingKey, Entry]) -> None:
    """A switch is saved only when what was sent to it has been read back or accepted."""
    saves = [change for change in plan.to_send if change.setting.saves_config]
    if not saves:
        return
    offered = {setting.key for setting in plan.settings}
    doubts = {entry.device: entry for entry in sent.values() if entry.in_doubt and entry.key not in offered}
    # What this run or an earlier one read back can have been changed by hand since.
    lost = {
        setting.device: setting
        for step in (switch.QOS, switch.VLAN)
        for setting in step.settings(site)
        if setting.key not in offered and not setting.met and (earlier := sent.get(setting.key))
        if earlier.status == "verified" and earlier.read_back != [setting.before]
    }
    for change in saves:
        if entry := doubts.get(change.device):
            change.needs["unverified"] = f"saves {entry.setting}, which was not read back as wanted"
        elif setting := lost.get(change.device):
            change.needs["conflict"] = (
                f"saves {setting.name}, which has become {setting.observed_text} since it was set"
            )
