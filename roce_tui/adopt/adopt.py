"""Reads a site, chooses its profile, and plans that profile to see what remains."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from roce_tui.adopt.addressing import adopt_addressing
from roce_tui.adopt.dry_plan import Data
from roce_tui.adopt.majority import MajorityVote, unasked
from roce_tui.adopt.notes import Disagreement, Remarks
from roce_tui.adopt.update_profile import restate
from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.errors import RoceError
from roce_tui.nics.nvidia import cc_algorithms
from roce_tui.profile.load import InvalidProfile, anchored, validate_profile
from roce_tui.profile.schema import Profile
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site
from roce_tui.steps import catalog, persist
from roce_tui.steps.switch import QOS
from roce_tui.text.hostlist import fold_names
from roce_tui.text.number_ranges import format_ranges

STEPS = catalog.select(None)


@dataclass
class Adoption:
    profile: Profile
    plan: Plan
    remarks: Remarks


def adopt_site(engine: Engine, original: Profile, folder: Path) -> Adoption:
    """`original` is as in its file, with file names relative to `folder`."""

    def read(profile: Profile) -> Plan:
        engine.fleet.use(anchored(profile, folder))
        plan = engine.plan(STEPS)
        if plan.lost:
            raise RoceError(f"nothing was adopted, because {fold_names(plan.lost)} could not be read; see --limit")
        return plan

    data, remarks = original.as_data(), Remarks()
    read(_blank(original))
    adopt_addressing(engine.site, data, remarks)
    networks = MajorityVote(engine.site, original, _blank(_valid(data)), remarks).run()
    _leave_auto(replace(engine.site, profile=original), networks)
    data = restate(data, original, networks)
    plan, noted = read(_valid(data)), len(remarks.kept)
    _trim_switches(engine.site, plan, data, remarks)
    for section, key in _sections_to_keep(engine.site, plan, remarks):
        data[section] = data.get(section, {}) | {key: KEEP} if key else KEEP
    if remarks.kept[noted:]:
        plan = read(_valid(data))
    # A host's port that was outvoted is listed already, under the profile's key.
    listed = {(odd.device, odd.port) for odd in remarks.disagreements if odd.device in engine.site.hosts}
    for change in plan.changes:
        if (setting := change.setting).observed.known and (change.device, setting.port) not in listed:
            odd = Disagreement(change.device, setting.port, setting.name, change.before_text, change.after_text)
            remarks.disagreements.append(odd)
    return Adoption(_valid(data), plan, remarks)


def _valid(data: Data) -> Profile:
    try:
        return validate_profile(data)
    except InvalidProfile as invalid:
        raise RoceError(f"what the devices have does not make a valid profile:\n{invalid}") from None


def _blank(profile: Profile) -> Profile:
    """Its devices, cables and addresses, with nothing else asked of them."""
    data: Data = profile.as_data()
    data |= {"networks": list(unasked(profile).values()), "qos": KEEP, "congestion": KEEP}
    for switch in data.get("switches", []):
        switch |= {"qos_ports": [], "extra": [], "buffers": KEEP}
    return validate_profile(data)


def _leave_auto(site: Site, networks: dict[str, Data]) -> None:
    for name, chosen in cc_algorithms.by_network(site).items():
        stated = site.profile.congestion_of(next(n for n in site.profile.networks if n.name == name)).algorithm
        if stated == "auto" and networks[name]["congestion"]["algorithm"] == chosen != KEEP:
            networks[name]["congestion"]["algorithm"] = "auto"


def _trim_switches(site: Site, plan: Plan, data: Data, remarks: Remarks) -> None:
    """Takes out the further ports, buffers and commands that a switch does not have."""
    lacking = [change.setting for change in plan.changes if change.setting.step == QOS.name]
    for spec, stated in zip(site.profile.switches, data.get("switches", []), strict=True):
        own = [setting for setting in lacking if setting.device == spec.name]
        if any("buffer" in setting.name for setting in own) and spec.platform == "inspur":
            stated["buffers"] = KEEP
            remarks.keep(None, f"{spec.name}.buffers", "the switch does not have the profile's buffers on every port")
        if absent := {setting.wanted for setting in own if setting.name == "extra"}:
            gone = {setting.subject for setting in own if setting.name == "extra"}
            subjects = [f"{extra.context or ''}: {' '.join(extra.command.split())}" for extra in spec.extra]
            stated["extra"] = [line for line, at in zip(stated["extra"], subjects, strict=True) if at not in gone]
            remarks.keep(None, f"{spec.name}.extra", f"the switch does not have {'; '.join(sorted(absent))}")
        others = (setting for setting in own if "buffer" not in setting.name and setting.name != "extra")
        touched = {port for setting in others for port in setting.risk.switch_ports(setting.before, setting.wanted)}
        spare = touched - site.intents[spec.name].cabled.keys() if touched else set()
        if bare := [
            number for number in spec.qos_ports if spare and spare & {*site.switches[spec.name].on_panel(number)}
        ]:
            stated["qos_ports"] = [number for number in spec.qos_ports if number not in bare]
            remarks.keep(None, f"{spec.name}.qos_ports", f"port {format_ranges(bare)} does not have this QoS")


def _sections_to_keep(site: Site, plan: Plan, remarks: Remarks) -> Iterator[tuple[str, str | None]]:
    """Those that most devices lack. Where few do, they disagree, and their changes remain."""
    for section, key, step, names, lack in (
        ("driver", "install", "driver", ("software",), "lack drivers or tools"),
        ("link_mode", "type", "link-mode", ("link-type",), "are not set to Ethernet"),
        ("persist", None, persist.STEP.name, None, "would not restore just these settings from roce-tui's files"),
    ):
        own = (c.setting for c in plan.changes if c.setting.step == step and (not names or c.setting.name in names))
        odd = [setting for setting in own if setting.device in site.hosts]
        devices = {setting.device for setting in odd}
        if len(devices) * 2 > len(site.hosts):
            remarks.keep(None, ".".join(filter(None, (section, key))), f"{fold_names(devices)} {lack}")
            yield section, key
        else:
            remarks.disagreements += [
                Disagreement(s.device, s.port, s.name, s.observed_text, s.describe(s.wanted)) for s in odd
            ]
