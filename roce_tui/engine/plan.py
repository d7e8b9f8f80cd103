"""From a site to its changes, one device at a time. Pure: nothing here talks to a device."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from roce_tui.engine import less_access, obstacles
from roce_tui.engine.changes import Change, Plan
from roce_tui.engine.guards import Guards
from roce_tui.findings.catalog.adapter import PortUnusable
from roce_tui.findings.finding import Finding
from roce_tui.i18n import _
from roce_tui.linux import systemd
from roce_tui.model.command import Restart
from roce_tui.model.setting import Risk, Setting, SettingKey, Stage
from roce_tui.runs.entry import Entry
from roce_tui.site.site import Site
from roce_tui.steps import switch
from roce_tui.steps.step import Step
from roce_tui.text.phrases import capitalized

Sent = Mapping[SettingKey, Entry]  # the last that earlier runs sent for each setting, oldest first
Keep = Container[SettingKey] | None  # the settings that the plan lists although they need no change; None for all


def make_plan(
    site: Site, steps: Sequence[Step], guards: Guards, sent: Sent, left_out: Collection[str] = (), keep: Keep = None
) -> Plan:
    """`left_out` are devices that were only read."""
    planner = _Planner(site, steps, guards, sent, keep, with_findings=True)
    findings = port_findings(site)
    with site.planning():
        plan = planner.plan({*site.hosts, *site.switches} - {*left_out})
        findings += plan.findings
        findings += [found for step in steps for found in step.site_findings(site)]
    findings += [*obstacles.findings(site, plan.changes), *less_access.findings(site, plan.changes)]
    findings = [found for found in dict.fromkeys(findings) if found.device not in left_out]
    plan.findings = less_access.for_the_network_team(site.profile, findings)
    return _stop_if_impossible(plan)


def amend_plan(
    earlier: Plan, devices: Collection[str], site: Site, steps: Sequence[Step], guards: Guards, sent: Sent, keep: Keep
) -> Plan:
    """These devices are planned afresh. The other devices, and all findings, are as they were."""
    with site.planning():
        plan = _Planner(site, steps, guards, sent, keep, with_findings=False).plan(devices)
    settings = [s for s in earlier.settings if s.device not in devices]
    settings += [s for s in plan.settings if s.device in devices]
    changes = [c for c in earlier.changes if c.device not in devices]
    changes += [c for c in plan.changes if c.device in devices]
    return _stop_if_impossible(Plan(settings, changes, earlier.findings))


def one_by_one(site: Site, devices: Collection[str]) -> Iterator[Collection[str]]:
    """Puts each device in focus in turn, so that the Settings of only one are alive.

    Switches come first, since a host's marking may wait for their PFC. An InfiniBand fabric is one piece.
    """
    listed = [spec.name for spec in site.profile.switches] + [spec.name for spec in site.profile.hosts]
    names = [name for name in listed if name in devices and (name in site.hosts or name in site.switches)]
    for focus in [set(names)] if site.profile.infiniband else [{name} for name in names]:
        with site.planning(focus):
            yield focus


def port_findings(site: Site) -> list[Finding]:
    unusable = (port for port in site.all_ports if port.problem)
    return [PortUnusable.of_host.on(port, problem=capitalized(port.problem)) for port in unusable]


def _stop_if_impossible(plan: Plan) -> Plan:
    if impossible := next((c for c in plan.changes if c.status == "failed" and c.setting.stops_run), None):
        why = _("not sent, because of {cause}", cause=impossible.title)
        for change in plan.to_send:
            change.becomes("skipped", why)
    return plan


@dataclass
class _Planner:
    """Turns settings into changes, by what earlier runs have sent and what the guards say."""

    site: Site
    steps: Sequence[Step]
    guards: Guards
    sent: Sent
    keep: Keep
    with_findings: bool

    def plan(self, devices: Collection[str]) -> Plan:
        """In the order of the steps, and within a step with hosts before switches."""
        site = self.site
        parts: dict[tuple[int, bool], Plan] = defaultdict(Plan)
        site.pending_steps = frozenset()
        for focus in one_by_one(site, devices):
            is_switch = any(name in site.switches for name in focus)
            offered: list[SettingKey] = []
            for rank, step in enumerate(self.steps):
                settings = step.settings(site)
                self._add(parts[rank, is_switch], step, settings, offered)
        ordered = [parts[place] for place in sorted(parts)]
        return Plan(
            [setting for part in ordered for setting in part.settings],
            [change for part in ordered for change in part.changes],
            [found for part in ordered for found in part.findings],
        )

    def _add(self, part: Plan, step: Step, settings: Sequence[Setting], offered: list[SettingKey]) -> None:
        """`offered` collects the settings of the device's steps so far."""
        site, changes, reboots = self.site, [], []
        for setting in settings:
            offered.append(key := setting.key)
            earlier, summary = self.sent.get(key), None
            if earlier:
                _end_stress(setting, earlier)
            if (not setting.met or _unchecked(setting, earlier)) and (change := self._change(setting, earlier)):
                changes.append(change)
                summary = change.setting
            if earlier and self._owes_reboot(setting, earlier):
                reboots.append(self._reboot(setting))
            if summary or self.keep is None or key in self.keep:
                part.settings.append(summary or setting.summary())
        planned = [change for change in (*changes, *reboots) if change.status == "planned"]
        for save in (change for change in planned if change.setting.saves_config):
            self._hold_saving(save, set(offered))
        part.changes += changes + reboots
        if self.with_findings:
            part.findings += step.device_findings(site)
        if planned:
            site.pending_steps |= {(change.device, step.name) for change in planned}

    def _owes_reboot(self, setting: Setting, earlier: Entry) -> bool:
        """A new driver stack reads as installed while the old one is still loaded."""
        if setting.stage != Stage.SOFTWARE or not (setting.managed and setting.met):
            return False
        same_boot = earlier.boot_id == self.site.hosts[setting.device].boot_id
        return same_boot and earlier.in_effect and earlier.commands[-1:] == [str(systemd.REBOOT)]

    def _reboot(self, setting: Setting) -> Change:
        change = Change(setting, setting.before, setting.wanted, commands=[systemd.REBOOT])
        self.guards.check(change, None)
        return change.becomes("planned", _("installed, but the host has not been rebooted since"))

    def _change(self, setting: Setting, earlier: Entry | None) -> Change | None:
        """None where the operator has accepted it unverified."""
        change = Change(setting, setting.before, setting.wanted)
        if self._held_back(change, setting):
            return change
        if earlier and self._still_stands(earlier, setting):
            why = change.needs["unverified"] = _("was sent before and cannot be read back")
            return None if earlier.accepted else change.becomes("unverified", why)
        change.render(setting)
        if earlier and earlier.status in ("sending", "failed") and "switch-wide" not in earlier.needs:
            change.needs.pop("switch-wide", None)  # the other values are those of our own half-made block
        if earlier and _rebooted_in_vain(earlier, change):
            return change.becomes("failed", _("a reboot has been tried. {advice}", advice=setting.read_back.advice))
        if not setting.observed.known:
            _ask_for_blind_consent(change)
        self.guards.check(change, setting.risk.disturbs)
        return change

    def _held_back(self, change: Change, setting: Setting) -> bool:
        """Gives a change that is not going to be sent the status that says why."""
        is_plannable = setting.observed.known or setting.doubtful
        if setting.deferred_reason:
            change.foreseen_risk = Risk(setting.risk.needs, setting.risk.disturbs)
            change.becomes("deferred", setting.deferred_reason)
        elif setting.blocked:
            if (state := self.site.switches.get(setting.device)) and not state.spec.is_read_only:
                change.rejection = obstacles.refused_read(state, setting.blocked)
            change.becomes("failed", setting.blocked)
        elif self.site.is_read_only(setting.device) and (is_plannable or setting.saves_config):
            self.guards.check(less_access.requested(change, setting), None)  # for what the network team must mind
        elif not is_plannable:
            change.becomes("failed", _("cannot be read, so it is left alone: {reason}", reason=setting.observed.reason))
        return change.status != "planned"

    def _still_stands(self, earlier: Entry, setting: Setting) -> bool:
        """An unverified change is not sent again, unless what is wanted or what can be seen has changed."""
        seen = [setting.observed.value] if setting.observed.known else []
        if (earlier.status, earlier.after, earlier.read_back) != ("unverified", setting.wanted, seen):
            return False
        return not setting.saves_config or earlier is self._sent_to(setting.device)[-1]

    def _sent_to(self, device: str) -> list[Entry]:
        return [entry for entry in self.sent.values() if entry.device == device]

    def _hold_saving(self, save: Change, offered: Collection[SettingKey]) -> None:
        """A switch is saved only when what was sent to it has been read back or accepted."""
        others = {entry.key: entry for entry in self._sent_to(save.device) if entry.key not in offered}
        if doubts := [entry for entry in others.values() if entry.in_doubt]:
            why = _("saves {setting}, which was not read back as wanted", setting=doubts[-1].setting)
            save.needs["unverified"] = why
            return
        # What this run or an earlier one read back can have been changed by hand since.
        for setting in (*switch.QOS.settings(self.site), *switch.VLAN.settings(self.site)):
            earlier = others.get(setting.key)
            if earlier and not setting.met and earlier.status == "verified" and earlier.read_back != [setting.before]:
                save.needs["conflict"] = _(
                    "saves {setting}, which has become {value} since it was set",
                    setting=setting.name,
                    value=setting.observed_text,
                )


def _ask_for_blind_consent(change: Change) -> None:
    if change.by_hand:
        change.needs["unverified"] = _("the switch is set by hand, so this cannot be read back")
        return
    change.needs["unverified"] = _("the switch prints what is not understood, so this cannot be read back")
    if not change.setting.saves_config:
        change.needs.setdefault("irreversible", _("the present value is not known, so undo can only clear it"))


def _end_stress(setting: Setting, earlier: Entry) -> None:
    """What a test set for its own length, and was cut short before it could take back."""
    if earlier.in_effect and "stress" in earlier.needs and setting.observed.value == earlier.after:
        setting.wanted, setting.undo.impossible_reason = earlier.before, _("it took away what a test had left behind")


def _unchecked(setting: Setting, earlier: Entry | None) -> bool:
    if not earlier or not setting.read_back.needs_validation:
        return False
    return setting.managed and earlier.status in ("sending", "failed")


def _rebooted_in_vain(earlier: Entry, change: Change) -> bool:
    reboots = [str(c) for c in change.commands if isinstance(c, Restart) and c.reboots]
    # Only when the reboot is all that is left to do: then it would be the same again.
    same = len(change.commands) == 1 and reboots == earlier.commands[-1:] and earlier.read_back == [change.before]
    return same and earlier.status == "failed" and earlier.reason == "read-back-differs"
