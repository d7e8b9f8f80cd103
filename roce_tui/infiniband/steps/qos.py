"""InfiniBand QoS: OpenSM's options and policy on each manager, and the tables that every port then holds."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from roce_tui.findings.finding import Finding
from roce_tui.infiniband import checks, opensm
from roce_tui.infiniband.collect import read_host
from roce_tui.infiniband.facts import FabricPort, OpenSm
from roce_tui.infiniband.schema import arbitration_text
from roce_tui.infiniband.subnet import IbSubnet
from roce_tui.infiniband.vl_tables import Tables, weighted
from roce_tui.linux import sysfs
from roce_tui.model.command import Command, command
from roce_tui.model.consent import Consent
from roce_tui.model.fact import UNREAD, Fact, known
from roce_tui.model.setting import ReadBackRules, Risk, Setting, Stage, UndoRules
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site
from roce_tui.steps.step import Step
from roce_tui.text.phrases import counted

OptionsValue = dict[str, Any]
_EVERY_PORT = "all"  # the wanted tables. Observed ones go by the kind of port, which is how OpenSM can restore them
_REPROGRAMS: dict[Consent, str] = {
    "switch-wide": "rewrites the tables of every port on the subnet, which may drop traffic"
}
_SWEEP_SECONDS = 60


def _settings(site: Site) -> Iterator[Setting]:
    for subnet in IbSubnet.of(site):
        cause = next((f.summary.rstrip(".") for f in checks.of_fabric(subnet) if f.severity == "error"), "")
        cause = cause or next((f"{name} manages another subnet" for name in subnet.stray_managers), "")
        if cause and subnet.wanted:
            yield Setting(subnet.observer, "subnet", UNREAD, "ready", blocked=cause, stops_run=True)
        for name, manager in subnet.managers.items():
            options = _options(name, manager, subnet)
            # The tables come first, so that they are undone after the options that would write them again.
            later = [_tables(name, manager, subnet, reloaded_anyway=not options.met), options]
            if manager.config.known and manager.config.value is None:
                for setting in later:
                    setting.deferred_reason = f"{manager.config_path} does not exist yet"
            yield from (_file(name, manager, subnet), *later)


def _file(name: str, manager: OpenSm, subnet: IbSubnet) -> Setting:
    path, own = manager.config_path, subnet.hosts[name].fabric.value
    # With a digest of the other lines, so that a rollback notices what someone has added to a file that we made.
    exists = manager.config.map(lambda text: text is not None and opensm.digest_without_qos(text))

    def describe(present: object) -> str:
        if not present:
            return "none"
        return path if present in (True, exists.value) else "other lines"

    setting = Setting(
        name,
        "opensm-conf",
        exists if own and own.master else Fact("unread", reason="no subnet manager is in charge"),
        True if subnet.wanted else KEEP,
        lambda _old, new: opensm.create_config(path, manager.units) if new else [command("rm", "-f", path)],
        stage=Stage.FIRMWARE,
        describe=describe,
        accepts=bool,
        undo=UndoRules(deferred_reason="its QoS lines are undone first" if manager.has_backup else ""),
        risk=Risk(needs={"switch-wide": "restarts the subnet manager, which then sweeps the whole subnet"}),
        read_back=ReadBackRules(settle_seconds=_SWEEP_SECONDS),
    )
    if not path.startswith("/") and manager.process.config:
        setting.blocked = f"OpenSM was started with `-F {path}`; start it with the full path"
    elif not manager.units and exists.value is False:
        setting.blocked = f"OpenSM is no systemd unit here: run `opensm --create-config {path}` and restart it yourself"
    return setting


def _reload(manager: OpenSm, subnet: IbSubnet, restart: bool = False) -> list[Command]:
    """A running OpenSM takes a table that it never wrote to hold zeros, and so writes zeros only as it starts."""

    def lacks_zeros(port: FabricPort, wanted: Tables) -> bool:
        fitted = Tables.from_options(wanted.options).folded(subnet.vls_of(port) or 1).options
        blank = [name for name, text in fitted.items() if not text.strip("0:,")]
        return any(found.split()[0] in blank for found in port.differences(wanted))

    needed = subnet.wanted and any(lacks_zeros(port, subnet.wanted) for port in subnet.fabric.data_ports)
    return opensm.reload(manager.units if needed or restart else ())


def _wanted_options(manager: OpenSm, subnet: IbSubnet, wanted: Tables) -> dict[str, str]:
    section = subnet.section
    tables = wanted.options | ({} if section.high_limit == KEEP else {"high_limit": str(section.high_limit)})
    values = {f"qos_{name}": text for name, text in tables.items()} | ({} if manager.process.qos else {"qos": "TRUE"})
    values |= {} if section.lanes == KEEP else {"max_op_vls": opensm.max_op_vls_code(section.lanes)}
    if section.high_limit == KEEP and not checks.qos_is_on(manager):  # once it is on, OpenSM writes one in any case
        usual = _usual(subnet.fabric.data_ports)
        values |= {f"qos_{kind}_high_limit": own["high_limit"] for kind, own in usual.items() if "high_limit" in own}
    lines = opensm.lines_of(manager.config.otherwise(""))
    # Those for one kind of port would override ours.
    overriding = {f"qos_{kind}_{name}": opensm.UNSET[name] for kind in ("ca", "swe", "rtr") for name in tables}
    return values | {key: unset for key, unset in overriding.items() if lines[key]}


def _options(name: str, manager: OpenSm, subnet: IbSubnet) -> Setting:
    path, config, policy = manager.config_path, manager.config.otherwise(""), manager.policy.value
    now: OptionsValue = {"lines": opensm.lines_of(config), "policy": policy, "backup": manager.has_backup}
    is_standby = bool(subnet.fabric.master and subnet.host_of(subnet.fabric.master.guid) != name)
    values = _wanted_options(manager, subnet, subnet.wanted) if subnet.wanted else {}
    edits = {key: f"{key} {value}" for key, value in values.items() if opensm.value_of(now["lines"][key]) != value}
    wanted: OptionsValue = {
        "lines": now["lines"] | edits,
        "policy": _wanted_policy(manager, subnet),
        "backup": manager.has_backup or bool(edits),
    }

    def move(old: OptionsValue, new: OptionsValue) -> list[Command]:
        backup, first_edit = opensm.backup_of(path), new["backup"] and not old["backup"]
        commands = [command("cp", "-p", path, backup)] if first_edit else []
        if old["policy"] != new["policy"]:
            commands += sysfs.set_file(manager.policy_path, new["policy"])
        commands += opensm.edit(path, config, old["lines"], new["lines"])
        if old["backup"] and not new["backup"]:
            commands.append(command("rm", "-f", backup))
        # No port shows whether a standby reads its file, and it does not if that was absent at its start.
        return commands + _reload(manager, subnet, restart=is_standby and manager.alone and first_edit)

    def describe(value: OptionsValue) -> str:
        if not manager.process.qos and opensm.value_of(value["lines"]["qos"]) != "TRUE":
            return "QoS off"
        return "QoS on, not as the profile" if subnet.wanted and value != wanted else "QoS on"

    unknown = next((fact for fact in (manager.config, manager.policy) if not fact.known), None)
    observed: Fact[Any] = unknown or (UNREAD if manager.config.value is None else known(now))
    setting = Setting(name, "opensm-options", observed, wanted if subnet.wanted else KEEP, move, describe=describe)
    setting.risk.needs, setting.undo.needs = dict(_REPROGRAMS), dict(_REPROGRAMS)
    setting.read_back.settle_seconds = _SWEEP_SECONDS  # a manager that was restarted is not known to the subnet at once
    if "max_op_vls" in edits:
        setting.risk.needs["switch-wide"] = "changes the number of lanes, which bounces links across the subnet"
    if subnet.section.lanes != KEEP:
        setting.undo.needs["switch-wide"] += ", and bounces links if their number of lanes changes"
    if conflicts := "; ".join(_conflicts(manager, subnet, wanted["policy"])):
        setting.risk.needs["conflict"] = conflicts
    if wanted["policy"] != policy and not manager.policy_path.startswith("/"):
        setting.blocked = f"the policy file is named as {manager.policy_path}; give OpenSM its full path"
    return setting


def _has_foreign_policy(manager: OpenSm) -> bool:
    return manager.policy.value is not None and not manager.policy.value.startswith(sysfs.HEADER)


def _wanted_policy(manager: OpenSm, subnet: IbSubnet) -> str | None:
    """With no rules, ours goes: any policy has a default SL, which overrides partitions and refuses any other SL."""
    if subnet.section.rules:
        return opensm.policy_text(subnet.section.rules)
    return manager.policy.value if _has_foreign_policy(manager) else None


def _conflicts(manager: OpenSm, subnet: IbSubnet, wanted_policy: str | None) -> Iterator[str]:
    if _has_foreign_policy(manager) and wanted_policy != manager.policy.value:
        yield f"replaces someone's {manager.policy_path}"
    if elsewhere := [port.label for port in manager.other_ports if not subnet.fabric.with_guid(port.guid)]:
        yield f"{manager.config_path} also serves the subnet on {elsewhere[0]}, which gets the same QoS"
    if engines := opensm.routing_that_needs_vls(manager.process, manager.config.otherwise("")):
        yield f"routing by {engines[0]} needs service levels on lanes of their own, or it may deadlock"


def _usual(ports: list[FabricPort]) -> dict[str, dict[str, str]]:
    """For each kind of port, the commonest tables among those with the most lanes."""
    seen = Counter(
        (p.kind, p.vls.value.running, p.tables.value[0], p.high_limit) for p in ports if p.vls.value and p.tables.value
    )
    return {
        kind: tables.options | ({} if limit is None else {"high_limit": str(limit)})
        for kind, _, tables, limit in sorted(seen, key=lambda key: (key[1], seen[key], str(key[2:])))
    }


def _differing(subnet: IbSubnet, value: OptionsValue) -> list[FabricPort]:
    if _EVERY_PORT in value:
        wanted = Tables.from_options(value[_EVERY_PORT])
        return [p for p in subnet.fabric.data_ports if p.differences(wanted) or subnet.wrong_vls(p)]

    def differs(port: FabricPort, kept: dict[str, str]) -> bool:
        other_limit = port.high_limit is not None and port.high_limit != int(kept.get("high_limit", port.high_limit))
        return other_limit or bool(port.differences(Tables.from_options(kept), loosely=True))

    kinds = value["kinds"]
    return [p for p in subnet.fabric.ports.values() if p.kind in kinds and p.tables.known and differs(p, kinds[p.kind])]


def _tables(name: str, manager: OpenSm, subnet: IbSubnet, reloaded_anyway: bool) -> Setting:
    path, config = manager.config_path, manager.config.otherwise("")
    view = IbSubnet(subnet.section, {name: subnet.hosts[name]})  # its own, since it alone may have been read again
    ports, leftover = list(view.fabric.ports.values()), opensm.TEMPORARY in config
    now: OptionsValue = {
        "kinds": _usual(ports),
        "qos_line": bool(opensm.lines_of(config)["qos"] or manager.process.qos),
    }
    most_vls = max((port.vls.value.running for port in view.fabric.data_ports if port.vls.value), default=0)
    now |= {} if subnet.section.lanes == KEEP else {"lanes": most_vls}
    wanted = {_EVERY_PORT: subnet.wanted.options} if subnet.wanted else None

    def holds(value: OptionsValue) -> bool:
        return not leftover and not _differing(view, value) and value.get("lanes", most_vls) == most_vls

    def move(_old: OptionsValue, new: OptionsValue) -> list[Command]:
        tidy = [opensm.remove_temporary(path)] if leftover else []
        if _EVERY_PORT in new:
            return tidy + ([opensm.IS_RUNNING] if reloaded_anyway else _reload(manager, subnet))
        options = {f"qos_{kind}_{key}": text for kind, own in new["kinds"].items() for key, text in own.items()}
        # An earlier rollback may have removed the file.
        gone = [command("rm", "-f", path)] if manager.config.value is None else []
        # Over `--qos`, a line that came and went would leave QoS off until the next restart.
        options = ({} if manager.process.qos else {"qos": "TRUE"}) | options
        return tidy + opensm.program_once(path, config, options, then_forget=not new["qos_line"]) + gone

    def describe(value: OptionsValue) -> str:
        tables = Tables.from_options(value.get(_EVERY_PORT) or value["kinds"].get("swe") or value["kinds"]["ca"])
        high, low = (arbitration_text(weighted(table)) or "none" for table in (tables.high, tables.low))
        text = f"SL2VL {tables.options['sl2vl']}; high {high}; low {low}"
        if value != now or not wanted:
            return text
        differing, all_ports = len(_differing(view, wanted)), counted(len(view.fabric.data_ports), "port")
        return f"{text} ({f'{differing} of {all_ports} differ' if differing else f'read back from {all_ports}'})"

    unread = [port.title for port in view.unread_ports]
    reason = view.reading.reason or (
        f"{unread[0]} is unknown" if view.fabric.master and unread else "no manager answers"
    )
    setting = Setting(
        name,
        "tables",
        known(now) if ports and not unread else Fact("unread", reason=reason),
        wanted or KEEP,
        move,
        describe=describe,
        accepts=lambda _: bool(wanted and holds(wanted)),
        undo=UndoRules(has_value=holds, needs=dict(_REPROGRAMS)),
        risk=Risk(needs=dict(_REPROGRAMS)),
        read_back=ReadBackRules(
            settle_seconds=_SWEEP_SECONDS, advice="Some changes take a restart of OpenSM; try that."
        ),
    )
    if odd := _differing(view, now):
        names = ", ".join(port.title for port in odd[:3]) + (" and others" if len(odd) > 3 else "")
        setting.risk.needs["irreversible"] = (
            f"undo can give {names} only the tables that most ports of the kind have now"
        )
    return setting


def _findings(site: Site) -> Iterator[Finding]:
    for subnet in IbSubnet.of(site):
        yield from checks.of_fabric(subnet)
        yield from checks.of_tables(subnet)


STEP = Step(
    "ib-qos",
    "Lane QoS",
    "Gives each traffic class a lane and a share through OpenSM, then reads the tables back from every linked port.",
    _settings,
    _findings,
    host_readers=(read_host,),
    is_fabric_wide=True,
)
