"""Surviving a reboot: a script, a unit and an address file for each port, and the switch's saved configuration."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from roce_tui.findings.catalog.remarks import NotPersistent
from roce_tui.findings.finding import Finding
from roce_tui.i18n import _
from roce_tui.linux import network_managers, nmcli, routing, sysfs, systemd
from roce_tui.model.command import Command, Pattern, RunCommand, command
from roce_tui.model.fact import UNREAD, Fact, known
from roce_tui.model.setting import ReadBackRules, Setting, Stage
from roce_tui.profile.values import KEEP
from roce_tui.site.port import RoceInterface, by_family
from roce_tui.site.routing import wanted_routes, wanted_rule
from roce_tui.site.site import Site
from roce_tui.steps import congestion, ip, persist_memlock, safe_order
from roce_tui.steps.ip_manager import addressing_of, advertised
from roce_tui.steps.step import Step

FOLDER = systemd.SCRIPT_FOLDER
_BOOT_ORDER = [step for step in safe_order.ETHERNET if step.runs_at_boot]
BootFiles = dict[str, Any]  # path to text, for those that exist


def _script(interface: RoceInterface) -> str:
    return systemd.boot_script(interface.netdev)


def _unit(interface: RoceInterface) -> str:
    return f"roce-tui-{interface.netdev}.service"


def _boot_paths(interface: RoceInterface) -> list[str]:
    return _with_drafts(
        [systemd.udev_file(interface.netdev), _script(interface), f"{systemd.UNIT_FOLDER}/{_unit(interface)}"]
    )


def _address_paths(interface: RoceInterface) -> list[str]:
    managed = [path for paths in network_managers.paths(interface.netdev).values() for path in paths]
    return _with_drafts([*managed, routing.arp_file(interface.netdev)])


def _with_drafts(paths: list[str]) -> list[str]:
    """A write that is cut short leaves its draft. They come first, to be removed before anything is written."""
    return [*map(sysfs.draft_of, paths), *paths]


def read_files(interface: RoceInterface, ask: RunCommand) -> None:
    if interface.waits_for_netdev:
        return
    host = interface.host
    host.network_manager = network_managers.detect(host.tools, ask)
    paths = _boot_paths(interface) + _address_paths(interface)
    listing = ask(command("ls", "-d", *paths))
    absent = {path for path in paths if f"'{path}': No such file" in listing.errors}
    if listing.status >= 0:
        for path in paths:
            host.files[sysfs.shared(path)] = sysfs.NO_FILE if path in absent else sysfs.read_file(path, ask)
    host.files[_unit(interface)] = known("enabled" if ask(systemd.is_enabled(_unit(interface))).ok else None)


def _observed(interface: RoceInterface, paths: list[str]) -> Fact[BootFiles]:
    facts = {path: interface.host.files.get(path, UNREAD) for path in paths}
    doubt = next((fact for fact in facts.values() if not fact.known), None)
    return doubt.map(dict) if doubt else known({path: f.value for path, f in facts.items() if f.value is not None})


def _manager(interface: RoceInterface) -> str | None:
    """None where the boot script adds the address. A file would hide the one that gives the port its others."""
    foreign = [held for link in interface.own_links for held in link.assigned if held != interface.address]
    if any(interface.host.files.get(path, UNREAD).value for path in _address_paths(interface)):
        foreign = [
            held for held in foreign if held.version == 4
        ]  # with our file in charge, IPv6 ones come from a router
    if str(interface.address) not in (
        interface.host.files.get(_script(interface), UNREAD).value or ""
    ):  # else it stays in the script
        foreign = [held for held in foreign if held not in advertised(interface)]
    merges = interface.host.network_manager == "netplan"
    return interface.host.network_manager if interface.address and (merges or not foreign) else None


def _settings(site: Site) -> Iterator[Setting]:
    yield from persist_memlock.settings(site)
    if site.profile.persist is not True:
        return
    in_place = _in_place(site)
    for interface in site.focused_interfaces:
        labels = {interface.label, *(port.label for port in interface.members)}
        yield from _interface_files(interface, [s for s in in_place[interface.device] if s.port in labels])
    for device, ports in groupby(site.focused_ports, lambda port: port.device):
        with_pfc = {setting.port for setting in in_place[device] if setting.name == "pfc"}
        for family in by_family(ports):
            yield from family[0].driver.boot_options(family, [port for port in family if port.label in with_pfc])
    for name in filter(site.in_focus, site.switches):
        yield from _saving(site, name)


def _in_place(site: Site) -> dict[str, list[Setting]]:
    """By host. What was skipped or has failed must not arrive by surprise at the next boot."""
    by_host = defaultdict(list)
    for step in _BOOT_ORDER:
        for setting in step.settings(site):
            if setting.met or (setting.device, setting.step) in site.pending_steps:
                by_host[setting.device].append(setting)
    return by_host


def _interface_files(interface: RoceInterface, in_place: list[Setting]) -> Iterator[Setting]:
    manager = _manager(interface) if any(setting.name == "address" for setting in in_place) else None
    for setting in (_address_files(interface, in_place, manager), _boot_files(interface, in_place, manager)):
        setting.stage = Stage.PERSISTENCE
        setting.deferred_reason = interface.waits_for_rdma
        if "systemctl" not in interface.host.tools:
            setting.blocked = _("the host has no systemd; set `persist: false` and arrange this yourself")
        yield setting


def _saving(site: Site, switch: str) -> Iterator[Setting]:
    will_change = any(
        (switch, step.name) in site.pending_steps for step in safe_order.ETHERNET if step.changes_switches
    )
    for setting in site.switches[switch].save_settings():
        if will_change:
            setting.deferred_reason = _("the switch is saved once its changes are read back")
            setting.observed = UNREAD
        yield setting


def _address_files(interface: RoceInterface, in_place: list[Setting], manager: str | None) -> Setting:
    names = {setting.name for setting in in_place}
    boot_lines = [line for setting in in_place for line in setting.boot.lines]
    addressing = replace(
        addressing_of(interface),
        routes=[route for route in wanted_routes(interface) if routing.route("replace", route) in boot_lines],
        rule=wanted_rule(interface) if "source-rule" in names else None,
    )

    def move(old: BootFiles, new: BootFiles) -> list[Command]:
        changed = [path for path in _address_paths(interface) if old.get(path) != new.get(path)]
        writes = [c for path in changed for c in sysfs.set_file(path, new.get(path), network_managers.file_mode(path))]
        return writes + network_managers.after_writing(interface.host.network_manager, list(new))

    def describe(files: BootFiles) -> str:
        if not files:
            return "none"
        return f"for {manager}" if files == wanted else "differs"

    observed = _observed(interface, _address_paths(interface))
    wanted = network_managers.files(manager, addressing) if manager else {}
    if manager and "arp" in names:
        wanted[routing.arp_file(interface.netdev)] = routing.arp_file_text(interface.ip_netdev)
    return interface.setting(
        "address-file",
        observed,
        wanted if interface.ip or manager else KEEP,
        move=move,
        describe=describe,
        read_back=ReadBackRules(
            commands=[sysfs.cat(path) for path in wanted],
            needs_validation=bool(network_managers.after_writing(manager, list(wanted))),
        ),
    )


def _boot_files(interface: RoceInterface, in_place: list[Setting], manager: str | None) -> Setting:
    script, unit = _boot_paths(interface)[-2:]

    def files_with(*of_ip_step: str) -> BootFiles:
        scripted = [
            s for s in in_place if not manager or s.step != ip.STEP.name or s.name in ("speed", "fec", *of_ip_step)
        ]
        text = _script_text(interface, [line for setting in scripted for line in setting.boot.lines])
        return {script: text, unit: systemd.port_unit(interface.netdev, script), _unit(interface): "enabled"}

    first_release = files_with()  # what it wrote still counts as in place
    # An older networkd does not make a VLAN again after a driver reload, though it configures one that appears.
    makes_vlan = interface.network.tagged and manager != nmcli.NAME
    wanted = files_with("mtu", "link", "vlan") if makes_vlan else dict(first_release)
    if (pci := interface.primary.nic.pci) and interface.primary.driver.offloaded:
        wanted[systemd.udev_file(interface.netdev)] = systemd.start_with_rdma_device(_unit(interface), pci)

    def move(old: BootFiles, new: BootFiles) -> list[Command]:
        was, will_be = _unit(interface) in old, _unit(interface) in new
        commands = [systemd.set_enabled(_unit(interface), False)] if was and not will_be else []
        for path in _boot_paths(interface):
            if old.get(path) != new.get(path):
                commands += sysfs.set_file(path, new.get(path))
        if script not in new:
            commands.append(Command(("rmdir", FOLDER), accepts=(0, 1)))
        return [*commands, systemd.set_enabled(_unit(interface), True) if will_be and not was else systemd.RELOAD]

    def describe(files: BootFiles) -> str:
        if not files:
            return "none"
        return script if files in (wanted, first_release) else "differs"

    return interface.setting(
        "boot-script",
        _observed(interface, [*_boot_paths(interface), _unit(interface)]),
        wanted,
        move=move,
        describe=describe,
        accepts=lambda files: files in (wanted, first_release),
        read_back=ReadBackRules(commands=[sysfs.cat(path) for path in wanted if path != _unit(interface)]),
    )


class _WithVariable(Pattern):
    """A word of the boot script that is left unquoted, since it holds $rdma."""

    def __new__(cls, text: str) -> "_WithVariable":
        plain = text.replace("$rdma", "rdma")
        if shlex.quote(plain) != plain:
            raise ValueError(f"not a plain word: {text!r}")
        return str.__new__(cls, text)


def _by_variable(line: Command | str, rdma: str) -> Command | str:
    """With $rdma where a command names the RDMA device, after -d or in a path. A netdev may have the same name."""
    if isinstance(line, str) or rdma not in line.words:
        return line

    def word(before: str, text: str) -> str:
        parts = text.split("/")
        if rdma in parts[1:] or (before, text) == ("-d", rdma):
            return _WithVariable("/".join("$rdma" if part == rdma else part for part in parts))
        return text

    return replace(line, argv=tuple(map(word, ("", *line.argv), line.argv)))


def _script_text(interface: RoceInterface, lines: list[Command | str]) -> str:
    if interface.primary.driver.offloaded and interface.rdma:
        # The RDMA device's name can change from boot to boot. It is looked up once the driver is loaded.
        lines = [_by_variable(line, interface.rdma) for line in lines]
        lines.insert(1, f"rdma=$(ls /sys/class/net/{interface.netdev}/device/infiniband)")
    header = f"#!/bin/sh -e\n# Written by roce-tui. {_unit(interface)} runs this whenever {interface.netdev} appears.\n"
    return header + "".join(f"{line}\n" for line in dict.fromkeys(map(str, lines)))


def _device_findings(site: Site) -> Iterator[Finding]:
    if site.profile.persist is not True:
        return
    unmet = {
        (setting.device, setting.port)
        for setting in STEP.settings(site)
        if not setting.met and setting.observed.known and setting.name != persist_memlock.NAME
    }
    for device, label in sorted(unmet, key=str):
        yield NotPersistent.differs_at_boot.at(device, label)
    for setting in congestion.STEP.settings(site):
        if setting.met and setting.boot.is_lost:
            port = next(port for port in site.ports_of(setting.device) if port.label == setting.port)
            yield port.driver.lost_at_boot(port, setting)


def _findings(site: Site) -> Iterator[Finding]:
    if site.profile.persist is True:
        for switch in site.switches.values():
            yield from switch.save_findings()


STEP = Step(
    "persist",
    _("Persistence"),
    _(
        "Nearly all of this is lost at a reboot. Writes a boot script and an address file for each port, "
        "and saves the switch's configuration."
    ),
    _settings,
    _findings,
    tuple(reader for step in _BOOT_ORDER for reader in step.readers),
    interface_readers=(read_files, *(reader for step in _BOOT_ORDER for reader in step.interface_readers)),
    reads_switches=True,
    host_readers=(persist_memlock.read_file,),
    device_findings=_device_findings,
    is_for_next_boot=True,
)
