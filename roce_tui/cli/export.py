import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from roce_tui.cli.result import Outcome
from roce_tui.engine.engine import Engine
from roce_tui.errors import BadInput
from roce_tui.export.ansible import folder as exported
from roce_tui.export.ansible.host_files import STEPS, Parcel, pack
from roce_tui.findings.finding import Finding
from roce_tui.text.hostlist import fold_names
from roce_tui.text.phrases import counted

_NOT_COVERED = "The playbook installs no driver, changes no firmware, reads nothing back and has no undo."
_APPLY_FIRST = "Correct this, or apply those steps with `roce-tui apply --limit`; then export again."


def export_ansible(engine: Engine, folder: Path, outcome: Outcome) -> None:
    profile = engine.profile
    if profile.infiniband:
        raise BadInput("InfiniBand cannot be exported: its QoS is set once, at the subnet manager; use `apply`")
    if profile.persist is not True:
        raise BadInput("the playbook installs the persistence files, so the profile needs `persist: true`")
    if not (names := engine.devices_for(STEPS)):
        raise BadInput("only hosts are exported, and --limit names none")
    exported.require_usable(folder)
    plan = engine.plan(STEPS)
    parcels = pack(engine.site, plan)
    left_out = {name: f"It could not be read: {engine.fleet.errors[name].message}" for name in plan.lost}
    for name, obstacles in ((name, parcels[name].obstacles) for name in names if name in parcels):
        if obstacles:
            left_out[name] = f"The boot scripts alone would not commission it: {'; '.join(obstacles)}"
            summary = "Not exported: the boot scripts alone would not commission this host."
            outcome.findings.append(Finding("not-exported", "error", name, None, summary, (*obstacles,), _APPLY_FIRST))
    ready = {name: parcels[name] for name in names if name not in left_out}
    needs = _needs(ready)
    busy = {change.device for change in plan.changes if "busy" in change.needs and change.device in ready}
    needs |= {"busy": dict.fromkeys(busy, ("a port has RDMA users now",))} if busy else {}
    outcome.findings += _consent_findings(needs)
    outcome.as_required = not left_out
    paths = {"inventory": str(folder / exported.INVENTORY), "playbook": str(folder / exported.PLAYBOOK)}
    outcome.extra["export"] = (paths if ready else dict.fromkeys(paths)) | {
        "hosts": list(ready),
        "not_exported": [{"device": name, "reason": reason} for name, reason in left_out.items()],
        "switches": [switch.name for switch in profile.switches],
        "needs": sorted(needs),
    }
    if not ready:
        outcome.summary.append("No host could be exported, so nothing was written.")
        return
    exported.write(folder, profile, ready, left_out)
    if switches := fold_names(switch.name for switch in profile.switches):
        summary = f"The playbook does not set up {switches}. Until that is done, the hosts' traffic is not lossless."
        fix = "First run `roce-tui apply PROFILE --steps switch-qos,switch-vlan,persist --limit SWITCH,...`."
        if any(switch.access != "manage" for switch in profile.switches):
            fix += " For a switch that it may not change, that writes the commands for the network team."
        outcome.findings.append(Finding("not-exported", "warning", None, None, summary, (), fix))
    outcome.summary.append(f"Exported {counted(len(ready), 'host')} of {len(profile.hosts)}: {fold_names(ready)}")
    if left_out:
        outcome.summary.append(f"Not exported, and the playbook fails for them: {fold_names(left_out)}")
    if outside := {host.name for host in profile.hosts} - set(names):
        outcome.summary.append(f"Outside --limit, and not in the inventory: {fold_names(outside)}")
    run = shlex.join(["ansible-playbook", "-i", paths["inventory"], paths["playbook"]])
    outcome.summary += [_NOT_COVERED, f"Run: {run}", "Afterwards: roce-tui check PROFILE"]


def _needs(parcels: Mapping[str, Parcel]) -> dict[str, dict[str, tuple[str, ...]]]:
    """By consent and host, the reasons."""
    needs: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for name, parcel in parcels.items():
        for kind, reason in (need for own in parcel.ports.values() for need in own.needs.items()):
            needs[kind][name] = (*needs[kind].get(name, ()), reason)
    return needs


def _consent_findings(needs: Mapping[str, Mapping[str, tuple[str, ...]]]) -> Iterator[Finding]:
    for kind, hosts in needs.items():
        summary = f"The playbook refuses {fold_names(hosts)} without the consent `{kind}`."
        reasons = dict.fromkeys(reason for reasons in hosts.values() for reason in reasons)
        fix = f"Add -e roce_allow={kind} to ansible-playbook, or use `roce-tui apply` for these hosts."
        yield Finding("export-needs-consent", "warning", None, None, summary, (*reasons,), fix)
